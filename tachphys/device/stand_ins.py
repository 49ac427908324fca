"""What kernel code gets in place of a column that a table does not store: see `schema.StandIn`."""

from typing import Any

from tachphys.device.language import Expr, Int, Place, Ref, func, let, tensor, ti
from tachphys.device.schema import Column, Constant, Derived, Moved, StandIn


@func
def _assign_unless_first(row: Int, place: Ref, value: Ref) -> None:
    if row > 0:
        place = value  # noqa: F841 (it is a reference)


class _Copy(Place):
    """A value that can be assigned. That changes nothing, unless it came from `place` in a row other than 0."""

    def __init__(self, value: Any, place: Place | None = None, row: Int = 0) -> None:
        Expr.__init__(self, let(value))
        self._place, self._row = place, row

    def _assign(self, value: Any) -> None:
        if self._place is not None:
            _assign_unless_first(self._row, self._place, let(value))


def stand_in(m: Any, row: Any, index: Int, name: str, how: StandIn, column: Column) -> Any:
    if isinstance(how, Moved):
        return getattr(getattr(m, how.table)[index], how.column or name)
    if isinstance(how, Derived):
        return _Copy(how.formula(m, row, index))
    if isinstance(how, Constant):
        values = how.value if isinstance(how.value, tuple) else (how.value,) * column.width
        numbers = [int(value) if column.whole else float(value) for value in values]
        return _Copy(tensor(numbers) if column.shape else numbers[0])
    there = let(how.index(m, row, index))
    place = getattr(getattr(m, how.table)[there], name)
    return _Copy(ti.select(there > 0, place, how.otherwise(m, row, index)) if how.otherwise else place, place, there)
