"""The coefficients of a contact between two colliders, by the rules that all contact models share.

A pair's come first. Without those, each side has its part's or else its body's, and the two are combined.
"""

from tachphys.core.tables import COMBINE_RULES
from tachphys.core.tolerances.contact import SLIP_SHARE, SLIP_SPEED
from tachphys.device.algebra import vec
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, column

NEVER_SLIPS = 1e15
"""Stands for an infinite coefficient. Being finite, it makes 0 with `inf` give 0."""
DEFAULT_FRICTION = 0.5
_GEOMETRIC, _AVERAGE, _MIN, _MAX, _PRODUCT = range(len(COMBINE_RULES))


@formula
def slip_speed(size: Real) -> Real:
    """In m/s. A contact of bodies of this size counts as stuck below it."""
    return ti.min(SLIP_SPEED, SLIP_SHARE * size)


@formula
def _given_or(given: Real, otherwise: Real) -> Real:
    return ti.select(given < 0, otherwise, given)


@formula
def _own(m: Memory, collider: Int, name: str) -> Real:
    if not m.has.parts:
        return column(m.body[collider], name)
    part = m.collider[collider]
    return _given_or(column(part, name), column(m.body[part.body], name))


@func
def _pairing(m: Memory, first: Int, second: Int) -> Int:
    """Their row of `pairing`. Row 0 gives nothing."""
    collider, group, found = m.collider[first], m.collider[second].group, 0
    for k in range(collider.first_pairing, collider.last_pairing):
        found = ti.select(m.pairing[k].group == group, k, found)
    return found


@formula
def _unless_paired(m: Memory, first: Int, second: Int, name: str, combined: Real) -> Real:
    return _given_or(column(m.pairing[_pairing(m, first, second)], name), combined) if m.has.pairings else combined


@formula
def _larger(m: Memory, first: Int, second: Int, name: str) -> Real:
    return _unless_paired(m, first, second, name, ti.max(_own(m, first, name), _own(m, second, name)))


@formula
def pair_restitution(m: Memory, first: Int, second: Int) -> Real:
    return _larger(m, first, second, "restitution")


@formula
def pair_rolling_friction(m: Memory, first: Int, second: Int) -> Real:
    """In metres."""
    return _larger(m, first, second, "rolling_friction")


@func
def pair_friction(m: Memory, first: Int, second: Int) -> Vec:
    """Static and kinetic. If only one side has any coefficients, the pair has those, whatever the rule."""
    a, b = _own(m, first, "friction"), _own(m, second, "friction")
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
    return _unless_paired(m, first, second, "friction", combined)
