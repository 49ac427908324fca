"""What a robot's file adds to its joints. Each acts on a *length*: a weighted sum of positions in radians or metres."""

import math
from dataclasses import dataclass

from tachphys.scene.schedules import Knots

Terms = tuple[tuple[str, float], ...]
"""The names of hinges, sliders or distance joints, each with its weight."""
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Coupling:
    """Holds the length at `length`."""

    name: str
    terms: Terms
    length: float


@dataclass(frozen=True)
class Tendon:
    """The passive laws of a joint, on a length."""

    name: str
    terms: Terms
    limits: tuple[float, float] = UNBOUNDED
    friction: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    stiffness: float = 0.0
    rest: float = 0.0


@dataclass(frozen=True)
class Actuator:
    """Exerts gain × control + bias − stiffness × length − damping × its rate, with each clamped to its range."""

    name: str
    terms: Terms
    control: float | Knots = 0.0
    gain: float = 1.0
    bias: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    control_range: tuple[float, float] = UNBOUNDED
    force_range: tuple[float, float] = UNBOUNDED


Transmission = Coupling | Tendon | Actuator
