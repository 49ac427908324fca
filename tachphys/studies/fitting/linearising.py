"""How the misses are weighed, and how they change with the keys and the starts.

Arrays of misses are (pieces, samples, channels), where a channel is one direction of one body.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import HOST_TINY, Floats
from tachphys.studies.fitting.pieces import Pieces
from tachphys.studies.fitting.simulator import Request, Simulator

HUBER = 2.5
"""Beyond so many of its channel's scales, a miss counts by its size and not its square."""
_TOLERATED = 2.25
"""A piece with this many times the usual mean square has half the weight."""
_LEAST_SHARE = 0.05
"""No channel's scale is below this share of the largest, or a column of zeros would outweigh all else."""
_FAILED = 1e4
"""The miss of a run that failed, in scales."""
START_PRIOR = 1 / 30**2
"""A start is only weakly drawn to its first estimate, which came from the same samples."""
_EARLY_DAMPING = 1e-4
MANY_PIECES, _LEAP = 20, 2.5
_KEY_STEPS, _START_STEPS = (1e-6, 0.1), (1e-3, 3.0)


@dataclass(frozen=True)
class Floor:
    """The misses that even the right model has, in metres."""

    noise: Floats
    """(channels,), or 0 where it is not known."""
    least: float
    """From the simulation's steps and rounding."""


@dataclass(frozen=True)
class Loss:
    """Huber's within a piece, and Cauchy's between pieces. Near a good fit it is χ²."""

    scales: Floats
    """(channels,) in metres."""
    usual: float

    @classmethod
    def of(cls, misses: Floats, floor: Floor) -> Self:
        """Each channel has its own noise. What is missed beyond that is the model's, and counts alike in all."""
        sizes = [np.abs(column[np.isfinite(column)]) for column in misses.reshape(-1, misses.shape[-1]).T]
        scales = np.array([np.quantile(each, 0.8) / 1.28 if len(each) else 0.0 for each in sizes])
        own = np.minimum(scales, 1.5 * floor.noise)
        scales = np.sqrt(own**2 + (scales**2 - own**2).sum() / max(sum(len(each) > 0 for each in sizes), 1))
        plain = cls(np.maximum(scales, max(floor.least, _LEAST_SHARE * scales.max())), 1.0)
        means, counts = plain._means(misses)
        return cls(plain.scales, max(float(np.median(means[counts > 0])), 0.1))

    def _sizes(self, misses: Floats) -> Floats:
        return np.abs(np.nan_to_num(misses / self.scales, nan=0, posinf=_FAILED, neginf=_FAILED))

    def _means(self, misses: Floats) -> tuple[Floats, Floats]:
        sizes, counts = self._sizes(misses), (~np.isnan(misses)).sum((-1, -2))
        squares = np.where(sizes < HUBER, sizes**2, HUBER * (2 * sizes - HUBER))
        return squares.sum((-1, -2)) / np.maximum(counts, 1), counts

    def __call__(self, misses: Floats) -> Floats:
        """(..., pieces)."""
        means, counts = self._means(misses)
        return np.asarray(counts * (1 + _TOLERATED) * self.usual * np.log1p(means / (_TOLERATED * self.usual)))

    def roots(self, misses: Floats) -> Floats:
        """The square roots of the weights with which least squares has the same gradient."""
        of_piece = (1 + _TOLERATED) / (_TOLERATED + self._means(misses)[0] / self.usual)
        weights = of_piece[:, None, None] * HUBER / np.maximum(self._sizes(misses), HUBER)
        return np.asarray(np.sqrt(weights) * np.isfinite(misses) / self.scales)


@dataclass(frozen=True)
class Point:
    """Where a fit has got to, and the steps over which it takes differences there."""

    unit: Floats
    shifts: Floats
    """(pieces, directions): of each start from its first estimate, in standard errors."""
    key_steps: Floats
    start_steps: Floats

    @classmethod
    def first(cls, unit: Floats, pieces: Pieces) -> Self:
        shifts = np.zeros(pieces.directions.shape[:2])
        return cls(unit, shifts, np.full(len(unit), 0.01 if shifts.size else 0.05), shifts + 0.3)


def starts_of(pieces: Pieces, shifts: Floats) -> Floats:
    return np.asarray(pieces.starts + np.einsum("ps,psij->pij", shifts, pieces.directions))


def run(simulator: Simulator, pieces: Pieces, tries: list[Request], **settings: float) -> Floats:
    """(tries, pieces, samples, channels). Each try is the keys, and the shifts of the starts."""
    requests = [(unit, starts_of(pieces, shifts)) for unit, shifts in tries]
    misses = simulator.misses(pieces, np.arange(len(pieces)), requests, **settings)
    return misses.reshape(*misses.shape[:3], -1)


def _adapted(steps: Floats, changes: Floats, wanted: float, bounds: tuple[float, float]) -> Floats:
    return np.clip(steps * np.clip(wanted / np.maximum(changes, HOST_TINY), 0.03, 4), *bounds)


def _without_leaps(slopes: Floats) -> Floats:
    """(keys, pieces, n). A toss that lands on another face leaps, which tells nothing of the way to go."""
    if slopes.shape[1] < MANY_PIECES:
        return slopes
    sizes = np.linalg.norm(slopes, axis=2)
    usual = np.array([np.median(each[each >= 1e-3 * each.max()]) for each in sizes])
    return np.asarray(slopes * np.minimum(_LEAP * usual[:, None] / np.maximum(sizes, HOST_TINY), 1)[..., None])


class Linear:
    """Weighted misses (pieces, n), and their slopes by the keys (pieces, n, keys) and by the starts, likewise."""

    def __init__(
        self,
        simulator: Simulator,
        pieces: Pieces,
        point: Point,
        floor: Floor,
        stride: float = 1.0,
        like: "Linear | None" = None,
    ) -> None:
        """Differences are over `stride` times the point's steps. `like` was taken at the same point."""
        self.point, unit, shifts, keys = point, point.unit, point.shifts, len(point.unit)
        # Differences by the keys are central, as far as the bounds allow.
        ends = np.clip(unit + np.array([1, -1])[:, None, None] * np.diag(abs(stride) * point.key_steps), 0, 1)
        nudges = stride * point.start_steps
        tries = [(each, shifts) for each in ends.reshape(-1, keys)]
        tries += [(unit, shifts + nudges * axis) for axis in np.eye(shifts.shape[1])]
        found = run(simulator, pieces, tries + [(unit, shifts)] * (like is None))
        self.misses: Floats = like.misses if like else found[-1]
        self.loss: Loss = like.loss if like else Loss.of(self.misses, floor)
        self.roots = self.loss.roots(self.misses)
        self.values = self.weighed(self.misses)
        changes = self.weighed(found[: len(tries)], self.misses)
        # A value that the scene refuses leaves a difference on one side.
        ran = ~np.isinf(found[: 2 * keys]).any((2, 3))
        spans = (np.abs(np.einsum("wkk->wk", ends) - unit).reshape(-1, 1) * ran).reshape(2, keys, -1).sum(0)
        by_keys = (changes[:keys] - changes[keys : 2 * keys]) / np.maximum(spans, _KEY_STEPS[0] / 2)[..., None]
        self.by_keys = np.moveaxis(by_keys if shifts.size else _without_leaps(by_keys), 0, -1)
        self.by_starts = np.moveaxis(changes[2 * keys :], 0, -1) / nudges[:, None]
        self._normal = self.by_starts.swapaxes(1, 2) @ self.by_starts + START_PRIOR * np.eye(shifts.shape[1])

    def weighed(self, misses: Floats, base: Floats | float = 0.0) -> Floats:
        with np.errstate(invalid="ignore"):
            weighed = np.nan_to_num((misses - base) * self.roots, nan=0, posinf=0, neginf=0)
        return weighed.reshape(*misses.shape[:-2], -1)

    def start_step(self, values: Floats, damping: float = 0.0) -> Floats:
        """(pieces, directions): the change of the starts that does most to remove these weighted misses."""
        gradient = np.einsum("pns,pn->ps", self.by_starts, values) + START_PRIOR * self.point.shifts
        normal = self._normal + damping * np.eye(gradient.shape[1])
        return np.asarray(-np.linalg.solve(normal, gradient[..., None])[..., 0])

    def early_start_step(self, share: float) -> Floats:
        """As `start_step`, but by the first samples alone, whose misses are linear when the later ones are not."""
        counts = (self.roots > 0).any(2).cumsum(1)
        is_early = (counts <= share * counts[:, -1:]).repeat(self.roots.shape[2], 1)
        slopes = self.by_starts * is_early[..., None]
        normal = slopes.swapaxes(1, 2) @ slopes
        damping = _EARLY_DAMPING * np.einsum("pss->p", normal)[:, None, None] + HOST_TINY
        gradient = slopes.swapaxes(1, 2) @ self.values[..., None]
        return np.asarray(-np.linalg.solve(normal + damping * np.eye(slopes.shape[2]), gradient)[..., 0])

    def projected(self, columns: Floats) -> Floats:
        """What is left of (pieces, n, k) once the starts have taken up all that they can, with their priors' rows."""
        taken = np.linalg.solve(self._normal, self.by_starts.swapaxes(1, 2) @ columns)
        return np.concatenate([columns - self.by_starts @ taken, -np.sqrt(START_PRIOR) * taken], 1)

    def leverage(self) -> Floats:
        """(pieces, n): the share of each sample's noise that its start takes up."""
        return np.asarray(((self.by_starts @ np.linalg.inv(self._normal)) * self.by_starts).sum(2))

    def next_steps(self) -> tuple[Floats, Floats]:
        """Steps that change the misses by about their own size: above a simulation's roughness, and nearly linear."""
        point, counts = self.point, np.maximum((self.roots > 0).sum((1, 2)), 1)[:, None]
        by_keys, by_starts = (np.sqrt((each**2).sum(1) / counts) for each in (self.by_keys, self.by_starts))
        usual = np.array([np.median(each[each >= 1e-3 * each.max()]) for each in by_keys.T])
        return (
            _adapted(point.key_steps, usual * point.key_steps, 1.0 if point.shifts.size else 0.5, _KEY_STEPS),
            _adapted(point.start_steps, by_starts * point.start_steps, 0.5, _START_STEPS),
        )
