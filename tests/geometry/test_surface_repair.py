"""Repaired surfaces enclose what their authors meant."""

import numpy as np
import pytest
import trimesh
from mesh_samples import CUBE, TRIANGLES, joined, load_text, notched_cube, obj

from tachphys.geometry.cells import area_vectors
from tachphys.geometry.mass import polyhedron_properties
from tachphys.geometry.surface_repair import repair_surface
from tachphys.geometry.welding import merge_equal


def ball(radius, centre=0.0):
    sphere = trimesh.creation.icosphere(2, radius)
    return np.array(sphere.vertices) + centre, np.array(sphere.faces)


def scrambled(triangles, share, seed=0):
    chosen = np.random.default_rng(seed).random(len(triangles)) < share
    return np.where(chosen[:, None], triangles[:, ::-1], triangles)


def as_stl(points, triangles):
    points, numbers = merge_equal(points[triangles].reshape(-1, 3))
    return points, numbers.reshape(-1, 3)


@pytest.mark.parametrize("reversed_faces", [(), (0, 3, 4), range(8)])
@pytest.mark.parametrize(("mirror", "offset"), [(1, 0), (-1, 0), (1, 1000)])
def test_a_concave_solid_has_exact_properties(reversed_faces, mirror, offset, tmp_path):
    points, faces = notched_cube()
    faces = [face[::-1] if k in reversed_faces else face for k, face in enumerate(faces)]
    file = load_text(tmp_path, "notched.obj", obj(points * [mirror, 1, 1] + offset, faces))
    assert file.properties.volume == pytest.approx(0.75, rel=1e-12)
    assert file.properties.centre - offset == pytest.approx([mirror * 5 / 12, 5 / 12, 1 / 2], abs=1e-10)
    assert file.properties.inertia[2, 2] == pytest.approx(11 / 96, rel=1e-10)
    assert file.properties.inertia[0, 1] == pytest.approx(mirror / 48, rel=1e-10)
    # Triangles that strayed over the notch would add area.
    assert np.linalg.norm(area_vectors(file.mesh.points, file.mesh.triangles), axis=1).sum() == pytest.approx(5.5)
    assert polyhedron_properties(file.mesh.points, file.mesh.triangles).volume == pytest.approx(0.75)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_nested_shells_alternate_between_cavity_and_solid(share):
    points, triangles = joined(ball(1), ball(0.95), ball(0.5), ball(0.3, 3))
    repaired = repair_surface(points, scrambled(triangles, share))
    expected = trimesh.Trimesh(*ball(1)).volume * (1 - 0.95**3 + 0.5**3 + 0.3**3)
    assert repaired.properties.volume == pytest.approx(expected)
    assert trimesh.Trimesh(repaired.solid.points, repaired.solid.triangles).volume == pytest.approx(expected)


def test_a_piece_in_the_hole_of_a_ring_is_no_cavity():
    ring = trimesh.creation.torus(1, 0.3)
    repaired = repair_surface(*joined((ring.vertices, ring.faces), ball(0.2)))
    assert repaired.properties.volume == pytest.approx(ring.volume + trimesh.Trimesh(*ball(0.2)).volume)


def test_overlapping_pieces_weigh_their_union():
    properties = repair_surface(*joined((CUBE, TRIANGLES), (CUBE + np.array([0.5, 0, 0]), TRIANGLES))).properties
    assert properties.volume == pytest.approx(1.5, rel=1e-3)
    assert properties.centre == pytest.approx([0.75, 0.5, 0.5], abs=1e-3)
    assert np.diag(properties.inertia) == pytest.approx(1.5 * np.array([2, 3.25, 3.25]) / 12, rel=2e-3)


@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("shift", [(1, 0, 0), (0, 0, 1), (1, 1, 0), (1, 1, 1)])
def test_pieces_that_share_a_face_an_edge_or_a_corner(shift, share):
    points, triangles = as_stl(*joined((CUBE, TRIANGLES), (CUBE + shift, TRIANGLES)))
    for seed in range(5):
        repaired = repair_surface(points, scrambled(triangles, share, seed))
        assert repaired.properties.volume == pytest.approx(2)
        assert repaired.surface.closed


def test_a_soup_with_noise_duplicates_and_slivers_is_welded():
    points = CUBE[TRIANGLES].reshape(-1, 3) + np.random.default_rng(0).normal(0, 1e-6, (36, 3))
    triangles = np.vstack([np.arange(36).reshape(-1, 3), [[0, 1, 2], [4, 4, 5]]])
    surface = repair_surface(np.vstack([points, [[7, 7, 7]]]), triangles).surface
    assert (len(surface.points), len(surface.triangles), surface.closed) == (8, 12, True)
    assert surface.repairs == (
        "dropped 1 unused vertex",
        "welded 28 duplicate vertices",
        "dropped 1 duplicate face",
        "dropped 1 degenerate face",
    )


def test_a_double_sided_surface_keeps_one_side():
    assert repair_surface(CUBE, np.vstack([TRIANGLES, TRIANGLES[:, ::-1]])).properties.volume == pytest.approx(1)


def test_an_open_box_is_capped_as_a_solid_and_faces_as_drawn_as_a_surface():
    facing_inwards = np.delete(TRIANGLES, [2, 3], axis=0)[:, ::-1]
    repaired = repair_surface(CUBE, facing_inwards)
    assert not repaired.surface.closed
    assert np.array_equal(repaired.surface.triangles, facing_inwards)
    assert polyhedron_properties(repaired.solid.points, repaired.solid.triangles).volume == pytest.approx(1)


def test_a_t_junction_does_not_change_the_volume():
    points = np.vstack([CUBE, [[0.5, 0, 1]]])
    triangles = np.vstack([np.delete(TRIANGLES, 2, axis=0), [[4, 8, 6], [8, 5, 6]]])[:, ::-1]
    repaired = repair_surface(points, triangles)
    assert repaired.properties.volume == pytest.approx(1)
    assert polyhedron_properties(repaired.surface.points, repaired.surface.triangles).volume == pytest.approx(1)
