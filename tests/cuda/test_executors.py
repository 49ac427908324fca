"""Each way in which CUDA runs a scene. Those tests that count launches or reorder threads need the stand-in."""

import ctypes
import os
from dataclasses import astuple

import numpy as np
import pytest
from rigs import OPTIONS, below, box, floor, scene

import tachphys
from tachphys.device.language import ArrayKernel
from tachphys.simulation.batch import run_together


def shipped(name, duration, **overrides):
    return tachphys.Scene.load(name, {"simulation.duration": duration} | overrides)


# Two large islands, which are cut into tiles of space, and many small ones, which are not.
CUBES = [
    box("cube", 0.1, (0, 0, 0.051), repeat={"count": [52, 2, 2], "spacing": [0.1005, 0.15, 0.101]}),
    box("pair", 0.1, (0, 3, 0.051), repeat={"count": [21, 21, 2], "spacing": [0.15, 0.15, 0.101]}),
]
# Each ends before its motion turns chaotic. Beside it are the most launches that a step may take.
SCENES = {
    "one thread": (shipped("tip_or_slide", 0.3), 1),
    "one block": (shipped("box_heap", 0.2), 3),
    "soft and driven": (shipped("gripper", 0.05), 3),
    "costly loops spread": (shipped("torus_fall", 0.25), 4),
    "tiles": (scene([*CUBES, floor()], 0.1, slope=20), 60),
    "barrier": (shipped("block_on_slope", 0.2, **{"simulation.contact": "barrier"}), 20),
}

pytestmark = pytest.mark.small


@pytest.fixture(autouse=True)
def only_on_cuda():
    if OPTIONS["backend"] != "cuda":
        pytest.skip("needs --backend cuda")


@pytest.fixture
def standin():
    if "STANDIN_ORDER" not in os.environ:
        pytest.skip("needs the stand-in for the CUDA driver")
    driver = ctypes.CDLL("libcuda.so.1")
    driver.standinCount.restype = ctypes.c_uint64
    yield driver
    driver.standinOrder(os.environ["STANDIN_ORDER"].encode())


def positions(described, **options):
    return tachphys.run(described, frames=False, **{"backend": "cuda"} | options).all_bodies.position


@pytest.mark.parametrize("name", SCENES)
def test_it_agrees_with_the_cpu_in_few_launches_whatever_the_order_of_threads(name, request):
    described, most_launches = SCENES[name]
    expected, reached = positions(described, backend="cpu"), positions(described)
    below(np.abs(reached - expected).max(), 1e-4)
    if "STANDIN_ORDER" in os.environ:
        standin, counts = request.getfixturevalue("standin"), []

        def count(frame, last):
            counts.append([standin.standinCount(counter) for counter in (b"launches", b"to_host", b"syncs")])

        standin.standinOrder(b"shuffled")
        result = tachphys.run(described, backend="cuda", progress=count)
        np.testing.assert_array_equal(result.all_bodies.position, reached)
        launches, downloads, waits = np.diff(counts, axis=0).T
        below(launches.sum() / result.summary["steps"], most_launches)
        assert (downloads + waits).min() == 1


def heaps():
    return [shipped("box_heap", 0.2, **{"box.friction": friction}) for friction in (0.1, 0.4, 0.7, 1.0)]


def test_variants_in_a_batch_end_as_alone():
    endings = run_together(heaps(), backend="cuda")
    np.testing.assert_equal(astuple(endings[-1]), astuple(run_together(heaps()[-1:], backend="cuda")[0]))
    np.testing.assert_array_equal(endings[0].last.position, positions(heaps()[0])[-1])


def arms():
    return [shipped("small_arm", 1.2, **{"cube.friction": friction}) for friction in (0.5, 0.6, 0.7, 1.0)]


@pytest.mark.parametrize("variants", [heaps, pytest.param(arms, marks=pytest.mark.long)])
def test_many_variants_take_about_the_launches_of_one(standin, variants):
    launches = {}
    for count in (1, 1, 4):  # the first compiles
        before = standin.standinCount(b"launches")
        run_together(variants()[:count], backend="cuda")
        launches[count] = standin.standinCount(b"launches") - before
    assert launches[4] <= 1.5 * launches[1]


def test_no_launch_is_long_however_long_the_frame(standin, monkeypatch):
    def counted(kernel, *arrays):
        before = standin.standinCount(b"longest_threads")
        launch(kernel, *arrays)
        lengths.append(standin.standinCount(b"longest_threads") - before)

    launch, lengths = ArrayKernel.__call__, []
    monkeypatch.setattr(ArrayKernel, "__call__", counted)
    stack = [box(f"box{k}", 0.1, (0, 0, 0.05 + k / 10), density=1e6 if k % 2 else 1e3) for k in range(4)]
    positions(scene([*stack, floor()], 0.2, fps=5, slope=20))
    assert sum(lengths) > 1e8 and max(lengths) < 5e7  # at a hundred instructions in a microsecond, half a second


def test_implicit_variants_in_a_batch_end_as_alone():
    slopes = [{"simulation.contact": "barrier", "simulation.slope": slope} for slope in (10, 30, 40)]
    blocks = [shipped("block_on_slope", 0.1, **overrides) for overrides in slopes]
    for block, ending in zip(blocks, run_together(blocks, backend="cuda"), strict=True):
        np.testing.assert_array_equal(ending.last.position, positions(block)[-1])


def test_a_checkpoint_goes_on_bit_for_bit_and_on_the_cpu_too(tmp_path):
    def two_frames_on(simulation):
        simulation.step()
        simulation.step()
        return np.array([simulation.body(name).position for name in simulation.body_names])

    heap = shipped("box_heap", 1)
    with tachphys.Simulation(heap, "cuda") as simulation:
        for _ in range(9):
            simulation.step()
        simulation.save(tmp_path / "heap.npz")
        expected = two_frames_on(simulation)
    for backend, limit in (("cuda", 1e-300), ("cpu", 1e-4)):
        with tachphys.Simulation(heap, backend) as simulation:
            simulation.restore(tmp_path / "heap.npz")
            below(np.abs(two_frames_on(simulation) - expected).max(), limit)
