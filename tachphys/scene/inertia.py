"""The key `inertia`: three moments about the body's axes, or the whole tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.limits import AMOUNTS
from tachphys.scene.table import BadKey, shown
from tachphys.scene.values import Triple, list_of, read_amount, read_vector

Inertia = Triple | tuple[Triple, Triple, Triple]
_ASYMMETRY = 1e-6
"""As a share of the largest moment. A tensor that was turned in single precision is this far from symmetric."""


def inertia_tensor(inertia: Inertia) -> Floats:
    """(3, 3), in kg·m²."""
    given = np.array(inertia, float)
    return np.diag(given) if given.ndim == 1 else (given + given.T) / 2


def read_inertia(value: Any) -> Any:
    if value is None:
        return None
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(rows, list | tuple) or all(isinstance(row, str) or np.isscalar(row) for row in rows):
        moments = list_of(3, read_amount)(rows)
        _check_moments(sorted(moments))
        return moments
    if len(rows) != 3:
        raise BadKey(f"must be 3 moments, or 3 rows of 3 numbers, not {shown(rows)}.")
    tensor = tuple(map(read_vector, rows))
    matrix = np.array(tensor)
    row, column = np.unravel_index(np.abs(matrix - matrix.T).argmax(), (3, 3))
    if abs(matrix[row, column] - matrix[column, row]) > _ASYMMETRY * np.abs(matrix).max():
        raise BadKey(
            f"must be symmetric, but its {'xyz'[row]}{'xyz'[column]} is {matrix[row, column]:g} and its "
            f"{'xyz'[column]}{'xyz'[row]} is {matrix[column, row]:g}. Make the two equal."
        )
    principal = np.linalg.eigvalsh(matrix / 2 + matrix.T / 2).tolist()
    if not AMOUNTS[0] <= principal[0] <= principal[2] <= AMOUNTS[1]:
        listed = ", ".join(f"{moment:.4g}" for moment in principal)
        raise BadKey(
            f"no body has this tensor: its principal moments ({listed}) must all be positive, within the limits of "
            f"{AMOUNTS[0]:g} and {AMOUNTS[1]:g}. Correct it, or remove the key to have it computed."
        )
    _check_moments(principal, "principal moments")
    return tensor


def _check_moments(rising: Sequence[float], called: str = "moments") -> None:
    least, middle, largest = rising
    # A thin plate is on the limit, and data sheets round its moments to three digits or so.
    if largest > 1.01 * (least + middle):
        raise BadKey(
            f"no body has these {called}: the largest ({largest:g}) exceeds the sum of the other two "
            f"({least + middle:g}). Correct them, or remove the key to have them computed."
        )
