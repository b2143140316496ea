"""Imports, threads, forks, Ctrl-C and instruction sets."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import lineament as lm
from lineament import _core

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def python(script, **environment):
    child = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return child.stdout.strip()


def test_every_public_name_imports_with_nothing_heavier_than_numpy():
    script = """
import sys, lineament as lm
for name in set(lm.__all__) - {'pictures'}:
    getattr(lm, name)
print(*{"PIL", "click", "joblib", "matplotlib", "scipy", "sklearn", "tqdm"} & set(sys.modules))
"""
    assert python(script) == ""


def test_hog_and_detection_load_nothing_that_only_training_needs():
    script = """
import sys, numpy
before = set(sys.modules)
import lineament as lm
lm.hog, lm.Detector
heavy = {"numpy.random", "concurrent.futures", "lineament.learn", "lineament.detect.album"}
print(*heavy & (set(sys.modules) - before))
"""
    assert python(script) == ""


@pytest.mark.parametrize("name", ["people", "indoor"])
def test_a_model_rebuilt_at_odd_addresses_as_dask_does_gives_the_same_answer(name):
    model, buffers = lm.load(name), []
    message = pickle.dumps(model, 5, buffer_callback=buffers.append)
    shifted = [memoryview(b"\0" + buffer.raw().tobytes())[1:] for buffer in buffers]
    image = lm.datasets.make_signs(1).images[0]
    answers = [
        one.detect(image, 0).confidence if name == "people" else one.predict(image)
        for one in (model, pickle.loads(message, buffers=shifted))
    ]
    assert buffers and answers[0].size
    assert answers[0].tolist() == answers[1].tolist()


def test_the_number_of_threads_follows_omp_num_threads():
    assert (
        python("import lineament; print(lineament.get_num_threads())", OMP_NUM_THREADS="3") == "3"
    )
    with pytest.raises(ValueError, match="from 1 to"):
        lm.set_num_threads(0)


@posix
def test_a_child_forked_after_a_parallel_call_gets_the_same_answer():
    script = """
import multiprocessing, numpy as np, lineament as lm
lm.set_num_threads(2)
image = np.random.default_rng(0).integers(0, 256, (900, 900), np.uint8)
expected = lm.hog(image)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(all((answer == expected).all() for answer in pool.map(lm.hog, [image] * 4)))
"""
    assert python(script) == "True"


@posix
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_ends_a_kernel_that_would_run_for_hours(threads):
    script = """
import signal, numpy as np, lineament as lm
same = np.tile([0.0, 0, 1, 1], (3_000_000, 1))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.7)
try:
    lm.nms(same, same[:, 0].copy(), iou=1)
except KeyboardInterrupt:
    print(lm.nms(same[:3], [1, 3, 2]))
"""
    assert python(script, OMP_NUM_THREADS=threads) == "[1]"


@posix
def test_ctrl_c_does_not_wait_for_a_factorisation():
    # Left alone, the eigenvectors take a minute of processor time, and the limit ends the child.
    script = """
import resource, signal, numpy as np
from lineament import _core
resource.setrlimit(resource.RLIMIT_CPU, (8, 8))
matrix = np.random.default_rng(0).random((7000, 7000))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.8)
try:
    _core.learn.eigen(matrix)
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(script) == "stopped"


@pytest.mark.parametrize("level", [name for name in _core.simd_levels() if name != lm.simd_level()])
def test_the_kernels_pass_their_tests_on_each_other_instruction_set(level):
    script = f"""
import sys, pytest, lineament as lm
assert lm.simd_level() == {level!r}
tests = {str(Path(__file__).parent)!r}
sys.exit(pytest.main(["-q", "-x", "-m", "kernel", "-p", "no:cacheprovider", tests]))
"""
    assert "passed" in python(script, LINEAMENT_SIMD=level)


def test_progress_is_shown_only_when_asked_for(capsys):
    from lineament._batch import map_items

    assert list(map_items(abs, [-1, -2, -3], "Counting")) == [1, 2, 3]
    assert capsys.readouterr().err == ""
    with lm.show_progress():
        list(map_items(abs, [-1, -2, -3], "Counting"))
    assert "Counting" in capsys.readouterr().err
