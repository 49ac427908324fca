"""The same input gives the same bits, however the work is shared out; and other backends agree with the CPU."""

import numpy as np
import pytest
from rigs import OPTIONS, G, ball, below, box, close, cube, floor, scene, slab, torus

import tachphys
from tachphys.device.executors import Spread
from tachphys.device.pool import PoolSize
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies

SPREAD = Spread()


def frames_of(bodies, count, threads, executor=None, **settings):
    described = scene(bodies, **settings)
    engine = Engine(described, build_bodies(described), "cpu", threads=threads, executor=executor)
    frames = [engine.advance() for _ in range(count)]
    points = engine.fields().points
    engine.close()
    return frames, points


def assert_same_bits(bodies, count, **settings):
    (first, first_points), (second, second_points) = (
        frames_of(bodies, count, threads, **settings) for threads in (1, 2)
    )
    np.testing.assert_array_equal(first_points, second_points)
    for name in ("position", "orientation", "velocity", "force"):
        np.testing.assert_array_equal([getattr(f, name) for f in first], [getattr(f, name) for f in second])
    return first[-1]


def test_a_heap_of_boxes_repeats_at_any_thread_count(contact):
    boxes = box(
        "box", 0.1, (0, 0, 0.1), rotation=[20, 30, 10], repeat={"count": [7, 7, 6], "spacing": [0.15, 0.15, 0.17]}
    )
    assert_same_bits([boxes, floor()], 30, executor=SPREAD, contact=contact, dt=1 / 240)


def test_a_mixed_scene_solved_in_parallel_repeats_and_carries_its_weight():
    # The tray has more contacts than there are colours.
    bodies = [
        box("sand", (0.16, 0.16, 0.03), (0, 0, 0.078), "particles", radius=0.005),
        box("tray", (0.19, 0.19, 0.01), (0, 0, 0.055)),
        slab(resolution=0.03),
        floor(),
    ]
    last = assert_same_bits(bodies, 24, executor=SPREAD)
    close(-last.force[3, 2], sum(body.mass for body in build_bodies(scene(bodies))) * G, 0.01)


def test_a_pool_gives_the_same_bits_at_any_size(monkeypatch):
    def frames_with(size):
        # The size stays even on a busy machine.
        monkeypatch.setattr(PoolSize, "size", property(lambda self: size, lambda self, value: None), raising=False)
        return frames_of(bodies, 24, threads=2)

    # The tray reaches across all the slabs.
    bodies = [
        box("sand", (0.16, 0.16, 0.05), (0, 0, 0.088), "particles", radius=0.005),
        box("tray", (0.19, 0.19, 0.01), (0, 0, 0.055)),
        slab(resolution=0.03),
        floor(),
    ]
    (alone, alone_points), (together, together_points) = frames_with(1), frames_with(2)
    np.testing.assert_array_equal(alone_points, together_points)
    np.testing.assert_array_equal([frame.force for frame in alone], [frame.force for frame in together])
    close(-alone[-1].force[3, 2], sum(body.mass for body in build_bodies(scene(bodies))) * G, 0.01)


def test_a_soft_torus_repeats_at_any_thread_count():
    assert_same_bits(
        [torus("torus", (0, 0, 0.15), "soft", young=1e5, rotation=[0, 110, 0], resolution=0.03), floor()], 15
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


@pytest.mark.parametrize("model", ["portable", "barrier"])
def test_implicit_steps_repeat_at_any_thread_count(model):
    bodies = [slab(resolution=0.012), box("box", 0.05, (0.02, 0.01, 0.1), rotation=[20, 30, 10]), floor()]
    assert_same_bits(bodies, 6, contact=model, integrator="backward-euler", slope=10)
