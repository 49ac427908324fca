"""Brings a saved state of an earlier checkpoint format up to the present one.

A change to a table that is state, or to what `checkpoint.save` keeps of the host, needs a new format in
`results/checkpoint.py` and a step here. What a step leaves over or leaves out is refused by `checkpoint.restore`.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

State: TypeAlias = dict[str, NDArray[Any]]


def _from_format_1(state: State) -> State:
    """Format 1 kept the batches of coloured constraints and the sizes of scratch tables."""
    batches = ("table.batch.", "table.batched.", "table.constraint.seat", "table.old_constraint.seat")
    dropped = (*batches, "table.world.batches", "table.world.uncoloured", "columns")
    kept = {key: value for key, value in state.items() if not key.startswith(dropped)}
    sized = {key.split(".")[1] for key in kept if key.startswith("table.")} | {"block"}
    return {key: value for key, value in kept.items() if not key.startswith("rows.") or key[5:] in sized}


_STEPS: dict[int, Callable[[State], State]] = {1: _from_format_1}
"""Each gives the format after the one that it takes."""


def upgrade(state: Mapping[str, NDArray[Any]], saved_format: int) -> State:
    upgraded = dict(state)
    for old_format, step in _STEPS.items():
        if saved_format <= old_format:
            upgraded = step(upgraded)
    return upgraded
