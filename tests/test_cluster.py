"""`--cluster` on a real scheduler and two workers on loopback, one of which is killed midway."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh
from distributed import Client, LocalCluster
from PIL import Image

import lineament as lm


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def start_worker(client, tmp_path_factory):
    workers = []

    def start(name):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
        options = [
            "--name",
            name,
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
        ]
        options.append("--dashboard-address=127.0.0.1:0")
        # Another working folder shows up any relative path.
        workers.append(
            subprocess.Popen(
                [*command, *options], cwd=tmp_path_factory.mktemp(name), stderr=subprocess.DEVNULL
            )
        )
        return workers[-1]

    start("survivor")
    yield start
    for worker in workers:
        worker.kill()
        worker.wait()


@pytest.fixture
def on_a_failing_cluster(cli, client, start_worker, request):
    """Runs a command on the cluster, and kills a worker while that holds unfinished work."""
    name = request.node.name
    victim = start_worker(name)
    scheduler, finished = client.cluster.scheduler, threading.Event()
    while not {name, "survivor"} <= scheduler.aliases.keys():
        assert victim.poll() is None
        time.sleep(0.05)
    state = scheduler.workers[scheduler.aliases[name]]

    def kill_once_it_has_answered():
        while not finished.is_set() and not (state.has_what and state.processing):
            time.sleep(0.001)
        if not finished.is_set():
            victim.kill()

    def run(*arguments):
        killer = threading.Thread(target=kill_once_it_has_answered)
        killer.start()
        try:
            outcome = cli(*arguments, "--cluster", client.scheduler.address)
        finally:
            finished.set()
            killer.join()
        assert victim.wait(timeout=10) != 0
        return outcome

    return run


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inputs").mkdir()


def save_images(count):
    for index, image in enumerate(lm.datasets.make_signs(count, seed=5).images):
        Image.fromarray(image).save(f"inputs/{index}.jpg")


def test_indexing(cli, on_a_failing_cluster):
    for index, mesh in enumerate(lm.datasets.make_meshes(60)[0]):
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(f"inputs/{index}.stl")
    assert cli("mesh", "index", "inputs", "-o", "here.index").status == 0
    assert (
        on_a_failing_cluster("mesh", "index", "inputs", "-o", "there.index", "--json").json[
            "meshes"
        ]
        == 60
    )
    np.testing.assert_array_equal(
        lm.load("there.index").distances(), lm.load("here.index").distances()
    )


def test_detection(cli, on_a_failing_cluster):
    save_images(40)
    command = ["detect", "run", "people", "inputs", "--threshold=0", "--json"]
    expected = cli(*command).json
    assert any(image["detections"] for image in expected["images"])
    assert on_a_failing_cluster(*command).json == expected


def test_depth(cli, on_a_failing_cluster):
    save_images(40)
    command = ["depth", "run", "indoor", "inputs", "--format=npy", "-o"]
    assert cli(*command, "here").status == on_a_failing_cluster(*command, "there").status == 0
    for index in range(40):
        np.testing.assert_array_equal(np.load(f"there/{index}.npy"), np.load(f"here/{index}.npy"))
