"""A link as contacts feel it: with the inertia of its whole mechanism, and held by the rows that are *folded* in.

A contact on a fingertip that saw only the fingertip's mass would take thousands of sweeps to hold a heavy part. So
each touched link has its *reach*, its motion for each mode once the folded rows have taken their share. A contact adds
its impulse to the pending modes through the reach, and reads the link's velocity back through it.

The rows that held in the last step are folded in. One that gives way is taken out, and stays out for the step, so the
sweeps cannot go round in a circle.
"""

from tachphys.core.tolerances.joints import HELD_MOBILITY
from tachphys.device.algebra import cross, dot, outer, rows, times, unit, zero
from tachphys.device.language import Int, Mat, Real, Ref, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row, column, set_slot, store
from tachphys.mechanisms.basis import ranked
from tachphys.mechanisms.coordinates import freedom_count, wrench
from tachphys.mechanisms.geometry import part_of
from tachphys.mechanisms.tree import MODES, climb, load_link


@formula
def mode_count(mechanism: Row) -> Int:
    return freedom_count(mechanism) + mechanism.folded


@formula
def _set_motion(m: Memory, index: Int, part: Int, amount: Real) -> None:
    set_slot(m.reach[index], "motion", part, amount)


@func
def mobility_between(m: Memory, a: Row, b: Row, count: Int) -> tuple[Mat, Mat, Mat, Mat]:
    """How a's velocity answers a force and a moment on b, and then how its spin does, over the first `count` modes."""
    none = rows(zero(), zero(), zero())
    linear, mixed, turned, angular = none, none, none, none
    for i in range(count):
        of_a, of_b = m.reach[a.first_reach + i].motion, m.reach[b.first_reach + i].motion
        move, turn, force, moment = part_of(of_a, 0), part_of(of_a, 3), part_of(of_b, 0), part_of(of_b, 3)
        linear, mixed = linear + outer(move, force), mixed + outer(move, moment)
        turned, angular = turned + outer(turn, force), angular + outer(turn, moment)
    return linear, mixed, turned, angular


@formula
def shared_mobility(m: Memory, a: Row, b: Row) -> tuple[Mat, Mat, Mat, Mat]:
    """`mobility_between` two links of one mechanism, over all its modes."""
    return mobility_between(m, a, b, mode_count(m.mechanism[a.mechanism]))


@func
def _take_out_folded(m: Memory, mechanism: Row, link: Row) -> None:
    for place in range(mechanism.folded):
        row, size, along = ranked(m, mechanism, place), freedom_count(mechanism) + place + 1, wrench(zero(), zero())
        for i in range(size - 1):
            along += m.entry[row.first_entry + i].value * m.reach[link.first_reach + i].motion
        for i in range(size):
            m.reach[link.first_reach + i].motion -= m.entry[row.first_entry + i].value * along


@func
def _find_reach(m: Memory, mechanism: Row, k: Int) -> None:
    link = m.link[k]
    for i in range(mode_count(mechanism)):
        m.reach[link.first_reach + i].motion = 0.0
    for part in range(6):
        axis = unit(part % 3)
        load = ti.select(part < 3, wrench(axis, cross(axis, link.lever)), wrench(zero(), axis))
        climb(m, k, load, -1, 0.0, _set_motion, link.first_reach - mechanism.first_freedom, part)
    for is_held in range(ti.select(mechanism.folded > 0, 2, 1)):
        if is_held:
            _take_out_folded(m, mechanism, link)
        count = freedom_count(mechanism) + is_held * mechanism.folded
        linear, mixed, _, angular = mobility_between(m, link, link, count)
        if not is_held:
            link.free_linear, link.free_mixed, link.free_angular = linear, mixed, angular
        link.linear_mobility = linear + is_held * HELD_MOBILITY * link.free_linear
        link.mixed_mobility = mixed + is_held * HELD_MOBILITY * link.free_mixed
        link.angular_mobility = angular + is_held * HELD_MOBILITY * link.free_angular


@func
def find_reaches(m: Memory, mechanism: Row) -> None:
    """Due once the basis stands, with no modes pending."""
    for k in range(mechanism.first_link, mechanism.last_link):
        if m.link_state[k].touched:
            _find_reach(m, mechanism, k)
    mechanism.stale_reach = 0


@func
def pending_motion(m: Memory, link: Row, of_split: Ref) -> tuple[Vec, Vec]:
    """What contacts have added to a touched link's velocity and spin, or to its split move and turn."""
    mechanism, motion = m.mechanism[link.mechanism], wrench(zero(), zero())
    for i in range(mode_count(mechanism)):
        motion += m.reach[link.first_reach + i].motion * column(m.mode[mechanism.first_mode + i], MODES[of_split])
    return part_of(motion, 0), part_of(motion, 3)


@formula
def free_mobility(link: Row, force: Vec, moment: Vec) -> Real:
    """Of a touched link, for a load at its centre, with no row holding."""
    mobility = dot(force, times(link.free_linear, force) + 2 * times(link.free_mixed, moment))
    return mobility + dot(moment, times(link.free_angular, moment))


@formula
def mode_of_load(m: Memory, link: Row, mode: Int, force: Vec, moment: Vec) -> Real:
    motion = m.reach[link.first_reach + mode].motion
    return dot(part_of(motion, 0), force) + dot(part_of(motion, 3), moment)


@func
def push_link(m: Memory, link: Row, force: Vec, moment: Vec, of_split: Ref) -> None:
    """Give a touched link an impulse at its centre, or a split one."""
    mechanism = m.mechanism[link.mechanism]
    for i in range(mode_count(mechanism)):
        mode, amount = m.mode[mechanism.first_mode + i], mode_of_load(m, link, i, force, moment)
        store(mode, MODES[of_split], column(mode, MODES[of_split]) + amount)
    if ti.static(not of_split):
        load_link(link, force, moment)
        link.contact_force += force
        link.contact_moment += moment
