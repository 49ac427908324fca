"""Finds the right valley: a search of the whole range of every key, on a few pieces with their starts held."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import differential_evolution
from scipy.stats import qmc

from tachphys.arrays import Floats, Ints
from tachphys.studies.errors import NoResultError
from tachphys.studies.fitting.pieces import Pieces
from tachphys.studies.fitting.simulator import Simulator

_SECONDS, _FEWEST, _MOST = 4.0, 4, 24
"""A search takes about so long a stretch of the recording, in so many pieces."""
_SETTLED = 0.03
"""It ends once its population's misses, or their keys, differ by this share."""
_FAR, _AMPLIFIED = 0.5, 3.0
"""A simulation has parted from the recording at this share of the bodies' radii of gyration, and this many times what
the error of its start would come to in free flight."""


@dataclass(frozen=True)
class Survey:
    """All that a search tried, the best first."""

    units: Floats
    costs: Floats


def spread_out(count: int, most: int) -> Ints:
    """At most so many of the numbers below `count`, the same each time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _few(simulator: Simulator, pieces: Pieces) -> Ints:
    seconds = np.nanmax(pieces.targets.frames, 1).mean() / simulator.fps
    most = np.clip(math.ceil(_SECONDS / seconds), _FEWEST, _MOST)
    # A held start tells little, and a few could be met by chance.
    return spread_out(len(pieces), most if pieces.directions.size else max(most, 4 + 2 * len(simulator.ranges)))


def _distances(misses: Floats) -> Floats:
    """(..., samples): NaN where no body was seen."""
    squares = misses**2
    return np.where(np.isnan(squares).all((-1, -2)), np.nan, np.sqrt(np.nansum(squares, (-1, -2))))


def _costs(simulator: Simulator, pieces: Pieces, which: Ints, units: Floats) -> Floats:
    """The mean distance, which needs no scale and which outliers sway less than its square."""

    def work() -> list[Floats]:
        distances = _distances(simulator.misses(pieces, which, [(unit, pieces.starts[which]) for unit in units]))
        return [np.nansum(distances, (1, 2)) / np.maximum((~np.isnan(distances)).sum((1, 2)), 1)]

    return simulator.round(work)[0]


def _sorted(units: Floats, costs: Floats) -> Survey:
    order = np.argsort(costs, kind="stable")
    return Survey(units[order], costs[order])


def survey(simulator: Simulator, pieces: Pieces, example: Floats, thoroughness: int = 0) -> Survey:
    """Sobol's points over all the ranges, and `example`. Each step of thoroughness doubles them."""
    keys = len(simulator.ranges)
    units = np.vstack([qmc.Sobol(keys, seed=thoroughness).random_base2(min(3 + keys, 6) + thoroughness), example])
    which = _few(simulator, pieces)
    simulator.expect(2 * len(units) * len(which) + 6 * len(pieces) * (2 * keys + pieces.directions.shape[1] + 6))
    found = _sorted(units, _costs(simulator, pieces, which, units))
    if not np.isfinite(found.costs[0]):
        raise simulator.failure or NoResultError("The scene failed with every value that was tried.")
    return found


def evolve(simulator: Simulator, pieces: Pieces, first: Survey, thoroughness: int = 0) -> Survey:
    """Differential evolution from the best of a survey. Each generation is one batch."""
    keys, which = len(simulator.ranges), _few(simulator, pieces)
    population = first.units[: min(3 + 3 * keys, 24) * (1 + bool(thoroughness))]
    tried, failed = [first], 10 * first.costs[np.isfinite(first.costs)].max()

    def costs(columns: Floats) -> Floats:
        units = np.clip(columns.T, 0, 1)
        if len(tried) == 1 and np.allclose(units, population, rtol=0, atol=1e-12):
            tried.append(Survey(np.empty((0, keys)), np.empty(0)))
            return np.asarray(np.minimum(first.costs[: len(units)], failed))
        tried.append(Survey(units, _costs(simulator, pieces, which, units)))
        return np.asarray(np.minimum(tried[-1].costs, failed))

    differential_evolution(
        costs,
        [(0, 1)] * keys,
        init=population,
        maxiter=min(2 + 2 * keys, 8) * (1 + 2 * bool(thoroughness)),
        tol=_SETTLED,
        callback=lambda intermediate_result: np.ptp(intermediate_result.population, axis=0).max() < _SETTLED,
        seed=0,
        polish=False,
        vectorized=True,
        updating="deferred",
    )
    return _sorted(np.vstack([each.units for each in tried]), np.concatenate([each.costs for each in tried]))


def best_of(simulator: Simulator, pieces: Pieces, found: Survey, example: Floats) -> Floats:
    """With many pieces, the leaders are judged again on more of them."""
    few = _few(simulator, pieces)
    if len(pieces) <= 2 * len(few):
        return np.asarray(found.units[0])
    units = np.vstack([found.units[:4], np.median(found.units[:12], axis=0), example])
    return np.asarray(units[_costs(simulator, pieces, spread_out(len(pieces), 3 * len(few)), units).argmin()])


def horizon(simulator: Simulator, pieces: Pieces, unit: Floats) -> float:
    """In seconds: how long a simulation usually stays near the recording, which may be inf."""
    which, targets = spread_out(len(pieces), _MOST), pieces.targets

    def work() -> list[Floats]:
        (apart,) = _distances(simulator.misses(pieces, which, [(unit, pieces.starts[which])]))
        lapses = targets.frames[which] / simulator.fps
        drift = pieces.drifts[which, :1] + pieces.drifts[which, 1:] * lapses
        is_far = apart > np.maximum(_FAR * np.linalg.norm(targets.radii), _AMPLIFIED * drift)
        # One far sample may be a slip of the tracker.
        return [np.where(is_far[:, 1:] & is_far[:, :-1], lapses[:, 1:], np.inf).min(1)]

    return float(np.quantile(simulator.round(work)[0], 0.5, method="lower"))
