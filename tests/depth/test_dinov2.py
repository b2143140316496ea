import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.special import erf, softmax

import lineament as lm
from lineament.depth import evaluate
from lineament.depth.dinov2 import HUB_NAME, patch_tokens

pytestmark = pytest.mark.dinov2


def download(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(HUB_NAME, name)


def numpy_transformer(image, weights):
    """The network as its paper gives it, with OpenCV's bicubic resizing of the positions."""
    import cv2

    def linear(x, name):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[1]).T + weights[f"{name}.bias"]

    def normalise(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    rows, columns = image.shape[0] // 14, image.shape[1] // 14
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = pixels.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3).reshape(-1, 588)
    places = weights["embeddings.position_embeddings"][0]
    planes = places[1:].T.reshape(384, 37, 37)
    resized = [cv2.resize(p, (columns, rows), interpolation=cv2.INTER_CUBIC) for p in planes]
    x = linear(patches, "embeddings.patch_embeddings.projection") + np.reshape(resized, (384, -1)).T
    x = np.vstack([weights["embeddings.cls_token"][0] + places[0], x])
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        inner = normalise(x, f"{layer}.norm1")
        roles = [
            linear(inner, f"{layer}.attention.attention.{r}") for r in ("query", "key", "value")
        ]
        heads = zip(*(np.split(role, 6, 1) for role in roles), strict=True)
        mixed = np.hstack([softmax(q @ k.T / 8, 1) @ v for q, k, v in heads])
        x += (
            linear(mixed, f"{layer}.attention.output.dense")
            * weights[f"{layer}.layer_scale1.lambda1"]
        )
        hidden = linear(normalise(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden *= (1 + erf(hidden / 2**0.5)) / 2
        x += linear(hidden, f"{layer}.mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"]
    return normalise(x, "layernorm")[1:].reshape(rows, columns, 384)


def test_the_graph_computes_the_transformer(rooms):
    image = rooms[0][0][:56, :70]
    wanted = numpy_transformer(image, load_file(download("model.safetensors")))
    np.testing.assert_allclose(patch_tokens(image, HUB_NAME, (12,)), wanted, atol=5e-3)


def test_it_trains_from_the_command_line_on_a_folder_of_weights(cli, folder, fresh, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(download(name), tmp_path / name)
    for number in range(4, 12):
        for kind in ("images", "depth"):
            (folder / kind / f"{number}.png").unlink()
    options = "--features", "dinov2", "--checkpoint", tmp_path, "-o", tmp_path / "depth"
    assert cli("depth", "train", folder, *options, "--json").json["images"] == 4
    found = evaluate(lm.load(tmp_path / "depth"), fresh[0][:4], fresh[1][:4])
    assert found.model.rel < found.baseline.rel


def test_grey_images_and_the_papers_regression(rooms):
    greys = [image[:, :, 1] for image in rooms[0][:5]]
    estimator = lm.DepthEstimator("rows", "dinov2", grid=(1, 3)).fit(greys, rooms[1][:5])
    assert np.isfinite(estimator.predict(greys[0])).all()


def test_a_folder_without_the_model_is_named(rooms, tmp_path):
    with pytest.raises(ValueError, match=f"cannot load DINOv2 from .*{tmp_path.name}"):
        lm.DepthEstimator(features="dinov2", checkpoint=tmp_path).fit(*rooms)
