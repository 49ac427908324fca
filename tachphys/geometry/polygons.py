"""Cutting polygons, concave ones too, into triangles."""

import numpy as np

from tachphys.arrays import Floats, Ints

# Ear clipping is quadratic at best. Past this, a fan still encloses the right volume.
_MOST_CORNERS_TO_CLIP = 2000


def triangulated(points: Floats, sizes: Ints, corners: Ints) -> Ints:
    """(m, 3), from polygons with `sizes` corners each, listed end to end."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, triangles = np.cumsum(sizes) - sizes, []
    for size in np.unique(sizes):
        polygons = corners[starts[sizes == size, None] + np.arange(size)]
        fan = np.column_stack([np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)])
        spokes = points[polygons[:, 1:]] - points[polygons[:, :1]]
        areas = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = areas.sum(axis=1)
        folded = (np.einsum("nkj,nj->nk", areas, normals) <= 0).any(axis=1) & normals.any(axis=1)
        if size == 4:
            polygons[folded] = np.roll(polygons[folded], 1, axis=1)
        elif size <= _MOST_CORNERS_TO_CLIP:
            triangles += [p[_ears(points[p], n)] for p, n in zip(polygons[folded], normals[folded], strict=True)]
            polygons = polygons[~folded]
        triangles.append(polygons[:, fan].reshape(-1, 3))
    return np.concatenate(triangles)


def _ears(outline: Floats, normal: Floats) -> Ints:
    axis = int(np.abs(normal).argmax())
    flat = outline[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * outline[:, (axis + 2) % 3]
    left, triangles = list(range(len(flat))), []
    place = misses = 0
    while len(left) > 3 and misses < len(left):
        place %= len(left)
        ear = [left[place - 1], left[place], left[(place + 1) % len(left)]]
        a, b, c = flat[ear]
        others = flat[left]
        others = others[(others != a) & (others != b) & (others != c)]
        within = np.all([(np.conj(q - p) * (others - p)).imag >= 0 for p, q in ((a, b), (b, c), (c, a))], axis=0)
        if (np.conj(b - a) * (c - a)).imag > 0 and not within.any():
            triangles.append(ear)
            del left[place]
            misses = 0
        else:
            misses += 1
        place += 1
    return np.array(triangles + [[left[0], left[k], left[k + 1]] for k in range(1, len(left) - 1)])
