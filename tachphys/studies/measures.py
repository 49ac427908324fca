"""Measures, such as max(box.z), and conditions on them. Their text is parsed, and never run as code."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tachphys.errors import InputError
from tachphys.results.history import COLUMNS
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.results.region_history import REGION_COLUMNS
from tachphys.scene import Scene
from tachphys.scene.body import GRANULAR
from tachphys.scene.names import plain
from tachphys.scene.table import shown, suggest
from tachphys.simulation.gathering import Reading
from tachphys.studies.outcomes import OUTCOMES, VERDICTS

Value = float | str
"""A number, or a word for `outcome`, `verdict` and `at_rest`. NaN or an empty word where there is no result."""
WORDS = {"outcome": OUTCOMES, "verdict": VERDICTS, "at_rest": ("true", "false")}
"""The columns that are words, and which."""

_STATISTICS = ("max", "min", "mean")
_OF_BODIES = (*COLUMNS, "moved", "tilt")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_FORMS = "A measure is NAME.COLUMN, or max, min or mean of one, as in max(NAME.z)."
_LISTED_NAMES = 40


def _columns_by_name(scene: Scene) -> dict[str, dict[str, tuple[str, str]]]:
    """For each name, what may follow it: the kind of thing that this reads, and that kind's own name for the column."""
    found: dict[str, dict[str, tuple[str, str]]] = {}
    for body in scene.all_bodies():
        more = {"fixed": (), **dict.fromkeys(GRANULAR, tuple(WORDS))}.get(body.kind, ("slip", *WORDS))
        columns = {column: ("body", column) for column in (*_OF_BODIES, *more)}
        found |= dict.fromkeys(map(plain, body.copy_names()), columns)
    for joint in scene.expanded_joints():
        # A robot's joint may have the name of a link. Its forces then go by their headings in sweep.csv.
        taken = found.get(plain(joint.name), {})
        own = {f"joint_{column}" if column in taken else column: ("joint", column) for column in JOINT_COLUMNS}
        found[plain(joint.name)] = taken | own
    for region in scene.regions:
        found[plain(region.name)] = {column: ("region", column) for column in REGION_COLUMNS}
    return found


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _LISTED_NAMES:,} more" if len(names) > _LISTED_NAMES else ""
    return ", ".join(names[:_LISTED_NAMES]) + more


def _choices(word: str, known: Iterable[str], introduction: str) -> str:
    """The nearest known word if one is near, and all of them in any case."""
    nearest = suggest(word, known := list(known))
    return f"{nearest + ' ' if nearest.startswith('Did') else ''}{introduction} {_listed(known)}."


@dataclass(frozen=True)
class Measure:
    text: str
    """As it was typed, which is the heading of its column."""
    reading: Reading

    @classmethod
    def parse(cls, text: str, scene: Scene) -> Self:
        """Raises InputError, with what there is to choose from, unless the scene has such a measure."""
        if not isinstance(text, str):
            raise InputError(f'A measure is text such as "max(box.z)", not {shown(text)}.')
        text, known = text.strip(), _columns_by_name(scene)
        statistic, inner = "", plain(text)
        # No column ends in a bracket or holds a dot, so whatever a name holds, these find the longest one.
        if call := re.fullmatch(r"(\w+)\s*\((.*)\)", inner, re.DOTALL):
            statistic, inner = call[1], call[2].strip()
        name, dot, column = inner.rpartition(".")
        if inner in known and column not in known.get(name, ()):
            name, dot, column = inner, ".", ""
        if statistic not in ("", *_STATISTICS):
            fault = f"there is no function {shown(statistic)}. {_FORMS}"
        elif not dot:
            fault = f"{_FORMS} The names are {_listed(known)}."
        elif name not in known:
            kinds = "body, joint or region" if scene.regions else "body or joint"
            fault = f"no {kinds} is called {shown(name)}. {_choices(name, known, 'The names are')}"
        elif column not in known[name]:
            problem = f"has no column {shown(column)}" if column else "needs a column after it"
            fault = f"{name} {problem}. {_choices(column, known[name], 'It has')}"
        elif statistic and column in WORDS:
            fault = f"{column} is a word for the whole run, and has no {statistic}. Give {inner} alone."
        else:
            kind, column = known[name][column]
            # A body may tumble and end upright, so its tilt is the greatest of any frame.
            return cls(text, Reading(kind, name, column, statistic or "max" * (column == "tilt")))
        raise InputError(f"The measure {shown(text)}: {fault}")

    @property
    def words(self) -> tuple[str, ...]:
        """The values that it can take, if it is not a number."""
        return WORDS.get(self.reading.column, ())


def read_measures(texts: Iterable[str] | str, scene: Scene) -> tuple[Measure, ...]:
    """Each once, in the order given."""
    if not isinstance(texts, Iterable):
        raise InputError(f'Measures are a list of texts such as ["max(box.z)"], not {shown(texts)}.')
    measures = [Measure.parse(text, scene) for text in ([texts] if isinstance(texts, str) else texts)]
    return tuple({measure.text: measure for measure in measures}.values())


def numeric_readings(measures: Sequence[Measure]) -> list[Reading]:
    """What must be gathered over the frames. Words come from what is kept of every body in any case."""
    return [measure.reading for measure in measures if not measure.words]


@dataclass(frozen=True)
class Condition:
    text: str
    measure: Measure
    comparison: str
    value: Value

    @classmethod
    def parse(cls, text: str, scene: Scene) -> Self:
        form = 'A condition is a measure, one of == != < >, and a value, as in "box.outcome==toppled" or "box.z<0.1".'
        # A name may hold these signs and a value may not, so the last of them is the comparison.
        parts = re.fullmatch(r"(.*[^<>=!])([<>=!]+)([^<>=!]+)", text, re.DOTALL) if isinstance(text, str) else None
        if not parts or parts[2] not in _COMPARISONS:
            raise InputError(f"The condition {shown(text)} cannot be read. {form}")
        measure, comparison, word = Measure.parse(parts[1], scene), parts[2], parts[3].strip().strip("\"'")
        value: Value = word.lower()
        if not measure.words:
            try:
                value = float(word)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                raise InputError(
                    f"The condition {shown(text)}: {measure.text} is a number, and {shown(word)} is not. "
                    "Give it in SI units, with no unit after it."
                )
        elif comparison in "<>" or value not in measure.words:
            raise InputError(
                f"The condition {shown(text)}: {measure.text} is a word. "
                f"Compare it by == or != with one of {', '.join(measure.words)}."
            )
        return cls(text.strip(), measure, comparison, value)

    def holds(self, measured: Value) -> bool | None:
        """None where there is no result."""
        if measured == "" or (not isinstance(measured, str) and math.isnan(measured)):
            return None
        return _COMPARISONS[self.comparison](measured, self.value)
