"""The noise of a track, and its value and rate where it begins."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.studies.fitting.recording import ORIENTATION, POSITION, Trial

_WINDOWS = (4, 5, 6, 8, 11, 15, 20, 27, 36, 48)
"""Samples over which a parabola is tried."""
_SURPRISE = 3.0
"""A parabola no longer fits once its χ² is this many standard deviations too large."""
_QUANTILE, _NORMAL_QUANTILE = 0.7, 1.036
_FEWEST_DIFFERENCES = 5
_WIDEST_TURN = 1.5
"""In radians. Beyond it a rotation vector is no longer near a parabola."""


def series(trial: Trial, body: int, turning: bool, first: int = 0, most: int | None = None) -> tuple[Floats, Floats]:
    """The times, and the positions or quaternions, that were recorded from a sample on."""
    values = trial.state[first:, body, ORIENTATION if turning else POSITION]
    known = np.isfinite(values)
    kept = known[:, known.any(0)].all(1) & known.any(1)
    return trial.time[first:][kept][:most], values[kept][:most]


def _third_differences(time: Floats, values: Floats) -> Floats:
    """Scaled so that white noise keeps its size. A parabola gives none, however uneven the times."""
    if len(time) < 4:
        return np.empty((0, 3))
    if values.shape[1] == 4:
        values = np.vstack([np.zeros(3), turns.turn_between(values[:-1], values[1:]).cumsum(0)])
    windows = np.arange(len(time) - 3)[:, None] + np.arange(4)
    weights = 1 / (time[windows][:, :, None] - time[windows][:, None] + np.eye(4)).prod(2)
    return np.asarray(np.einsum("wk,wkc->wc", weights / np.linalg.norm(weights, axis=1)[:, None], values[windows]))


def noise_of(trials: Iterable[Trial], body: int, turning: bool) -> Floats:
    """(3,): the standard deviation in each direction, or NaN with too few samples to tell. Impacts do not count."""
    found = np.abs(np.concatenate([_third_differences(*series(trial, body, turning)) for trial in trials]))
    columns = [column[np.isfinite(column)] for column in found.T]
    return np.array(
        [
            np.quantile(each, _QUANTILE) / _NORMAL_QUANTILE if len(each) >= _FEWEST_DIFFERENCES else np.nan
            for each in columns
        ]
    )


@dataclass(frozen=True)
class Beginning:
    value: Floats
    """(3,) or a quaternion."""
    rate: Floats
    """(3,), NaN with too few samples."""
    errors: Floats
    """(2, 3): the standard errors of both."""
    window: int
    """How many samples went into them."""


def _parabola(lapse: Floats, values: Floats, noise: Floats) -> tuple[Floats, Floats, bool]:
    """Its value and slope at 0, their errors, and whether it fits."""
    span = np.abs(lapse).max()
    powers = np.vander(lapse / span, 3, increasing=True)
    inverse, scale = np.linalg.pinv(powers), np.array([[1], [1 / span]])
    terms, freedoms = inverse @ values, max(len(lapse) - 3, 1)
    squares = (((powers @ terms - values) / noise) ** 2).sum(0)
    fits = not (squares > freedoms + _SURPRISE * (np.sqrt(2 * freedoms) + 0.1 * freedoms)).any()
    errors = np.linalg.norm(inverse[:2], axis=1)[:, None] * noise * np.sqrt(np.fmax(squares / freedoms, 1))
    return terms[:2] * scale, errors * scale, fits


def beginning(trial: Trial, body: int, turning: bool, first: int, time: float, noise: Floats) -> Beginning | None:
    """From the longest run of samples that a parabola fits, which ends before the first impact."""
    times, values = series(trial, body, turning, first, _WINDOWS[-1])
    if not len(times):
        return None
    origin = values[0]
    offsets = turns.turn_between(origin[None], values) if turning else values - origin
    count = len(times)
    if turning:
        count = min(max(int(np.argmax(np.append(np.linalg.norm(offsets, axis=1), 9) > _WIDEST_TURN)), 3), count)
    if count < 3:
        return Beginning(origin, np.full(3, np.nan), np.array([noise, np.full(3, np.nan)]), count)
    window = 3
    terms, errors, _ = _parabola(times[:window] - time, offsets[:window], noise)
    for longer in sorted({min(each, count) for each in _WINDOWS}):
        more = _parabola(times[:longer] - time, offsets[:longer], noise)
        if not more[2]:
            break
        window, (terms, errors, _) = longer, more
    value = turns.compose(turns.from_vector(terms[0]), origin) if turning else origin + terms[0]
    return Beginning(value, terms[1], errors, window)
