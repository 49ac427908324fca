"""One body at a time: its weight, its stiffness and its damping."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq

from tachphys.simulation import Result
from tachphys.validation.bodies import ORIGIN, WEIGHTLESS, G, Keys, box, cube, floor, slab
from tachphys.validation.checks import near, nil
from tachphys.validation.readings import described
from tachphys.validation.trial import EXTRA, USUAL, Checks, Trial, case

_BAR_LENGTH, _BAR_YOUNG = 0.4, 1e7
_BAR_SAG = 1000 * G * _BAR_LENGTH**2 / (3 * _BAR_YOUNG)
"""Of its centre of mass, under its own weight."""


@case
def weight() -> Iterator[Trial]:
    """A body at rest presses on the floor with its weight."""

    def judge(result: Result) -> Checks:
        name = result.body_names[0]
        expected = described(result, name)["mass"] * G
        yield near("force on the body", result.body(name).force[-1, 2], expected, 1e-3, "N")
        yield near("force on the floor", result.body("floor").force[-1, 2], -expected, 1e-3, "N")

    yield Trial("cube", judge, [cube(), floor()], 1.5, tier=USUAL)
    yield Trial("soft slab", judge, [slab(), floor()], 1.5, tier=USUAL)
    yield Trial("corotated slab", judge, [slab(material="corotated"), floor()], 1.5, tier=EXTRA)


def _squeezed(material: str, axial: float, poisson: float) -> Trial:
    young, side, step = 2e5, 0.1, 1e-6
    shear, lame = young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))

    def density(axial: float, lateral: float) -> float:
        """The published energy per volume, for the principal stretches (lateral, lateral, axial)."""
        if material == "corotated":
            return shear * ((axial - 1) ** 2 + 2 * (lateral - 1) ** 2) + lame / 2 * (axial + 2 * lateral - 3) ** 2
        stretch, swelling = axial**2 + 2 * lateral**2, axial * lateral**2 - 1
        distortion = 2 / 3 * (stretch - 3 - float(np.log((stretch + 1) / 4))) - swelling
        return shear * distortion + (lame + 5 / 6 * shear) / 2 * swelling**2

    def judge(result: Result) -> Checks:
        lateral = brentq(lambda x: density(axial, x + step) - density(axial, x - step), 0.9, 1.3)
        stress = (density(axial + step, lateral) - density(axial - step, lateral)) / (2 * step)
        yield near("force", result.body("press").force[-1, 2], -stress * side**2, 2e-3, "N")
        yield near("energy", result.body("cube").elastic[-1], density(axial, lateral) * side**3, 2e-3, "J")

    keys: Keys = {"young": young, "poisson": poisson, "material": material, "resolution": 0.05, "damping": {"mass": 60}}
    press = floor("press", (0, 0, side), rotation=[180, 0, 0], motion=[{"time": 0.3, "position": [0, 0, side * axial]}])
    bodies = [box("cube", side, (0, 0, side / 2), "soft", friction=0, **keys), floor(), press]
    tier = USUAL if material == "neo-hookean" else EXTRA
    return Trial(f"{material}, to {axial}", judge, bodies, 1, tier=tier, **WEIGHTLESS)


@case
def squeeze() -> Iterator[Trial]:
    """A soft cube between smooth plates pushes back as its material's published energy says."""
    for material in ("neo-hookean", "corotated"):
        yield _squeezed(material, 0.999, 0.45)
        yield _squeezed(material, 0.8, 0.3)


def _hanging_bar(**keys: Any) -> Keys:
    top = {"min": [-1, -1, _BAR_LENGTH / 2 - 1e-4], "max": [1, 1, 1]}
    size = (0.02, 0.02, _BAR_LENGTH)
    return box("bar", size, ORIGIN, "soft", young=_BAR_YOUNG, poisson=0, resolution=0.01, pin=[top], **keys)


@case
def stretch() -> Iterator[Trial]:
    """The centre of a bar that hangs from one end sinks by ρ g L² / 3E."""

    def judge(result: Result) -> Checks:
        yield near("sag", -result.body("bar").position[-1, 2], _BAR_SAG, 0.01, "m")
        yield nil("contact force", np.abs(result.body("bar").force).max(), 0, "N")

    bar = _hanging_bar(force=[0, 0, -0.16 * G], damping={"mass": 600})
    yield Trial("weight as a force", judge, [bar], 0.1, tier=USUAL, **WEIGHTLESS)


def _rings_down(mass: float, stiffness: float) -> Trial:
    frequency = np.pi / 2 * np.sqrt(_BAR_YOUNG / 1000) / _BAR_LENGTH
    fps = 4 * frequency / (2 * np.pi)  # two frames in a row are a quarter period apart, and so give the amplitude

    def judge(result: Result) -> Checks:
        swing = result.body("bar").position[:, 2] + _BAR_SAG
        decay = np.log(np.hypot(*swing[8:10]) / np.hypot(*swing[36:38])) / (28 / fps)
        yield near("decay rate", decay, (mass + stiffness * frequency**2) / 2, 0.03, "1/s")

    bar = _hanging_bar(damping={"mass": mass, "stiffness": stiffness})
    return Trial("mass damping" if mass else "stiffness damping", judge, [bar], 0.17, tier=USUAL, fps=fps)


@case
def damping() -> Iterator[Trial]:
    """Under Rayleigh damping a vibration decays at the rate (α + β ω²) / 2."""
    yield _rings_down(20, 0)
    yield _rings_down(0, 1e-4)
