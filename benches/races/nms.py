"""NMS beside powerboxes, ONNX Runtime, lsnms and OpenCV."""

import cv2
import lsnms
import numpy as np
import onnxruntime
import powerboxes
from harness import Race
from onnx import TensorProto, helper

import lineament as lm


def detections(count, boxes_an_object, spread=0.0):
    """Jittered boxes around objects at one density, whatever their number."""
    random = np.random.default_rng(count)
    objects = max(1, count // boxes_an_object)
    which = random.integers(objects, size=count)
    side = (60 * random.lognormal(0, 0.3 + spread, (objects, 2)))[which]
    centre = random.uniform(0, 100 * objects**0.5, (objects, 2))[which]
    centre = centre + side * random.normal(0, 0.08, (count, 2))
    half = side * random.lognormal(0, 0.1, (count, 2)) / 2
    boxes = np.hstack([centre - half, centre + half])
    boxes = (boxes - boxes.min()).astype(np.float32).astype(float)
    return boxes, (random.permutation(count) + 1) / 2**20


def onnx_nms(threads):
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "bs"]
    limits = [
        helper.make_tensor("most", TensorProto.INT64, [], [2**30]),
        helper.make_tensor("iou", TensorProto.FLOAT, [], [0.5]),
    ]
    node = helper.make_node("NonMaxSuppression", ["b", "s", "most", "iou"], ["kept"])
    kept = helper.make_tensor_value_info("kept", TensorProto.INT64, None)
    graph = helper.make_graph([node], "nms", inputs, [kept], limits)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 11)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def race(name, boxes, scores, session, target):
    feed = {"b": boxes[None].astype(np.float32), "s": scores[None, None].astype(np.float32)}
    corner_and_size = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    peers = {
        "lsnms": lambda: lsnms.nms(boxes, scores, 0.5, 0.0),
        "powerboxes, R-tree": lambda: powerboxes.rtree_nms(boxes, scores, 0.5, 0.0),
    }
    if len(boxes) <= 10_000:
        peers |= {
            "powerboxes": lambda: powerboxes.nms(boxes, scores, 0.5, 0.0),
            "ONNX Runtime": lambda: session.run(None, feed)[0][:, 2],
            "OpenCV": lambda: cv2.dnn.NMSBoxes(corner_and_size, scores, 0.0, 0.5),
        }
    return Race(name, lambda: lm.nms(boxes, scores, 0.5), peers, np.array_equal, target)


def races(threads):
    session = onnx_nms(threads)
    for count, target in ((100, 1), (1_000, 2), (100_000, 4)):
        yield race(f"NMS, {count:,} boxes, 20 an object", *detections(count, 20), session, target)
    yield race("NMS, 5 boxes", *detections(5, 2), session, 1)
    yield race("NMS, 3,000 boxes on 3 objects", *detections(3_000, 1_000), session, 1)
    yield race("NMS, 50,000 lone boxes of all sizes", *detections(50_000, 1, 0.7), session, 2)
