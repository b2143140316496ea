"""What each form of an image costs beside packed uint8 RGB: python benches/score.py image_forms"""

from functools import partial

import numpy as np
from harness import least_time
from PIL import Image
from workloads import photograph, plate

import lineament as lm


def forms(rgb: np.ndarray) -> dict:
    fading = np.broadcast_to(np.linspace(200, 255, rgb.shape[1]).astype(np.uint8), rgb.shape[:2])
    return {
        "uint8 RGB": rgb,
        "uint8 grey": rgb[:, :, 0].copy(),
        "`bgr[..., ::-1]`": rgb[:, :, ::-1],
        "Fortran order": np.asfortranarray(rgb),
        "Opaque RGBA": np.dstack([rgb, np.full_like(fading, 255)]),
        "Translucent RGBA": np.dstack([rgb, fading]),
        "uint16": rgb * np.uint16(257),
        "float32": rgb / np.float32(255),
        "float64": rgb / 255,
        "Pillow": Image.fromarray(rgb),
    }


def main(_: list[str]) -> None:
    calls = {
        "HOG": lm.hog,
        "Detect": lm.load("people").detect,
        "Match": plate().find,
        "Depth": lm.load("indoor").predict,
    }
    print(f"| Two megapixels, ms | {' | '.join(calls)} |\n|---|{'--:|' * len(calls)}")
    for name, image in forms(photograph(2_000_000)).items():
        times = (least_time(partial(call, image), 0.2)[0] for call in calls.values())
        print(f"| {name} | {' | '.join(f'{time * 1e3:.1f}' for time in times)} |", flush=True)
