"""A measured value beside the one that theory gives. A value that is not a number fails every kind of check."""

from dataclasses import dataclass
from typing import Literal, SupportsFloat

from tachphys.simulation import Result

_BARRIER_CREEP = 1e-4
"""In m/s."""


@dataclass(frozen=True)
class Check:
    quantity: str
    unit: str
    expected: float
    measured: float
    kind: Literal["relative", "absolute", "above", "below"]
    """How the error is taken. For the last two `expected` is a bound, and the error is how far it is overstepped."""
    limit: float = 0.0

    @property
    def error(self) -> float:
        if self.kind == "relative":
            return abs(self.measured / self.expected - 1)
        excess = self.measured - self.expected
        return abs(excess) if self.kind == "absolute" else max(excess if self.kind == "below" else -excess, 0.0)

    @property
    def passed(self) -> bool:
        if self.kind in ("above", "below"):
            return self.measured > self.expected if self.kind == "above" else self.measured < self.expected
        return self.error < self.limit or self.error == 0


def near(quantity: str, measured: SupportsFloat, expected: SupportsFloat, share: float, unit: str = "") -> Check:
    return Check(quantity, unit, float(expected), float(measured), "relative", share)


def within(quantity: str, measured: SupportsFloat, expected: SupportsFloat, limit: float, unit: str = "") -> Check:
    return Check(quantity, unit, float(expected), float(measured), "absolute", limit)


def nil(quantity: str, measured: SupportsFloat, limit: float, unit: str = "") -> Check:
    return within(quantity, measured, 0, limit, unit)


def above(quantity: str, measured: SupportsFloat, bound: float, unit: str = "") -> Check:
    return Check(quantity, unit, bound, float(measured), "above")


def below(quantity: str, measured: SupportsFloat, bound: float, unit: str = "") -> Check:
    return Check(quantity, unit, bound, float(measured), "below")


def no_overlap(result: Result, limit: float) -> Check:
    return nil("overlap", result.summary["max_penetration"], limit, "m")


def no_creep(result: Result, travel: float, seconds: float, limit: float) -> Check:
    """The barrier model's friction is smoothed, so what should stick may move at up to its documented speed."""
    if result.summary["contact"] == "barrier":
        return below("creep", travel / seconds, _BARRIER_CREEP, "m/s")
    return nil(f"creep in {seconds:g} s", travel, limit, "m")


def slides_at(result: Result, measured: SupportsFloat, expected: float, share: float = 1e-3) -> Check:
    """The acceleration of a sliding body. Smoothed friction is held to 1%."""
    share = max(share, 0.01) if result.summary["contact"] == "barrier" else share
    return near("acceleration", measured, expected, share, "m/s²")
