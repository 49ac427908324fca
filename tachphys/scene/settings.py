"""The [simulation] and [solver] tables."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from tachphys.scene.table import Table
from tachphys.scene.values import Count, Number, Positive, Vector, number_that, one_of

ContactModel = Literal["portable", "impulse", "barrier"]
Integrator = Literal["auto", "symplectic", "backward-euler", "newmark", "quasi-static", "tr-bdf2"]
FrictionCombine = Literal["geometric", "average", "min", "max", "product"]
Optimizer = Literal["newton", "lbfgs", "gradient"]

CONTACT_MODELS: tuple[str, ...] = get_args(ContactModel)


class SimulationSettings(Table):
    duration: Positive
    """In seconds."""
    fps: Positive = 60.0
    gravity: Vector = (0.0, 0.0, -9.81)
    slope: Number = 0.0
    """Tilts gravity by this many degrees, so that +x is downhill."""
    contact: Annotated[ContactModel, one_of(CONTACT_MODELS)] = "portable"
    integrator: Annotated[Integrator, one_of(get_args(Integrator))] = "auto"
    friction_combine: Annotated[FrictionCombine, one_of(get_args(FrictionCombine))] = "geometric"
    dt: Positive | None = None
    """The longest step allowed, in seconds; None lets the engine choose."""
    step_scale: Annotated[float, BeforeValidator(number_that(lambda x: 0 < x <= 1, "above 0, and at most 1"))] = 1.0
    """Every step is this share of what it would be, whichever limit sets it."""


class SolverSettings(Table):
    optimizer: Annotated[Optimizer, one_of(get_args(Optimizer))] = "newton"
    iterations: Count | None = None
    tolerance: Positive | None = None
    """In metres."""
    beta: Annotated[float, BeforeValidator(number_that(lambda x: 0 < x <= 1, "above 0, and at most 1"))] = 0.25
    """Newmark's β."""
    gamma: Annotated[float, BeforeValidator(number_that(lambda x: 0.5 <= x <= 1, "between 0.5 and 1"))] = 0.5
    """Newmark's γ."""
    barrier_distance: Positive | None = None
    """In metres."""
    creep_speed: Positive | None = None
    """In m/s: below it, the barrier model's friction falls smoothly to zero."""
