"""Smoothing lifts the lowest elements and leaves the rest of a mesh alone."""

from dataclasses import replace

import numpy as np
import pytest

from tachphys.geometry.box_grid import box_grid
from tachphys.geometry.cells import signed_volumes, smallest_heights
from tachphys.geometry.smoothing import eased


def test_a_sliver_is_opened_and_flat_faces_stay_flat():
    mesh = box_grid(np.full(3, 4.0), (4, 4, 4))
    assert np.array_equal(eased(mesh, small=0.3, slack=0.1), mesh.points)

    points = mesh.points.copy()
    points[(points == [0, 0, 1]).all(axis=1)] = [0.32, 0.32, 1.32]
    assert smallest_heights(points, mesh.tetrahedra).min() < 0.03
    better = eased(replace(mesh, points=points), small=0.3, slack=0.1)
    assert smallest_heights(better, mesh.tetrahedra).min() > 0.1
    assert (better != points).any(axis=1).sum() <= 4
    assert np.abs(signed_volumes(better, mesh.tetrahedra)).sum() == pytest.approx(64)
