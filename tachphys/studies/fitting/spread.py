"""The 95% spread of each key about a fit, from its slopes and the misses that are left."""

import numpy as np
from scipy.special import chdtri, stdtrit

from tachphys.arrays import HOST_TINY, Bools, Floats, Ints
from tachphys.studies.fitting.linearising import Linear

_RANGE_PRIOR = 1.0
"""All that is known of a key beforehand is its range, which has the length 1."""
_MANY_TRIALS = 12
_LEAST_VARIANCE = 0.01
"""In scales squared. Even a recording with no noise is met only to within rounding."""
_FITTED_TERMS = 3
"""About so many smooth curves are taken out of each channel of a piece, which hides some of its correlation."""


def _correlation_time(values: Floats, known: Bools) -> float:
    """In samples: how many of a channel's (pieces, samples) tell as much as one independent one.

    It is the greater of a first-order process's and of the sum over lags while they stay positive (Geyer, 1992).
    """
    total, length = (values**2).sum(), known.sum() / max(known.any(1).sum(), 1)
    if length < 4 or total == 0:
        return 1.0
    spectrum = np.abs(np.fft.rfft(values, 2 * values.shape[1])) ** 2
    lags = np.fft.irfft(spectrum.sum(0))[: values.shape[1] // 2 * 2] / total
    pairs = lags.reshape(-1, 2).sum(1)
    summed = 2 * pairs[: np.argmax(np.append(pairs, 0) <= 0)].sum() - 1
    first = min(lags[1] + (_FITTED_TERMS * (1 + lags[1]) + 2 * lags[1]) / length, 0.999)
    return float(np.clip(max(summed, (1 + first) / (1 - first)), 1, length))


class Spread:
    def __init__(self, linear: Linear, trials: Ints) -> None:
        self._trials, self._shape = trials, linear.roots.shape
        self.slopes, keys = linear.projected(linear.by_keys), linear.by_keys.shape[2]
        known = linear.roots > 0
        self.values = linear.projected(linear.values[..., None])[:, : known[0].size, 0]
        values = self.values.reshape(self._shape).clip(-4, 4)
        counts = known.sum((0, 1))
        left = counts - linear.leverage().reshape(self._shape).sum((0, 1)) - min(keys, 2)
        self._freedoms = np.maximum(left, np.minimum(counts, 1))
        self._squares = values**2 * counts / np.maximum(self._freedoms, 1)
        self._variances = np.maximum(self._squares.sum((0, 1)) / np.maximum(counts, 1), _LEAST_VARIANCE)
        self._times = np.array([_correlation_time(values[..., c], known[..., c]) for c in range(len(counts))])
        self.inflation = float(np.average(self._times, weights=counts + HOST_TINY))
        """By how much correlated misses overstate χ²."""

    def own_part(self, key: int) -> tuple[Floats, Floats]:
        """What no other key can mimic of a key's slopes, and how much each other key mimics.

        The rows of the others' priors come last.
        """
        keys = self.slopes.shape[2]
        slopes, others = self.slopes.reshape(-1, keys), np.arange(keys) != key
        rows = np.vstack([slopes[:, others], _RANGE_PRIOR * np.eye(keys - 1)])
        column = np.append(slopes[:, key], np.zeros(keys - 1))
        shares = np.zeros(keys)
        shares[others] = np.linalg.lstsq(rows, column)[0]
        return column - rows @ shares[others], shares

    def of_samples(self, part: Floats) -> Floats:
        """(pieces, n): without the rows of priors."""
        return part[: self.slopes[..., 0].size].reshape(self.slopes.shape[:2])[:, : self.values.shape[1]]

    def half_width(self, part: Floats, information: float) -> float:
        """Of the estimate part · misses / information. It is the wider of what samples and whole trials suggest."""
        if information <= HOST_TINY:
            return np.inf
        own = self.of_samples(part)
        squares = own.reshape(self._shape) ** 2
        even, uneven = squares.sum((0, 1)) * self._variances, (squares * self._squares).sum((0, 1))
        shares = np.maximum(even, uneven) * self._times
        variance = shares.sum() + max((part**2).sum() - squares.sum(), 0) / 3
        # Satterthwaite's degrees of freedom.
        freedoms = variance**2 / max((shares**2 * self._times / np.maximum(self._freedoms, 1)).sum(), HOST_TINY)
        width = stdtrit(np.clip(freedoms, 2, 1e6), 0.975) * np.sqrt(variance)

        weights = np.bincount(self._trials, (own**2).sum(1))
        count = weights.sum() ** 2 / max((weights**2).sum(), HOST_TINY)
        if count > 1.5:
            scores = np.bincount(self._trials, (own * self.values).sum(1))
            between = (scores**2).sum() * count / (count - 1)
            # A few trials say little, unless they plainly disagree.
            if count >= _MANY_TRIALS or between > variance * chdtri(count - 1, 0.01) / (count - 1):
                width = max(width, stdtrit(max(count - 1, 1), 0.975) * np.sqrt(between))
        return float(width / information)

    def half_widths(self) -> Floats:
        parts = [self.own_part(key)[0] for key in range(self.slopes.shape[2])]
        return np.array([self.half_width(part, float(part @ part)) for part in parts])
