"""Bounces and collisions of rigid bodies and particles."""

from collections.abc import Iterator

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import WEIGHTLESS, Keys, ball, floor, grain, small_solid
from tachphys.validation.checks import above, near, nil, within
from tachphys.validation.readings import change, described, drift, energy, nth, peaks, spin_momentum
from tachphys.validation.trial import EXTRA, SMALL, USUAL, Checks, Trial, case


def grain_bounces(ground: Keys) -> Trial:
    """`ground` is flat at z = 0."""

    def judge(result: Result) -> Checks:
        heights = result.body("particle").position[:, 2] - 0.005
        yield near("first rebound", nth(peaks(heights), 0), 0.7**2 * heights[0], 0.02, "m")

    dropped = grain("particle", 0.005, (0, 0, 0.5), restitution=0.7)
    return Trial("particle", judge, [dropped, ground], 1, tier=USUAL, fps=240)


@case
def bounce() -> Iterator[Trial]:
    """A ball dropped from a height h rises to e² h."""

    def dies_away(result: Result) -> Checks:
        heights = peaks(result.body("ball").position[:, 2]) - 0.05
        yield near("first rebound", nth(heights, 0), 0.8**2, 0.02, "m")
        yield near("second rebound", nth(heights, 1), 0.8**4, 0.02, "m")
        yield nil("motion after 4.5 s", drift(result, "ball", 4.5), 1e-6, "m")

    def goes_on(result: Result) -> Checks:
        heights = peaks(result.body("ball").position[:, 2]) - 0.05
        yield within("rebounds", len(heights), 10, 0)
        yield near("worst rebound", nth(heights[np.argsort(np.abs(heights - 1))], -1), 1, 0.01, "m")

    lively, perfect = ([ball("ball", 0.05, (0, 0, 1.05), restitution=e), floor()] for e in (0.8, 1))
    yield Trial("e = 0.8", dies_away, lively, 5, tier=SMALL, fps=120)
    yield Trial("e = 1", goes_on, perfect, 9.5, tier=USUAL)
    yield Trial("e = 1, dt = 0.004", goes_on, perfect, 9.5, tier=EXTRA, dt=0.004)
    yield grain_bounces(floor())


@case
def collision() -> Iterator[Trial]:
    """Bodies that collide keep their total momentum and angular momentum, and gain no energy."""

    def judge(result: Result) -> Checks:
        a, b = (described(result, name)["mass"] * result.body(name).velocity for name in "ab")
        angular = np.cross(result.body("a").position, a) + np.cross(result.body("b").position, b)
        angular += spin_momentum(result, "a") + spin_momentum(result, "b")
        yield above("share of momentum passed on", np.linalg.norm(a[-1] - a[0]) / np.linalg.norm(a[0]), 0.1)
        yield nil("change of momentum", change(a + b) / np.linalg.norm(a[0]), 1e-5)
        yield nil("change of angular momentum", change(angular) / np.linalg.norm(angular[0]), 0.01)
        yield nil("gain of energy", energy(result).max() / energy(result)[0] - 1, 1e-3)

    pairs = [("box", "box"), ("box", "cylinder"), ("sphere", "torus"), ("capsule", "torus"), ("cylinder", "cylinder")]
    for a, b in pairs:
        for e in (0, 0.7):
            bodies = [
                small_solid(a, "a", (-0.2, 0.03, 0.01), velocity=[2, 0, 0], angular_velocity=[1, 5, -3], restitution=e),
                small_solid(b, "b", (0.2, 0, 0), velocity=[-0.5, 0, 0], rotation=[30, 50, 0], density=3000),
            ]
            tier = USUAL if (a, b) == ("box", "box") else EXTRA
            yield Trial(f"{a} and {b}, e = {e}", judge, bodies, 0.5, tier=tier, **WEIGHTLESS)


@case
def cradle() -> Iterator[Trial]:
    """An elastic impact passes along a row of equal balls, and only the last one leaves."""

    def judge(result: Result) -> Checks:
        speeds = result.all_bodies.velocity[-1, :, 0]
        yield near("speed of the last", speeds[-1], 1, 1e-4, "m/s")
        yield nil("speed of the others", np.abs(speeds[:-1]).max(), 1e-4, "m/s")

    row = [ball(f"b{k}", 0.02, (0.04 * k, 0, 0), restitution=1, friction=0) for k in range(1, 5)]
    striker = ball("b0", 0.02, (-0.1, 0, 0), velocity=[1, 0, 0], restitution=1)
    yield Trial("five balls", judge, [striker, *row], 0.3, tier=USUAL, **WEIGHTLESS)
