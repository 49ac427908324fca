"""A rigid body that is put in a new state between frames."""

import warnings

import numpy as np
import pytest
from front_end import CUBE, FLOOR, small_scene

from tachphys import InputError, Simulation, TachphysWarning

G = 9.81
IMPLICIT = [
    pytest.param({"integrator": "tr-bdf2"}, marks=pytest.mark.long),
    pytest.param({"contact": "barrier"}, marks=pytest.mark.long),
]


def steps(simulation, count):
    for _ in range(count):
        simulation.step()


@pytest.mark.parametrize("settings", [{}, *IMPLICIT])
def test_it_flies_from_there_lands_and_slides_to_a_stop(settings, tmp_path):
    scene = small_scene(CUBE | {"centre_of_mass": [0, 0, -0.02]}, FLOOR | {"friction": 0.5}, **settings)
    with warnings.catch_warnings(action="error", category=TachphysWarning), Simulation(scene, "cpu") as sim:
        cube = sim.body("cube")
        steps(sim, 3)
        cube.set_state(position=[3, 0, 1], velocity=[0, 1, 0])
        assert cube.position.tolist() == [3, 0, 1] and cube.nodes[:, 2].max() == pytest.approx(1.07, abs=1e-4)
        assert cube.potential == pytest.approx(cube.mass * G)
        cube.set_state(angular_velocity=[0, 0, 2])
        sim.save(tmp_path / "thrown.npz")
        steps(sim, 5)
        flown = cube.position
        np.testing.assert_allclose(flown, [3, 0.1, 1 - G * 0.1**2 / 2], atol=1e-4)
        np.testing.assert_allclose(cube.orientation, [np.cos(0.1), 0, 0, np.sin(0.1)], atol=1e-4)
        sim.restore(tmp_path / "thrown.npz")
        steps(sim, 5)
        assert cube.position.tolist() == flown.tolist()

        cube.set_state([-1, 0, 0.03], [2, 0, 0, 0], [1, 0, 0], [0, 0, 0])
        steps(sim, 15)
        np.testing.assert_allclose(cube.position, [-1 + 1 / (2 * 0.5 * G), 0, 0.03], atol=3e-3)
        assert cube.force[2] == pytest.approx(cube.mass * G, rel=1e-2)


def test_an_overlap_is_eased_out_with_one_warning():
    with Simulation(small_scene(), "cpu") as sim:
        sim.step()
        with pytest.warns(TachphysWarning, match='"cube" and "floor" by 0.02 m'):
            sim.body("cube").set_state(position=[0, 0, 0.03])
        with warnings.catch_warnings(action="error", category=TachphysWarning):
            steps(sim, 25)
        assert sim.body("cube").position[2] == pytest.approx(0.05, abs=1e-4)


@pytest.mark.long
def test_the_barrier_refuses_an_overlap_and_goes_on():
    with Simulation(small_scene(contact="barrier"), "cpu") as sim:
        sim.step()
        with pytest.raises(InputError, match="intersecting"):
            sim.body("cube").set_state(position=[1, 0, 0.03])
        sim.step()
        np.testing.assert_allclose(sim.body("cube").position, [0, 0, 0.05], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "state", "message"),
    [
        ("floor", {"position": [0, 0, 1]}, "floor.set_state: applies only where kind is rigid"),
        ("cube", {"velocity": [0, np.nan, 0]}, "cube.set_state.velocity: must be a number"),
        ("cube", {"orientation": [0, 0, 0, 0]}, "cube.set_state.orientation: is not a rotation"),
        ("cube", {"position": [0, 0, 1e30]}, "cube.set_state.position: must be within"),
    ],
)
def test_a_bad_state_changes_nothing(name, state, message):
    with Simulation(small_scene(), "cpu") as sim:
        with pytest.raises(InputError, match=message):
            sim.body(name).set_state(**state)
        np.testing.assert_allclose(sim.body("cube").position, [0, 0, 0.05], atol=1e-9)


def test_a_driven_floor_goes_on_as_if_nothing_had_happened():
    lift = FLOOR | {"motion": [{"time": 0, "position": [0, 0, 0]}, {"time": 1, "position": [0, 0, 0.1]}]}
    with Simulation(small_scene(CUBE | {"velocity": [0, 0, 0.1]}, lift), "cpu") as sim:
        cube = sim.body("cube")
        steps(sim, 5)
        cube.set_state(position=cube.position + np.array([1, 0, 0]))
        assert sim.body("floor").velocity[2] == pytest.approx(0.1)
        steps(sim, 5)
        np.testing.assert_allclose([cube.position, cube.velocity], [[1, 0, 0.07], [0, 0, 0.1]], atol=2e-5)
