"""Rows side by side: a column's last axis has an entry for each *lane*, so that a loop over lanes loads vectors.

LLVM vectorises such a loop if it has a constant length, holds no other loop and writes no table.
It turns branches into masks.
"""

from typing import Any

from tachphys.device.language import CompileTimeObject, Int, Place, at, inline, let, tensor
from tachphys.device.memory import Row, slot


class Lane(CompileTimeObject):
    """One lane of a row, which reads and assigns like a row of its own."""

    def __init__(self, row: Row, lane: Int) -> None:
        self._row, self._lane = row, let(lane)

    def __getattr__(self, name: str) -> Any:
        if name not in self._row._table.columns:
            raise AttributeError(name)
        column = self._row._table.columns[name]
        *shape, lanes = column.shape
        return Place([slot(self._row, name, k + self._lane) for k in range(0, column.width, lanes)], tuple(shape))


@inline
def lane_of(row: Row, lane: Int) -> Any:
    return Lane(row, lane)


class Registers(CompileTimeObject):
    """Numbers and vectors with an entry for each lane, in a thread's own memory. They start as zeros."""

    def __init__(self, lanes: int, widths: dict[str, int]) -> None:
        self._lanes, self._widths = lanes, widths
        self._values = {name: let(tensor([0.0] * (lanes * width))) for name, width in widths.items()}

    def place(self, name: str, lane: Int) -> Any:
        width = self._widths[name]
        return Place([at(self._values[name], k * self._lanes + lane) for k in range(width)], (width,) * (width > 1))


@inline
def registers(lanes: int, **widths: int) -> Any:
    return Registers(lanes, widths)


@inline
def register(of: Registers, name: str, lane: Int) -> Any:
    return let(of.place(name, lane))


@inline
def set_register(of: Registers, name: str, lane: Int, value: Any) -> None:
    of.place(name, lane)._assign(value)
