"""A scene as plain arrays: boxes or one soft body, over a floor at z = 0."""

from dataclasses import dataclass

import numpy as np
from sides import cases


@dataclass
class Solid:
    points: np.ndarray
    tetrahedra: np.ndarray
    young: float = cases.YOUNG
    poisson: float = cases.POISSON
    damping: float = 0.0
    """In seconds, in proportion to stiffness."""

    @property
    def shear(self):
        return self.young / (2 * (1 + self.poisson))

    @property
    def lame(self):
        return 2 * self.shear * self.poisson / (1 - 2 * self.poisson)

    @property
    def masses(self):
        shares = np.repeat(cases.DENSITY * cases.volumes(self.points, self.tetrahedra) / 4, 4)
        return np.bincount(self.tetrahedra.ravel(), shares)


@dataclass
class Setup:
    duration: float
    boxes: tuple = ()
    solid: Solid | None = None
    friction: float = cases.FRICTION
    gravity: tuple = cases.GRAVITY
    sample: float = 0.05
    """Seconds between readings."""

    @property
    def kind(self):
        return "soft" if self.solid else "rigid"


def from_speed_case(case):
    """A case of `sides`, with cubes or one soft body."""
    if case.soft:
        return Setup(case.duration, solid=Solid(case.points[0], case.tetrahedra), sample=case.sample)
    return Setup(case.duration, case.boxes)
