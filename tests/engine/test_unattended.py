"""The way that a GPU runs a frame, tried on the CPU: the device decides, and the host only launches."""

import random
from dataclasses import astuple, replace

import numpy as np
import pytest
from rigs import box, cube, floor, scene, slab

from tachphys.device import runtime, timetable
from tachphys.device.arena import Arena
from tachphys.device.launcher import Program
from tachphys.device.schema import Schema, Table, real, whole
from tachphys.device.stages import SCAN_BLOCK, Once, scan
from tachphys.device.traffic import TRAFFIC
from tachphys.device.unattended import UnattendedBatch
from tachphys.engine import Engine, batch
from tachphys.engine.step import Launch, frame_stages
from tachphys.model.bodies import build_bodies
from tachphys.scene import Scene
from tachphys.simulation.batch import run_together
from tachphys.state.tables import SCHEMA

SPREAD = Launch(serial_collision=False, serial_step=False, serial_solver=False, few_threads=True, unattended=True)
STACKS = box("box", 0.1, (0, 0, 0.051), restitution=0.2, repeat={"count": [2, 2, 2], "spacing": [0.11, 0.11, 0.102]})
SLAB = slab(resolution=0.05, self_contact=False)


def frames_and_reads(bodies, count, launch=SPREAD, **settings):
    described = Scene(simulation={"duration": 1} | settings, solver={"iterations": 4}, bodies=bodies)
    engine = Engine(described, build_bodies(described), "cpu", threads=1, launch=launch)
    engine.compile()
    frames, reads = [], [TRAFFIC.reads]
    for _ in range(count):
        frames.append(astuple(engine.advance()))
        reads.append(TRAFFIC.reads)
    engine.close()
    return frames, np.diff(reads)


@pytest.mark.parametrize(("bodies", "contact"), [([STACKS], "portable"), ([STACKS], "impulse"), ([SLAB], "portable")])
def test_the_host_reads_only_at_the_ends_of_frames(bodies, contact, monkeypatch):
    launched_at_reads, read_all = [], Arena.read_all

    def noted(arena, name):
        launched_at_reads.append(TRAFFIC.launches)
        return read_all(arena, name)

    monkeypatch.setattr(Arena, "read_all", noted)
    few, many = (frames_and_reads([*bodies, floor()], 24, contact=contact, dt=dt)[1][-8:] for dt in (1 / 600, 1 / 2400))
    assert few.tolist() == many.tolist() == [few[0]] * 8 and few[0] <= 10
    # All the reads of a frame come after all its launches.
    assert len(set(launched_at_reads[-8 * 3 :])) <= 8


def test_no_timetable_changes_the_result(monkeypatch):
    bodies = [STACKS, floor()]
    expected, _ = frames_and_reads(bodies, 3, replace(SPREAD, unattended=False), slope=20)
    np.testing.assert_equal(frames_and_reads(bodies, 3, slope=20)[0], expected)
    draw = random.Random(1)
    monkeypatch.setattr(
        timetable.Timetable, "legs", lambda self, laps: sorted(draw.choices(range(len(self.launches)), k=30))
    )
    np.testing.assert_equal(frames_and_reads(bodies, 3, slope=20)[0], expected)


def test_a_timetable_is_fitted_to_the_runs_that_it_saw():
    """Ten steps, each of leg 0 once and leg 2 twenty times."""
    fitted = timetable.fit_timetable(np.array([0, 2] * 10), np.array([1, 20] * 10), np.ones(3, int), 10)
    legs = list(fitted.legs(fitted.laps(10)))
    assert legs.count(0) >= 10 and legs.count(2) >= 200 and 0 < legs.count(1) < 10
    assert len(legs) < 1.6 * 210


def test_worlds_that_each_keep_their_own_place_end_as_in_one_kernel(monkeypatch):
    scenes = [
        scene([cube(position=(0, 0, 0.05 + k / 100)), floor()], 0.2, slope=k * 9, fps=30 + k * 9) for k in range(5)
    ]
    expected = run_together(scenes, backend="cpu", threads=1)

    def as_on_a_gpu(has, lone, *_):
        return UnattendedBatch(frame_stages(has, Launch(True, True, True, many_steps=False)), SCHEMA, has, False)

    monkeypatch.setattr(batch, "_batch_program", as_on_a_gpu)
    np.testing.assert_equal(
        *(list(map(astuple, e)) for e in (run_together(scenes, backend="cpu", threads=1), expected))
    )


def test_the_prefix_sum_has_no_serial_stage_and_is_right_at_every_level():
    stages, most = scan("item", "items", "size", "start", "total"), 2 * SCAN_BLOCK**2 + 5
    assert not any(isinstance(stage, Once) for stage in stages)
    schema = Schema(
        world=Table(state=True, dt=real(), stopped=whole(), items=whole(), total=whole()),
        item=Table(state=False, size=whole(), start=whole()),
        scan_block=Table(state=False, start=whole()),
    )
    runtime.acquire(schema, "cpu", "single", 1)
    arena = Arena(schema, {"item": most, "scan_block": most // SCAN_BLOCK + 1}, np.float32)
    program, sizes = Program(stages, schema, None, False, False), np.random.default_rng(0).integers(0, 9, most)
    arena.write("item", size=sizes)
    for count in (most, SCAN_BLOCK**2 + 1, SCAN_BLOCK**2, SCAN_BLOCK + 1, SCAN_BLOCK, 1, 0):
        arena.write("world", items=count)
        program(arena, 0)
        assert arena.read("world").total[0] == sizes[:count].sum()
        np.testing.assert_array_equal(arena.read("item", 0, count).start, (np.cumsum(sizes) - sizes)[:count])
    runtime.release(schema)
