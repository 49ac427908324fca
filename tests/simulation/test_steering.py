"""Reading and steering a Simulation between frames."""

import math

import numpy as np
import pytest
from front_end import CUBE, FLOOR, RUNAWAY, small_scene

from tachphys import InputError, Result, Simulation, SimulationError


def steps(simulation, count):
    for _ in range(count):
        simulation.step()


@pytest.fixture(scope="module")
def resting():
    with Simulation(small_scene(FLOOR, CUBE), backend="cpu") as simulation:
        steps(simulation, 10)
        yield simulation


def test_it_steps_past_the_duration(resting):
    assert resting.time == 10 / 50


def test_a_handle_gives_copies_in_world_axes(resting):
    cube = resting.body("cube")
    cube.nodes[:] = cube.position[:] = 7
    np.testing.assert_allclose(cube.position, [0, 0, 0.05], atol=1e-4)
    np.testing.assert_allclose(np.abs(cube.nodes - cube.position), np.full((8, 3), 0.05), atol=1e-5)
    assert resting.body("floor").nodes.shape == (0, 3)
    assert cube.force[2] == pytest.approx(9.81, rel=1e-3)
    with pytest.raises(AttributeError):
        cube.force = (0, 0, 1)


def test_contacts_carry_the_weight(resting):
    contacts = resting.contacts()
    on_cube = np.where(contacts.body_a == resting.body_names.index("cube"), 1, -1) @ contacts.force
    np.testing.assert_allclose(on_cube, [0, 0, 9.81], atol=0.01)


@pytest.mark.parametrize(
    ("name", "method", "arguments", "message"),
    [
        ("cube", "move_to", [(0, 0, 1)], "only where kind is fixed"),
        ("floor", "move_to", [(0, 0)], r"floor\.move_to\.position: must be a list of 3"),
        ("floor", "move_to", [None, (0, 0, 0), (1, 0, 0, 0)], "not both"),
        ("floor", "set_force", [(0, 0, 1)], "this body is fixed"),
        ("cube", "set_force", [(0, 0, math.nan)], r"cube\.force: .*nan"),
        ("cube", "set_friction", [-1], r"cube\.friction: must be 0 or more"),
        ("cube", "set_friction", [{"static": 0.1, "kinetic": 0.2}], "must not exceed static"),
        ("cube", "set_restitution", [2], "between 0 and 1"),
    ],
)
def test_bad_steering_is_refused(resting, name, method, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(resting.body(name), method)(*arguments)


def test_force_and_torque_act_from_the_next_frame():
    with Simulation(small_scene(CUBE, gravity=[0, 0, 0]), backend="cpu") as simulation:
        cube = simulation.body("cube")
        simulation.step()
        cube.set_force(np.array([2, 0, 0]))
        cube.set_torque([0, 0, 0.01])
        steps(simulation, 5)
        assert cube.velocity[0] == pytest.approx(2 * 0.1, rel=1e-3)
        assert cube.angular_velocity[2] == pytest.approx(0.01 * 600 * 0.1, rel=1e-3)


def test_lowering_friction_lets_a_stuck_cube_slide():
    with Simulation(small_scene(CUBE, FLOOR | {"friction": 1}, slope=30), backend="cpu") as simulation:
        steps(simulation, 5)
        assert abs(simulation.body("cube").velocity[0]) < 1e-4
        simulation.body("floor").set_friction(0)
        steps(simulation, 5)
        assert simulation.body("cube").velocity[0] == pytest.approx(9.81 / 2 * 0.1, rel=1e-2)


def test_restitution_can_be_changed():
    ball = {"name": "ball", "kind": "rigid", "shape": {"type": "sphere", "radius": 0.1}, "position": [0, 0, 0.15]}
    scene = small_scene(ball | {"velocity": [0, 0, -1]}, FLOOR, gravity=[0, 0, 0])
    with Simulation(scene, backend="cpu") as simulation:
        simulation.body("ball").set_restitution(0.5)
        steps(simulation, 5)
        assert simulation.body("ball").velocity[2] == pytest.approx(0.5, rel=2e-2)


def test_a_steered_run_is_recorded(tmp_path):
    with Simulation(small_scene(), backend="cpu", out=tmp_path, frames=False) as simulation:
        simulation.body("floor").move_to(position=(0, 0, 0.001))
        assert simulation.body("floor").position[2] == 0
        steps(simulation, 2)
        assert Result.load(tmp_path).summary["status"] == "interrupted"
    result = Result.load(tmp_path)
    assert result.summary["status"] == "finished"
    np.testing.assert_allclose(result.body("floor").position[:, 2], [0, 0.001, 0.001], atol=1e-9)
    with pytest.raises(InputError, match="closed"):
        simulation.step()


def test_an_error_in_the_callers_code_interrupts_the_run(tmp_path):
    with pytest.raises(ZeroDivisionError), Simulation(small_scene(), backend="cpu", out=tmp_path) as simulation:
        simulation.step()
        raise ZeroDivisionError
    result = Result.load(tmp_path)
    assert (result.summary["status"], len(result.time)) == ("interrupted", 2)


def test_a_failed_simulation_does_not_go_on():
    with Simulation(small_scene(CUBE | RUNAWAY, FLOOR), backend="cpu") as simulation:
        with pytest.raises(SimulationError):
            steps(simulation, 5)
        with pytest.raises(SimulationError, match="cannot go on"):
            simulation.step()
