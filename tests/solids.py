"""Small meshes with known shapes."""

import numpy as np


def _write(path, quads):
    points, index = np.unique(np.round(np.reshape(quads, (-1, 3)), 12) + 0.0, axis=0, return_inverse=True)
    lines = [f"v {x!r} {y!r} {z!r}" for x, y, z in points.tolist()]
    for a, b, c, d in index.reshape(-1, 4) + 1:
        lines += [f"f {a} {b} {c}", f"f {a} {c} {d}"]
    path.write_text("\n".join(lines) + "\n")
    return path


def _skin(filled):
    """The outward quads of the filled cells of a grid, in cell units."""
    padded, quads = np.pad(filled, 1), []
    for cell in np.argwhere(filled):
        for axis, side in np.ndindex(3, 2):
            normal, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
            if not padded[tuple(cell + 1 + (2 * side - 1) * normal)]:
                corner = cell + side * normal
                quads.append([corner, corner + u, corner + u + v, corner + v][:: 2 * side - 1])
    return np.array(quads, float)


def write_box(path, size, cells=1):
    """Centred on the origin, with each side cut into a grid."""
    counts = np.array([cells, cells, 1])
    return _write(path, (_skin(np.ones(counts, bool)) / counts - 0.5) * size)


def write_sheet(path, size, cells):
    """An open surface in z = 0."""
    quads = _skin(np.ones((cells, cells, 1), bool))
    return _write(path, (quads[(quads[:, :, 2] == 1).all(1)] / [cells, cells, 1] - [0.5, 0.5, 1]) * [*size, 1])


def write_ell(path, size):
    """A cube with a corner at the origin, less the column over the far quarter."""
    return _write(path, _skin(np.array([[[1], [1]], [[1], [0]]], bool)) * [size / 2, size / 2, size])


def write_voxels(path, filled, side):
    """Cubes that stand on z = 0, from the origin on."""
    _write(path, _skin(filled) * side)
