"""The same input gives the same bits, however the work is shared out; and other backends agree with the CPU."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from rigs import OPTIONS, G, ball, below, box, close, cube, floor, scene, slab, torus

import tachphys
from tachphys.constraints import building
from tachphys.device.executors import Serial, Spread, WorkerPool, program
from tachphys.device.language import func, inline, ti
from tachphys.device.pool import PoolSize
from tachphys.device.stages import Each, evaluate
from tachphys.engine import Engine, setup
from tachphys.engine.compact_tables import schema_for
from tachphys.engine.frame import frame_stages
from tachphys.model.bodies import build_bodies
from tachphys.solvers.gauss_seidel import colouring, partitions

pytestmark = pytest.mark.slow

HEAP = [
    box("box", 0.1, (0, 0, 0.06), rotation=[4, 3, 10], repeat={"count": [7, 7, 5], "spacing": [0.105, 0.105, 0.11]}),
    box("pair", 0.1, (3, 0, 0.06), rotation=[4, 3, 10], repeat={"count": [5, 5, 2], "spacing": [0.2, 0.2, 0.11]}),
    floor(),
]
"""One large island, which is cut into partitions, and many small ones."""
# The tray has more contacts than there are colours, and reaches across all the partitions.
MIXED = [
    box("sand", (0.16, 0.16, 0.05), (0, 0, 0.088), "particles", radius=0.005),
    box("tray", (0.19, 0.19, 0.01), (0, 0, 0.055)),
    slab(resolution=0.03),
    floor(),
]
SOLVERS = {"partitions": WorkerPool(), "colours": Spread()}


@pytest.fixture
def full_pool(monkeypatch):
    """A pool would shrink to one thread on a busy machine, and then share nothing."""
    monkeypatch.setattr(PoolSize, "_review", lambda *_: None)


def bits(bodies, count, threads=1, executor=None, backwards=False, **settings):
    described = scene(bodies, **settings)
    engine = Engine(described, build_bodies(described), "cpu", threads=threads, executor=executor)
    engine._arena.write("cursor", 0, 1, place=backwards)
    frames = [engine.advance() for _ in range(count)]
    points, workers = engine.fields().points, engine._arena.capacities["worker"]
    engine.close()
    assert executor == Spread() or workers >= 2, "the scene is too small to be shared among threads"
    return np.concatenate([points.ravel(), *(np.ravel([f.position, f.velocity, f.force]) for f in frames)]), frames[-1]


def assert_same_bits(bodies, count, **settings):
    (first, last_frame), (second, _) = (bits(bodies, count, threads, **settings) for threads in (1, 2))
    np.testing.assert_array_equal(first, second)
    return last_frame


def reversible(stage):
    """The stage, with every parallel loop going backwards if the spare column `cursor.place` says so."""
    if not isinstance(stage, Each):
        return replace(stage, body=tuple(map(reversible, stage.body))) if hasattr(stage, "body") else stage

    @func
    def work(m, i):
        stage.work(m, ti.select(m.cursor[0].place, evaluate(m, stage.count) - 1 - i, i))

    return replace(stage, work=work)


def depends_on_the_order_of_threads(executor, monkeypatch):
    """Real threads differ by chance. One thread that takes every parallel loop backwards differs in all of them."""

    @functools.cache
    def serial_program(has, *_):
        return program(Serial(), tuple(map(reversible, frame_stages(has))), schema_for(has), has)

    monkeypatch.setattr(setup, "frame_program", serial_program)
    (forwards, _), (backwards, _) = (bits(HEAP, 10, executor=executor, backwards=way) for way in (False, True))
    return not np.array_equal(forwards, backwards)


@pytest.mark.parametrize("solver", SOLVERS)
def test_no_bit_depends_on_the_order_within_a_parallel_loop(solver, monkeypatch):
    assert not depends_on_the_order_of_threads(SOLVERS[solver], monkeypatch)


@func
def _rank_of_arrival(m, index):
    return index


@pytest.mark.parametrize(
    ("solver", "module", "name", "fault"),
    [
        pytest.param("partitions", partitions, "rank_of", _rank_of_arrival, id="solved as stored"),
        pytest.param("colours", building, "rank_of", _rank_of_arrival, id="coloured as stored"),
        pytest.param("colours", colouring, "moves", inline(lambda m, constraint, k: k == 0), id="a shared node"),
    ],
)
def test_an_order_that_is_broken_on_purpose_is_noticed(solver, module, name, fault, monkeypatch):
    monkeypatch.setattr(module, name, fault)
    assert depends_on_the_order_of_threads(SOLVERS[solver], monkeypatch)


@pytest.mark.parametrize("executor", [None, Spread()], ids=list(SOLVERS))
@pytest.mark.usefixtures("full_pool")
def test_a_heap_of_boxes_repeats_at_any_thread_count(executor, contact):
    assert_same_bits(HEAP, 12, executor=executor, contact=contact, dt=1 / 240)


@pytest.mark.parametrize("executor", [None, pytest.param(Spread(), marks=pytest.mark.long)], ids=list(SOLVERS))
@pytest.mark.usefixtures("full_pool")
def test_a_mixed_scene_repeats_at_any_thread_count_and_carries_its_weight(executor):
    last = assert_same_bits(MIXED, 24, executor=executor)
    close(-last.force[3, 2], sum(body.mass for body in build_bodies(scene(MIXED))) * G, 0.01)


def test_a_soft_torus_repeats_at_any_thread_count():
    assert_same_bits(
        [torus("torus", (0, 0, 0.15), "soft", young=1e5, rotation=[0, 110, 0], resolution=0.014), floor()], 15
    )


@pytest.mark.small
@pytest.mark.parametrize(("degrees", "friction"), [(20, 0.5), (30, 0.3)])
@pytest.mark.parametrize("moving", [cube, slab])
def test_backends_and_precisions_agree(moving, degrees, friction):
    sloped = scene([moving(friction=friction), floor()], 0.5, slope=degrees)
    ours = tachphys.run(sloped, frames=False, **OPTIONS).all_bodies.position
    reference = tachphys.run(sloped, frames=False, backend="cpu", precision="double").all_bodies.position
    below(np.abs(ours - reference).max(), 1e-5)


def run_all_kinds(duration):
    sand = box("sand", (0.03, 0.03, 0.012), (0.05, 0, 0.058), "particles", radius=0.005)
    bodies = [slab(resolution=0.05), ball("ball", 0.02, (-0.05, 0.01, 0.07)), sand, floor()]
    # Each sweep is many launches, which a software driver takes long over.
    brief = tachphys.Scene(simulation={"duration": duration}, solver={"iterations": 6}, bodies=bodies)
    return tachphys.run(brief, frames=False, **OPTIONS)


@pytest.mark.small
def test_a_slab_catches_a_ball_and_grains_on_any_backend():
    result = run_all_kinds(0.05)  # in which a free body falls 12 mm
    close(result.body("ball").position[-1, 2], 0.07, 0.02)
    close(result.body("sand").position[-1, 2], 0.055, 0.02)


@pytest.mark.small
def test_all_kinds_of_body_meet_on_any_backend():
    result = run_all_kinds(0.3)
    close(-result.body("floor").force[-1, 2], sum(body["mass"] for body in result.summary["bodies"]) * G, 0.01)
    close(result.body("ball").position[-1, 2], 0.07, 0.02)


@pytest.mark.parametrize("model", ["portable", pytest.param("barrier", marks=pytest.mark.long)])
def test_implicit_steps_repeat_at_any_thread_count(model):
    bodies = [slab(resolution=0.012), box("box", 0.05, (0.02, 0.01, 0.1), rotation=[20, 30, 10]), floor()]
    assert_same_bits(bodies, 6, contact=model, integrator="backward-euler", slope=10)
