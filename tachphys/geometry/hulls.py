"""Convex hulls."""

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.mesh import Mesh


def convex_hull(points: Floats) -> Mesh | None:
    """The hull of some points (n, 3), with only its own corners. None if they are too flat to have one."""
    from scipy.spatial import ConvexHull, QhullError  # slow to import, and few scenes need it

    try:
        hull = ConvexHull(points)
    except QhullError:
        return None
    a, b, c = np.swapaxes(points[hull.simplices], 0, 1)
    is_inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    used, triangles = np.unique(
        np.where(is_inward[:, None], hull.simplices[:, ::-1], hull.simplices), return_inverse=True
    )
    return Mesh(points[used], triangles.reshape(-1, 3).astype(np.int32))
