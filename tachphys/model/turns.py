"""Rotations of many bodies at once. Quaternions are (..., 4) as w, x, y, z.

SciPy has the same, but importing it and building its objects would cost more than a small scene's whole frame.
"""

import numpy as np

from tachphys.arrays import HOST_TINY, Floats
from tachphys.scene.rotations import from_half_angles

_NEXT, _AFTER_NEXT = np.array([1, 2, 0]), np.array([2, 0, 1])
_TIE_BREAK = 1e-12
"""`best_fit` favours the last orientation by this share of the moment: above rounding, and too little to bias a fit."""


def to_matrix(q: Floats) -> Floats:
    w, x, y, z = np.moveaxis(q / np.linalg.norm(q, axis=-1, keepdims=True), -1, 0)
    entries = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(entries), (0, 1), (-2, -1))


def rotated(matrix: Floats, vector: Floats) -> Floats:
    """Matrices (..., 3, 3) times vectors (..., 3). Unlike a matrix product, it adds in one order at any size."""
    x, y, z = vector[..., :1], vector[..., 1:2], vector[..., 2:]
    return np.asarray(matrix[..., 0] * x + matrix[..., 1] * y + matrix[..., 2] * z)


def cross(a: Floats, b: Floats) -> Floats:
    """As `np.cross`, at a fifth of its cost for a few vectors."""
    return np.asarray(a.take(_NEXT, -1) * b.take(_AFTER_NEXT, -1) - a.take(_AFTER_NEXT, -1) * b.take(_NEXT, -1))


def compose(a: Floats, b: Floats) -> Floats:
    """The quaternion product a b: the rotation b, followed by a."""
    scalar = a[..., :1] * b[..., :1] - (a[..., 1:] * b[..., 1:]).sum(-1, keepdims=True)
    vector = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + cross(a[..., 1:], b[..., 1:])
    return np.concatenate([scalar, vector], -1)


def from_vector(angle: Floats) -> Floats:
    """Quaternions from rotation vectors (..., 3), in radians."""
    half = np.linalg.norm(angle, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), angle * np.sinc(half / np.pi) / 2], -1)


def from_degrees(angles: Floats) -> Floats:
    """Quaternions from Euler angles (..., 3) in degrees: about world x, then y, then z."""
    halves = np.moveaxis(np.radians(angles) / 2, -1, 0)
    return np.stack(from_half_angles(np.cos(halves), np.sin(halves)), -1)


def turn_between(start: Floats, end: Floats) -> Floats:
    """The rotation vector, in world axes, of the shortest turn from one orientation to another."""
    change = compose(end, start * [1, -1, -1, -1])
    change = change * np.where(change[..., :1] < 0, -1, 1)
    sine = np.linalg.norm(change[..., 1:], axis=-1, keepdims=True)
    return np.asarray(change[..., 1:] * 2 * np.arctan2(sine, change[..., :1]) / np.maximum(sine, HOST_TINY))


def z_alignment(start: Floats, end: Floats) -> Floats:
    """The cosine of the angle between a body's own z axis in one orientation and in another."""
    w0, x0, y0, z0 = np.moveaxis(start, -1, 0)
    w, x, y, z = np.moveaxis(end, -1, 0)
    # Of the turn between them in the body's axes, only the parts about x and y move the z axis.
    about_x, about_y = w0 * x - x0 * w - y0 * z + z0 * y, w0 * y - y0 * w - z0 * x + x0 * z
    return np.asarray(1 - 2 * (about_x * about_x + about_y * about_y))


def _horn_matrix(moment: Floats) -> Floats:
    trace, skew = np.trace(moment), (moment - moment.T)[_AFTER_NEXT, _NEXT]
    return np.block([[trace, skew], [skew[:, None], moment + moment.T - trace * np.eye(3)]])


_HORN = np.array([_horn_matrix(entry) for entry in np.eye(9).reshape(9, 3, 3)])
"""(9, 4, 4): Horn's matrix is linear in the moment, and these are the coefficients of the moment's nine entries."""


def best_fit(moment: Floats, near: Floats) -> Floats:
    """The rotation that best takes rest positions to present ones, from Σ mass × present ⊗ rest (Horn, 1987).

    Of its two quaternions, the one closer to `near` is returned. If any rotation fits, as for one grain, `near` is.
    """
    form = (moment.reshape(*moment.shape[:-2], 9, 1, 1) * _HORN).sum(-3)
    lean = _TIE_BREAK * np.abs(moment).max((-1, -2), keepdims=True) + 1e-200  # even if the moment is zero
    q = np.linalg.eigh(form + lean * near[..., :, None] * near[..., None, :])[1][..., -1]
    return np.where((q * near).sum(-1, keepdims=True) < 0, -q, q)
