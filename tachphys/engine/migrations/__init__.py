"""Brings a saved state of an earlier checkpoint format up to the present one.

A change to a table that is state, or to what `checkpoint.save` keeps of the host, needs a new format in
`results/checkpoint.py` and a step here. What a step leaves over or leaves out is refused by `checkpoint.restore`.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from tachphys.engine.migrations import format_1, format_2
from tachphys.engine.migrations.editing import State
from tachphys.errors import InputError

__all__ = ["State", "upgrade"]

_STEPS: dict[int, Callable[[State], None]] = {1: format_1.upgrade, 2: format_2.upgrade}
"""Each turns the format that it takes into the one after."""


def upgrade(state: Mapping[str, NDArray[Any]], saved_format: int) -> State:
    upgraded = dict(state)
    for old_format, step in _STEPS.items():
        if saved_format <= old_format:
            try:
                step(upgraded)
            except (KeyError, IndexError, ValueError) as error:
                raise InputError(
                    f"The saved state is damaged: it is not whole in format {old_format} ({error})."
                ) from None
    return upgraded
