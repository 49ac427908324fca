"""What both contact models share: how a contact moves with its unknowns, and each unknown's list of contacts."""

from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID
from tachphys.device.algebra import cross, product, square, trace, transposed, zero
from tachphys.device.language import Int, Mat, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row, column, slot
from tachphys.device.scan import scan
from tachphys.device.stages import Each, Stages
from tachphys.solvers.implicit.common import (
    cross_matrix,
    diagonal,
    in_solver,
    is_turn,
    turn_of,
    turn_of_grain,
    zero_unknown,
)
from tachphys.solvers.implicit.links import felt_inverse_mass, is_link

CONTACTS = in_solver("contacts")


@formula
def _slots(m: Memory) -> int:
    """Without rigid bodies or grains no contact has a turn."""
    return 6 if m.has.turning else 4


@formula
def relative(m: Memory, contact: Row, table: str, name: str) -> Vec:
    """How a's side of a contact moves against b's, for a column of vectors at the unknowns."""
    unknowns, weights = contact.unknowns, contact.weights
    values = [let(column(getattr(m, table)[at(unknowns, k)], name)) for k in range(_slots(m))]
    total = sum(at(weights, k) * values[k] for k in range(4))
    if m.has.turning:
        total = total + cross(values[4], contact.lever_a) - cross(values[5], contact.lever_b)
    if m.has.implicit.rolling:
        total = total + contact.rolling_radius * (values[4] - values[5])
    return total


@formula
def turning_mobility(m: Memory, body: Int) -> Real:
    """That of a link is within its `felt_inverse_mass`."""
    own = trace(rotor_of(m, m.body[body]).inverse_inertia)
    return ti.select(is_link(m, body), 0.0, own) if m.has.linked else own


@func
def set_sides(m: Memory, contact: Row, body_a: Int, body_b: Int, nodes: Vec, weights: Vec) -> None:
    """Sets a row's unknowns, bodies and inverse mass. Its levers must be set already."""
    a, b = m.body[body_a], m.body[body_b]
    turn_a = ti.select(a.kind == RIGID, turn_of(m, a), zero_unknown(m))
    turn_b = ti.select(b.kind == RIGID, turn_of(m, b), zero_unknown(m))
    if ti.static(m.has.spinning):
        turn_a = ti.select(m.node[nodes[0]].inverse_inertia > 0, turn_of_grain(m, nodes[0]), turn_a)
        turn_b = ti.select(m.node[nodes[1]].inverse_inertia > 0, turn_of_grain(m, nodes[1]), turn_b)
    contact.unknowns = ti.Vector([nodes[0], nodes[1], nodes[2], nodes[3], turn_a, turn_b])
    contact.weights = weights
    contact.body_a, contact.body_b = body_a, body_b
    if ti.static(m.has.implicit.rolling):
        contact.rolling_radius = 0.0
    inverse_mass = (
        turning_mobility(m, body_a) * square(contact.lever_a) + turning_mobility(m, body_b) * square(contact.lever_b)
    ) / 6
    if ti.static(m.has.spinning):
        inverse_mass += m.node[nodes[0]].inverse_inertia * square(contact.lever_a) / 2
        inverse_mass += m.node[nodes[1]].inverse_inertia * square(contact.lever_b) / 2
    for k in ti.static(range(4)):
        inverse_mass += weights[k] * weights[k] * felt_inverse_mass(m, nodes[k])
    contact.inverse_mass = inverse_mass


@formula
def _lever(contact: Row, place: Int) -> Vec:
    return ti.select(place == 4, contact.lever_a, -contact.lever_b)


@func
def gathered(m: Memory, i: Int, vector: Row, forces: Int) -> Vec:
    """The sum at an unknown of its contacts' column `force`, or else of their column `rate`."""
    total = zero()
    for k in range(vector.first_incidence, vector.first_incidence + vector.incidences):
        code = m.incidence[k].code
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
    for k in range(vector.first_incidence, vector.first_incidence + vector.incidences):
        code = m.incidence[k].code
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
    for k in range(vector.first_incidence, vector.first_incidence + vector.incidences):
        code = m.incidence[k].code
        contact, place = m.contact[code >> 3], code & 7
        if contact.active:
            if is_turn(m, i):
                lever = cross_matrix(_lever(contact, place))
                own += product(lever, product(contact.hessian, transposed(lever)))
                if ti.static(m.has.implicit.rolling):
                    own += contact.rolling_radius**2 * contact.hessian
            else:
                weight = ti.abs(slot(contact, "weights", place))
                own += (weight * weight) * contact.hessian
                together += ti.select(contact.body_a == contact.body_b, 0.0, weight) * contact.hessian
    return own, together


@func
def _acts_on(m: Memory, contact: Row, place: Int) -> Int:
    weight = slot(contact, "weights", ti.min(place, 3))
    return m.vector[slot(contact, "unknowns", place)].free != 0 and (place >= 4 or weight != 0)


@func
def _clear_incidences(m: Memory, i: Int) -> None:
    m.vector[i].incidences = 0


@func
def _count_incidences(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    for place in range(_slots(m)):
        if _acts_on(m, contact, place):
            ti.atomic_add(m.vector[slot(contact, "unknowns", place)].incidences, 1)


@func
def _add_incidences(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    for place in range(_slots(m)):
        if _acts_on(m, contact, place):
            vector = m.vector[slot(contact, "unknowns", place)]
            m.incidence[vector.first_incidence + ti.atomic_add(vector.incidences, 1)].code = 8 * c + place


@func
def _sort_incidences(m: Memory, i: Int) -> None:
    """Shell's sort, so that the order in which threads came does not change a sum."""
    first, count = m.vector[i].first_incidence, m.vector[i].incidences
    stride = count
    while stride > 1:
        stride = ti.max(stride // 3, 1)
        for k in range(first + stride, first + count):
            code, j = m.incidence[k].code, k
            while j - stride >= first:
                if m.incidence[j - stride].code < code:
                    break
                m.incidence[j].code = m.incidence[j - stride].code
                j -= stride
            m.incidence[j].code = code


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


LIST_INCIDENCES: Stages = (
    Each("unknowns", _clear_incidences),
    Each(CONTACTS, _count_incidences),
    *scan("vector", "unknowns", "incidences", "first_incidence", "scanned"),
    Each("unknowns", _clear_incidences),
    Each(CONTACTS, _add_incidences),
    Each("unknowns", _sort_incidences),
)
