"""DINOv2's patch tokens (Oquab et al., 2023) as features, on ONNX Runtime.

The published checkpoint holds weights only, so the transformer is spelled out here as a graph.
"""

import json
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lineament._checks import import_extra

HUB_NAME = "facebook/dinov2-small"
PATCH = 14
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_SPREAD = np.array([58.395, 57.12, 57.375], np.float32)
# Without it, every thread that starts on a batch would download and build its own network.
_BUILDING = threading.Lock()


def patch_tokens(
    pixels: NDArray[np.uint8], checkpoint: str, layers: tuple[int, ...]
) -> NDArray[np.float32]:
    """(rows, columns, channels): each patch's normalised tokens after `layers`, side by side.

    The sides of the image are multiples of `PATCH`.
    """
    rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    with _BUILDING:
        session = _session(checkpoint, rows, columns, layers)
    image = ((pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD).transpose(2, 0, 1)
    (tokens,) = session.run(None, {"image": np.ascontiguousarray(image[None])})
    return tokens[1:].reshape(rows, columns, -1)  # the first is the class token


@lru_cache(maxsize=2)
def _session(checkpoint: str, rows: int, columns: int, layers: tuple[int, ...]) -> Any:
    from safetensors import SafetensorError

    runtime = import_extra("onnxruntime", "dinov2")
    options = runtime.SessionOptions()
    # Images are shared among our threads. A pool of its own would not survive a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    try:
        model = _transformer(*_read_checkpoint(checkpoint), rows, columns, layers)
    except (LookupError, OSError, SafetensorError, TypeError, ValueError) as error:
        raise ValueError(
            f"cannot load DINOv2 from {checkpoint} ({error}): as the checkpoint, give a folder "
            f"with config.json and model.safetensors of {HUB_NAME}"
        ) from error
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _read_checkpoint(checkpoint: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    from safetensors.numpy import load_file

    def fetch(name: str) -> Path:
        if checkpoint != HUB_NAME:
            return Path(checkpoint, name)
        hub = import_extra("huggingface_hub", "dinov2")
        cached = hub.try_to_load_from_cache(HUB_NAME, name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(HUB_NAME, name))

    config = json.loads(fetch("config.json").read_bytes())
    if (config["model_type"], config["patch_size"]) != ("dinov2", PATCH):
        raise ValueError("it is another kind of model")
    return config, load_file(fetch("model.safetensors"))


class _Graph:
    """An ONNX graph under construction, whose values are names or constant arrays."""

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.onnx = import_extra("onnx", "dinov2")
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant{len(self.constants)}"
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def parameters(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x: str, name: str, scale: Any = 1.0) -> str:
        weight, bias = self.parameters(name)
        return self("Gemm", x, weight.T * scale, bias * scale)

    def normalise(self, x: str, name: str) -> str:
        return self("LayerNormalization", x, *self.parameters(name), epsilon=1e-6)

    def serialise(self, image_shape: list[int], output: str) -> bytes:
        helper, single = self.onnx.helper, self.onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info("image", single, image_shape)]
        outputs = [helper.make_tensor_value_info(output, single, None)]
        graph = helper.make_graph(self.nodes, "dinov2", inputs, outputs, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return model.SerializeToString()


def _transformer(
    config: dict[str, Any],
    weights: dict[str, NDArray[Any]],
    rows: int,
    columns: int,
    layers: tuple[int, ...],
) -> bytes:
    graph = _Graph(weights)
    x = _embed(graph, rows, columns)
    kept = []
    for layer in range(max(layers)):
        x = _block(graph, x, f"encoder.layer.{layer}", config["num_attention_heads"])
        if layer + 1 in layers:
            kept.append(graph.normalise(x, "layernorm"))
    return graph.serialise([1, 3, rows * PATCH, columns * PATCH], graph("Concat", *kept, axis=1))


def _embed(graph: _Graph, rows: int, columns: int) -> str:
    places = graph.weights["embeddings.position_embeddings"][0]
    width, side = places.shape[1], round((len(places) - 1) ** 0.5)
    square = places[1:].T.reshape(1, width, side, side)
    resized = graph("Resize", square, "", "", [1, width, rows, columns], mode="cubic")
    projection = graph.parameters("embeddings.patch_embeddings.projection")
    patches = graph("Add", graph("Conv", "image", *projection, strides=[PATCH, PATCH]), resized)
    patches = graph("Transpose", graph("Reshape", patches, [width, -1]))
    return graph("Concat", graph.weights["embeddings.cls_token"][0] + places[:1], patches, axis=0)


def _block(graph: _Graph, x: str, name: str, heads: int) -> str:
    first_gain, second_gain = (graph.weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
    width = len(first_gain)
    normalised = graph.normalise(x, f"{name}.norm1")

    def by_head(role: str, order: list[int], scale: float = 1.0) -> str:
        projected = graph.linear(normalised, f"{name}.attention.attention.{role}", scale)
        return graph("Transpose", graph("Reshape", projected, [0, heads, -1]), perm=order)

    query = by_head("query", [1, 0, 2], (width / heads) ** -0.5)
    attention = graph("Softmax", graph("MatMul", query, by_head("key", [1, 2, 0])))
    mixed = graph("MatMul", attention, by_head("value", [1, 0, 2]))
    mixed = graph("Reshape", graph("Transpose", mixed, perm=[1, 0, 2]), [-1, width])
    x = graph("Add", x, graph.linear(mixed, f"{name}.attention.output.dense", first_gain))
    hidden = graph("Gelu", graph.linear(graph.normalise(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
    return graph("Add", x, graph.linear(hidden, f"{name}.mlp.fc2", second_gain))
