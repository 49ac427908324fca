"""Guesses which kernels a frame will need, from those that the frame before ran. A wrong guess only costs time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Ints

_MARGIN = 1.15
"""On the laps, and on the runs of a kernel that repeats."""
_SELDOM = 4
"""A leg that the last frame never ran is launched in one of this many laps."""


@dataclass(frozen=True)
class Timetable:
    """In a lap the legs of the frame's loop are launched in order, each some number of times."""

    launches: Ints
    """(legs,): in a lap."""
    laps_per_step: float = 1.0

    def laps(self, steps: int) -> int:
        return math.ceil(_MARGIN * self.laps_per_step * steps) + 1

    def legs(self, laps: int) -> Iterator[int]:
        """To launch, in order."""
        legs = np.arange(len(self.launches))
        usual, whole = (np.repeat(legs, np.maximum(self.launches, least)).tolist() for least in (0, 1))
        for lap in range(laps):
            yield from usual if lap % _SELDOM else whole


def fit_timetable(legs: Ints, runs: Ints, costs: Ints, steps: float) -> Timetable:
    """The cheapest for these visits, in each of which a leg ran some times in a row. `costs` is of a launch, by leg.

    A visit that outlasts its leg's launches waits a whole lap, and one that ends sooner leaves launches idle.
    """
    runs = np.where(runs > 1, np.ceil(_MARGIN * runs), 1).astype(int)
    launches, waits = np.zeros((2, len(costs)), int)
    np.maximum.at(launches, legs, runs)
    least_laps, choices = 1 + int((np.diff(legs) < 0).sum()), {}
    for leg in np.flatnonzero(launches > 1):
        counts = np.unique(np.ceil(launches[leg] / 2 ** np.arange(0, np.log2(launches[leg]) + 1, 1 / 3))).astype(int)
        choices[leg] = counts, ((runs[legs == leg] - 1) // counts[:, None]).sum(1)
    for leg in 2 * list(choices):
        counts, own_waits = choices[leg]
        laps = _MARGIN * (least_laps + waits.sum() - waits[leg] + own_waits) + 1
        lap_cost = np.maximum(launches, 1 / _SELDOM) @ costs + (counts - launches[leg]) * costs[leg]
        best = np.argmin(laps * lap_cost)
        launches[leg], waits[leg] = counts[best], own_waits[best]
    return Timetable(launches, float(least_laps + waits.sum()) / steps)
