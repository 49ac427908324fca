"""What the names in the header of a list of points mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_SIZES = {"radius": 1.0, "radii": 1.0, "diameter": 0.5}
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
    radius: tuple[int, float] | None = None
    """The column of radii, and the factor that turns it into a radius in the units of the points."""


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
            units = _units(lower[columns[0]])
            return Header([columns[axis] for axis in range(3)], units, True, _radius(lower, bare, units))
    return None


def _units(name: str) -> str | None:
    unit = _UNIT.search(name)
    return _UNITS.get(unit[1] or unit[2]) if unit else None


def _radius(names: Sequence[str], bare: Sequence[str], units: str | None) -> tuple[int, float] | None:
    for name, factor in _SIZES.items():
        if name in bare:
            own = _units(names[bare.index(name)])
            return bare.index(name), factor * (METRES[own] / METRES[units or "m"] if own and units else 1)
    return None
