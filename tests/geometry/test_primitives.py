"""The built-in shapes: their tetrahedra, closed forms and grains."""

import numpy as np
import pytest
import trimesh
from mesh_samples import CUBE, TRIANGLES, joined
from scipy.spatial import KDTree

from tachphys.geometry.cells import signed_volumes, smallest_dihedral_angles
from tachphys.geometry.grains import grains_in_mesh, grains_in_primitive
from tachphys.geometry.mass import tetrahedra_properties
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.primitives import BoxPrimitive, CapsulePrimitive, CylinderPrimitive, TorusPrimitive

ORDINARY = [
    BoxPrimitive((0.2, 0.2, 0.05)),
    BoxPrimitive((1, 0.1, 0.1)),
    CapsulePrimitive(0.1),
    CapsulePrimitive(0.1, 0.001),
    CapsulePrimitive(0.1, 0.3),
    CylinderPrimitive(0.1, 0.2),
    CylinderPrimitive(0.1, 0.01),
    CylinderPrimitive(0.01, 0.3),
    TorusPrimitive(0.1, 0.04),
]


@pytest.mark.parametrize("shape", ORDINARY, ids=repr)
def test_default_meshes_are_small_well_shaped_and_true(shape):
    mesh = shape.plan(None).build()
    assert len(mesh.tetrahedra) < 6000
    assert smallest_dihedral_angles(mesh.points, mesh.tetrahedra).min() > 20
    meshed, exact = tetrahedra_properties(mesh.points, mesh.tetrahedra), shape.mass_properties()
    assert meshed.volume == pytest.approx(exact.volume, rel=0.025)
    assert np.diag(meshed.inertia) == pytest.approx(np.diag(exact.inertia), rel=0.04)


@pytest.mark.parametrize("shape", ORDINARY, ids=repr)
@pytest.mark.parametrize("resolution", [None, 0.035, 0.07, 9.0])
def test_meshes_conform_and_are_their_own_mirror_images(shape, resolution):
    plan = shape.plan(resolution)
    mesh = plan.build()
    assert plan.tetrahedra == pytest.approx(len(mesh.tetrahedra), rel=0.25)
    assert signed_volumes(mesh.points, mesh.tetrahedra).min() > 0
    assert np.abs(shape.depth(mesh.points[mesh.triangles.ravel()])).max() < 1e-12
    assert trimesh.Trimesh(mesh.points, mesh.triangles, process=False).is_volume
    assert mesh.points.max(axis=0) == pytest.approx(shape.half_extents())
    centres = mesh.points[mesh.tetrahedra].mean(axis=1)
    for mirror in 1 - 2 * np.eye(3):
        assert KDTree(centres).query(centres * mirror)[0].max() < 1e-12


@pytest.mark.parametrize("shape", ORDINARY, ids=repr)
def test_closed_forms_agree_with_the_drawn_surface(shape):
    surface, exact = shape.surface(), shape.mass_properties()
    drawn = trimesh.Trimesh(surface.points, surface.triangles, process=False)
    assert drawn.is_volume
    assert np.abs(shape.depth(surface.points)).max() < 1e-12
    assert drawn.volume == pytest.approx(exact.volume, rel=0.02)
    assert np.diag(drawn.moment_inertia) / drawn.volume == pytest.approx(
        np.diag(exact.inertia) / exact.volume, rel=0.02
    )


@pytest.mark.parametrize(
    ("size", "resolution", "cells"),
    [((0.2, 0.2, 0.05), None, (8, 8, 2)), ((0.1, 0.1, 0.1), 0.0125, (8, 8, 8)), ((0.07, 0.14, 0.02), 0.01, (7, 14, 2))],
)
def test_a_boxs_cells(size, resolution, cells):
    points = BoxPrimitive(size).plan(resolution).build().points
    on_low_faces = points == points.min(axis=0)
    assert tuple(np.delete(on_low_faces, axis, 1).all(axis=1).sum() - 1 for axis in range(3)) == cells


def assert_loose_and_disordered(centres, radius, volume):
    nearest = KDTree(centres).query(centres, k=2)[0][:, 1]
    assert nearest.min() > 2 * radius
    assert nearest.std() > 0.01 * radius
    assert len(centres) * 4 / 3 * np.pi * radius**3 > 0.25 * volume


@pytest.mark.parametrize("shape", [ORDINARY[k] for k in (0, 2, 4, 5, 8)], ids=repr)
def test_grains_fill_a_shape(shape):
    centres = grains_in_primitive(shape, 0.004)
    assert shape.depth(centres).min() > 0.004 - 1e-9
    assert_loose_and_disordered(centres, 0.004, shape.mass_properties().volume)
    assert np.array_equal(centres, grains_in_primitive(shape, 0.004))


def test_grains_fill_a_mesh_but_not_its_cavity():
    hollow = Mesh(*joined((2 * CUBE - 1, TRIANGLES), (CUBE - 0.5, TRIANGLES[:, ::-1])))
    centres = grains_in_mesh(hollow, 0.04)
    assert np.abs(centres).max() <= 0.96
    assert np.linalg.norm(np.maximum(np.abs(centres) - 0.5, 0), axis=1).min() >= 0.04
    assert_loose_and_disordered(centres, 0.04, 7)
