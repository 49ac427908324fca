"""Which ways of lying are one pose. The counts come from each solid's faces."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import binomtest

from tachphys.geometry.hulls import convex_hull
from tachphys.studies.odds import interval
from tachphys.studies.resting import sort_into_poses

AXES = np.vstack([np.eye(3), -np.eye(3)])
ASKEW = Rotation.from_rotvec([0.3, -1.1, 0.5]).as_matrix()


def ring(count, radius, z, turn=0.0):
    angles = 2 * np.pi * (np.arange(count) + turn) / count
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(count, z)])


def sides(count, taper):
    """The normals of the facets between two rings, the upper one narrower by `taper` for each unit of height."""
    normals = ring(count, 1, taper * np.cos(np.pi / count), turn=0.5)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def classes(points, downs):
    """In axes that favour no face, with the centre of mass at the origin."""
    labels, _ = sort_into_poses(convex_hull(np.array(points, float) @ ASKEW), np.array(downs) @ ASKEW)
    return [list(dict.fromkeys(labels)).index(label) for label in labels]


@pytest.mark.parametrize("size", [(1, 1, 1), (10, 10, 1), (1e-3, 1e-3, 2e-2), (1, 2, 3)])
def test_a_box_has_six_poses(size):
    assert classes(np.multiply(list(itertools.product((-1, 1), repeat=3)), size), AXES) == list(range(6))


@pytest.mark.parametrize("facets", [12, 16, 30, 31, 64, 500])
@pytest.mark.parametrize("half_length", [0.05, 1, 20])
def test_a_cylinder_has_two_ends_and_one_side_however_few_the_drops(facets, half_length):
    points = np.vstack([ring(facets, 1, -half_length), ring(facets, 1, half_length)])
    assert classes(points, [AXES[2], AXES[5], *sides(facets, 0)[:: facets // 3][:3]]) == [0, 1, 2, 2, 2]


@pytest.mark.parametrize("height", [1.5, 6])
def test_a_cone_lies_on_its_base_or_its_side(height):
    points = np.vstack([ring(24, 1, -height / 4), [0, 0, 3 * height / 4]])
    assert classes(points, [AXES[5], *sides(24, 1 / height)[::8]]) == [0, 1, 1, 1]


def test_the_flats_of_a_nut_and_the_faces_of_an_icosahedron_are_told_apart():
    assert classes(np.vstack([ring(6, 1, -0.4), ring(6, 1, 0.4)]), sides(6, 0)) == list(range(6))
    golden = (1 + 5**0.5) / 2
    corners = np.array([np.roll([0, a, b * golden], k) for a in (-1, 1) for b in (-1, 1) for k in range(3)])
    middles = corners[convex_hull(corners).triangles].mean(1)
    assert classes(corners, middles / np.linalg.norm(middles, axis=1, keepdims=True)) == list(range(20))


def test_a_see_saw_has_a_pose_on_either_side():
    slope = np.radians(10)
    points = [[x, y, z] for y in (-1, 1) for x, z in ((-3, 0.1), (3, 0.1), (0, 0.1 - 3 * np.tan(slope)))]
    assert classes(points, [[side * np.sin(slope), 0, -np.cos(slope)] for side in (-1, 1)]) == [0, 1]


def test_a_ball_has_one_pose_and_a_die_that_leans_on_a_wall_has_another():
    rings = [ring(32, np.sin(angle), np.cos(angle)) for angle in np.linspace(0, np.pi, 17)]
    assert set(classes(np.vstack(rings), Rotation.random(50, 0).apply([0, 0, 1]))) == {0}
    cube = convex_hull(np.array(list(itertools.product((-1.0, 1.0), repeat=3))))
    labels, _ = sort_into_poses(cube, np.array([[0, 0, 1], [0, 0.6, 0.8], [0, 0.05, 1]]))
    assert labels[0] == labels[2] != labels[1]


@pytest.mark.parametrize(("count", "trials"), [(0, 10), (1, 200), (37, 100), (5, 5)])
def test_the_interval_is_wilsons(count, trials):
    expected = binomtest(count, trials).proportion_ci(method="wilson")
    assert interval(count / trials, trials) == pytest.approx(tuple(expected), abs=1e-12)
