"""A flat rigid face bears its load as a thin elastic layer would. Expected values are integrals over even pressure."""

import numpy as np
import pytest
from rigs import G, below, box, close, floor, rod, run, torus
from scipy.integrate import dblquad
from scipy.optimize import minimize_scalar
from solids import write_voxels

slow = pytest.mark.slow
INTEGRATORS = ["symplectic", pytest.param("tr-bdf2", marks=slow)]


def mean_distance(length, width, pivot=0.0):
    """From a point on a rectangle's long axis."""
    total = dblquad(lambda y, x: np.hypot(x - pivot, y), -length / 2, length / 2, 0, width / 2, epsrel=1e-5)[0]
    return 2 * total / (length * width)


def braking_lever(spinning, support, **settings):
    spinning = spinning | {"mass": 2, "friction": 0.25, "angular_velocity": [0, 0, 25]}
    return -run([spinning, support], 0.02, fps=100, **settings).body("it").torque[1:, 2].mean() / (0.25 * 2 * G)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("sides", [(0.3, 0.3), (0.2, 0.09), (0.5, 0.02), (3.0, 2.0)])
def test_a_spinning_plate_is_braked_by_its_whole_face(sides, integrator):
    plate = box("it", (*sides, 0.02), (0, 0, 0.01))
    close(braking_lever(plate, floor(), integrator=integrator), mean_distance(*sides), 0.02)


@pytest.mark.small
def test_a_disc_is_braked_at_two_thirds_of_its_radius_and_a_ring_at_all_of_it(contact):
    close(braking_lever(rod("it", "cylinder", 0.15, 0.02, (0, 0, 0.01)), floor(), contact=contact), 0.1, 0.01)
    close(braking_lever(torus("it", (0, 0, 0.04)), floor(), contact=contact), 0.1, 0.01)


def test_a_plate_that_overhangs_its_support_is_braked_by_the_part_that_touches():
    post = box("post", (0.1, 0.1, 0.1), (0, 0, -0.05), "fixed")
    close(braking_lever(box("it", (0.4, 0.4, 0.02), (0, 0, 0.01)), post), mean_distance(0.1, 0.1), 0.02)


@pytest.mark.parametrize("hole", [0, 1, 3])
def test_a_mesh_is_braked_only_where_it_has_material(hole, tmp_path):
    filled, wall = np.ones((5, 5, 1), bool), (5 - hole) // 2
    filled[wall : wall + hole, wall : wall + hole] = False
    write_voxels(tmp_path / "frame.obj", filled, 0.05)
    frame = {"name": "it", "kind": "rigid", "mesh": str(tmp_path / "frame.obj")}
    expected = mean_distance(0.05, 0.05) * (5**3 - hole**3) / (5**2 - hole**2)
    close(braking_lever(frame, floor()), expected, 0.04)


@pytest.mark.parametrize("share, moves", [(0.93, False), (1.07, True)])
def test_a_bar_pushed_at_its_end_slips_at_the_least_force_of_any_pivot(share, moves):
    least = minimize_scalar(lambda x: mean_distance(0.4, 0.1, x) / (0.2 - x), bounds=(-0.2, 0), method="bounded").fun
    force = share * least * 0.5 * 3 * G
    bar = box("it", (0.4, 0.1, 0.02), (0, 0, 0.01), mass=3, force=[0, force, 0], torque=[0.01 * force, 0, 0.2 * force])
    assert (abs(run([bar, floor()], 0.2).body("it").angular_velocity[-1, 2]) > 0.01) == moves


def test_a_twist_that_comes_from_another_body_is_resisted_by_the_whole_face():
    limit = 0.2 * 2 * G * mean_distance(0.1, 0.1)
    lower = box("it", (0.1, 0.1, 0.02), (0, 0, 0.01), mass=1)
    upper = box("upper", (0.1, 0.1, 0.02), (0, 0, 0.03), mass=1, friction=2, torque=[0, 0, 1.3 * limit])
    result = run([lower, upper, floor(friction=0.2)], 0.2)
    close(result.body("floor").torque[-1, 2], limit, 0.02)


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_block_stalls_on_a_dead_plate_where_the_two_frictions_balance(integrator):
    belt = box("belt", (1, 1, 0.1), (-0.5, 0, -0.05), "fixed", friction=0.6, surface_velocity=[0.05, 0, 0])
    plate = box("plate", (1, 1, 0.1), (0.5, 0, -0.05), "fixed", friction=0.3)
    block = box("it", (0.2, 0.1, 0.04), (0.01, 0, 0.02), velocity=[0.05, 0, 0])
    # It sticks to the belt until two thirds of it are on the plate, and then coasts for v / ω.
    stall = 0.2 * 2 / 3 - 0.1 + 0.05 / np.sqrt(0.9 * G / 0.2)
    below(abs(run([block, belt, plate], 0.9, integrator=integrator).body("it").position[-1, 0] - stall), 1e-3)


def test_three_supports_share_a_load_by_their_areas():
    posts = [
        box(f"post{k}", (w, 0.2, 0.1), (0.3 * k - 0.3, 0, -0.05), "fixed") for k, w in enumerate((0.02, 0.06, 0.02))
    ]
    result = run([box("it", (0.8, 0.1, 0.03), (0, 0, 0.015), mass=10), *posts], 0.1)
    for k, share in enumerate((0.2, 0.6, 0.2)):
        close(result.body(f"post{k}").force[-1, 2], -share * 10 * G, 0.01)


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_cocked_slider_stays_straight_in_its_slot(integrator):
    slider = box("it", (0.05, 0.08, 0.1), (0, 0, 0), mass=2, torque=[0, 1.5, 0], friction=0.2)
    walls = [box(f"wall{k}", (0.05, 0.4, 2), (k * 0.05004, 0, 0), "fixed") for k in (-1, 1)]
    it = run([slider, *walls], 0.4, integrator=integrator).body("it")
    below(np.degrees(2 * np.abs(it.orientation[:, 1]).max()), 0.02)
    # Friction acts on both walls, so their moments about y cancel.
    close(-it.velocity[-1, 2] / 0.4, G - 2 * 0.2 * 1.5 / (2 * 0.1), 0.01)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("radius, degrees", [(0.012, 35), (0.3, 10)])
def test_a_disc_keeps_its_tilt_while_it_rolls_round_on_its_rim(radius, degrees, integrator):
    half, sine, cosine = radius / 30, np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    axis, up = np.array([sine, 0, cosine]), np.array([0, 0, 1.0])
    contact = radius * np.array([cosine, 0, -sine]) - half * axis
    inertia = (radius**2 / 4 + half**2 / 3) * (np.eye(3) - np.outer(axis, axis)) + radius**2 / 2 * np.outer(axis, axis)
    # With its centre at rest it spins about the line to the contact, and its axis goes round at a multiple of that.
    precession = np.cross(contact, axis)[1] / np.cross(up, axis)[1]
    spin = contact * np.sqrt(np.cross(contact, G * up)[1] / (precession * np.cross(up, inertia @ contact)[1]))
    disc = rod("it", "cylinder", radius, 2 * half, (0, 0, -contact[2]), rotation=[0, degrees, 0], friction=1)
    it = run([disc | {"angular_velocity": spin.tolist()}, floor()], 1.5, integrator=integrator).body("it")
    below(np.abs(np.degrees(np.arccos(1 - 2 * (it.orientation[:, 1:3] ** 2).sum(1))) - degrees).max(), 1)
