"""Rotations of many bodies at once. Quaternions are (..., 4) as w, x, y, z.

SciPy has the same, but importing it and building its objects would cost more than a small scene's whole frame.
"""

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.rotations import from_half_angles

_NEXT, _AFTER_NEXT = np.array([1, 2, 0]), np.array([2, 0, 1])


def to_matrix(q: Floats) -> Floats:
    w, x, y, z = np.moveaxis(q / np.linalg.norm(q, axis=-1, keepdims=True), -1, 0)
    entries = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(entries), (0, 1), (-2, -1))


def cross(a: Floats, b: Floats) -> Floats:
    """As `np.cross`, at a fifth of its cost for a few vectors."""
    return np.asarray(a.take(_NEXT, -1) * b.take(_AFTER_NEXT, -1) - a.take(_AFTER_NEXT, -1) * b.take(_NEXT, -1))


def compose(a: Floats, b: Floats) -> Floats:
    """The turn b, then a."""
    scalar = a[..., :1] * b[..., :1] - (a[..., 1:] * b[..., 1:]).sum(-1, keepdims=True)
    vector = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + cross(a[..., 1:], b[..., 1:])
    return np.concatenate([scalar, vector], -1)


def from_vector(angle: Floats) -> Floats:
    half = np.linalg.norm(angle, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), angle * np.sinc(half / np.pi) / 2], -1)


def from_degrees(angles: Floats) -> Floats:
    """Turns about world x, then y, then z."""
    halves = np.moveaxis(np.radians(angles) / 2, -1, 0)
    return np.stack(from_half_angles(np.cos(halves), np.sin(halves)), -1)


def turn_between(start: Floats, end: Floats) -> Floats:
    """The rotation vector, in world axes, of the shortest turn from one orientation to another."""
    change = compose(end, start * [1, -1, -1, -1])
    change = change * np.where(change[..., :1] < 0, -1, 1)
    sine = np.linalg.norm(change[..., 1:], axis=-1, keepdims=True)
    return np.asarray(change[..., 1:] * 2 * np.arctan2(sine, change[..., :1]) / np.maximum(sine, 1e-300))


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
"""That matrix is linear in the moment. These are the parts of its nine entries."""


def best_fit(moment: Floats, near: Floats) -> Floats:
    """The rotation that best takes rest positions to present ones, from Σ mass × present ⊗ rest (Horn, 1987).

    Of the two quaternions for it, the one closer to `near`. Where any would fit, as for one grain, `near` itself.
    """
    form = (moment.reshape(*moment.shape[:-2], 9, 1, 1) * _HORN).sum(-3)
    lean = 1e-12 * np.abs(moment).max((-1, -2), keepdims=True) + 1e-200
    q = np.linalg.eigh(form + lean * near[..., :, None] * near[..., None, :])[1][..., -1]
    return np.where((q * near).sum(-1, keepdims=True) < 0, -q, q)
