"""Ends an accepted step of a mechanism: gives it velocities that its joints allow, and notes the joints' loads.

The integrator's velocities suit the middle of the step, and under Newmark's rule a joint that has stopped would be
left with its speed reversed. The least impulse that mends both is of second order while the motion is smooth.
"""

from tachphys.core.implicit_tables import STATIC
from tachphys.core.joint_tables import AT_MOST, BY_VELOCITY, FRICTION, HOLDING, LIMIT, MOTOR, SIDE_FRICTION
from tachphys.core.rotors import rotor_of
from tachphys.core.tolerances.implicit_joints import LAW_PENALTY
from tachphys.core.tolerances.implicit_steps import RIGID_IMPACT_SHARE
from tachphys.device.algebra import TINY, cross, dot, square, times, transpose_times, zero
from tachphys.device.language import Int, Real, Vec, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.geometry import locked
from tachphys.mechanisms.readings import add_loads, add_to, doubts_of
from tachphys.solvers.implicit.common import time_passes
from tachphys.solvers.implicit.joint_laws import armature_of, coasting, is_by_force
from tachphys.solvers.implicit.joint_travel import (
    apply_loads,
    as_kept,
    clear_loads,
    follow_joint,
    rates_of,
    spread,
    summed,
    wrench_of,
)
from tachphys.solvers.implicit.link_balance import load_with_laws
from tachphys.solvers.implicit.link_tree import pass_up, set_load, solve_tree
from tachphys.solvers.implicit.links import add_pair, read_pair, write_pair
from tachphys.solvers.implicit.scales import usual_acceleration

_PROJECTIONS = 2
"""Each leaves one part in LAW_PENALTY of a held law's rate."""


@func
def _add_wrenches(m: Memory, mechanism: Row, scale: Real) -> None:
    """To the joints' impulses: their `load`, and for those of the tree what `pass_up` has left out of balance."""
    for j in range(mechanism.first_joint, mechanism.last_joint):
        joint, step = m.joint[j], m.joint_step[j]
        force, moment = wrench_of(m, j)
        if joint.link >= 0:
            way = ti.select(joint.child_link == joint.link, 1.0, -1.0)
            force, moment = force - way * m.link_step[joint.link].force, moment - way * m.link_step[joint.link].moment
        step.force += scale * force
        step.moment += scale * moment


@func
def _add_effort(m: Memory, law: Row, impulse: Real) -> None:
    row = m.row[law.row]
    if row.kind == MOTOR and not m.motor[row.motor].passive:
        coordinate = m.coordinate[row.coordinate]
        for t in range(coordinate.first_term, coordinate.last_term):
            m.joint_step[m.term[t].joint].effort += m.term[t].weight * impulse


@func
def _keep_law(m: Memory, index: Int, n: Int) -> None:
    law, history = m.law[n], m.law_history[n]
    row, coordinate = m.row[law.row], m.coordinate[m.row[law.row].coordinate]
    history.multiplier = ti.select(law.hard, law.force, 0.0)
    history.earlier = ti.select(m.solver[0].cut_short, history.earlier + law.excess + law.target, 0.0)
    if row.kind == FRICTION or row.kind == SIDE_FRICTION:
        spread(m, law, "rubbing", law.force)
    if time_passes(m):
        m.row_state[law.row].status = ti.select(law.curvature > 0, HOLDING, AT_MOST)
        doubts = doubts_of(m, m.mechanism[index], law.row)
        for t in range(coordinate.first_term, coordinate.last_term):
            m.joint_report[m.term[t].joint].doubts |= doubts
        _add_effort(m, law, m.clock[0].force_weight * law.force)


@func
def _aim_velocity(m: Memory, linkage: Row, law: Row) -> None:
    """Sets its `weight`, and in its `offset` the rate that it should end with."""
    row, dt, travel = m.row[law.row], m.world.dt, law.excess + law.target
    motor, rate = m.motor[row.motor], (travel - coasting(m, linkage, law)) / linkage.velocity_weight
    weight = armature_of(m, law)
    if law.hard:
        wanted = ti.select(row.kind == MOTOR, law.target / dt, 0.0)
        if row.kind == MOTOR and motor.kind == BY_VELOCITY:
            wanted = law.control[0] + law.control[1] * dt
        # Friction, or a motor at its bound, would have held once it had brought the joint to that rate.
        holds = law.curvature > 0 or (row.kind > LIMIT and law.force * (rate - wanted) > 0)
        weight, rate = ti.select(holds, LAW_PENALTY * law.inertia, 0.0), wanted
    elif is_by_force(m, row) and law.curvature > 0 and linkage.end_share < 1:
        # Under Newmark's rule, a damper that is quick for the step would leave the rate to swing about its mean.
        damped = (motor.damping * dt) ** 2 * m.coordinate[row.coordinate].mobility
        rate, weight = rate + (travel / dt - rate) * damped / (weight + damped + TINY), weight + damped
    law.weight, law.offset = weight, rate


@func
def note_step(m: Memory, index: Int) -> None:
    """Due before the unknowns are committed, while all is as the last pass left it."""
    mechanism, linkage, clock = m.mechanism[index], m.linkage[index], m.clock[0]
    for j in range(mechanism.first_joint, mechanism.last_joint):
        step, history = m.joint_step[j], m.joint_history[j]
        step.force, step.moment = clock.history_weight * history.force, clock.history_weight * history.moment
        step.effort, step.rubbing = clock.history_weight * history.effort, 0.0
    load_with_laws(m, index)
    _add_wrenches(m, mechanism, clock.force_weight)
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        law.weight = 0.0
        if law.live:
            _keep_law(m, index, n)
            _aim_velocity(m, linkage, law)
        else:
            m.law_history[n].multiplier = 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        follow_joint(m, j, 1.0)
        m.joint_state[j].heading = -as_kept(m, j, m.joint_step[j].rubbing)
    for k in range(mechanism.first_link, mechanism.last_link):
        change, turning = read_pair(m, m.link[k].body, "unknown", "last_change")
        ratio = m.world.dt / ti.max(clock.previous_step, m.world.dt * m.world.rounding)
        m.link_step[k].expected, m.link_step[k].expected_turning = ratio * change, ratio * turning


@func
def _measure_velocity(m: Memory, j: Int) -> None:
    joint, velocity, spin = m.joint[j], zero(), zero()
    child = m.body[joint.child]
    if joint.parent >= 0:
        velocity, spin = m.node[m.body[joint.parent].node].velocity, rotor_of(m, m.body[joint.parent]).spin
    m.joint_step[j].rate = rates_of(
        m.joint_pose[j], m.node[child.node].velocity, rotor_of(m, child).spin, velocity, spin
    )


@func
def _kick(m: Memory, link: Row, move: Vec, turn: Vec) -> None:
    """Changes a link's velocities, and notes in its `product` the impulse that this takes."""
    body = m.body[link.body]
    m.node[body.node].velocity += move
    rotor_of(m, body).spin += turn
    add_pair(m, link.body, "vector", "product", -m.node[body.node].mass * move, -times(link.inertia, turn))


@func
def _mend(m: Memory, j: Int) -> None:
    joint, pose = m.joint[j], m.joint_pose[j]
    link, way = m.link[joint.link], ti.select(joint.child_link == joint.link, 1.0, -1.0)
    slip, spin = locked(joint, m.joint_step[j].rate)
    turn = -way * transpose_times(pose.axes, spin)
    _kick(m, link, -way * transpose_times(pose.axes, slip) - cross(turn, link.lever), turn)


@func
def _project(m: Memory, index: Int) -> None:
    """Leaves the laws' impulses in the joints' `load`, and the links' in `product` with the opposite sign."""
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    for sweep in range(ti.select(m.clock[0].rule == STATIC, _PROJECTIONS + 1, 0), _PROJECTIONS + 2):
        for j in range(mechanism.first_joint, mechanism.last_joint):
            _measure_velocity(m, j)
            if sweep == 0 and m.joint[j].link >= 0:
                _mend(m, j)
        for n in range(linkage.first_law, ti.select(m.clock[0].rule == STATIC, 0, linkage.last_law)):
            law = m.law[n]
            if law.weight > 0:
                rate = summed(m, law, "rate")
                if sweep > 1:
                    spread(m, law, "load", law.weight * (law.offset - rate))
                    _add_effort(m, law, law.weight * (law.offset - rate))
                    law.offset = ti.select(law.hard, law.offset, rate)
                law.aim = law.offset - rate
        if 0 < sweep <= _PROJECTIONS:
            for k in range(mechanism.first_link, mechanism.last_link):
                force, moment = read_pair(m, m.link[k].body, "vector", "product")
                set_load(m.link[k], (sweep == 1) * force, (sweep == 1) * moment)
            solve_tree(m, index)
            for k in range(mechanism.first_link, mechanism.last_link):
                move, turn = read_pair(m, m.link[k].body, "vector", "block_solved")
                _kick(m, m.link[k], move, turn)


@func
def _keep_velocities(m: Memory, mechanism: Row) -> None:
    """BDF2 would carry an impact on into the next step, so this also says if there was one."""
    surprise, usual = 0.0, 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        link, step, body = m.link[k], m.link_step[k], m.body[m.link[k].body]
        node, rotor = m.node[body.node], rotor_of(m, body)
        _, taken = read_pair(m, link.body, "vector", "product")
        rotor.momentum += step.gyroscopic - taken
        velocity, momentum = read_pair(m, link.body, "unknown", "velocity")
        add_pair(m, link.body, "unknown", "last_change", node.velocity - velocity, rotor.momentum - momentum)
        write_pair(m, link.body, "unknown", "velocity", node.velocity, rotor.momentum)
        change, turning = read_pair(m, link.body, "unknown", "last_change")
        change, turning, weight = (
            change - step.expected,
            turning - step.expected_turning,
            usual_acceleration(body) * m.world.dt,
        )
        surprise += node.mass * square(change) + dot(turning, times(rotor.inverse_inertia, turning))
        usual += node.mass * (square(step.expected) + weight * weight)
        usual += dot(step.expected_turning, times(rotor.inverse_inertia, step.expected_turning))
    if surprise > RIGID_IMPACT_SHARE**2 * usual:
        m.solver[0].struck = 1


@func
def settle(m: Memory, index: Int) -> None:
    """Due once the links have their new poses, and the tree has been factored there."""
    mechanism = m.mechanism[index]
    if time_passes(m):
        for k in range(mechanism.first_link, mechanism.last_link):
            link, step, body = m.link[k], m.link_step[k], m.body[m.link[k].body]
            force, moment = zero(), m.clock[0].force_weight * step.gyroscopic
            for g in range(step.first_group, step.last_group):
                force, moment = force + m.rider_group[g].force, moment + m.rider_group[g].torque
            m.node[body.node].velocity += force * m.node[body.node].inverse_mass
            rotor_of(m, body).spin += times(rotor_of(m, body).inverse_inertia, moment)
            step.gyroscopic = moment
            write_pair(m, link.body, "vector", "product", zero(), zero())
        clear_loads(m, mechanism)
        _project(m, index)
        _keep_velocities(m, mechanism)
        apply_loads(m, mechanism, "vector", "product")
        for k in range(mechanism.first_link, mechanism.last_link):
            force, moment = read_pair(m, m.link[k].body, "vector", "product")
            set_load(m.link[k], force, moment)
        pass_up(m, mechanism)
        _add_wrenches(m, mechanism, 1.0)
        for j in range(mechanism.first_joint, mechanism.last_joint):
            step, state, history = m.joint_step[j], m.joint_state[j], m.joint_history[j]
            rate = as_kept(m, j, step.rate)
            history.move, history.change = as_kept(m, j, step.travel), rate - state.rate
            history.force, history.moment, history.effort, state.rate = step.force, step.moment, step.effort, rate
            add_loads(m.joint_report[j], step.effort, step.force, step.moment)
        add_to(m.mechanism_state[index], "elapsed", m.world.dt)
