"""What kernel code gets in place of a column that a table does not store: see `schema.StandIn`."""

from collections.abc import Callable
from typing import Any

from tachphys.device.language import Int, Place, Ref, func, let, tensor, ti
from tachphys.device.schema import Bits, Column, Constant, Derived, Moved, StandIn


@func
def _assign_unless_first(row: Int, place: Ref, value: Ref) -> None:
    if row > 0:
        place = value  # noqa: F841 (it is a reference)


class _Copy(Place):
    """A value that can be assigned, which calls `write`. An atomic operation on it changes no table."""

    def __init__(self, value: Any, write: Callable[[Any], None] | None = None) -> None:
        super(Place, self).__init__(let(value))  # it has no slots
        self._write = write

    def _assign(self, value: Any) -> None:
        if self._write:
            self._write(let(value))


def stand_in(m: Any, row: Any, index: Int, name: str, how: StandIn, column: Column) -> Any:
    if isinstance(how, Moved):
        return getattr(getattr(m, how.table)[index], how.column or name)
    if isinstance(how, Derived):
        return _Copy(how.formula(m, row, index))
    if isinstance(how, Constant):
        values = how.value if isinstance(how.value, tuple) else (how.value,) * column.width
        numbers = [int(value) if column.whole else float(value) for value in values]
        return _Copy(tensor(numbers) if column.shape else numbers[0])
    if isinstance(how, Bits):
        word = getattr(getattr(m, how.table)[index], how.column)
        return _Copy(how.of(word), lambda value: word._assign(how.put(word, ti.cast(value, int))))
    there = let(how.index(m, row, index))
    place = getattr(getattr(m, how.table)[there], name)
    value = ti.select(there > 0, place, how.otherwise(m, row, index)) if how.otherwise else place
    return _Copy(value, lambda value: _assign_unless_first(there, place, value))
