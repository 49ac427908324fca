"""What both contact models share: how a contact moves with its unknowns, and the list of contacts at each unknown."""

from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID
from tachphys.device.algebra import cross, product, square, trace, transposed, zero
from tachphys.device.language import Int, Mat, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row, column, slot
from tachphys.device.scan import scan
from tachphys.device.stages import Each, Stages
from tachphys.solvers.implicit.common import crossing, diagonal, in_solver, is_turn, nowhere, turn_of

CONTACTS = in_solver("contacts")


@formula
def _slots(m: Memory) -> int:
    """Without rigid bodies no contact has a turn."""
    return 6 if m.has.solids else 4


@formula
def relative(m: Memory, contact: Row, table: str, name: str) -> Vec:
    """How a's side of a contact moves against b's, for a column of vectors at the unknowns."""
    unknowns, weights = contact.unknowns, contact.weights
    values = [let(column(getattr(m, table)[at(unknowns, k)], name)) for k in range(_slots(m))]
    total = sum(at(weights, k) * values[k] for k in range(4))
    if m.has.solids:
        total = total + cross(values[4], contact.lever_a) - cross(values[5], contact.lever_b)
    if m.has.implicit.rolling:
        total = total + contact.rolling_radius * (values[4] - values[5])
    return total


@func
def set_sides(m: Memory, contact: Row, body_a: Int, body_b: Int, nodes: Vec, weights: Vec) -> None:
    """The levers must be set already."""
    a, b = m.body[body_a], m.body[body_b]
    turn_a = ti.select(a.kind == RIGID, turn_of(m, a), nowhere(m))
    turn_b = ti.select(b.kind == RIGID, turn_of(m, b), nowhere(m))
    contact.unknowns = ti.Vector([nodes[0], nodes[1], nodes[2], nodes[3], turn_a, turn_b])
    contact.weights = weights
    contact.body_a, contact.body_b = body_a, body_b
    if ti.static(m.has.implicit.rolling):
        contact.rolling_radius = 0.0
    inverse_mass = (
        trace(rotor_of(m, a).inverse_inertia) * square(contact.lever_a)
        + trace(rotor_of(m, b).inverse_inertia) * square(contact.lever_b)
    ) / 6
    for k in ti.static(range(4)):
        inverse_mass += weights[k] * weights[k] * m.node[nodes[k]].inverse_mass
    contact.inverse_mass = inverse_mass


@formula
def _lever(contact: Row, place: Int) -> Vec:
    return ti.select(place == 4, contact.lever_a, -contact.lever_b)


@func
def gathered(m: Memory, i: Int, vector: Row, forces: Int) -> Vec:
    """The sum at an unknown of its contacts' column `force`, or else of their column `rate`."""
    total = zero()
    for k in range(vector.first_tie, vector.first_tie + vector.tie_count):
        code = m.tie[k].code
        contact, place = m.contact[code >> 3], code & 7
        if contact.active:
            value = ti.select(forces, contact.force, contact.rate)
            if place < 4:
                total += slot(contact, "weights", place) * value
            else:
                total += cross(_lever(contact, place), value)
                if ti.static(m.has.implicit.rolling):
                    total += ti.select(place == 4, contact.rolling_radius, -contact.rolling_radius) * value
    return total


@func
def gathered_errors(m: Memory, vector: Row) -> tuple[Real, Real]:
    """An unknown's part of its contacts' mismatch, and of the load that their multipliers stand for."""
    mismatch, held_load = 0.0, 0.0
    for k in range(vector.first_tie, vector.first_tie + vector.tie_count):
        code = m.tie[k].code
        contact = m.contact[code >> 3]
        weight = ti.select((code & 7) < 4, ti.abs(slot(contact, "weights", ti.min(code & 7, 3))), 0.0)
        if ti.static(m.has.implicit.rolling):
            weight += contact.rolling_radius > 0
        mismatch += weight * contact.mismatch
        held_load += weight * square(contact.multiplier) * contact.inverse_mass
    return mismatch, held_load


@func
def contact_blocks(m: Memory, i: Int, vector: Row) -> tuple[Mat, Mat]:
    """What contacts add to an unknown's diagonal block; and to its body's stiffness when that moves as a whole."""
    own, together = diagonal(0.0), diagonal(0.0)
    for k in range(vector.first_tie, vector.first_tie + vector.tie_count):
        code = m.tie[k].code
        contact, place = m.contact[code >> 3], code & 7
        if contact.active:
            if is_turn(m, i):
                lever = crossing(_lever(contact, place))
                own += product(lever, product(contact.hessian, transposed(lever)))
                if ti.static(m.has.implicit.rolling):
                    own += contact.rolling_radius**2 * contact.hessian
            else:
                weight = ti.abs(slot(contact, "weights", place))
                own += (weight * weight) * contact.hessian
                together += ti.select(contact.body_a == contact.body_b, 0.0, weight) * contact.hessian
    return own, together


@func
def _is_tied(m: Memory, contact: Row, place: Int) -> Int:
    weight = slot(contact, "weights", ti.min(place, 3))
    return m.vector[slot(contact, "unknowns", place)].free != 0 and (place >= 4 or weight != 0)


@func
def _untie(m: Memory, i: Int) -> None:
    m.vector[i].tie_count = 0


@func
def _count_ties(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    for place in range(_slots(m)):
        if _is_tied(m, contact, place):
            ti.atomic_add(m.vector[slot(contact, "unknowns", place)].tie_count, 1)


@func
def _tie(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    for place in range(_slots(m)):
        if _is_tied(m, contact, place):
            vector = m.vector[slot(contact, "unknowns", place)]
            m.tie[vector.first_tie + ti.atomic_add(vector.tie_count, 1)].code = 8 * c + place


@func
def _sort_ties(m: Memory, i: Int) -> None:
    """Shell's sort, so that the order in which threads came does not change a sum."""
    first, count = m.vector[i].first_tie, m.vector[i].tie_count
    stride = count
    while stride > 1:
        stride = ti.max(stride // 3, 1)
        for k in range(first + stride, first + count):
            code, j = m.tie[k].code, k
            while j - stride >= first:
                if m.tie[j - stride].code < code:
                    break
                m.tie[j].code = m.tie[j - stride].code
                j -= stride
            m.tie[j].code = code


@func
def claim_contacts(m: Memory, count: Int, capacity: Int) -> None:
    """If there is no room for that many, the frame is done again with more."""
    m.solver[0].contacts = count
    if count > capacity:
        ti.atomic_max(slot(m.world, "wanted", 2), count)
        if ti.static(m.has.barrier):
            ti.atomic_max(slot(m.world, "wanted", 1), count)
        m.world.halted = 1
    if m.world.halted:
        m.solver[0].contacts = 0
        m.solver[0].solving = 0


TIE_CONTACTS: Stages = (
    Each("unknowns", _untie),
    Each(CONTACTS, _count_ties),
    *scan("vector", "unknowns", "tie_count", "first_tie", "scanned"),
    Each("unknowns", _untie),
    Each(CONTACTS, _tie),
    Each("unknowns", _sort_ties),
)
