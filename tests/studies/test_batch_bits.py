"""A world in a Batch has the bits of a lone Simulation that is steered the same way."""

import mechanisms
import numpy as np
import pytest
from rigs import OPTIONS, box, cube, floor, scene, slab
from twins import Twins

import tachphys
from tachphys.device.compiler import compiles_natively
from tachphys.engine import snapshots

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")]


@pytest.fixture
def random():
    return np.random.default_rng(21)


def throw(twins, random, worlds, name="cube", height=0.2):
    count = len(worlds)
    twins.steer(
        name,
        "set_state",
        worlds,
        position=random.uniform(-0.02, 0.02, (count, 3)) + np.array([0, 0, height]),
        orientation=random.normal(size=(count, 4)),
        velocity=random.normal(size=(count, 3)),
        angular_velocity=random.normal(0, 8, (count, 3)),
    )


@pytest.mark.small
def test_a_box_that_is_pushed_thrown_and_reset(random):
    vary = {"cube.friction": [0.1, 0.4, 0.4, 0.9], "cube.density": [500, 500, 900, 2000]}
    with Twins(scene([cube(), floor()]), 4, vary) as twins:
        for _ in range(3):
            twins.steer("cube", "set_force", force=random.normal(0, 5, (4, 3)))
            twins.step(2)
        twins.steer("cube", "set_torque", [3, 1], torque=random.normal(0, 0.3, (2, 3)))
        twins.steer("cube", "set_friction", [0], friction={"static": [0.8], "kinetic": [0.3]})
        twins.steer("cube", "set_restitution", [2], restitution=[0.6])
        throw(twins, random, [2, 0])
        twins.step(12)
        twins.reset([1, 2])
        twins.step(2)
        twins.steer("cube", "set_state", [1], position=[[0, 0, 0.03]])  # into the floor
        twins.steer("cube", "set_state", [2, 3], velocity=[[1, 0, 0], [0, 90, 0]])
        twins.step(8)


def test_buffers_grow_and_frames_are_taken_again_between_steering_and_resets(random, monkeypatch):
    went_back, go_back = [], snapshots.Snapshots.go_back

    def noted(self, which):
        if len(which) > 1 and which.any():
            went_back.append(sum(len(edits) for edits, _ in self._since))
        go_back(self, which)

    monkeypatch.setattr(snapshots.Snapshots, "go_back", noted)
    with Twins(scene([cube(position=(0, 0, 0.4)), *(floor(f"floor{k}") for k in range(4))]), 3) as twins:
        throw(twins, random, [0], height=0.12)
        twins.step(5)
        for _ in range(14):
            twins.steer("cube", "set_force", [2, 1], force=random.normal(0, 0.5, (2, 3)))
            twins.step()
        twins.reset([0, 2])
        twins.steer("cube", "set_state", [0], position=[[0, 0, 0.05]])
        twins.step(20)
    assert len(went_back) >= 3 and (max(went_back) > 1 or OPTIONS["backend"] != "cpu")  # some steering was repeated


@pytest.mark.parametrize("table", ["plane", pytest.param("box", marks=pytest.mark.long)])
def test_fixed_bodies_that_each_world_moves_in_its_own_way(random, table):
    keyframes = [{"time": 0.04, "position": [0, 0, 0]}, {"time": 0.11, "position": [0.1, 0, 0], "rotation": [0, 9, 0]}]
    keys = {"motion": keyframes, "surface_velocity": [0.1, 0.05, 0]}
    under = floor(**keys) if table == "plane" else box("floor", (2, 2, 0.001), (0, 0, 0), "fixed", **keys)
    bodies = [cube(position=(0, 0, 0.051)), under, floor("wall", (-0.3, 0, 0), rotation=[0, 90, 0])]
    with Twins(scene(bodies), 5, {"cube.density": [300, 500, 700, 900, 900]}) as twins:
        for world in (1, 2, 3):  # so that keyframes fall in the frames of some
            twins.step()
            twins.reset([world])
        twins.step(3)
        for _ in range(3):
            twins.steer("floor", "move_to", [0, 1], rotation=random.normal(0, 4, (2, 3)))
            twins.steer("floor", "move_to", [1, 3], position=random.normal(0, 0.01, (2, 3)))
            twins.steer("wall", "move_to", [3, 4], position=random.uniform(-0.1, 0, (2, 1)) * [1, 0, 0])
            twins.step()
        twins.steer("floor", "move_to", [0], orientation=[[2, 0, 0.1, 0]])
        twins.reset([3])
        twins.step(4)


def swinging(**simulation):
    """A pendulum of two links, and two more that float."""
    bodies = [mechanisms.bar(f"link{k}", (0.2 * k, 1), (0.2 * k + 0.2, 1), y=k // 2) for k in range(4)]
    joints = [
        mechanisms.joint("top", "hinge", "link0", [0, 0, 1], motor={"position": [[0, 0], [0.1, 20], [0.2, 0]]}),
        mechanisms.joint("knee", "hinge", "link1", [0.2, 0, 1], parent="link0"),
        mechanisms.joint("free", "ball", "link3", [0.6, 1, 1], parent="link2"),
    ]
    return mechanisms.scene(bodies, joints, 1, **simulation)


def drive(twins, random):
    twins.step(2)
    twins.steer("knee", "set_motor", force=random.normal(0, 0.01, 3))
    twins.steer("top", "set_motor", [2], velocity=[3.0])
    twins.step(2)
    schedules = np.stack([np.tile(np.linspace(0, 0.3, 5), (2, 1)), random.normal(0, 20, (2, 5))], 2)
    twins.steer("knee", "set_motor", [1, 0], position=schedules, max_force=[0.01, np.inf])
    twins.steer("top", "set_motor", [1], position=[10], stiffness=[0.5], damping=[0.01])
    throw(twins, random, [0, 2], "link3", height=2)
    twins.steer("link1", "set_state", [1], angular_velocity=[[0, 3, 0]])
    twins.step(3)
    twins.reset([1])
    twins.step(3)


def test_motors_and_mechanisms(random):
    with Twins(swinging(), 3, {"link1.density": [500, 1000, 2000]}) as twins:
        drive(twins, random)


@pytest.mark.long
def test_motors_and_mechanisms_in_implicit_steps(random):
    with Twins(swinging(integrator="tr-bdf2"), 3) as twins:
        drive(twins, random)


@pytest.mark.long
def test_a_robot_keeps_the_force_that_its_file_allows(random):
    with Twins("small_arm", 2, {"cube.friction": [0.2, 0.8]}) as twins:
        twins.steer("arm/shoulder", "set_motor", position=[-80, 60])
        twins.step(4)
        twins.reset([0])
        twins.step(3)


def test_a_soft_body_that_starts_in_the_floor(random):
    pad = slab(position=(0, 0, 0.01), resolution=0.05)
    with Twins(scene([pad, floor()]), 3, {"slab.young": [1e4, 3e4, 3e4]}) as twins:
        twins.steer("slab", "set_force", force=random.normal(0, 2, (3, 3)))
        twins.step(2)
        twins.reset([1])
        twins.steer("floor", "move_to", [1, 2], position=[[0.001, 0, 0], [0, 0, 0.002]])
        twins.step(2)


@pytest.mark.long
def test_grains(random):
    sand = box("sand", (0.04, 0.04, 0.05), (0, 0, 0.03), "particles", radius=0.005)
    with Twins(scene([sand, floor()]), 3, {"sand.friction": [0.1, 0.5, 0.9]}) as twins:
        twins.steer("sand", "set_force", force=random.normal(0, 0.1, (3, 3)))
        twins.step(6)
        twins.reset([1])
        twins.step(6)


@pytest.mark.parametrize("settings", [{"integrator": "tr-bdf2"}, {"contact": "barrier"}])
def test_implicit_steps_share_their_arrays(random, settings):
    described = scene([cube(position=(0, 0, 0.051)), floor()], slope=20, **settings)
    with Twins(described, 3, {"cube.friction": [0.1, 0.3, 0.9]}) as twins:
        assert len(twins.batch._state.fleet.squads) == 1 or OPTIONS["backend"] != "cpu" or not compiles_natively()
        twins.steer("cube", "set_force", force=random.normal(0, 3, (3, 3)))
        twins.step(3)
        throw(twins, random, [0, 2], height=0.12)
        twins.steer("floor", "move_to", [1], position=[[0, 0, 0.001]])
        twins.step(8)
        twins.reset([2])
        twins.step(3)


def test_the_barrier_refuses_an_overlap_in_one_world_and_changes_none():
    with Twins(scene([cube(position=(0, 0, 0.051)), floor()], contact="barrier"), 3) as twins:
        twins.step()
        with pytest.raises(tachphys.InputError, match=r"World 2: .* intersecting"):
            twins.batch.body("cube").set_state(position=[[0, 0, 1], [0, 0, 0.03]], worlds=[0, 2])
        twins.step(2)


@pytest.mark.long
def test_large_scenes_step_in_turn(random):
    with Twins(scene([slab(resolution=0.008, young=1e4), floor()]), 2) as twins:
        assert len(twins.batch._state.fleet.squads) == 2
        twins.steer("slab", "set_force", force=random.normal(0, 2, (2, 3)))
        twins.step()
        twins.reset([1])
        twins.step()


def test_worlds_that_cannot_share_their_arrays_keep_their_order(random):
    vary = {"floor.surface_velocity.x": [0, 0.1, 0.2, 0.3]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "tachphys.engine.fleet._structure", lambda layout: layout.bodies[1].spec.surface_velocity[0] % 0.2
        )
        twins = Twins(scene([cube(), floor()]), 4, vary)
    with twins:
        assert len(twins.batch._state.fleet.squads) > 1
        twins.steer("cube", "set_force", force=random.normal(0, 5, (4, 3)))
        throw(twins, random, [3, 0, 2])
        twins.step(3)
        twins.reset([2, 1])
        twins.step(2)
