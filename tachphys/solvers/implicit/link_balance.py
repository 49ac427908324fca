"""The forces on a mechanism in a round, and how far they are from balance.

Those of its laws are kept in its links' `gradient`. Those of its tree and its pins are never worked out: they are what
the residual has in the directions in which nothing can move.
"""

from tachphys.core.implicit_tables import STATIC, TO_UPDATE
from tachphys.core.joint_tables import ABOUT, DISTANCE
from tachphys.device.algebra import TINY, outer, plus_diagonal, row, square, times, trace, transposed, zero
from tachphys.device.language import Int, Vec, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.implicit.common import diagonal
from tachphys.solvers.implicit.inertia import turned_by
from tachphys.solvers.implicit.joint_laws import is_by_force, response, set_soft_law, update_law, usual_inertia
from tachphys.solvers.implicit.joint_travel import apply_loads, clear_loads, follow_joint, spread, wrench_of
from tachphys.solvers.implicit.link_tree import pass_up, set_load
from tachphys.solvers.implicit.links import island_of, read_pair, unknowns_of
from tachphys.solvers.implicit.reports import reference_load, report_to_island
from tachphys.solvers.implicit.stretches import without_negative


@func
def linearise(m: Memory, index: Int) -> None:
    mechanism, linkage, load = m.mechanism[index], m.linkage[index], 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        follow_joint(m, j, linkage.end_share)
    for k in range(mechanism.first_link, mechanism.last_link):
        step, body = m.link_step[k], m.body[m.link[k].body]
        node, turn = unknowns_of(m, m.link[k])
        sliding, turning, gyroscopic, virial = m.trial[node], m.trial[turn], zero(), diagonal(0.0)
        if m.clock[0].rule != STATIC:
            momentum = m.unknown[turn].velocity / m.clock[0].force_weight
            momentum += times(turning.inertia, turning.move - turning.base_move)
            gyroscopic = times(turned_by(turning.move), momentum)
        usual = ti.max(m.node[node].mass, linkage.apparent_mass)
        load += sliding.load * (m.node[node].mass / usual)
        load += (square(turning.gradient + body.torque) + square(body.torque)) / (usual * mechanism.size**2)
        turning.gradient += gyroscopic
        for g in range(step.first_group, step.last_group):
            turning.gradient -= m.rider_group[g].torque
            virial += m.rider_group[g].turning
        step.gyroscopic, step.virial, step.arm_turn = gyroscopic, virial, turning.move
        sliding.load, sliding.inverse_mass, turning.load, turning.inverse_mass = 0.0, 0.0, 0.0, 0.0
    linkage.load = load
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        law.force = 0.0
        if law.live and is_by_force(m, m.row[law.row]):
            set_soft_law(m, linkage, n)


@func
def respond(m: Memory, index: Int) -> None:
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    clear_loads(m, mechanism)
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        if law.live:
            force, curvature = response(law, law.excess)
            spread(m, law, "load", law.force - force)
            law.force, law.curvature = force, curvature
    apply_loads(m, mechanism, "trial", "gradient")


@func
def load_with_residuals(m: Memory, mechanism: Row) -> None:
    """Due after `riders.SUM_RESIDUALS`."""
    for k in range(mechanism.first_link, mechanism.last_link):
        force, moment = read_pair(m, m.link[k].body, "vector", "residual")
        for g in range(m.link_step[k].first_group, m.link_step[k].last_group):
            force, moment = force + m.rider_group[g].force, moment + m.rider_group[g].torque
        set_load(m.link[k], force, moment)


@func
def load_with_laws(m: Memory, index: Int) -> None:
    clear_loads(m, m.mechanism[index])
    for n in range(m.linkage[index].first_law, m.linkage[index].last_law):
        if m.law[n].force != 0:
            spread(m, m.law[n], "load", m.law[n].force)


@func
def _add_loop_virial(m: Memory, j: Int) -> None:
    joint, pose = m.joint[j], m.joint_pose[j]
    force, _ = wrench_of(m, j)
    parent_lever = pose.parent_lever
    if joint.type == DISTANCE:
        span = pose.span + m.joint_step[j].travel[0]
        parent_lever -= span * row(pose.axes, 0)
        m.joint_step[j].sway = ti.max(-m.joint_step[j].load[0], 0.0) / (span + pose.noise + TINY)
    m.link_step[joint.child_link].whole_virial += outer(force, pose.child_lever)
    if joint.parent_link >= 0:
        m.link_step[joint.parent_link].whole_virial -= outer(force, parent_lever)


@func
def _find_stiffness(m: Memory, index: Int) -> None:
    """A link that is pulled from two places turns back into line like a spring. In a taut chain that is the most of
    its Hessian, and in a quasi-static pendulum all of it.
    """
    mechanism = m.mechanism[index]
    for k in range(mechanism.first_link, mechanism.last_link):
        m.link_step[k].whole_virial = m.link_step[k].virial
    load_with_laws(m, index)
    for j in range(mechanism.first_joint, mechanism.last_joint):
        if m.joint[j].link < 0:
            _add_loop_virial(m, j)
    for back in range(mechanism.last_link - mechanism.first_link):
        link, step = m.link[mechanism.last_link - 1 - back], m.link_step[mechanism.last_link - 1 - back]
        virial, can_turn = step.whole_virial - outer(step.force, link.lever), False
        if link.first_freedom < link.last_freedom:
            can_turn = m.freedom[link.last_freedom - 1].component >= ABOUT
        if link.parent >= 0:
            held = outer(step.force, m.link[link.parent].lever + link.arm)
            m.link_step[link.parent].whole_virial += held + ti.select(can_turn, 0.0, 1.0) * virial
        step.stiffness = 0.0
        if can_turn:
            stiffness = plus_diagonal(-(virial + transposed(virial)) / 2, trace(virial))
            step.stiffness = m.linkage[index].end_share * without_negative(stiffness)


@func
def _touching(m: Memory, k: Int) -> Vec:
    """The contact force on a link and on what rides on it, and the torque on the link."""
    force, torque = read_pair(m, m.link[k].body, "trial", "contact")
    for g in range(m.link_step[k].first_group, m.link_step[k].last_group):
        force += m.rider_group[g].pull
    return ti.Vector([square(force), square(torque)])


@func
def measure(m: Memory, index: Int) -> None:
    mechanism, linkage, solver = m.mechanism[index], m.linkage[index], m.solver[0]
    load_with_residuals(m, mechanism)
    imbalance, load, mismatch, touching, mass = pass_up(m, mechanism), linkage.load, 0.0, 0.0, 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        own, squares = m.node[m.body[m.link[k].body].node].mass, _touching(m, k)
        touching += (squares[0] + squares[1] / mechanism.size**2) / ti.max(own, linkage.apparent_mass)
        mass += own
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        if law.live:
            load += law.force**2 / usual_inertia(m, linkage, law)
            if law.hard:
                mismatch += (law.force - law.offset) ** 2 / usual_inertia(m, linkage, law)
    island = island_of(m, mechanism)
    mismatch = ti.select(island.at_margin, 0.0, mismatch)  # it cannot move, so updates would only pile up
    report_to_island(island, reference_load(m, load + touching, mass), imbalance, mismatch, touching > 0)
    # L-BFGS needs the same function at every step that it remembers.
    if ti.static(m.has.implicit.optimizer != "lbfgs") or solver.passes == 0 or solver.to_update:
        _find_stiffness(m, index)


@func
def update(m: Memory, index: Int) -> None:
    linkage, island = m.linkage[index], island_of(m, m.mechanism[index])
    is_due = (island.verdict & TO_UPDATE) != 0 and not island.at_margin
    for n in range(linkage.first_law, ti.select(is_due, linkage.last_law, 0)):
        if m.law[n].live and m.law[n].hard:
            update_law(m, m.law[n])
