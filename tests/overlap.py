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


def _distances(points, triangles):
    """From each point to each of its triangles (points or 1, triangles, 3, 3), and whether it is behind them."""
    starts = triangles - points[:, None, None]
    edges = np.roll(starts, -1, axis=2) - starts
    along = np.clip(-(starts * edges).sum(3) / (edges * edges).sum(3), 0, 1)
    nearest = np.linalg.norm(starts + along[..., None] * edges, axis=3).min(2)
    normal = np.cross(edges[:, :, 0], edges[:, :, 1])
    over = ((np.cross(starts, edges) * normal[:, :, None]).sum(3) >= 0).all(2)
    depth = (starts[:, :, 0] * normal).sum(2) / np.linalg.norm(normal, axis=2)
    return np.where(over, np.abs(depth), nearest), depth > 0


class _Surface:
    def __init__(self, triangles):
        self.triangles, self.tree = triangles, cKDTree(triangles.mean(1))
        self.low, self.high = triangles.min((0, 1)), triangles.max((0, 1))
        self.normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])

    def depth_of(self, samples):
        """The depth of the deepest sample that is inside."""
        samples = samples[((samples > self.low) & (samples < self.high)).all(1)]
        # Only a sample that is behind its nearest triangle can be inside. That is sought among those close by.
        close = self.tree.query(samples, k=min(8, len(self.triangles)))[1]
        behind = (np.einsum("ski,ski->sk", samples[:, None] - self.triangles[close, 0], self.normals[close]) < 0).any(1)
        distances, behind_each = _distances(samples[behind], self.triangles[close[behind]])
        nearest = distances <= 1.1 * distances.min(1, keepdims=True)
        suspects, depth = samples[behind][(nearest & behind_each).any(1)], 0.0
        for part in np.array_split(suspects, len(suspects) // 200 + 1):
            inside = part[_winding(part, self.triangles) > 0.5]
            depth = max(depth, _distances(inside, self.triangles[None])[0].min(1).max(initial=0))
        return depth


def _boxes_meet(a, b):
    return (a.low < b.high).all() and (b.low < a.high).all()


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
    solids = [_Surface(surface) for surface in surfaces]
    near = [(i, b) for i, a in enumerate(solids) for b in solids if a is not b and _boxes_meet(a, b)]
    return max((solid.depth_of(samples[i]) for i, solid in near), default=0.0)
