"""What the names in the header of a list of points mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_UNITS = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), "m"),
    **dict.fromkeys(("in", "inch", "inches"), "in"),
    **{name: name for name in ("cm", "mm")},
}
_UNIT = re.compile(r"\s*[(\[](.*)[)\]]$|[ _/](mm|cm|m|in)$")
_PLACE = r"(?:p|pt|c|r|points?|pos|positions?|co|coor|coords?|coordinates?|loc|location|cent(?:er|re|roid)|node|vertex)"
# In order of preference. Each has the axis as a letter or, as ParaView writes it, a number from 0.
_AXIS_NAMES = (
    r"([xyz])",
    r"points[ :_]?([012])",
    rf"{_PLACE}[ :._-]*([xyz])",
    rf"([xyz])[ :._-]*{_PLACE}",
    rf"{_PLACE}[:_]([012])",
)
_INDEX = re.compile(
    r"|#|n|nr|no\.?|num|number|idx|index|row|label|point|node|vertex|unnamed: 0|(.*[ _]|vtk.*|[np].*)?ids?"
)
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?<!,)(?:[ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    columns: list[int]
    """Those of x, y and z."""
    units: str | None = None
    named: bool = False
    """Whether every column has a name, and these are named as axes."""


def is_number(cell: str) -> bool:
    """With a decimal comma too."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def names_an_index(name: str) -> bool:
    return _INDEX.fullmatch(name.strip().lower()) is not None


def named_axes(names: Sequence[str]) -> Header | None:
    lower = [name.strip(" \t\u00a0'/").lower()[:100] for name in names]
    bare = [_UNIT.sub("", name) for name in lower]
    for pattern in _AXIS_NAMES:
        columns: dict[int, int] = {}
        for column, name in enumerate(bare):
            if match := re.fullmatch(pattern, name):
                columns.setdefault("xyz012".index(match[1]) % 3, column)
        if len(columns) == 3:
            unit = _UNIT.search(lower[columns[0]])
            return Header([columns[axis] for axis in range(3)], _UNITS.get(unit[1] or unit[2]) if unit else None, True)
    return None
