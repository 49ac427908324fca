"""Every corner and edge of a soft surface has exactly one owner."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from tachphys.geometry.mesh import Mesh
from tachphys.model.owners import few_owners


@pytest.mark.parametrize("kept", [1.0, 0.6])
def test_each_feature_has_one_owner_and_many_triangles_have_none(kept):
    points = np.random.default_rng(0).normal(size=(500, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    triangles = ConvexHull(points).simplices
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    triangles = triangles[: int(kept * len(triangles))]
    owns = few_owners(Mesh(points, triangles))
    bits = (owns[:, None] >> np.arange(6) & 1).astype(bool)
    edges = np.sort(np.stack([triangles, np.roll(triangles, -1, 1)], -1), -1)
    assert sorted(triangles[bits[:, :3]]) == sorted(set(triangles.ravel()))
    assert sorted(map(tuple, edges[bits[:, 3:]])) == sorted(set(map(tuple, edges.reshape(-1, 2))))
    assert kept < 1 or (owns == 0).mean() > 0.35
