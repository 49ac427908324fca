"""Sweeps on Dask. Every scheduler and worker here is started by the test, on the loopback interface."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import meshio
import numpy as np
import pytest
from front_end import CUBE, FLOOR, read_rows, small_scene

import tachphys
from tachphys import InputError, SimulationError
from tachphys.studies import cluster, worker

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
QUICK = {"backend": "cpu", "plot": False}
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def two_workers(tmp_path):
    """The scheduler's address, its process and the workers'. Nothing restarts them, and each has its own folder."""
    processes = []

    def start(*arguments):
        (folder := tmp_path / f"machine{len(processes)}").mkdir()
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", card := tmp_path / "scheduler.json")
        while not (card.exists() and card.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(card.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--no-nanny", "--nthreads", "2", "--memory-limit", "0")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_killed_worker_loses_no_variant_and_needs_no_shared_disk(two_workers, tmp_path):
    address, scheduler, *workers = two_workers
    corners = 0.1 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    meshio.write_points_cells(
        tmp_path / "part.obj", corners, {"triangle": [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]}
    )
    scene = small_scene({"name": "part", "kind": "rigid", "mesh": tmp_path / "part.obj"}, FLOOR, slope=25)
    vary = {"floor.friction": "0:1:12", "part.angular_velocity.z": [0, 1, 1e30]}
    tachphys.sweep(scene, vary, tmp_path / "here", **QUICK)

    def kill_one(done, variants):
        # The meshes have been read by now, or else are never found.
        if done >= 4 and workers[0].poll() is None:
            for mesh in (tmp_path / "part.obj", tmp_path / "there/meshes/part.obj"):
                mesh.unlink()
            workers[0].kill()
            workers[0].wait()

    tachphys.sweep(scene, vary, tmp_path / "there", scheduler=address, batch=2, threads=1, progress=kill_one, **QUICK)
    assert workers[0].poll() is not None
    assert [row["status"] for row in read_rows(tmp_path / "there/sweep.csv")] == ["finished", "finished", "failed"] * 12
    assert (tmp_path / "there/sweep.csv").read_bytes() == (tmp_path / "here/sweep.csv").read_bytes()

    # Starting a cluster is slow, so the same one serves to be lost.
    def kill_the_scheduler(done, variants):
        if done:
            scheduler.kill()
            scheduler.wait()

    options = {"scheduler": address, "batch": 1, "threads": 1, "progress": kill_the_scheduler}
    with pytest.raises(SimulationError, match=f"{address} was lost"):
        tachphys.sweep(tmp_path / "here", vary, tmp_path / "lost", **options, **QUICK)
    tachphys.resume(tmp_path / "lost")
    lost, here = ([row["x"] for row in read_rows(tmp_path / name / "sweep.csv")] for name in ("lost", "here"))
    assert lost == here


def test_local_workers_agree_with_one_process_and_listen_on_loopback_only():
    hosts, me = set(), psutil.Process()
    earlier = set(me.children(recursive=True))

    def look_at_sockets(done, variants):
        for process in (me, *set(me.children(recursive=True)) - earlier):
            hosts.update(one.laddr.ip for one in process.net_connections() if one.status == "LISTEN")

    scene, vary = small_scene(CUBE, FLOOR, slope=25), {"floor.friction": "0:1:9"}
    shared = tachphys.sweep(scene, vary, workers=2, progress=look_at_sockets, **QUICK)
    assert hosts == {"127.0.0.1"}
    for name, values in vars(tachphys.sweep(scene, vary, **QUICK).body("cube")).items():
        assert np.array_equal(values, getattr(shared.body("cube"), name))


def test_a_variant_that_kills_its_workers_is_found_and_the_rest_finish(monkeypatch):
    # Real deaths would take minutes of restarts, so the task raises what Dask does after several.
    run = worker.run

    def run_or_die(batch, meshes, device):
        if 2 in batch.overrides:
            raise distributed.KilledWorker("run", SimpleNamespace(address="a worker"), 3)
        return run(batch, meshes, device)

    @contextlib.contextmanager
    def threads_as_workers(workers, device):
        with ThreadPoolExecutor(1) as pool:
            client = SimpleNamespace(status="running", nthreads=lambda: {"a worker": 1})
            client.submit = lambda task, *given, pure: pool.submit(
                lambda: task(*(one.result() if isinstance(one, Future) else one for one in given))
            )
            yield cluster.Cluster(client, "threads", worker.Request(device))

    monkeypatch.setattr(worker, "run", run_or_die)
    monkeypatch.setattr(cluster, "local_cluster", threads_as_workers)
    result = tachphys.sweep(small_scene(), {"floor.friction": "0:1:12"}, workers=1, batch=6, **QUICK)
    assert np.flatnonzero(result.status != "finished").tolist() == [2]
    assert "died" in result.reason[2]


def test_an_unreachable_scheduler_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: no Dask scheduler answered"):
            tachphys.sweep(small_scene(), {"cube.mass": [1]}, tmp_path / "s", scheduler=address)
    assert not (tmp_path / "s").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="the dask extra"):
        tachphys.sweep(small_scene(), {"cube.mass": [1]}, workers=1, **QUICK)
