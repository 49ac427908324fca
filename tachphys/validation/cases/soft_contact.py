"""Soft bodies against each other, rigid bodies and fixed shapes."""

import itertools
from collections.abc import Iterator

import numpy as np

from tachphys.geometry.cells import solid_mesh
from tachphys.geometry.mesh import Mesh
from tachphys.simulation import Result
from tachphys.validation.bodies import ORIGIN, WEIGHTLESS, G, Keys, ball, block, box, floor
from tachphys.validation.checks import above, below, near, nil, no_creep
from tachphys.validation.readings import acceleration, described, drift, nth
from tachphys.validation.trial import EXTRA, USUAL, Checks, Trial, case

_KINDS = (("soft", "soft", EXTRA), ("soft", "rigid", EXTRA), ("rigid", "soft", USUAL), ("rigid", "rigid", USUAL))
_PATCH = 0.01
"""The radius of Hertz's circle of contact."""


@case
def stack() -> Iterator[Trial]:
    """One block stays on another, on a slope below their friction angle."""

    def judge(result: Result) -> Checks:
        yield no_creep(result, drift(result, "top", 2), 5, 1e-5)
        yield nil("settling", drift(result, "top", 0), 2e-3, "m")

    for upper, lower, tier in _KINDS:
        top = block("top", upper, (0.11, 0.09, 0.04), (0.01, 0.005, 0.07), 0.021, rotation=[0, 0, 25])
        base = block("base", lower, (0.2, 0.2, 0.05), (0, 0, 0.025), 0.028)
        yield Trial(f"{upper} on {lower}", judge, [top, base, floor()], 7, tier=tier, slope=15)


@case
def drag() -> Iterator[Trial]:
    """A block of mass m that slides over a free one of mass M loses relative speed at μ g (1 + m / M)."""

    def judge(result: Result) -> Checks:
        slowing = acceleration(result, "base", 0.1, 0.6) - acceleration(result, "top", 0.1, 0.6)
        expected = 0.2 * G * (1 + described(result, "top")["mass"] / described(result, "base")["mass"])
        yield near("relative acceleration", slowing[0], expected, 0.02, "m/s²")

    for upper, lower, tier in _KINDS:
        top = block("top", upper, (0.12, 0.1, 0.03), (-0.35, 0.004, 0.055), 0.019, velocity=[1.5, 0, 0], friction=0.2)
        base = block("base", lower, (1, 0.2, 0.04), (0, 0, 0.02), 0.033, friction=0.2)
        yield Trial(f"{upper} on {lower}", judge, [top, base, floor(friction=0)], 0.6, tier=tier)


def _grasped(jaws: str, share: float) -> Trial:
    """With ν = 0 the block and any pads are springs in series, so the jaws' travel sets the force."""
    side, young, friction = 0.05, 1e5, 0.5
    strain = share * (1000 * side**3 * G) / (2 * friction) / (young * side**2)
    keys, pad = {"poisson": 0, "friction": friction}, 0.02 * (jaws == "soft")
    bodies = [block("held", "soft", side, ORIGIN, 0.017, **keys)]
    for way in (-1, 1):
        place = way * (side / 2 + pad + 0.005)
        closing = [{"time": 0.01, "position": [place - way * strain * (side / 2 + pad), 0, 0]}]
        bodies.append(box(f"jaw{way}", (0.01, 0.1, 0.1), (place, 0, 0), "fixed", motion=closing))
        if pad:
            back = {"min": [way * 0.01 - 1e-4, -1, -1], "max": [way * 0.01 + 1e-4, 1, 1], "body": f"jaw{way}"}
            centre = (way * (side + pad) / 2, 0, 0)
            bodies.append(block(f"pad{way}", "soft", (pad, side, 0.055), centre, 0.013, pin=[back], **keys))

    def holds(result: Result) -> Checks:
        yield no_creep(result, drift(result, "held", 2), 10, 1e-5)
        yield nil("settling", drift(result, "held", 0), 5e-3, "m")

    def drops(result: Result) -> Checks:
        yield above("fall", -result.body("held").position[-1, 2], 0.1, "m")

    judge, duration = (holds, 12) if share > 1 else (drops, 0.5)
    return Trial(f"{jaws} jaws, {share} of the force", judge, bodies, duration, tier=EXTRA if pad else USUAL)


@case
def grasp() -> Iterator[Trial]:
    """Two jaws hold a soft block if each presses with more than m g / 2μ, and drop it otherwise."""
    return (_grasped(jaws, share) for jaws in ("fixed", "soft") for share in (2, 0.5))


@case
def bar_impact() -> Iterator[Trial]:
    """Two elastic bars that meet end on part after 2 L / c, when a wave has run there and back."""

    def judge(result: Result) -> Checks:
        bar, both = result.body("bar1"), result.all_bodies
        touching = result.time[np.abs(bar.force[:, 0]) > 0]
        yield near("time in contact", nth(touching, -1) - nth(touching, 0) + 0.001, 2 / np.sqrt(1e6 / 1000), 0.1, "s")
        yield above("speed of rebound", bar.velocity[-1, 0], 0.09, "m/s")
        yield below("speed of rebound", bar.velocity[-1, 0], 0.1, "m/s")
        yield nil("change of momentum", np.abs(both.velocity.sum(1)).max() / 0.1, 1e-5)
        yield nil("sum of the two forces", np.abs(both.force.sum(1)).max() / np.abs(both.force).max(), 1e-4)

    keys: Keys = {"young": 1e6, "poisson": 0, "damping": {"stiffness": 0}}
    bars = [
        box(f"bar{side}", (1, 0.1, 0.1), (0.501 * side, 0, 0), "soft", velocity=[-0.1 * side, 0, 0], **keys)
        for side in (-1, 1)
    ]
    yield Trial("at 0.1 m/s each", judge, bars, 0.15, tier=USUAL, fps=1000, **WEIGHTLESS)


@case
def any_mesh() -> Iterator[Trial]:
    """A cube squeezed by 0.1% pushes back with E A ε, however it is meshed."""

    def judge(result: Result) -> Checks:
        yield near("force on the upper plate", result.body("upper").force[-1, 2], 1, 0.01, "N")
        yield near("force on the lower plate", result.body("lower").force[-1, 2], -1, 0.01, "N")

    size = (0.3, 0.3, 0.02)
    plates = {
        "planes": (floor("upper", (0, 0, 0.05), rotation=[180, 0, 0]), floor("lower", (0, 0, -0.05))),
        "boxes": (box("upper", size, (0, 0, 0.06), "fixed"), box("lower", size, (0, 0, -0.06), "fixed")),
    }
    for name, (upper, lower) in plates.items():
        pressing = upper | {"motion": [{"time": 0.3, "position": [0, 0, upper["position"][2] - 1e-4]}]}
        for cells in (2, 4, 8):
            bodies = [block("cube", "soft", 0.1, ORIGIN, 0.1 / cells, poisson=0, friction=0), pressing, lower]
            yield Trial(f"{cells} cells a side, between {name}", judge, bodies, 1.5, tier=EXTRA, **WEIGHTLESS)


def _half_space() -> Mesh:
    """A block below z = 0, whose cells are a quarter of the patch under it and grow away from there."""
    steps = np.cumsum(np.r_[[_PATCH / 4] * 5, _PATCH / 4 * 1.6 ** np.arange(1, 9)])
    outwards = np.r_[steps[steps < 8 * _PATCH], 10 * _PATCH]
    across, down = np.r_[-outwards[::-1], 0, outwards], -np.r_[0, steps[steps < 15 * _PATCH], 20 * _PATCH][::-1]
    points = np.stack(np.meshgrid(across, across, down, indexing="ij"), -1)
    numbers = np.arange(points.size // 3).reshape(points.shape[:3])
    cells = np.argwhere(np.ones(np.subtract(numbers.shape, 1)))
    # Each way along the edges from a cell's first corner to its last is a tetrahedron.
    paths = [np.cumsum([ORIGIN, *order], 0) for order in itertools.permutations(np.eye(3, dtype=int))]
    tetrahedra = np.concatenate([numbers[tuple(np.moveaxis(cells[:, None] + path, -1, 0))] for path in paths])
    return solid_mesh(points.reshape(-1, 3), tetrahedra)


@case
def hertz() -> Iterator[Trial]:
    """A sphere that indents a soft block over a circle of radius a feels 4 E a³ / 3 R (1 − ν²)."""
    radius, young, poisson = 0.07, 1e5, 0.3

    def judge(result: Result) -> Checks:
        expected = 4 / 3 * young / (1 - poisson**2) * _PATCH**3 / radius
        yield near("force", result.body("ball").force[-1, 2], expected, 0.15, "N")

    base = {"min": [-1, -1, -1], "max": [1, 1, -0.1999]}
    pad = {"name": "pad", "kind": "soft", "mesh": _half_space, "pin": [base]}
    pad |= {"young": young, "poisson": poisson, "damping": {"mass": 100}}
    pressed = [{"time": 0.1, "position": [0, 0, radius - _PATCH**2 / radius]}]
    press = ball("ball", radius, (0, 0, radius), "fixed", friction=0, motion=pressed)
    yield Trial("four cells to the radius", judge, [pad, press], 0.3, tier=EXTRA, **WEIGHTLESS)
