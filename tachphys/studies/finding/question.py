"""What `find` is asked: the key, its range and the condition, checked against the scene before anything runs."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tachphys.engine.support import unsupported
from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.table import shown
from tachphys.simulation.batch import demands_of
from tachphys.studies.finding.search import STRETCHES, Span
from tachphys.studies.grid import Grid
from tachphys.studies.measures import Condition
from tachphys.studies.template import Template

DURATION = "simulation.duration"
_FATES = ("outcome", "verdict")
_FRAME_SECONDS = 2e-3
"""What a frame costs on the host, however many worlds take it."""
_FACETS_OF_A_BODY = 100
"""About so many triangles cost as much as a box."""
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 3, 31


def read_range(vary: Any) -> tuple[str, float, float]:
    """From {key: (low, high)} or {key: "LOW:HIGH"}."""
    if not isinstance(vary, Mapping) or len(vary) != 1 or not isinstance(key := next(iter(vary)), str):
        raise InputError(
            'find varies one key, as in --vary simulation.slope=0:45, or {"simulation.slope": (0, 45)} in Python. '
            "Fix any others with --set."
        )
    given = vary[key]
    try:
        low, high = map(float, given.split(":") if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    if not (math.isfinite(high - low) and low < high):
        raise InputError(f"--vary {key}: give LOW:HIGH, two finite numbers with the lesser first, not {shown(given)}.")
    return key, low, high


def read_tolerance(tolerance: Any) -> float | None:
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and 0 < float(tolerance) < math.inf):
        raise InputError(f"--tolerance must be a number above 0, in the key's own unit, not {shown(tolerance)}.")
    return None if tolerance is None else float(tolerance)


@dataclass(frozen=True)
class Question:
    key: str
    span: Span
    condition: Condition
    example: Scene
    """A variant that is valid."""

    @classmethod
    def of(cls, template: Template, root: Path, plan: Mapping[str, Any]) -> Self:
        """`plan` has the `key`, `range`, `tolerance` and `until` of find.json."""
        key, (low, high) = plan["key"], plan["range"]
        span = Span(low, high, _takes_whole_numbers(template, root, key, low, high), plan["tolerance"])
        _, example = Grid(template, {key: [repr(typed(span, value)) for value in span.scan(0)]}).example(root)
        if reason := unsupported(example):
            raise InputError(f"{example.source}: {reason}")
        return cls(key, span, Condition.parse(plan["until"], example), example)

    def overrides(self, value: float, stretch: int = 1) -> dict[str, Any]:
        own, duration = {self.key: typed(self.span, value)}, self.example.simulation.duration
        if stretch == 1:
            return own
        # A longer run only waits. It must not pour more.
        pours = {f"{body.name}.source.until": body.source.until for body in self.example.bodies if body.source}
        return {key: min(until, duration) for key, until in pours.items()} | own | {DURATION: stretch * duration}

    def typical(self, at_once: int) -> dict[str, list[str]]:
        return {self.key: [repr(typed(self.span, value)) for value in self.span.scan(at_once)]}

    @property
    def asks_for_a_fate(self) -> bool:
        """Whether it asks what becomes of a body in the end, and not where it is at the end of the scene."""
        return self.condition.measure.reading.column in _FATES

    @property
    def stretches(self) -> tuple[int, ...]:
        """A fate is followed until it is settled. Any other condition is only checked, unless it is about time."""
        reading = self.condition.measure.reading
        if self.key == DURATION or reading.column in ("at_rest", "removed") or reading.statistic == "mean":
            return ()
        return STRETCHES if self.asks_for_a_fate else STRETCHES[:1]

    def watched_bodies(self) -> set[str]:
        """Those whose motion may yet change the answer. Motors and pads often never come to rest, and are left out."""
        scene, name = self.example, self.condition.measure.reading.name
        children = {joint.name: joint.child for joint in scene.expanded_joints()}
        free = {each for body in scene.all_bodies() if not body.pin for each in body.copy_names()}
        return (free - set(children.values())) | {name, children.get(name, name)}

    def values_at_once(self) -> int:
        """As many as double a round's cost. It depends on the scene alone, so the answer does too."""
        for demand in demands_of([self.example], 1):
            detail = 1 + (demand.census.facets / _FACETS_OF_A_BODY if demand.census else 0)
            frame_seconds = detail * demand.steps * sum(demand.work) / max(self.example.last_frame, 1)
            return round(min(max(_FRAME_SECONDS / max(frame_seconds, 1e-9), _FEWEST_AT_ONCE), _MOST_AT_ONCE))
        return _FEWEST_AT_ONCE


def typed(span: Span, value: float) -> float:
    return int(value) if span.is_whole else value


def _takes_whole_numbers(template: Template, root: Path, key: str, low: float, high: float) -> bool:
    if not (float(low).is_integer() and float(high).is_integer()):
        return False
    values = (low + 0.5, high - 0.5, (low + high) // 2 + 0.5, int(low), int(high), int(low + high) // 2)
    is_valid = [isinstance(scene, Scene) for scene in template.scenes([{key: value} for value in values], root)]
    return not any(is_valid[:3]) and any(is_valid[3:])
