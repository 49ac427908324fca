"""How sound a run is, judged from the positions alone."""

from types import SimpleNamespace

import numpy as np
from overlap import deepest_overlap
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from sides.cases import HALF, MINOR, volumes

APART = MINOR / 4
"""The deepest overlap at which tori still count as kept apart. It is generous, so that soft contact qualifies."""


def cube_overlap(centres, quaternions):
    """The deepest, with the floor or another cube, by separating axes."""
    frames = Rotation.from_quat(quaternions).as_matrix().transpose(0, 2, 1)
    floor = (HALF * abs(frames[:, :, 2]).sum(1) - centres[:, 2]).max()
    i, j = cKDTree(centres).query_pairs(2 * HALF * 3**0.5, output_type="ndarray").T
    a, b = frames[i], frames[j]
    axes = np.concatenate([a, b, np.cross(a[:, :, None], b[:, None]).reshape(-1, 9, 3)], 1)
    length = np.linalg.norm(axes, axis=2)
    reach = HALF * sum(abs(axes @ frame.transpose(0, 2, 1)).sum(2) for frame in (a, b))
    overlap = reach - abs(np.einsum("pak,pk->pa", axes, centres[j] - centres[i]))
    depth = np.where(length > 1e-6, overlap / np.maximum(length, 1e-6), np.inf).min(1)
    return max(floor, depth.max(initial=0.0))


def soft_overlap(tetrahedra, frames):
    """The deepest between bodies, by the tests' own check. `frames` is (frames, bodies, nodes, 3)."""
    faces = tetrahedra[:, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]].reshape(-1, 3)
    _, first, uses = np.unique(np.sort(faces), axis=0, return_index=True, return_counts=True)
    surface, (_, bodies, nodes, _) = faces[first[uses == 1]], frames.shape
    topology = SimpleNamespace(
        triangles=np.concatenate([surface + nodes * body for body in range(bodies)]),
        triangle_body=np.repeat(np.arange(bodies), len(surface)),
    )
    result = SimpleNamespace(topology=topology, fields=lambda k: SimpleNamespace(points=frames[k].reshape(-1, 3)))
    return max(deepest_overlap(result, k) for k in range(len(frames)))


def figures(case, frames, side):
    """The deepest overlap in metres, and remarks."""
    if not case.soft:
        note = f"mean height {frames[-1, :, 2].mean():.3f} m"
        if case.name == "pyramid":
            note = f"top moves {1000 * np.linalg.norm(frames[-1, -1] - frames[0, -1]):.2g} mm"
        return cube_overlap(frames[-1], side.quaternions()), [note]
    frames = frames.reshape(len(frames), *case.points.shape)
    smallest = min((volumes(frame, case.tetrahedra) / volumes(frames[0], case.tetrahedra)).min() for frame in frames)
    notes = [f"most crushed element at {smallest:.0%} of its volume"]
    depth = max(0.0, -frames[..., 2].min())
    if len(case.points) > 1:
        between = soft_overlap(case.tetrahedra, frames[::-2])  # every other sample, back from the last
        verdict = "kept apart" if between < APART else "NOT kept apart"
        notes.insert(0, f"{verdict} ({1000 * between:.2g} mm, limit {1000 * APART:g})")
        depth = max(depth, between)
    return depth, notes
