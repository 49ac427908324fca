"""How well a share is known from so many random trials."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def interval(share: float, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sound for a share near 0 or 1."""
    widening = _Z**2 / trials
    middle = (share + widening / 2) / (1 + widening)
    half = math.sqrt(widening * share * (1 - share) + widening**2 / 4) / (1 + widening)
    return min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share)


def percent(share: float, trials: int) -> str:
    """Such as "16.2% (14.0 to 18.6)"."""
    return percent_within(share, *interval(share, trials))


def percent_within(share: float, low: float, high: float) -> str:
    digits = 1 if high - low > 0.004 else 2 if high - low > 0.0004 else 3
    return f"{100 * share:.{digits}f}% ({100 * low:.{digits}f} to {100 * high:.{digits}f})"
