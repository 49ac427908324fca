"""Momentum, energy and weight."""

import numpy as np
import pytest
from rigs import (
    OPTIONS,
    G,
    acceleration,
    ball,
    below,
    box,
    close,
    cube,
    described,
    drift,
    energy,
    floor,
    peaks,
    rod,
    rotations,
    run,
    slab,
    spin_momentum,
    tilt,
    torus,
)

import tachphys

WEIGHTLESS = {"gravity": [0, 0, 0]}
SHAPES = {
    "box": lambda name, at, **keys: box(name, (0.1, 0.14, 0.06), at, **keys),
    "sphere": lambda name, at, **keys: ball(name, 0.06, at, **keys),
    "cylinder": lambda name, at, **keys: rod(name, "cylinder", 0.05, 0.08, at, **keys),
    "capsule": lambda name, at, **keys: rod(name, "capsule", 0.03, 0.1, at, **keys),
    "torus": lambda name, at, **keys: torus(name, at, major=0.06, minor=0.02, **keys),
}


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


@pytest.mark.parametrize("resting", [cube(), slab(), slab(material="corotated")], ids=["rigid", "soft", "corotated"])
def test_a_resting_body_presses_with_its_weight(resting):
    result = run([resting, floor()], 1.5)
    weight = described(result, resting["name"])["mass"] * G
    close(result.body(resting["name"]).force[-1, 2], weight, 1e-3)
    close(result.body("floor").force[-1, 2], -weight, 1e-3)


@pytest.mark.parametrize("friction", [0, 0.5, 3, np.inf])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_thrown_body_gains_no_energy_and_stays_out_of_the_floor(shape, friction, contact):
    keys = {"rotation": [25, 40, 10], "velocity": [1.5, 0.3, -1], "angular_velocity": [4, -9, 6], "friction": friction}
    result = run([SHAPES[shape]("body", (0, 0, 0.5), **keys), floor()], 2, fps=240, contact=contact)
    below(np.diff(energy(result)).max() / energy(result)[0], 1e-4)
    below(result.summary["max_penetration"], 1e-4)


@pytest.mark.small
def test_free_flight_is_a_parabola_with_constant_angular_momentum(contact):
    brick = box("brick", (0.05, 0.1, 0.2), (0, 0, 0), velocity=[1, 0, 3], angular_velocity=[0.3, 15, 0.2])
    result = run([brick], 2, contact=contact)
    momentum = spin_momentum(result, "brick")
    below(np.linalg.norm(momentum - momentum[0], axis=1).max() / np.linalg.norm(momentum[0]), 5e-3)
    below(np.abs(result.body("brick").position[-1] - [2, 0, 6 - 2 * G]).max(), 1e-3)
    below(np.ptp(energy(result)) / energy(result)[0], 1e-3)
    # A spin about the middle axis is unstable, so the brick must turn over.
    assert rotations(result, "brick").apply([0, 1, 0])[:, 1].min() < -0.9


@pytest.mark.parametrize("material", ["neo-hookean", "corotated"])
@pytest.mark.parametrize("stiffness", [0, 0.002])
def test_a_spinning_soft_body_keeps_its_angular_momentum(stiffness, material):
    spinning = slab(angular_velocity=[3, 5, 8], damping={"stiffness": stiffness}, material=material, resolution=0.05)
    result = run([spinning], 2, frames=True, **WEIGHTLESS)
    tetrahedra, rest = result.topology.tetrahedra, result.fields(0).points
    masses = np.bincount(
        tetrahedra.ravel(), np.repeat(np.linalg.det(rest[tetrahedra[:, 1:]] - rest[tetrahedra[:, :1]]), 4)
    )
    first, last = (
        masses @ np.cross(fields.points, fields.velocity) for fields in (result.fields(0), result.fields(120))
    )
    below(np.linalg.norm(last - first) / np.linalg.norm(first), 5e-3)


def test_stiffness_damping_does_not_slow_a_steady_spin():
    result = run([slab(angular_velocity=[0, 0, 10], young=1e6, resolution=0.05)], 2, **WEIGHTLESS)
    close(result.body("slab").kinetic[-1], result.body("slab").kinetic[30], 1e-4)


def test_a_body_that_starts_rotated_is_unstrained():
    result = run([slab(rotation=[31, -70, 115], position=(10, -4, 2))], 0.2, **WEIGHTLESS)
    below(result.body("slab").elastic.max(), 1e-9)
    below(drift(result, "slab", 0), 1e-7)


@pytest.mark.small
def test_a_torque_spins_a_sphere_up(contact):
    result = run([ball("ball", 0.1, (0, 0, 0), mass=2, torque=[0.01, 0, 0.02])], 1, contact=contact, **WEIGHTLESS)
    np.testing.assert_allclose(
        result.body("ball").angular_velocity[-1], np.array([0.01, 0, 0.02]) / 0.008, rtol=1e-3, atol=1e-5
    )


@pytest.mark.small
def test_a_ball_rebounds_by_its_restitution_and_comes_to_rest(contact):
    result = run([ball("ball", 0.05, (0, 0, 1.05), restitution=0.8), floor()], 5, fps=120, contact=contact)
    heights = peaks(result.body("ball").position[:, 2]) - 0.05
    close(heights[0], 0.64, 0.02)
    close(heights[1], 0.4096, 0.02)
    below(drift(result, "ball", 4.5), 1e-6)


@pytest.mark.parametrize("dt", [None, 0.004])
def test_a_perfect_bounce_gains_no_height(dt, contact):
    result = run([ball("ball", 0.05, (0, 0, 1.05), restitution=1), floor()], 9.5, contact=contact, dt=dt)
    heights = peaks(result.body("ball").position[:, 2]) - 0.05
    assert len(heights) == 10
    below(np.abs(heights - 1).max(), 0.01)


@pytest.mark.parametrize("spin", [(5, -3, 2), (0, 14, 1), (-11, 7, 9)])
def test_a_tumbling_elastic_cube_never_gains_energy(spin, contact):
    tumbling = cube(position=(0, 0, 0.4), rotation=[20, 35, 0], angular_velocity=spin, restitution=1, friction=0.5)
    result = run([tumbling, floor()], 5, contact=contact)
    below(energy(result).max() / energy(result)[0] - 1, 0.01)
    below(result.summary["max_penetration"], 1e-4)


@pytest.mark.parametrize("restitution", [0, 0.7])
@pytest.mark.parametrize(
    ("a", "b"),
    [("box", "box"), ("box", "cylinder"), ("sphere", "torus"), ("capsule", "torus"), ("cylinder", "cylinder")],
)
def test_collisions_keep_momentum(a, b, restitution, contact):
    first = SHAPES[a]("a", (-0.2, 0.03, 0.01), velocity=[2, 0, 0], angular_velocity=[1, 5, -3], restitution=restitution)
    second = SHAPES[b]("b", (0.2, 0, 0), velocity=[-0.5, 0, 0], rotation=[30, 50, 0], density=3000)
    result = run([first, second], 0.5, contact=contact, **WEIGHTLESS)
    linear = [described(result, name)["mass"] * result.body(name).velocity for name in "ab"]
    angular = sum(
        np.cross(result.body(name).position, p) + spin_momentum(result, name)
        for name, p in zip("ab", linear, strict=True)
    )
    assert np.linalg.norm(linear[0][-1] - linear[0][0]) > 0.1 * np.linalg.norm(linear[0][0])
    below(np.linalg.norm(sum(linear) - sum(linear)[0], axis=1).max() / np.linalg.norm(linear[0][0]), 1e-5)
    below(np.linalg.norm(angular - angular[0], axis=1).max() / np.linalg.norm(angular[0]), 0.01)
    below(energy(result).max() / energy(result)[0] - 1, 1e-3)


def test_an_impact_passes_along_a_row_of_balls(contact):
    row = [ball(f"b{k}", 0.02, (0.04 * k, 0, 0), restitution=1, friction=0) for k in range(1, 5)]
    result = run(
        [ball("b0", 0.02, (-0.1, 0, 0), velocity=[1, 0, 0], restitution=1), *row], 0.3, contact=contact, **WEIGHTLESS
    )
    np.testing.assert_allclose(result.all_bodies.velocity[-1, :, 0], [0, 0, 0, 0, 1], atol=1e-4)
