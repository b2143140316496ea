"""Importing in a fresh interpreter. Each time includes Python's own start and NumPy's import."""

import subprocess
import sys

from harness import Race


def fresh(code):
    return lambda: subprocess.run([sys.executable, "-c", code]).returncode


def races(threads):
    for name, code in {
        "Import": "import numpy, lineament",
        "Import, with all four jobs": "import lineament as lm; "
        "lm.Detector, lm.ShapeModel, lm.MeshIndex, lm.DepthEstimator",
    }.items():
        peers = {"NumPy alone": fresh("import numpy")}
        yield Race(name, fresh(code), peers, lambda ours, theirs: ours == theirs == 0, 0.7)
