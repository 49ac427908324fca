"""Two results from the literature: the disc that slides and spins, and the thinnest arch that stands."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from tachphys.arrays import Floats
from tachphys.geometry.mesh import Mesh
from tachphys.simulation import Result
from tachphys.validation.bodies import G, floor, rod
from tachphys.validation.checks import above, near, nil, within
from tachphys.validation.readings import nth
from tachphys.validation.trial import EXTRA, USUAL, Checks, Tier, Trial, case

_STOPPED = 0.005
"""The share of its first speed, or spin, below which a disc has stopped."""


def even_pressure_motion(speed: float, rim_speed: float, friction: float) -> Any:
    """SciPy's solution for v and Rω of a uniform disc, with Coulomb's law summed over its face, until it stops."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    radii, angles = (nodes[:, None] + 1) / 2, (np.arange(128) + 0.5) * np.pi / 128
    shares = weights[:, None] * radii / len(angles)

    def rates(time: float, state: Floats) -> list[float]:
        along, across = state[0] + state[1] * radii * np.cos(angles), state[1] * radii * np.sin(angles)
        pull = friction * G * shares / np.hypot(along, across)
        torque = (pull * radii * (along * np.cos(angles) + across * np.sin(angles))).sum()
        return [-(pull * along).sum(), -2 * torque]  # I = m R² / 2

    def stops(time: float, state: Floats) -> float:
        return float(state[0] - _STOPPED * speed)

    stops.terminal = True  # type: ignore[attr-defined]
    longest = 2 * (speed + rim_speed) / (friction * G)
    return solve_ivp(rates, (0, longest), [speed, rim_speed], events=stops, dense_output=True, rtol=1e-7, atol=1e-10)


def _slides_and_spins(tier: Tier, radius: float, speed: float, ratio: float, friction: float) -> Trial:
    rim_speed, fps = speed / ratio, 500

    def judge(result: Result) -> Checks:
        theory, disc = even_pressure_motion(speed, rim_speed, friction), result.body("disc")
        sliding, spinning = np.linalg.norm(disc.velocity[:, :2], axis=1), radius * np.abs(disc.angular_velocity[:, 2])
        early = sliding > 0.1 * speed
        measured, expected = sliding[early] / spinning[early], np.divide(*theory.sol(result.time[early]))
        worst = np.argmax(np.abs(measured / expected - 1))
        yield near("v / Rω, at its worst", measured[worst], expected[worst], 0.05)
        yield near("v / Rω, at a tenth of the speed", measured[-1], expected[-1], 0.05)
        slid, spun = (nth(result.time[each < _STOPPED * each[0]], 0) for each in (sliding, spinning))
        yield near("end of sliding", slid, theory.t[-1], 0.02, "s")
        yield within("end of spinning", spun, slid, 0.02 * theory.t[-1], "s")

    motion: dict[str, Any] = {"velocity": [speed, 0, 0], "angular_velocity": [0, 0, rim_speed / radius]}
    thin = rod(
        "disc", "cylinder", radius, radius / 10, (0, 0, radius / 20), "soft", young=1e6, friction=friction, **motion
    )
    # No longer than it would take to stop the two motions one after the other.
    duration = (speed + 0.75 * rim_speed) / (friction * G)
    return Trial(f"R = {radius} m, from v / Rω = {ratio}", judge, [thin, floor()], duration, tier=tier, fps=fps)


@case
def spinning_disc() -> Iterator[Trial]:
    """A thin soft disc stops sliding and spinning at once, as v / Rω tends to 0.653 (Farkas and others, 2003)."""
    yield _slides_and_spins(USUAL, 0.1, 1, 1, 0.3)
    yield _slides_and_spins(EXTRA, 0.1, 0.5, 0.3, 0.3)
    yield _slides_and_spins(EXTRA, 0.04, 0.5, 2, 0.2)


def _voussoir(radius: float, thickness: float, blocks: int) -> Mesh:
    """The keystone of an arch about the y axis: a box, bent so that its ends lie on radii."""
    corners = np.array(list(np.ndindex(2, 2, 2))) - 0.5
    angles, distances = corners[:, 0] * np.pi / blocks, radius * (1 + thickness * corners[:, 2])
    points = np.column_stack([distances * np.sin(angles), 0.3 * radius * corners[:, 1], distances * np.cos(angles)])
    sides = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return Mesh(points, np.concatenate([sides[:, [0, 1, 2]], sides[:, [0, 2, 3]]]))


def _arch(tier: Tier, thickness: float, blocks: int = 36, radius: float = 1.0) -> Trial:
    stone = {"kind": "rigid", "mesh": functools.partial(_voussoir, radius, thickness, blocks), "friction": 1.0}
    bodies = [stone | {"name": f"b{k}", "rotation": [0, 180 * (k + 0.5) / blocks - 90, 0]} for k in range(blocks)]

    def judge(result: Result) -> Checks:
        heights = result.body(f"b{blocks // 2}").position[:, 2]
        name, drop = "drop of the crown", heights[0] - heights.min()
        yield nil(name, drop, 1e-3 * radius, "m") if thickness > 0.1074 else above(name, drop, radius / 2, "m")

    name = f"{thickness} thick, {blocks} blocks, R = {radius:g} m"
    duration = (3 if thickness > 0.1 else 1.5) * radius**0.5
    return Trial(name, judge, [*bodies, floor()], duration, tier=tier, without=["barrier"])


@case
def arch() -> Iterator[Trial]:
    """A semicircular arch stands only if it is thicker than 0.1074 of its mid radius (Cocchetti and Rizzi, 2020)."""
    for thickness, tier in ((0.12, USUAL), (0.095, USUAL), (0.11, EXTRA), (0.105, EXTRA)):
        yield _arch(tier, thickness)
    for thickness in (0.12, 0.095):
        yield _arch(EXTRA, thickness, blocks=25, radius=0.2)
    yield _arch(EXTRA, 0.12, blocks=60)
