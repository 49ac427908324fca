"""Will it fall over, or roll? Rigid bodies that friction turns."""

from collections.abc import Iterator, Sequence

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import G, Keys, ball, box, floor, rod, torus
from tachphys.validation.cases.friction import coulomb
from tachphys.validation.checks import above, near, nil, no_overlap, slides_at
from tachphys.validation.readings import acceleration, tilt
from tachphys.validation.trial import EXTRA, SMALL, USUAL, Checks, Tier, Trial, case

ROLLERS: dict[str, tuple[Keys, float]] = {
    "sphere": (ball("body", 0.05, (0, 0, 0.05)), 2 / 5),
    "cylinder": (rod("body", "cylinder", 0.05, 0.12, (0, 0, 0.05), rotation=[90, 0, 0]), 1 / 2),
    "capsule": (rod("body", "capsule", 0.03, 0.1, (0, 0, 0.03), rotation=[90, 0, 0]), (0.1 / 2 + 0.04 * 2 / 5) / 0.14),
    "torus": (torus("body", (0, 0, 0.14), rotation=[90, 0, 0]), (0.1**2 + 0.75 * 0.04**2) / 0.14**2),
}
"""Each body, and its I / m r²."""


@case
def topple() -> Iterator[Trial]:
    """On a steep slope a tall box slides upright if μ is below its width over its height, and falls if μ is high."""

    def slides(result: Result) -> Checks:
        yield nil("tilt", tilt(result, "box").max(), 0.01, "°")
        yield slides_at(result, acceleration(result, "box")[0], coulomb(30, 0.2))

    def falls(result: Result) -> Checks:
        yield above("tilt", tilt(result, "box")[-1], 80, "°")
        yield no_overlap(result, 1e-4)

    for friction, judge in ((0.2, slides), (0.8, falls)):
        tall = box("box", (0.1, 0.1, 0.3), (0, 0, 0.15), friction=friction)
        yield Trial(f"friction {friction}", judge, [tall, floor()], 1.5, tier=SMALL, slope=30)


@case
def tipping_angle() -> Iterator[Trial]:
    """A cylinder tips once tan θ exceeds its diameter over its height, whichever way it faces."""

    def stands(result: Result) -> Checks:
        yield nil("tilt", tilt(result, "can").max(), 0.01, "°")

    def falls(result: Result) -> Checks:
        yield above("tilt", tilt(result, "can").max(), 45, "°")

    for heading, tier in ((0, EXTRA), (22, USUAL), (50, EXTRA)):
        can = rod("can", "cylinder", 0.03, 0.2, (0, 0, 0.1), friction=0.9, rotation=[0, 0, heading])
        for name, past, judge in (("0.3° short", -0.3, stands), ("0.3° past", 0.3, falls)):
            slope = np.degrees(np.arctan(0.06 / 0.2)) + past
            yield Trial(f"{name}, turned {heading}°", judge, [can, floor()], 2, tier=tier, slope=slope)


def rolls(shape: str, ground: Sequence[Keys], degrees: float, tier: Tier = EXTRA) -> Trial:
    """`ground` is flat at z = 0."""
    roller, inertia = ROLLERS[shape]

    def judge(result: Result) -> Checks:
        expected = G * np.sin(np.radians(degrees)) / (1 + inertia)
        yield near("acceleration", acceleration(result, "body")[0], expected, 5e-3, "m/s²")
        yield nil("bumps", np.ptp(result.body("body").position[:, 2]), 1e-4, "m")

    return Trial(f"{shape} on {degrees}°", judge, [roller, *ground], 1.5, tier=tier, slope=degrees)


@case
def roll() -> Iterator[Trial]:
    """A round body rolls down a slope at g sin θ / (1 + I / m r²)."""
    for shape in ROLLERS:
        yield rolls(shape, [floor()], 20, SMALL if shape == "sphere" else USUAL)
        yield rolls(shape, [floor()], 1)


@case
def skid() -> Iterator[Trial]:
    """A sphere launched without spin ends rolling at 5/7 of its speed."""

    def judge(result: Result) -> Checks:
        yield near("speed", result.body("ball").velocity[-1, 0], 2 * 5 / 7, 5e-3, "m/s")
        yield near("spin", result.body("ball").angular_velocity[-1, 1], 2 * 5 / 7 / 0.05, 5e-3, "rad/s")

    for friction, tier in ((0.3, USUAL), (np.inf, EXTRA)):
        launched = ball("ball", 0.05, (0, 0, 0.05), velocity=[2, 0, 0], friction=friction)
        yield Trial(f"friction {friction}", judge, [launched, floor()], 1, tier=tier)
