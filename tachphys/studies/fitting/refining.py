"""Gauss–Newton on the keys and all the starts together, with the starts eliminated piece by piece."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import lsq_linear

from tachphys.arrays import Floats
from tachphys.studies.fitting.linearising import START_PRIOR, Floor, Linear, Point, run
from tachphys.studies.fitting.pieces import Pieces
from tachphys.studies.fitting.simulator import Request, Simulator
from tachphys.studies.fitting.spread import Spread

MOST_ROUNDS = 16
_NEGLIGIBLE = 0.1
"""A fit has converged when its next step would be this share of its intervals' half widths."""
_UNSETTLED, _LEAST_GAIN = 0.05, 0.2
"""Nor may any start promise both this share of its piece's χ² and so much of it."""
_CHANCE = 2.0
"""With held starts the loss is rough, and a gain in χ² below this is luck."""
_KEY_PRIOR = 3.0
"""Keeps a key that has no effect from wandering: a step of a whole range costs its square in χ²."""
_WITH_STARTS = ((1e-6, 1.0, (0.0, 10.0)), (1e-3, 0.4, (0.0, 10.0)), (1e-3, 0.0, (0.0, 100.0)))
_HELD = ((1e-6, 1.0, (0.0,)), (1e-2, 2.0, (0.0,)), (1e-2, 0.5, (0.0,)))
"""The steps that a round tries at once: Marquardt's damping, the share taken, and the dampings of the starts."""
_EARLY = (0.3, 0.6)
"""It also tries the starts that suit these first shares of each piece."""


def key_step(linear: Linear, damping: float) -> Floats:
    """Within the bounds."""
    unit = linear.point.unit
    slopes = linear.projected(linear.by_keys).reshape(-1, len(unit))
    values = np.concatenate([linear.values, np.sqrt(START_PRIOR) * linear.point.shifts], 1).ravel()
    rows = np.vstack([slopes, np.diag(np.sqrt(damping * (slopes**2).sum(0) + _KEY_PRIOR**2))])
    return np.asarray(lsq_linear(rows, np.append(-values, np.zeros(len(unit))), (-unit, 1 - unit), method="bvls").x)


def _improved(simulator: Simulator, pieces: Pieces, linear: Linear) -> tuple[Point, float]:
    """The best of some steps, and what it gains. Each piece keeps whichever change of its start suits it best."""
    point, groups = linear.point, list[list[Request]]()
    for damping, share, dampings in _WITH_STARTS if point.shifts.size else _HELD:
        unit = np.clip(point.unit + share * key_step(linear, damping), 0, 1)
        values = linear.values + linear.by_keys @ (unit - point.unit)
        groups.append([(unit, point.shifts + linear.start_step(values, each)) for each in dampings])
    groups[-1] += [(point.unit, point.shifts + linear.early_start_step(share)) for share in _EARLY if point.shifts.size]
    found = iter(run(simulator, pieces, [each for group in groups for each in group]))
    now = linear.loss(linear.misses) + START_PRIOR * (point.shifts**2).sum(1)
    best, least = point, now.sum()
    for group in groups:
        unit, shifts = group[0][0], [each for _, each in group]
        costs = [linear.loss(next(found)) + START_PRIOR * (each**2).sum(1) for each in shifts]
        if (unit == point.unit).all():
            costs, shifts = [now, *costs], [point.shifts, *shifts]
        if (cost := np.min(costs, 0).sum()) < least:
            chosen = np.array(shifts)[np.argmin(costs, 0), np.arange(len(pieces))]
            best, least = replace(point, unit=unit, shifts=chosen), cost
    return best, float(now.sum() - least)


@dataclass
class Refiner:
    simulator: Simulator
    pieces: Pieces
    floor: Floor
    _last: Linear | None = None

    def linear(self, point: Point, stride: float = 1.0) -> Linear:
        """The last one is used again."""
        last = self._last
        if last and stride == 1 and all(map(np.array_equal, vars(last.point).values(), vars(point).values())):
            return last
        linear = Linear(self.simulator, self.pieces, point, self.floor, stride)
        self._last = linear if stride == 1 else None
        return linear

    def _round(self, point: Point, number: int) -> list[Floats | float]:
        """The next point, whether this one stands, and whether nothing better was found."""
        linear = self.linear(point, -1.0 if number % 2 else 1.0)
        key_steps, start_steps = linear.next_steps()
        are_apt = np.abs(np.log(key_steps / point.key_steps)).max() < np.log(3)
        spread, own = Spread(linear, self.pieces.trials), linear.start_step(linear.values, 10.0)
        is_small = (np.abs(key_step(linear, 1e-6)) < _NEGLIGIBLE * spread.half_widths()).all()
        gains = ((linear.by_starts @ own[..., None]) ** 2).sum((1, 2))
        unsettled = (gains / (linear.values**2).sum(1).clip(_LEAST_GAIN / _UNSETTLED)).max()
        if are_apt and is_small and unsettled < _UNSETTLED:
            return [*vars(point).values(), True, False]
        better, gain = _improved(self.simulator, self.pieces, linear)
        is_stuck = are_apt and gain < (0.1 if point.shifts.size else _CHANCE) * spread.inflation
        has_crept = (np.abs(better.unit - point.unit) <= _NEGLIGIBLE * spread.half_widths()).all()
        is_slow = are_apt and has_crept and gain < _UNSETTLED / 2 * (linear.values**2).sum()
        return [better.unit, better.shifts, key_steps, start_steps, False, bool(is_stuck or is_slow)]

    def refine(self, point: Point, rounds: int = MOST_ROUNDS) -> Point:
        """Until the step is negligible, or two rounds running find nothing better."""
        idle, each = 0, len(self.pieces) * (2 * len(point.unit) + point.shifts.shape[1] + 6)
        for number in range(rounds):
            self.simulator.expect(each * max(7 - number, 4))
            *parts, stands, is_stuck = self.simulator.round(lambda: self._round(point, number))  # noqa: B023
            point, idle = Point(*parts), idle + 1 if is_stuck else 0
            # Only the differences by the starts change their side from round to round.
            if stands or idle == 1 + bool(point.shifts.size):
                break
        return point
