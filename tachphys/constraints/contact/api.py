"""The portable model for one's own integrator."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Floats, Ints
from tachphys.constraints.contact.clamp import correction
from tachphys.errors import InputError
from tachphys.model.records import FREE, SLIDING, STUCK

_NUMPY = SimpleNamespace(
    dot=lambda a, b: (a * b).sum(-1, keepdims=True), sqrt=np.sqrt, max=np.maximum, select=np.where, tiny=1e-300
)
_NEVER_SLIPS = 1e200


def _numbers(name: str, value: Any, *, finite: bool = True) -> Floats:
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"clamp: {name} must be numbers, not {value!r}.") from None
    if np.isnan(numbers).any() or (finite and np.isinf(numbers).any()):
        raise InputError(f"clamp: {name} holds a value that is not a finite number.")
    return numbers


def _coefficients(friction: Any) -> tuple[Floats, Floats]:
    if isinstance(friction, Mapping):
        if set(friction) != {"static", "kinetic"}:
            raise InputError("clamp: friction given as a table needs the keys static and kinetic, and no others.")
        friction = SimpleNamespace(**friction)
    static, kinetic = (
        _numbers("friction", getattr(friction, k, friction), finite=False) for k in ("static", "kinetic")
    )
    if (kinetic < 0).any() or (kinetic > static).any():
        raise InputError("clamp: friction must be 0 or more, and kinetic friction no more than static.")
    return np.minimum(static, _NEVER_SLIPS), np.minimum(kinetic, _NEVER_SLIPS)


def clamp(
    displacement: ArrayLike, normal: ArrayLike, gap: ArrayLike, friction: ArrayLike | Mapping[str, ArrayLike]
) -> tuple[Floats, Ints]:
    """Clamp proposed displacements against a surface, with Coulomb friction.

    `displacement` and `normal` (pointing out of the surface) are (..., 3); `gap` and `friction` are (...), and all
    broadcast. `friction` is a coefficient, possibly `inf`, or `{"static": ..., "kinetic": ...}`. A negative gap is a
    node that starts inside: it is brought back to the surface, and that push gives it no friction.

    Returns the displacements (..., 3) and labels (...): 0 free, 1 stuck, 2 sliding.
    """
    proposed, direction = _numbers("displacement", displacement), _numbers("normal", normal)
    if proposed.shape[-1:] != (3,) or direction.shape[-1:] != (3,):
        raise InputError("clamp: displacement and normal must have three components on their last axis.")
    size = np.linalg.norm(direction, axis=-1, keepdims=True)
    if (size == 0).any():
        raise InputError("clamp: a normal is zero.")
    distance, static, kinetic = (part[..., None] for part in (_numbers("gap", gap), *_coefficients(friction)))
    try:
        np.broadcast_shapes(proposed.shape, direction.shape, distance.shape, static.shape, kinetic.shape)
    except ValueError:
        raise InputError("clamp: the arguments describe different numbers of nodes.") from None
    direction, outside = direction / size, np.maximum(distance, 0)
    with np.errstate(over="ignore"):  # in the branch that is not selected
        change, stuck = correction(_NUMPY, proposed, direction, outside, static, kinetic, 0.0)
    touching = outside + _NUMPY.dot(proposed, direction) < 0
    label = np.where(touching, np.where(stuck, STUCK, SLIDING), FREE)[..., 0]
    return proposed + change + (outside - distance) * direction, label[()]
