"""The course of a fit: search, refine, and say how sure the result is."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.studies.errors import NoResultError
from tachphys.studies.fitting import search
from tachphys.studies.fitting.intervals import Intervals, find_intervals
from tachphys.studies.fitting.linearising import Floor, Loss, Point, run
from tachphys.studies.fitting.pieces import Cutter, Pieces
from tachphys.studies.fitting.refining import MOST_ROUNDS, Refiner
from tachphys.studies.fitting.simulator import Simulator

_LEAST_SCALE = 5e-4
"""As a share of the motion. Misses below it are those of the simulation's steps and rounding."""
_NOISES, _SHARE_OF_MOTION = 3.0, 0.02
"""The model does not explain a recording that it misses by more than both of these."""
_SHARE_WITHOUT_NOISE = 0.1
"""That share, if the noise cannot be told."""
_FEW_PIECES = 24
"""With no more, a second search or a second refinement is cheap."""
_PROBED = 6
_STRAY = 5.0
_RIVAL = 1.3
"""A far point of the search whose miss is within this factor of the best is refined too."""


@dataclass(frozen=True)
class Estimate:
    unit: Floats
    intervals: Intervals
    pieces: Pieces
    misses: Floats
    """(pieces, samples, bodies, directions)."""
    rms: float
    noise: float
    motion: float
    """These three are root mean squares of a coordinate, in metres. The last is about each piece's mean."""
    explained: bool
    strays: Ints
    """The pieces that are missed by far more than the rest, in a recording that the model explains."""
    warnings: list[str]
    """Of the simulations with the fitted values."""


@dataclass(frozen=True)
class _Candidate:
    refiner: Refiner
    point: Point
    miss: float


def _rms(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(known**2))) if known.size else math.nan


class Estimator:
    def __init__(
        self, simulator: Simulator, cutter: Cutter, pieces: Pieces, example: Floats, step_scale: float
    ) -> None:
        self._simulator, self._cutter, self._pieces, self._example = simulator, cutter, pieces, example
        self._step_scale, self._found = step_scale, search.Survey(example[None], np.zeros(1))
        tracks = [np.ma.masked_invalid(trial.state[..., :3]) for trial in cutter.recording.trials]
        self._motion = _rms(np.concatenate([(track - track.mean(0)).filled(np.nan) for track in tracks]))
        self._noise = _rms(cutter.noise[:, :3])
        noise = np.nan_to_num(cutter.noise[:, : pieces.targets.shape[2]]).ravel()
        self._floor = Floor(noise, _LEAST_SCALE * max(self._motion, cutter.radii.min()))

    def _misses(self, pieces: Pieces, point: Point) -> Floats:
        return np.asarray(run(self._simulator, pieces, [(point.unit, point.shifts)])[0])

    def _miss(self, misses: Floats) -> float:
        """The RMS of the positions' misses, but for the tracker's odd slip."""
        sizes = np.abs(misses.reshape(*misses.shape[:2], len(self._cutter.radii), -1)[..., :3])
        sizes = sizes[np.isfinite(sizes)]
        return _rms(np.minimum(sizes, 2 * np.quantile(sizes, 0.97))) if sizes.size else math.inf

    def _explains(self, miss: float) -> bool:
        if math.isnan(self._noise):
            return miss <= _SHARE_WITHOUT_NOISE * self._motion
        return miss <= max(_NOISES * self._noise, _SHARE_OF_MOTION * self._motion, self._floor.least)

    def _refined(self, pieces: Pieces, unit: Floats, rounds: int = MOST_ROUNDS) -> _Candidate:
        refiner = Refiner(self._simulator, pieces, self._floor)
        point = refiner.refine(Point.first(unit, pieces), rounds)
        (miss,) = self._simulator.round(lambda: [self._miss(self._misses(pieces, point))])
        return _Candidate(refiner, point, float(miss))

    def _gain(self, old: _Candidate, new: _Candidate) -> float:
        """How much less the loss of the second is. They are of the same samples."""

        def work() -> list[float]:
            before, after = (self._misses(each.refiner.pieces, each.point) for each in (old, new))
            loss = Loss.of(min(before, after, key=self._miss), self._floor)
            return [loss(before).sum() - loss(after).sum()]

        return float(self._simulator.round(work)[0])

    def _searched(self, pieces: Pieces, thoroughness: int = 0) -> Floats:
        first = search.survey(self._simulator, pieces, self._example, thoroughness)
        self._found = search.evolve(self._simulator, pieces, first, thoroughness)
        return search.best_of(self._simulator, pieces, self._found, self._example)

    def _probe(self, pieces: Pieces, unit: Floats) -> _Candidate:
        """A refinement of only a few pieces, to see whether it can reach the noise."""
        if len(pieces) <= _PROBED or not pieces.directions.size:
            return self._refined(pieces, unit)
        return self._refined(pieces.only(search.spread_out(len(pieces), _PROBED - 2)), unit, MOST_ROUNDS // 2)

    def _completed(self, probe: _Candidate, pieces: Pieces) -> _Candidate:
        return probe if probe.refiner.pieces is pieces else self._refined(pieces, probe.point.unit)

    def _with_spins(self, probe: _Candidate, pieces: Pieces) -> tuple[_Candidate, Pieces]:
        """A ball keeps the scene's spin unless a spin of its own plainly fits better."""
        if probe.miss < 1.1 * self._noise or not (spinning := self._cutter.with_free_spins(pieces)):
            return probe, pieces
        other = self._probe(spinning, probe.point.unit)
        added = other.point.shifts.size - probe.point.shifts.size
        is_better = self._gain(probe, other) > 10 + 3 * added and probe.miss > 1.05 * other.miss
        return (other, spinning) if is_better else (probe, pieces)

    def _in_pieces(self, whole: Pieces, unit: Floats) -> _Candidate | None:
        """For chaotic motion. None if the trials need no cutting."""
        seconds = search.horizon(self._simulator, whole, unit)
        if math.isinf(seconds) or len(pieces := self._cutter.cut(seconds)) <= len(whole):
            return None
        probe = self._probe(pieces, unit := self._searched(pieces))
        if probe.miss > max(2 * self._noise, 3 * self._floor.least) and len(pieces) > _FEW_PIECES:
            # The model's own error outweighs that of the starts, and free starts would only soak it up.
            return self._refined(pieces.held(), unit)
        best = self._completed(probe, pieces)
        if self._explains(best.miss) and len(whole) <= _PROBED:  # Whole trials tell more, if they now can be followed.
            again = self._refined(whole, best.point.unit, MOST_ROUNDS // 2)
            return again if again.miss < 1.2 * best.miss else best
        return best

    def _best(self, whole: Pieces) -> _Candidate:
        unit = self._searched(whole)
        best, whole = self._with_spins(self._probe(whole, unit), whole)
        if self._explains(best.miss) and self._explains((best := self._completed(best, whole)).miss):
            return best
        if whole.directions.size and self._cutter.can_cut(whole) and (in_pieces := self._in_pieces(whole, unit)):
            return in_pieces
        best = self._completed(best, whole)
        if len(whole) <= _FEW_PIECES:
            other = self._refined(whole, self._searched(whole, 2))
            return other if self._gain(best, other) > 0 else best
        return best

    def _intervals(self, best: _Candidate) -> Intervals:
        def work() -> list[Floats]:
            return list(vars(find_intervals(best.refiner, best.point, self._step_scale)).values())

        return Intervals(*self._simulator.round(work))

    def _with_rival(self, best: _Candidate, known: Intervals) -> tuple[_Candidate, Intervals]:
        """A second valley, far from the first, may be as deep or deeper."""
        found, pieces = self._found, best.refiner.pieces
        is_far = (np.maximum(known.low - found.units, found.units - known.high) > 0.15) & (known.undetermined == 0)
        rivals = found.units[is_far.any(1) & (found.costs < _RIVAL * found.costs[0])]
        if not len(rivals) or len(pieces) > _FEW_PIECES or not self._explains(best.miss):
            return best, known
        rival = self._refined(pieces, rivals[0])
        gain, noise = self._gain(best, rival), known.noise
        unit = rival.point.unit
        is_apart = np.maximum(known.low - unit, unit - known.high) > known.high - known.low
        if gain < -noise or (gain < noise and not is_apart.any()):
            return best, known
        other = self._intervals(rival)
        if gain > noise:
            return rival, other
        low, high = np.minimum(known.low, other.low), np.maximum(known.high, other.high)
        undetermined = np.max([known.undetermined, other.undetermined, is_apart], axis=0)
        return best, replace(known, low=low, high=high, undetermined=undetermined)

    def _with_own_values(self, best: _Candidate, known: Intervals) -> _Candidate:
        """A key that makes no difference keeps the scene's value, rather than one that the search chanced on."""
        own = self._simulator.ranges.own
        is_idle = (known.undetermined > 0) & (known.low <= own) & (own <= known.high) & ~known.mimics.any(1)
        if not is_idle.any():
            return best
        other = replace(best, point=replace(best.point, unit=np.where(is_idle, own, best.point.unit)))
        return other if self._gain(best, other) > -known.noise / 8 else best

    def estimate(self) -> Estimate:
        best = self._best(self._pieces)
        best, known = self._with_rival(best, self._intervals(best))
        best = self._with_own_values(best, known)
        misses, pieces = self._misses(best.refiner.pieces, best.point), best.refiner.pieces
        if np.isinf(misses).any((1, 2)).all():
            raise self._simulator.failure or NoResultError("The scene fails with the values that fit best.")
        warnings = self._simulator.warnings
        if failed := int(np.isinf(misses).any((1, 2)).sum()):
            warnings = [
                f"{failed} of {len(pieces)} pieces could not be simulated: {self._simulator.failure}",
                *warnings,
            ]
        each = np.array([self._miss(piece[None]) for piece in misses])
        usual = float(np.median(each))
        is_stray = np.array([not self._explains(miss) for miss in each]) & (each > _STRAY * usual)
        explained = self._explains(self._miss(misses[~is_stray]))
        strays, misses = np.flatnonzero(is_stray & explained), misses.reshape(len(pieces), *pieces.targets.shape)
        figures = _rms(misses[..., :3]), self._noise, self._motion
        return Estimate(best.point.unit, known, pieces, misses, *figures, explained, strays, warnings)
