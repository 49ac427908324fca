"""The depth buffer against ray casting, and normals against those of the exact shapes."""

import numpy as np
import pytest
import trimesh

from tachphys.pictures import raster
from tachphys.pictures.surfaces import area_normals, split_at_creases, unit, unit_ball, vertex_normals

WIDTH, HEIGHT = 61, 47


def cast_rays(corners, spheres):
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    depths = []
    for triangle in corners:
        shares = np.linalg.solve(np.vstack([triangle[:, :2].T, np.ones(3)]), [x.ravel(), y.ravel(), np.ones(x.size)])
        depths.append(np.where((shares >= 0).all(axis=0), triangle[:, 2] @ shares, np.inf).reshape(x.shape))
    for column, row, depth, radius in spheres:
        inside = radius**2 - (x - column) ** 2 - (y - row) ** 2
        depths.append(np.where(inside > 0, depth - np.sqrt(np.abs(inside)), np.inf))
    return np.where(np.isfinite(depths).any(axis=0), np.argmin(depths, axis=0), -1), np.min(depths, axis=0)


@pytest.mark.parametrize("seed", range(6))
def test_each_pixel_sees_what_a_ray_hits_first(seed, monkeypatch):
    monkeypatch.setattr(raster, "_BATCH", 100)
    random = np.random.default_rng(seed)
    corners = random.uniform(-10, 70, (30, 1, 3)) + random.normal(0, 14, (30, 3, 3))
    spheres = np.column_stack([random.uniform(-10, 70, (10, 3)), random.uniform(0.3, 12, 10)])
    number, depth = raster.nearest(corners, spheres, WIDTH, HEIGHT)
    expected_number, expected_depth = cast_rays(corners, spheres)
    np.testing.assert_array_equal(number, expected_number)
    np.testing.assert_allclose(depth, expected_depth, atol=1e-3)


def test_triangles_far_larger_than_the_picture_leave_no_crack():
    square = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * 1e6
    number, _ = raster.nearest(square[[[0, 1, 2], [0, 2, 3]]], np.empty((0, 4)), WIDTH, HEIGHT)
    assert set(number.ravel()) == {0, 1}


def test_a_cylinder_is_round_on_its_side_and_flat_on_its_ends():
    cylinder = trimesh.creation.cylinder(radius=1, height=3, sections=24)
    source, triangles = split_at_creases(cylinder.vertices, cylinder.faces, 40)
    points = cylinder.vertices[source]
    np.testing.assert_array_equal(points[triangles], cylinder.triangles)
    assert len(points) == 4 * 24 + 2
    normals = vertex_normals(points, triangles)
    on_end = np.abs(normals[:, 2]) > 0.5
    np.testing.assert_allclose(normals[on_end], np.sign(points[on_end]) * [0, 0, 1], atol=1e-12)
    np.testing.assert_allclose(normals[~on_end], unit(points[~on_end] * [1, 1, 0]), atol=0.05)


def test_the_ball_is_closed_and_faces_outwards():
    points, triangles = unit_ball(16)
    assert trimesh.Trimesh(points, triangles, process=False).is_watertight
    volume = np.einsum("ij,ij", area_normals(points, triangles), points[triangles[:, 0]]) / 6
    assert volume == pytest.approx(4 * np.pi / 3, rel=0.02)
