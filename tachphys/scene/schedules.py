"""A value that changes with time: a number, or [[time, value], …] with straight lines between and level ends."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import PlainValidator

from tachphys.scene.table import BadKey, shown
from tachphys.scene.values import list_of, read_number

Knots = tuple[tuple[float, float], ...]
MAX_KNOTS = 100_000


def read_schedule(value: Any) -> float | Knots:
    rows = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(rows, str | bytes) or not isinstance(rows, Sequence):
        return read_number(rows)
    if not rows or not all(isinstance(row, list | tuple) or hasattr(row, "__len__") for row in rows):
        raise BadKey(f"must be a number, or a schedule such as [[0, 0], [1, 10]], not {shown(rows)}.")
    if len(rows) > MAX_KNOTS:
        raise BadKey(f"has {len(rows):,} rows, over the limit of {MAX_KNOTS:,}. Use fewer.")
    knots = tuple((time, level) for time, level in map(list_of(2, read_number), rows))
    for (before, _), (time, _) in itertools.pairwise(knots):
        if time <= before:
            raise BadKey(f"{time:g} s is not after the row before ({before:g} s). Put rows in order of time.")
    return knots


def knots_of(schedule: float | Knots) -> Knots:
    return schedule if isinstance(schedule, tuple) else ((0.0, schedule),)


Schedule = Annotated[float | Knots, PlainValidator(read_schedule)]
