"""Narrows down where a condition changes, by trying many values at once. It knows nothing of scenes.

Just past a threshold things happen slowly, so a run may end before its box has fallen. Where bodies are still moving on
both sides, the values nearby are tried again in longer runs.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tachphys.studies.batches import VariantEnd
from tachphys.studies.measures import Value

STRETCHES = (4, 16)
"""How many times the scene's duration the longer runs take."""
_SHARE_OF_RANGE, _SHARE_OF_VALUE, _LEAST_SHARE_OF_RANGE = 2e-4, 1e-3, 1e-7
"""The default tolerance is the lesser of the first two. The last ends the search for a threshold at zero."""
_FEWEST_IN_A_SCAN = 7
_LEAST_NARROWING = 0.8
"""A round that leaves more of the bracket than this has met values that fail."""


@dataclass(frozen=True)
class Trial:
    value: float
    stretch: int
    measured: Value
    holds: bool | None
    """None if it has no result."""
    is_moving: bool
    end: VariantEnd


class Change(NamedTuple):
    """Two neighbours among the trials of one duration."""

    below: Trial
    above: Trial

    @property
    def width(self) -> float:
        return self.above.value - self.below.value

    @property
    def middle(self) -> float:
        return (self.below.value + self.above.value) / 2

    @property
    def stretch(self) -> int:
        return self.below.stretch


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    is_whole: bool = False
    """Whether the key takes only whole numbers."""
    tolerance: float | None = None

    def tolerance_at(self, change: Change) -> float:
        """The widest bracket that is narrow enough."""
        ends, length = (change.below.value, change.above.value), self.high - self.low
        size = min(map(abs, ends)) if ends[0] * ends[1] > 0 else 0.0
        usual = max(min(_SHARE_OF_RANGE * length, _SHARE_OF_VALUE * size), _LEAST_SHARE_OF_RANGE * length)
        return max(self.tolerance or (0.0 if self.is_whole else usual), float(self.is_whole))

    def tidy(self, value: float, spacing: float) -> float:
        """With no more digits than its distance from its neighbours needs."""
        digits = 0 if self.is_whole else 1 - math.floor(math.log10(max(spacing, math.ulp(value))))
        return min(max(round(value, digits) + 0.0, self.low), self.high)

    def between(self, low: float, high: float, count: int) -> list[float]:
        step = (high - low) / (count + 1)
        return [self.tidy(low + step * (k + 1), step) for k in range(count)]

    def scan(self, at_once: int) -> list[float]:
        """The values of the first round."""
        return sorted({self.low, *self.between(self.low, self.high, max(at_once, _FEWEST_IN_A_SCAN)), self.high})


@dataclass(frozen=True)
class Found:
    as_given: Change | None
    """The first change in runs of the scene's own duration."""
    given_time: Change | None = None
    """The same change in longer runs, if they moved it."""
    is_unsettled: bool = False
    """Whether runs that are longer still might move it further."""


class Search:
    def __init__(self, span: Span, at_once: int, run: Callable[[Sequence[float], int, int], Iterable[Trial]]) -> None:
        """`run(values, stretch, later)` tries some values, where `later` is how many more are expected after them."""
        self.span, self._at_once, self._run = span, at_once, run
        self._trials: dict[tuple[int, float], Trial] = {}

    def trials(self, stretch: int | None = None) -> list[Trial]:
        """In order of stretch, and then of value."""
        return [self._trials[key] for key in sorted(self._trials) if stretch in (None, key[0])]

    def changes(self, stretch: int = 1) -> list[Change]:
        known = [trial for trial in self.trials(stretch) if trial.holds is not None]
        return [Change(a, b) for a, b in itertools.pairwise(known) if a.holds != b.holds]

    def find(self, stretches: Sequence[int]) -> Found:
        self._try(self.span.scan(self._at_once), 1, self._at_once * round(8 / math.log(self._at_once + 1) - 1))
        self._narrow(lambda: None if self.changes() else self._edge_of_failures())
        first = latest = self._narrow(lambda: next(iter(self.changes()), None))
        if first is None or latest is None:
            return Found(None)
        for stretch in stretches:
            if not (ladder := self._ladder(latest)):
                break
            self._try(ladder, stretch, 0)
            longer = self._narrow(lambda stretch=stretch, latest=latest: self._like(latest, stretch))  # type: ignore[misc]
            if longer is None:
                return Found(first, None if latest is first else latest, is_unsettled=True)
            if abs(longer.middle - latest.middle) <= max(self.span.tolerance_at(latest), latest.width):
                break
            latest = longer
        else:
            if latest is not first:
                return Found(first, latest, is_unsettled=bool(self._ladder(latest)))
        return Found(first, None if latest is first else latest)

    def _try(self, values: Iterable[float], stretch: int, later: int) -> None:
        if new := sorted({value for value in values if (stretch, value) not in self._trials}):
            self._trials |= {(stretch, trial.value): trial for trial in self._run(new, stretch, later)}

    def _narrow(self, choose: Callable[[], Change | None]) -> Change | None:
        width = math.inf
        while (change := choose()) and self.span.tolerance_at(change) < change.width < _LEAST_NARROWING * width:
            # As few rounds as will do, and then as few values in each. The tenth more allows for `tidy`.
            width, ratio = change.width, 1.1 * change.width / self.span.tolerance_at(change)
            rounds = math.ceil(math.log(ratio, self._at_once + 1))
            count = math.ceil(ratio ** (1 / rounds)) - 1
            values = self.span.between(change.below.value, change.above.value, max(count, 2))
            self._try(values, change.stretch, count * (rounds - 1))
        return change

    def _edge_of_failures(self) -> Change | None:
        """A change may hide next to values that the key cannot take, such as a mass of 0."""
        pairs = (Change(*pair) for pair in itertools.pairwise(self.trials(1)))
        return next((pair for pair in pairs if (pair.below.holds is None) != (pair.above.holds is None)), None)

    def _like(self, change: Change, stretch: int) -> Change | None:
        """The nearest change that goes the same way."""
        alike = [each for each in self.changes(stretch) if each.below.holds == change.below.holds]
        return min(alike, key=lambda each: abs(each.middle - change.middle), default=None)

    def _ladder(self, change: Change) -> list[float]:
        """Values from a change out to where bodies had come to rest, closest near it. None if they had on one side."""
        span, (low, high) = self.span, (trial.value for trial in change)
        resting = [trial for trial in self.trials() if trial.holds is not None and not trial.is_moving]
        below = [each.value for each in resting if each.value <= low and each.holds == change.below.holds]
        above = [each.value for each in resting if each.value >= high and each.holds == change.above.holds]
        tolerance = span.tolerance_at(change)
        if min(low - max(below, default=-math.inf), min(above, default=math.inf) - high) <= tolerance * (
            not span.is_whole
        ):
            return []
        values = [low, high]
        for start, end in ((low, max(below, default=span.low)), (high, min(above, default=span.high))):
            reach = abs(end - start)
            steps = np.geomspace(reach, min(tolerance / 2, reach), (self._at_once + 1) // 2).tolist() if reach else []
            values += [end, *(span.tidy(start + math.copysign(step, end - start), step) for step in steps[1:])]
        return values
