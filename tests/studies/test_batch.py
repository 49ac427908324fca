"""Batch as a user meets it: closed forms, worlds that fail, checkpoints and bad input."""

import cProfile
import math
import warnings

import mechanisms
import numpy as np
import pytest
from front_end import CUBE, FLOOR, small_scene

from tachphys import Batch, InputError, Scene, Simulation, SimulationError, TachphysWarning
from tachphys.engine.worlds import Worlds

G = 9.81


def boxes(count, vary=None, **simulation):
    return Batch(small_scene(**simulation), count, vary, backend="cpu")


def steps(batch, count):
    for _ in range(count):
        batch.step()


def test_each_world_slides_as_its_own_friction_mass_and_force_say():
    random = np.random.default_rng(0)
    friction, push = random.uniform(0.05, 0.4, 1024), random.uniform(0, 6, 1024)
    with boxes(1024, {"floor.friction": friction, "cube.mass": np.tile([1, 2], 512)}) as batch:
        cube = batch.body("cube")
        cube.set_force(np.outer(push * cube.mass, [1, 0, 0]))
        steps(batch, 5)
        assert cube.mass[:2].tolist() == [1, 2] and batch.time.tolist() == [0.1] * 1024
        np.testing.assert_allclose(cube.velocity[:, 0], 0.1 * np.maximum(push - friction * G, 0), atol=1e-3)
        contacts = batch.contacts()
        np.testing.assert_allclose(np.bincount(contacts.world, contacts.force[:, 2]), cube.mass * G, rtol=1e-2)
        assert list(contacts.table())[:3] == ["world", "body_a", "body_b"]
        assert cube.nodes.shape[::2] == (1024, 3) and batch.body("floor").nodes.shape == (1024, 0, 3)
    assert cube.position.shape == (1024, 3)
    with pytest.raises(InputError, match="closed"):
        batch.step()


@pytest.mark.parametrize("worlds", [[3, 1], (1, -1, 1), np.array([False, True, False, True]), slice(1, None, 2)])
def test_reset_starts_some_again_and_undoes_their_steering(worlds):
    with boxes(4, {"simulation.gravity.z": "-1:-4:4"}) as batch:
        cube = batch.body("cube")
        cube.set_force([0, 0, 10])
        steps(batch, 2)
        batch.reset([])
        batch.reset(worlds)
        assert batch.time.tolist() == [0.04, 0, 0.04, 0]
        batch.step()
        np.testing.assert_allclose(cube.velocity[:, 2], [9 * 0.06, 0, 7 * 0.06, 0], atol=1e-5)
        batch.reset()
        assert not batch.time.any() and not cube.velocity.any()


def test_values_go_with_the_chosen_worlds_or_with_all():
    with boxes(3) as batch:
        cube, speeds = batch.body("cube"), np.outer([1, 2, 3], [1, 0, 0])
        cube.set_state(velocity=[7, 8, 9])
        cube.velocity[:] = 0
        assert cube.velocity.tolist() == [[7, 8, 9]] * 3
        cube.set_state(velocity=speeds[:2], worlds=[2, 0])
        assert cube.velocity[:, 0].tolist() == [2, 7, 1]
        cube.set_state(velocity=speeds, worlds=np.array([False, True, True]))
        cube.set_state(position=np.empty((0, 3)), worlds=[])
        cube.set_state(velocity=[5, 0, 0], worlds=0)
        assert cube.velocity[:, 0].tolist() == [5, 2, 3]


def test_a_world_that_fails_says_so_and_leaves_the_others_as_they_were(tmp_path):
    with boxes(3, slope=30) as batch, Simulation(small_scene(slope=30), "cpu") as alone:
        cube = batch.body("cube")
        cube.set_torque([1e38, 1e38, 0], worlds=[1])
        with pytest.warns(TachphysWarning, match='World 1: .* "cube" has values that are not finite'):
            batch.step()
        assert batch.failed.tolist() == [False, True, False] and isinstance(batch.errors[1], SimulationError)
        assert np.isnan(cube.position[1]).all() and np.isnan(cube.nodes[1]).all()
        assert set(batch.contacts().world) == {0, 2}
        with warnings.catch_warnings(action="error"):
            cube.set_torque(0 * cube.position)  # a controller hands the NaN back
            batch.step()
        steps(alone, 2)
        assert cube.position[[0, 2]].tolist() == [alone.body("cube").position.tolist()] * 2
        batch.save(tmp_path / "failed.npz")
        batch.reset(batch.failed)
        steps(batch, 2)
        assert not batch.errors and cube.position[1].tolist() == alone.body("cube").position.tolist()
        batch.restore(tmp_path / "failed.npz")
        assert list(batch.errors) == [1]


def test_many_worlds_share_one_warning():
    with boxes(50) as batch, pytest.warns(TachphysWarning) as said:
        batch.body("cube").set_state(position=np.outer(np.linspace(0.02, 0.03, 49), [0, 0, 1]), worlds=slice(1, None))
    assert len(said) == 1 and said[0].filename == __file__
    assert str(said[0].message).startswith("World 1 (and likewise 2, 3, 4, 5, 6 and 43 more): ")


def test_a_frame_that_is_cut_short_is_not_passed_off_as_whole(monkeypatch):
    with boxes(2) as batch:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Worlds, "_run", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
            batch.step()
        assert batch.failed.all()
        batch.reset()
        batch.step()
        assert batch.body("cube").position[:, 2] == pytest.approx(0.05, abs=1e-4)


def test_a_checkpoint_repeats_bit_for_bit_in_another_batch(tmp_path):
    scene = small_scene(CUBE | {"position": [0, 0, 0.1]}, *(FLOOR | {"name": f"floor{k}"} for k in range(4)))
    vary, path = {"cube.friction": [0.1, 0.5, 0.9]}, tmp_path / "batch.npz"
    with Batch(scene, 3, vary, backend="cpu") as batch, Batch(scene, 3, vary, backend="cpu") as other:
        batch.body("cube").set_force([[1, 0, 0], [4, 0, 0], [0, 9, 0]])
        steps(batch, 7)  # they land, and their buffers grow
        batch.reset([1])
        batch.body("floor0").move_to(position=[0, 0, 0.001], worlds=[2])
        batch.save(path)
        other.body("floor1").move_to(position=[0, 0, 1])
        other.restore(path)
        assert other.contacts().force.tolist() == batch.contacts().force.tolist()
        for each in (batch, other):
            steps(each, 8)
            each.reset([0])
            each.step()
        assert other.body("cube").position.tolist() == batch.body("cube").position.tolist()
        assert other.time.tolist() == batch.time.tolist()
    for count, changed, part in ((2, None, "the count of worlds"), (3, {"cube.friction": [0, 0, 0]}, "vary")):
        with (
            Batch(scene, count, changed, backend="cpu") as wrong,
            pytest.raises(InputError, match=f"differs in {part}"),
        ):
            wrong.restore(path)
    with Simulation(scene, "cpu") as lone, pytest.raises(InputError, match="saved from a Batch"):
        lone.restore(path)


@pytest.mark.parametrize(
    ("count", "vary", "message"),
    [
        (0, None, "count: must be a whole number"),
        (10**12, None, "count: is over the limit"),
        (10**6, None, "worlds need .* of memory"),
        (2, ["cube.friction"], "vary must map keys"),
        (2, {"cube.friction": 0.5}, "needs a list with a value for each world"),
        (2, {"cube.friction": [0.1, 0.2, 0.3]}, "one value for each of the 2 worlds, and has 3"),
        (2, {"cube.fricton": [0.1, 0.2]}, "Did you mean 'friction'"),
        (2, {"cube.friction": [0.1, -1]}, "World 1: .*cube.friction: must be 0 or more"),
        (2, {"cube.name": ["a", "b"]}, "world 1 has other bodies"),
        (2, {"simulation.dt": [1e-3, 1e-30]}, "World 1: .*simulation.dt"),
    ],
)
def test_a_bad_batch_is_refused(count, vary, message, monkeypatch):
    monkeypatch.setattr("tachphys.engine.fleet.free_bytes", lambda: 1e9)
    with pytest.raises(InputError, match=message):
        boxes(count, vary)


@pytest.mark.parametrize(
    ("name", "method", "keys", "message"),
    [
        ("cube", "set_force", {"force": np.ones((3, 4))}, r"cube.force: needs the shape \(4, 3\), or the shape \(3,\)"),
        ("cube", "set_force", {"force": [[1, 1, 1], [1, 1]]}, "rows of one length"),
        ("cube", "set_force", {"force": "up"}, "must be numbers"),
        ("cube", "set_force", {"force": [[1, 1, 1], [1, np.nan, 1]], "worlds": [0, 3]}, "in world 3, must be a number"),
        ("cube", "set_force", {"force": [1, 1, 1], "worlds": [4]}, "there is no world 4"),
        ("cube", "set_force", {"force": [1, 1, 1], "worlds": [1, 1]}, "names world 1 more than once"),
        ("cube", "set_force", {"force": [1, 1, 1], "worlds": [0, 1, 1, 0]}, "For a mask, use true and false"),
        ("cube", "set_force", {"force": [1, 1, 1], "worlds": [True]}, r"a mask must have the shape \(4,\)"),
        ("cube", "set_force", {"force": [1, 1, 1], "worlds": [0.5]}, "must be whole numbers"),
        ("floor", "set_force", {"force": [1, 1, 1]}, "this body is fixed"),
        ("cube", "set_state", {"orientation": [0, 0, 0, 0]}, "orientation: in world 0, is not a rotation"),
        ("cube", "set_state", {"position": [0, 0, 1e30]}, "position: in world 0, must be within"),
        ("cube", "set_restitution", {"restitution": [0, 0, 2, 0]}, "in world 2, must be between 0 and 1"),
        ("cube", "set_friction", {"friction": {"static": 0.2, "kinetic": [0, 1, 0, 0]}}, "world 1, must not exceed"),
        ("cube", "set_friction", {"friction": {"static": 0.2}}, "kinetic: is required"),
        ("floor", "move_to", {}, "needs a position"),
        ("cube", "move_to", {"position": [0, 0, 1]}, "this body is rigid"),
    ],
)
def test_a_bad_value_changes_nothing(name, method, keys, message):
    with boxes(4) as batch:
        with pytest.raises(InputError, match=message):
            getattr(batch.body(name), method)(**keys)
        batch.step()
        np.testing.assert_allclose(batch.body("cube").position, [[0, 0, 0.05]] * 4, atol=1e-6)


def turntable():
    arm = mechanisms.bar("arm", (-0.1, 1), (0.1, 1), mass=1)
    return mechanisms.scene([arm], [mechanisms.joint("pivot", "hinge", "arm", [0, 0, 1])], 1)


@pytest.mark.slow
def test_motors_take_numbers_and_schedules_for_all_or_for_each(tmp_path):
    with Batch(turntable(), 3, backend="cpu") as batch:
        pivot, inertia = batch.joint("pivot"), (0.2**2 + 0.01**2) / 12
        pivot.set_motor(force=np.array([[0.01], [0.02], [-0.03]]))
        steps(batch, 6)
        np.testing.assert_allclose(pivot.velocity, np.array([0.01, 0.02, -0.03]) / inertia * 0.1, rtol=1e-2)
        pivot.set_motor(position=[[0.1, 0], [0.2, 30]])
        pivot.set_motor(position=[[[0.1, 0], [0.15, 5], [0.2, -10]]], worlds=[1])
        batch.save(tmp_path / "driven.npz")
        batch.reset()
        batch.restore(tmp_path / "driven.npz")
        steps(batch, 8)
        np.testing.assert_allclose(pivot.position, np.radians([30, -10, 30]), atol=1e-4)
        for keys, message in (
            ({}, "needs a target"),
            ({"force": 1, "velocity": 1}, "one target"),
            ({"forse": 1}, "Did you mean 'force'"),
            ({"force": [1, 2]}, r"needs the shape \(3,\), or one number .* or schedules"),
            ({"position": [[1, 0], [0, 1]]}, "Put rows in order of time"),
            ({"position": 0, "damping": [0, 1, 0]}, "needs stiffness"),
            ({"position": 0, "stiffness": [0, math.inf, 0]}, "stiffness: in world 1, must be a finite number"),
        ):
            with pytest.raises(InputError, match=message):
                pivot.set_motor(**keys)
        with pytest.raises(InputError, match="holds its mechanism in place"):
            batch.body("arm").set_state(position=[0, 0, 2], worlds=[2])
        with pytest.raises(InputError, match="No actuator"):
            batch.set_control("arm/grip", 1)


@pytest.mark.slow
def test_python_does_no_more_for_many_worlds_than_for_a_few():
    def calls(count):
        scene = Scene(**dict(turntable()) | {"bodies": [*turntable().bodies, CUBE, FLOOR]})
        vary = {"cube.mass": np.linspace(1, 2, count), "floor.friction": np.linspace(0.3, 0.4, count)}
        with Batch(scene, count, vary, backend="cpu", threads=1) as batch:
            cube, nudges = batch.body("cube"), np.outer(np.linspace(1, 2, count), [1e-4, 1e-4, 0])
            for _ in range(2):  # what is worked out once is not counted
                with cProfile.Profile() as profile:
                    cube.set_state(position=cube.position + nudges)
                    cube.set_force(nudges)
                    batch.joint("pivot").set_motor(velocity=nudges[:, 0])
                    batch.body("floor").move_to(position=nudges)
                    batch.step()
                    assert len(cube.nodes) == len(np.unique(batch.contacts().world)) == count
                    batch.reset(slice(None, None, 2))
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(256) - calls(8) < 100


@pytest.mark.slow
def test_actuators_take_a_control_for_each_world(tmp_path):
    pytest.importorskip("mujoco")
    (tmp_path / "cart.xml").write_text(
        '<mujoco><worldbody><body name="cart" pos="0 9 1"><joint name="rail" type="slide" axis="1 0 0"/>'
        '<geom type="box" size=".05 .05 .05" mass="2"/></body></worldbody>'
        '<actuator><motor name="push" joint="rail" gear="10" ctrlrange="-1 1"/></actuator></mujoco>'
    )
    scene = Scene(**dict(turntable()) | {"robots": [{"name": "bot", "file": tmp_path / "cart.xml"}]})
    with Batch(scene, 3, backend="cpu") as batch:
        batch.set_control("bot/push", [0.3, -5, 0.5])
        batch.reset([2])
        batch.step()
        np.testing.assert_allclose(batch.joint("bot/rail").effort, [3, -10, 0], atol=1e-3)
