"""What importing adds to NumPy's own import, in a fresh interpreter."""

import os
import subprocess
import sys
import tempfile

IMPORTS = {
    "import lineament": "",
    "and HOG": "lm.hog",
    "and the detector": "lm.Detector",
    "and all four jobs": "lm.Detector, lm.ShapeModel, lm.MeshIndex, lm.DepthEstimator",
}
SCRIPT = """
import numpy, time
start = time.perf_counter()
import lineament as lm
{}
print(time.perf_counter() - start)
"""


def main(arguments):
    with tempfile.TemporaryDirectory() as folder:
        # As after an ordinary install, every module is compiled once and not at each start.
        env = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        for name, names in IMPORTS.items():
            command = [sys.executable, "-c", SCRIPT.format(names)]
            least = min(float(subprocess.check_output(command, env=env)) for _ in range(6))
            print(f"{name}: {least * 1e3:.1f} ms")
