"""Elasticity, damping, pins and forces, against closed forms."""

import numpy as np
import pytest
from rigs import OPTIONS, G, below, box, close, energy, floor, run, scene
from scipy.optimize import brentq

from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies
from tachphys.state.positions import join, split

MATERIALS = ["neo-hookean", "corotated"]
WEIGHTLESS = {"gravity": [0, 0, 0]}


def energy_density(material, axial, lateral, shear, lame):
    """The published energies, for principal stretches (lateral, lateral, axial)."""
    if material == "corotated":
        return shear * ((axial - 1) ** 2 + 2 * (lateral - 1) ** 2) + lame / 2 * (axial + 2 * lateral - 3) ** 2
    stretch, swelling = axial**2 + 2 * lateral**2, axial * lateral**2 - 1
    distortion = 2 / 3 * (stretch - 3 - np.log((stretch + 1) / 4)) - swelling
    return shear * distortion + (lame + 5 / 6 * shear) / 2 * swelling**2


def slope_of(function, x):
    return (function(x + 1e-6) - function(x - 1e-6)) / 2e-6


@pytest.mark.parametrize("material", MATERIALS)
@pytest.mark.parametrize(("axial", "poisson"), [(0.999, 0.45), (0.8, 0.3)])
def test_a_squeezed_cube_pushes_back_as_its_energy_says(material, axial, poisson):
    young, side = 2e5, 0.1
    moduli = young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))
    lateral = brentq(lambda x: slope_of(lambda y: energy_density(material, axial, y, *moduli), x), 0.9, 1.3)
    keys = {"young": young, "poisson": poisson, "material": material, "resolution": 0.05, "damping": {"mass": 60}}
    press = floor("press", (0, 0, side), rotation=[180, 0, 0], motion=[{"time": 0.3, "position": [0, 0, side * axial]}])
    result = run([box("cube", side, (0, 0, side / 2), "soft", friction=0, **keys), floor(), press], 1, **WEIGHTLESS)
    stress = slope_of(lambda x: energy_density(material, x, lateral, *moduli), axial)
    close(result.body("press").force[-1, 2], -stress * side**2, 2e-3)
    close(result.body("cube").elastic[-1], energy_density(material, axial, lateral, *moduli) * side**3, 2e-3)


def hanging_bar(**keys):
    top = {"min": [-1, -1, 0.1999], "max": [1, 1, 1]}
    return box("bar", (0.02, 0.02, 0.4), (0, 0, 0), "soft", young=1e7, poisson=0, resolution=0.01, pin=[top], **keys)


def test_a_pinned_bar_stretches_under_a_force_spread_over_its_mass():
    result = run([hanging_bar(force=[0, 0, -0.16 * G], damping={"mass": 600})], 0.1, **WEIGHTLESS)
    close(-result.body("bar").position[-1, 2], 1000 * G * 0.4**2 / (3 * 1e7), 0.01)
    assert not result.body("bar").force.any()


@pytest.mark.parametrize(("mass", "stiffness"), [(20, 0), (0, 1e-4)])
def test_rayleigh_damping_gives_the_textbook_decay(mass, stiffness):
    frequency = np.pi / 2 * np.sqrt(1e7 / 1000) / 0.4
    fps = 4 * frequency / (2 * np.pi)
    result = run([hanging_bar(damping={"mass": mass, "stiffness": stiffness})], 0.17, fps=fps)
    swing = result.body("bar").position[:, 2] + 1000 * G * 0.4**2 / (3 * 1e7)
    decay = np.log(np.hypot(*swing[8:10]) / np.hypot(*swing[36:38])) / (28 / fps)
    close(decay, (mass + stiffness * frequency**2) / 2, 0.03)


def test_mass_damping_sets_a_terminal_speed():
    falling = box("cube", 0.1, (0, 0, 0), "soft", young=1e4, resolution=0.05, damping={"mass": 20})
    close(run([falling], 1).body("cube").velocity[-1, 2], -G / 20, 1e-4)


@pytest.mark.parametrize("material", MATERIALS)
def test_a_body_stretched_far_stays_stable(material):
    top = {"min": [-1, -1, 0.0999], "max": [1, 1, 1]}
    keys = {"young": 2e3, "poisson": 0.45, "material": material, "resolution": 0.025, "pin": [top]}
    result = run([box("bar", (0.05, 0.05, 0.2), (0, 0, 0), "soft", **keys)], 2)
    below(result.body("bar").position[:, 2].min(), -0.05)
    below((energy(result) - energy(result)[0]).max(), 1e-3)


@pytest.mark.parametrize("material", MATERIALS)
def test_an_inverted_body_turns_itself_right_way_out(material):
    keys = {"young": 1e4, "material": material, "resolution": 0.05, "damping": {"mass": 20}, "self_contact": False}
    described = scene([box("cube", 0.1, (0, 0, 0), "soft", **keys)], **WEIGHTLESS)
    (body,) = build_bodies(described)
    engine = Engine(described, [body], **OPTIONS)
    engine.compile()
    node, cell_size = engine._arena.read("node"), engine._layout.cell_size
    cell, offset = split(join(node.cell, node.offset, cell_size) * [1, 1, -0.3], cell_size)
    engine._arena.write("node", cell=cell, offset=offset)
    for _ in range(90):
        engine.advance()
    now, rest = (points[body.mesh.tetrahedra] for points in (engine.fields().points, body.mesh.points))
    engine.close()
    np.testing.assert_allclose(*(np.linalg.det(corners[:, 1:] - corners[:, :1]) for corners in (now, rest)), rtol=0.01)
