"""The keys that say how large a body's grains are, and how they come into the scene."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from tachphys.scene.table import BadKey, Table, shown
from tachphys.scene.values import Amount, list_of, read_length, read_number, read_positive, read_real

Radius = float | tuple[float, float]


def read_radius(value: Any) -> Radius | None:
    """One length, or the least and the most."""
    if value is None:
        return None
    if isinstance(value, Mapping):
        raise BadKey("must be a number, or the least and the most, such as [0.002, 0.003], not a table.")
    if isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0:
        return read_length(value)
    least, most = list_of(2, read_length)(value)
    if least > most:
        raise BadKey(f"has its least, {least:g}, above its most, {most:g}. Swap the two.")
    return least, most


def read_seed(value: Any) -> int:
    number = value if isinstance(value, int) and not isinstance(value, bool) else read_number(value)
    if number < 0 or number != int(number):
        raise BadKey(f"must be a whole number, 0 or more, not {shown(value)}.")
    return int(number)


class Source(Table):
    """Makes a body's shape an inlet that pours grains from time 0."""

    rate: Amount
    """In kg/s."""
    until: Annotated[float, BeforeValidator(lambda x: math.inf if read_real(x) == math.inf else read_positive(x))] = (
        math.inf
    )
    """In seconds. It never pours past the scene's duration."""
