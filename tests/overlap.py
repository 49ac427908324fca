"""How deep the bodies of a recorded frame lie in each other, worked out from its meshes alone."""

import numpy as np
from scipy.spatial import cKDTree

_SAMPLES = np.array([(i, j, 4 - i - j) for i in range(5) for j in range(5 - i)]) / 4


def _winding(points, triangles):
    """The solid angle of a closed surface, over 4π (Van Oosterom and Strackee)."""
    a, b, c = (triangles[None, :, k] - points[:, None] for k in range(3))
    la, lb, lc = (np.linalg.norm(v, axis=2) for v in (a, b, c))
    below = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), below).sum(1) / (2 * np.pi)


def _distance(points, triangles):
    starts = triangles[None] - points[:, None, None]
    edges = np.roll(starts, -1, axis=2) - starts
    along = np.clip(-(starts * edges).sum(3) / (edges * edges).sum(3), 0, 1)
    nearest = np.linalg.norm(starts + along[..., None] * edges, axis=3).min(2)
    normal = np.cross(edges[:, :, 0], edges[:, :, 1])
    over = ((np.cross(starts, edges) * normal[:, :, None]).sum(3) >= 0).all(2)
    height = np.abs((starts[:, :, 0] * normal).sum(2)) / np.linalg.norm(normal, axis=2)
    return np.where(over, height, nearest).min(1)


def _depth_in(samples, triangles):
    """The depth of the deepest sample that is inside a surface."""
    samples = samples[(samples > triangles.min((0, 1))).all(1) & (samples < triangles.max((0, 1))).all(1)]
    if not len(samples):
        return 0.0
    # Only a sample that is behind one of the triangles nearest to it can be inside.
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    nearest = cKDTree(triangles.mean(1)).query(samples, k=6)[1]
    samples = samples[(((samples[:, None] - triangles[nearest, 0]) * normals[nearest]).sum(2) < 0).any(1)]
    depth = 0.0
    for part in np.array_split(samples, len(samples) // 200 + 1):
        inside = part[_winding(part, triangles) > 0.5]
        depth = max(depth, _distance(inside, triangles).max(initial=0))
    return depth


def _depth_in_itself(triangles):
    """Where a surface passes through itself, points just outside one sheet are enclosed. Step on until not."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    edge = np.median(np.linalg.norm(triangles[:, 1] - triangles[:, 0], axis=1))
    rows, depth = np.arange(len(triangles)), 0.0
    for share in (0.01, 0.02, 0.04, 0.08, 0.16, 0.32):
        # Just inside one sheet, a point that is also inside the other is enclosed twice.
        rows = rows[_winding(triangles[rows].mean(1) - share * edge * normals[rows], triangles) > 1.5]
        depth = share * edge if len(rows) else depth
    return depth


def deepest_overlap(result, frame, itself=False):
    """In metres, from fifteen samples on every triangle."""
    corners, owners = result.fields(frame).points[result.topology.triangles], result.topology.triangle_body
    surfaces = [corners[owners == body] for body in np.unique(owners)]
    if itself:
        return max(_depth_in_itself(surface) for surface in surfaces)
    samples = [np.unique(np.einsum("sk,tki->tsi", _SAMPLES, surface).reshape(-1, 3), axis=0) for surface in surfaces]
    return max(_depth_in(ours, theirs) for i, ours in enumerate(samples) for j, theirs in enumerate(surfaces) if i != j)
