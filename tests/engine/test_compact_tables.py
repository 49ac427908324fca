"""A scene of particles and fixed bodies gets the same bits from its compact tables as from the full ones."""

from dataclasses import astuple, replace
from unittest import mock

import numpy as np
import pytest
import trimesh
from rigs import G, box, floor, rod, scene

from tachphys.device import arena
from tachphys.device.executors import Serial, Spread, WorkerPool
from tachphys.engine import Engine, setup, world
from tachphys.errors import SimulationError
from tachphys.model.bodies import build_bodies
from tachphys.scene import Friction


def mill(folder):
    """Two kinds of grain fall on a turning mesh, a belt that abuts the floor, a roller and each other."""
    trimesh.creation.box([0.08, 0.08, 0.01]).subdivide().export(folder / "table.ply")
    turning = [{"time": 1, "position": [-0.04, 0, 0.03], "rotation": [0, 0, 170]}]
    table = {"name": "table", "kind": "fixed", "mesh": folder / "table.ply", "units": "m", "motion": turning}
    gripping = {"static": 1.4, "kinetic": 0.7}
    return [
        table | {"position": [-0.04, 0, 0.012]},
        box("sand", (0.17, 0.1, 0.04), (0, 0, 0.045), "particles", radius=0.004, restitution=0.4, friction=gripping),
        box("belt", (0.05, 0.1, 0.01), (0.05, 0, 0.005), "fixed", surface_velocity=[0, 0.1, 0], friction=0.3),
        box("shot", (0.1, 0.06, 0.03), (0, 0, 0.085), "particles", radius=0.0035, density=7800, velocity=[0, 0, -1]),
        rod("roller", "cylinder", 0.01, 0.04, (0.05, 0.065, 0.03), "fixed"),
        floor(),
    ]


def opened(described, executor, compact):
    choose = setup.choose_features
    with mock.patch.object(setup, "choose_features", lambda *given: replace(choose(*given), compact=compact)):
        return Engine(described, build_bodies(described), "cpu", threads=1, executor=executor)


def outlook(engine, frames):
    seen = [*astuple(engine.fields()), *astuple(engine.contacts())]
    for _ in range(frames):
        seen += astuple(engine.advance())
    return [*seen, *astuple(engine.fields()), *astuple(engine.contacts()), engine.steps, engine.unconverged_steps]


def steered(engine):
    seen = outlook(engine, 6)
    engine.set_friction(3, Friction(static=0.2, kinetic=0.1))
    engine.set_force(1, (1, 0, 0))
    engine.move_to(5, position=(0, 0, 0.001), rotation=(0, 0, 2))
    return [*seen, *outlook(engine, 3)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")
@pytest.mark.parametrize(
    "executor",
    [
        pytest.param(WorkerPool(), id="partitions"),
        pytest.param(Serial(), id="in order", marks=pytest.mark.long),
        pytest.param(Spread(), id="colours", marks=pytest.mark.long),
    ],
)
def test_frames_retries_and_checkpoints_are_those_of_the_full_tables(executor, tmp_path, monkeypatch):
    described = scene(mill(tmp_path))
    full = opened(described, executor, compact=False)
    expected = steered(full)
    states = [full.checkpoint()]
    later = outlook(full, 4)

    # As in a large scene, only rows in use are saved. Each buffer overflows several times.
    monkeypatch.setattr(arena, "_MANY_NUMBERS", 0)
    monkeypatch.setattr(world, "first_capacities", lambda *_: (50, 20, 20))
    compact = opened(described, executor, compact=True)
    np.testing.assert_equal(steered(compact), expected)
    states.append(compact.checkpoint())
    for state in states:
        for engine in (compact, opened(described, executor, compact=True)):
            engine.restore(state)
            np.testing.assert_equal(outlook(engine, 4), later)
        engine.close()
    touched = set(full.contacts().body_b)
    full.close()
    compact.close()
    assert touched == set(range(6))


@pytest.mark.slow
def test_after_a_failed_frame_the_contacts_still_carry_the_weight():
    described = scene([box("sand", (0.15, 0.15, 0.05), (0, 0, 0.025), "particles", radius=0.005), floor()])
    bodies = build_bodies(described)
    engine = Engine(described, bodies, "cpu", threads=1)
    for _ in range(30):
        engine.advance()
    points = engine.fields().points
    engine._worlds.watch.troubles = lambda *_: {0: mock.Mock(shortening=2.0, message="failed")}
    engine._worlds.step_control.shorten = lambda *_: False
    with pytest.raises(SimulationError, match="failed"):
        engine.advance()
    contacts = engine.contacts()
    np.testing.assert_array_equal(engine.fields().points, points)
    engine.close()
    assert contacts.force[contacts.body_b == 1, 2].sum() == pytest.approx(bodies[0].mass * G, rel=0.02)
