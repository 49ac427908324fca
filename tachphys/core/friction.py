"""The friction rules that all contact models share."""

from tachphys.core.tables import COMBINE_RULES
from tachphys.core.tolerances.contact import SLIP_SHARE, SLIP_SPEED
from tachphys.device.algebra import vec
from tachphys.device.language import Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row

NEVER_SLIPS = 1e15
"""Stands for an infinite coefficient. Being finite, it makes 0 with `inf` give 0."""
DEFAULT_FRICTION = 0.5
_GEOMETRIC, _AVERAGE, _MIN, _MAX, _PRODUCT = range(len(COMBINE_RULES))


@formula
def slip_speed(size: Real) -> Real:
    """In m/s. A contact of bodies of this size counts as stuck below it."""
    return ti.min(SLIP_SPEED, SLIP_SHARE * size)


@func
def pair_friction(m: Memory, body_a: Row, body_b: Row) -> Vec:
    """Static and kinetic. If only one body has any coefficients, the pair has those, whatever the rule."""
    a, b = body_a.friction, body_b.friction
    rule = m.world.combine
    combined = ti.max(a, b)
    if a[0] < 0 and b[0] < 0:
        combined = vec(DEFAULT_FRICTION, DEFAULT_FRICTION)
    elif a[0] >= 0 and b[0] >= 0:
        if rule == _GEOMETRIC:
            combined = ti.sqrt(a * b)
        elif rule == _AVERAGE:
            combined = (a + b) / 2
        elif rule == _MIN:
            combined = ti.min(a, b)
        elif rule == _PRODUCT:
            combined = ti.min(a * b, NEVER_SLIPS)
    return combined
