"""The coordinates that rows act on: their places, their rates, and how the modes change those."""

from tachphys.core.joint_tables import ABOUT
from tachphys.device.algebra import cross, vec, zero
from tachphys.device.language import Int, Real, Vec, at, formula, func, ti
from tachphys.device.memory import Memory, Row, slot, store
from tachphys.mechanisms.geometry import direction_of
from tachphys.mechanisms.tree import climb


@formula
def freedom_count(mechanism: Row) -> Int:
    return mechanism.last_freedom - mechanism.first_freedom


@formula
def wrench(force: Vec, moment: Vec) -> Vec:
    return vec(*(at(part, k) for part in (force, moment) for k in range(3)))


@formula
def _add_entry(m: Memory, index: Int, part: Int, amount: Real) -> None:
    store(m.entry[index], "value", m.entry[index].value + amount)


@func
def sum_terms(m: Memory, coordinate: Row) -> None:
    """Set its place, the rounding in that, and its rate in the last step."""
    place, noise, before = 0.0, 0.0, 0.0
    for t in range(coordinate.first_term, coordinate.last_term):
        term = m.term[t]
        pose, own = m.joint_pose[term.joint], slot(m.joint_pose[term.joint], "place", term.component)
        rounding = ti.select(term.component < ABOUT, pose.noise, m.world.rounding) + m.world.rounding * ti.abs(own)
        place, noise = place + term.weight * own, noise + ti.abs(term.weight) * rounding
        before += term.weight * slot(pose, "before", term.component)
    coordinate.place, coordinate.noise, coordinate.before = place, noise, before


@func
def find_modes(m: Memory, mechanism: Row, coordinate: Row) -> None:
    """Set its entries, which are the modes of a unit impulse along it, and its mobility."""
    first, mobility = coordinate.first_entry, 0.0
    for i in range(freedom_count(mechanism)):
        m.entry[first + i].value = 0.0
    for t in range(coordinate.first_term, coordinate.last_term):
        term = m.term[t]
        joint, pose = m.joint[term.joint], m.joint_pose[term.joint]
        # A freedom is driven as it is. Any other component loads two links, in opposite ways.
        for side in range(ti.select(term.freedom >= 0, 1, 2)):
            k, force, moment = joint.link, zero(), zero()
            if term.freedom < 0:
                k, weight = ti.select(side, joint.parent_link, joint.child_link), term.weight * (1 - 2 * side)
                along, about = direction_of(pose, term.component)
                lever = ti.select(side, pose.parent_lever, pose.child_lever) - m.link[ti.max(k, 0)].lever
                force, moment = weight * along, weight * (about + cross(lever, along))
            start = first - mechanism.first_freedom
            climb(m, k, wrench(force, moment), term.freedom, term.weight, _add_entry, start, 0)
    for i in range(freedom_count(mechanism)):
        mobility += m.entry[first + i].value ** 2
    coordinate.mobility = mobility


@func
def measure_coordinates(m: Memory, mechanism: Row) -> None:
    """Due once its joints have been measured."""
    for c in range(mechanism.first_coordinate, mechanism.last_coordinate):
        coordinate, rate = m.coordinate[c], 0.0
        for t in range(coordinate.first_term, coordinate.last_term):
            term = m.term[t]
            rate += term.weight * slot(m.joint_pose[term.joint], "rate", term.component)
        coordinate.rate = rate


@func
def foresee_rates(m: Memory, mechanism: Row) -> None:
    """Set each coordinate's rate as it will be with the pending modes."""
    for c in range(mechanism.first_coordinate, mechanism.last_coordinate):
        coordinate, change = m.coordinate[c], 0.0
        if coordinate.live:
            for i in range(freedom_count(mechanism)):
                change += m.entry[coordinate.first_entry + i].value * m.mode[mechanism.first_mode + i].pending
        coordinate.now = coordinate.rate + change
