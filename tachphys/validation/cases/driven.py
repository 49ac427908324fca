"""Fixed bodies that move, and what they drag along."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import G, Keys, box, cube, floor, rod, slab
from tachphys.validation.checks import above, near, nil, no_creep
from tachphys.validation.readings import drift, nth
from tachphys.validation.trial import EXTRA, SMALL, USUAL, Checks, Trial, case


def _platform(**keys: Any) -> Keys:
    return box("belt", (4, 1, 0.1), (0, 0, -0.05), "fixed", **keys)


@case
def belt() -> Iterator[Trial]:
    """A body set on a belt gains speed at μg, until it has the belt's."""
    way = [0.6, 0.8, 0]

    def catches_up(result: Result) -> Checks:
        at_speed = result.time[result.body("cube").velocity @ np.array(way) > 0.9999]
        yield near("time to catch up", nth(at_speed, 0), 1 / (0.4 * G), 0.02, "s")
        yield nil("travel of the belt's frame", drift(result, "belt", 0), 0, "m")

    def is_dragged(result: Result) -> Checks:
        yield near("speed at 0.2 s", result.body("slab").velocity[12, 0], 0.4 * G * 0.2, 0.02, "m/s")
        yield near("last speed", result.body("slab").velocity[-1, 0], 1, 1e-3, "m/s")

    for name, carrier in (("box", _platform(surface_velocity=way)), ("plane", floor("belt", surface_velocity=way))):
        yield Trial(f"cube on a {name}", catches_up, [cube(friction=0.4), carrier], 0.4, tier=SMALL, fps=500)
    yield Trial("soft slab", is_dragged, [slab(friction=0.4), floor(surface_velocity=[1, 0, 0])], 0.5, tier=USUAL)


def _shaken(share: float) -> Trial:
    frequency = 5
    amplitude = share * 0.5 * G / (2 * np.pi * frequency) ** 2
    table = _platform(oscillation={"amplitude": [amplitude, 0, 0], "frequency": frequency, "phase": 90})

    def judge(result: Result) -> Checks:
        slip = drift(result, "cube", 0, relative_to="belt")
        yield no_creep(result, slip, 1, 1e-6) if share < 1 else above("slip", slip, 0.2 * amplitude, "m")

    return Trial(f"{share} of the limit", judge, [cube(), table], 1, tier=USUAL)


@case
def shaker() -> Iterator[Trial]:
    """A cube on a shaking table slips only if the table's acceleration exceeds μg."""
    return map(_shaken, (0.8, 1.5))


@case
def turntable() -> Iterator[Trial]:
    """A turntable carries its load round at a constant radius."""

    def judge(result: Result) -> Checks:
        load = result.body("cube")
        yield no_creep(result, np.ptp(np.linalg.norm(load.position[60:, :2], axis=1)), 4, 1e-5)
        yield near("spin", load.angular_velocity[-1, 2], np.radians(720 / 5), 1e-3, "rad/s")

    table = rod("table", "cylinder", 0.5, 0.02, (0, 0, -0.01), "fixed", motion=[{"time": 5, "rotation": [0, 0, 720]}])
    yield Trial("cube", judge, [cube(position=(0.3, 0, 0.05)), table], 5, tier=EXTRA)


@case
def lift() -> Iterator[Trial]:
    """A floor that accelerates at a presses on its load with m (g + a)."""

    def judge(result: Result) -> Checks:
        middle = result.time[2:] - 1 / 120  # a frame's force is its mean
        expected = G + 0.05 * 4 * np.pi**2 * np.cos(2 * np.pi * middle)
        yield nil("worst error of the force", np.abs(result.body("cube").force[2:, 2] - expected).max(), 0.03, "N")

    moving = floor(oscillation={"amplitude": [0, 0, 0.05], "frequency": 1, "phase": -90})
    yield Trial("cube", judge, [cube(position=(0, 0, 0)), moving], 1, tier=USUAL)
