"""The paper's two figures, and bodies that tumble without gaining energy."""

import numpy as np
import pytest
from rigs import (
    OPTIONS,
    G,
    acceleration,
    below,
    close,
    cube,
    energy,
    floor,
    run,
    tilt,
)

import tachphys
from tachphys.validation.bodies import small_solid


def shipped(name, **overrides):
    return tachphys.run(tachphys.Scene.load(name, overrides), frames=False, **OPTIONS)


def test_figure_1_without_friction_the_torus_slips_on_its_feet():
    result = shipped("torus_fall", **{"torus.friction": 0})
    path = result.body("torus").position
    below(np.linalg.norm(path[:, :2] - path[0, :2], axis=1).max(), 1e-4)
    below(path[-1, 2], 0.05)
    below(result.summary["max_penetration"], 1e-6)


def test_figure_1_with_static_friction_the_torus_falls_forward():
    result = shipped("torus_fall", **{"torus.friction": np.inf})
    below(0.1, result.body("torus").position[-1, 0] - result.body("torus").position[0, 0])
    below((energy(result) - energy(result)[0]).max(), 1e-6)


def test_figure_3_without_friction_the_torus_slides(contact):
    result = shipped("torus_slope", **{"torus.friction": 0, "simulation.contact": contact})
    close(acceleration(result, "torus") @ [0.5**0.5, 0, -(0.5**0.5)], G * 0.5**0.5, 1e-3)
    below(result.summary["max_penetration"], 1e-4)


def test_figure_3_with_static_friction_the_torus_bounces_turns_and_flips(contact):
    result = shipped("torus_slope", **{"torus.friction": np.inf, "simulation.contact": contact})
    touching = np.linalg.norm(result.body("torus").force, axis=1) > 0
    assert (touching[:-1] & ~touching[1:]).sum() >= 2
    assert tilt(result, "torus").max() > 135
    below((energy(result) - energy(result)[0]).max(), 1e-4)
    below(result.summary["max_penetration"], 1e-4)


@pytest.mark.parametrize("friction", [0, 0.5, 3, np.inf])
@pytest.mark.parametrize("shape", ["box", "sphere", "cylinder", "capsule", "torus"])
def test_a_thrown_body_gains_no_energy_and_stays_out_of_the_floor(shape, friction, contact):
    keys = {"rotation": [25, 40, 10], "velocity": [1.5, 0.3, -1], "angular_velocity": [4, -9, 6], "friction": friction}
    result = run([small_solid(shape, "body", (0, 0, 0.5), **keys), floor()], 2, fps=240, contact=contact)
    below(np.diff(energy(result)).max() / energy(result)[0], 1e-4)
    below(result.summary["max_penetration"], 1e-4)


@pytest.mark.parametrize("spin", [(5, -3, 2), (0, 14, 1), (-11, 7, 9)])
def test_a_tumbling_elastic_cube_never_gains_energy(spin, contact):
    tumbling = cube(position=(0, 0, 0.4), rotation=[20, 35, 0], angular_velocity=spin, restitution=1, friction=0.5)
    result = run([tumbling, floor()], 5, contact=contact)
    below(energy(result).max() / energy(result)[0] - 1, 0.01)
    below(result.summary["max_penetration"], 1e-4)
