"""Solves with a mechanism's tree: its masses, whatever has been added to them, and its laws, each with a `weight`.

A law on one freedom joins that freedom's pivot. The others are the rows of `mechanisms.basis`.
"""

from collections.abc import Callable

from tachphys.core.joint_tables import HOLDING
from tachphys.device.algebra import HUGE, cross, dot, zero
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row, store
from tachphys.device.stages import Each
from tachphys.mechanisms.basis import orthogonalise
from tachphys.mechanisms.coordinates import find_modes
from tachphys.mechanisms.rows import hold_rows
from tachphys.mechanisms.tree import eliminate, gather_loads, mode_of, place_link
from tachphys.solvers.implicit.links import MECHANISM_COST, write_pair


def each_mechanism(work: Callable[..., None]) -> Each:
    return Each("mechanisms", work, cost=MECHANISM_COST)


@formula
def gearing(m: Memory, law: Row) -> Real:
    """A law's rate for a unit rate of its one freedom."""
    return m.term[m.coordinate[m.row[law.row].coordinate].first_term].weight


@func
def _place(m: Memory, index: Int) -> None:
    mechanism = m.mechanism[index]
    for k in range(mechanism.first_link, mechanism.last_link):
        place_link(m, mechanism, k)
    for f in range(mechanism.first_freedom, mechanism.last_freedom):
        m.freedom[f].added, m.freedom[f].impulse = 0.0, 0.0


@func
def _factor(m: Memory, index: Int) -> None:
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        if law.freedom >= 0:
            m.freedom[law.freedom].added += law.weight * gearing(m, law) ** 2
        m.coordinate[m.row[law.row].coordinate].live = 0
    eliminate(m, mechanism)
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        row, coordinate = m.row[law.row], m.coordinate[m.row[law.row].coordinate]
        row.live, row.folded = law.freedom < 0 and law.weight > 0, 1
        if row.live:
            row.compliance, m.row_state[law.row].status = ti.select(law.weight < HUGE, 1 / law.weight, 0.0), HOLDING
            if not coordinate.live:
                find_modes(m, mechanism, coordinate)
            coordinate.live, coordinate.rate = 1, 0.0
    orthogonalise(m, mechanism)


PLACE, FACTOR = each_mechanism(_place), each_mechanism(_factor)
"""The first starts from the links' own masses and their joints' poses. More may be added to them before the second."""


@formula
def set_load(link: Row, force: Vec, moment: Vec) -> None:
    """At a link's centre. Each link needs one before `solve_tree`."""
    store(link, "force", force)
    store(link, "moment", moment - cross(link.lever, force))


@func
def solve_tree(m: Memory, index: Int) -> None:
    """Leaves in `block_solved` the links' moves under their loads, with each law held to its `aim` by its weight."""
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        m.row[law.row].target, m.row[law.row].impulse = law.aim, 0.0
        if law.freedom >= 0 and law.weight > 0:
            m.freedom[law.freedom].impulse += law.weight * gearing(m, law) * law.aim
    gather_loads(m, mechanism)
    if mechanism.holding > 0:
        hold_rows(m, mechanism)
    for k in range(mechanism.first_link, mechanism.last_link):
        link, move, turn = m.link[k], zero(), zero()
        if link.parent >= 0:
            turn = m.link[link.parent].turn
            move = m.link[link.parent].move + cross(turn, link.arm)
        for f in range(link.first_freedom, link.last_freedom):
            freedom = m.freedom[f]
            rate = mode_of(m, mechanism, f).pending - dot(freedom.force, move) - dot(freedom.moment, turn)
            move, turn = move + freedom.linear * (rate * freedom.scale), turn + freedom.angular * (rate * freedom.scale)
        link.move, link.turn = move, turn
        write_pair(m, link.body, "vector", "block_solved", move - cross(turn, link.lever), turn)


@func
def pass_up(m: Memory, mechanism: Row) -> Real:
    """Sums the links' loads over all that hangs from each. Returns the imbalance: Σ force² / inertia, by freedoms."""
    total = 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        m.link_step[k].force, m.link_step[k].moment = m.link[k].force, m.link[k].moment
    for back in range(mechanism.last_link - mechanism.first_link):
        link, step = m.link[mechanism.last_link - 1 - back], m.link_step[mechanism.last_link - 1 - back]
        force, moment = step.force, step.moment
        for f in range(link.first_freedom, link.last_freedom):
            along = dot(m.freedom[f].linear, force) + dot(m.freedom[f].angular, moment)
            total += m.freedom_step[f].weight * along * along
        if link.parent >= 0:
            parent = m.link_step[link.parent]
            parent.force += force
            parent.moment += moment + cross(link.arm, force)
    return total
