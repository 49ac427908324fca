"""What a step leaves behind: each joint's rate and load, reasons to doubt it, and how short the steps should be."""

from tachphys.core.joint_tables import (
    ABOUT,
    ALONG,
    BALL,
    BY_FORCE,
    CLOSURE,
    DISTANCE,
    FRICTION,
    HINGE,
    HOLDING,
    LIMIT,
    MOTOR,
    OPENED,
    SIDE_FRICTION,
    STALLED,
    WELD,
)
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import Features
from tachphys.core.tolerances.joints import MOST_OPENING, SMOOTH_CHANGE, STALLED_STEPS
from tachphys.device.algebra import TINY, cross, dot, length, outer, square, times, trace, transpose_times, vec, zero
from tachphys.device.language import Bool, Int, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row, column, store
from tachphys.device.stages import Each, Stages, only
from tachphys.mechanisms.geometry import direction_of, locked, measure_joint, part_of, place_joint
from tachphys.mechanisms.unrest import note_jerk, note_swing


@formula
def add_to(row: Row, name: str, term: Vec) -> None:
    """Kahan's sum, since a frame may have a million steps."""
    before, corrected = let(column(row, name)), let(term - column(row, f"{name}_error"))
    store(row, name, before + corrected)
    store(row, f"{name}_error", (column(row, name) - before) - corrected)


@formula
def add_loads(report: Row, effort: Real, force: Vec, moment: Vec) -> None:
    """Add a step's impulses to a joint's report."""
    add_to(report, "sums", vec(effort, *(at(part, k) for part in (force, moment) for k in range(3))))


@formula
def ringing_of(stiffness: Real, damping: Real, mobility: Real) -> Real:
    """The square of a spring's frequency, or 0 if it is damped too much to swing."""
    return ti.select(damping * damping * mobility < 2 * stiffness, stiffness * mobility, 0.0)


@func
def doubts_of(m: Memory, mechanism: Row, r: Int) -> Int:
    row, state, coordinate = m.row[r], m.row_state[r], m.coordinate[m.row[r].coordinate]
    error, is_straining = 0.0, False
    if row.kind == CLOSURE:
        error = ti.abs(coordinate.place - row.values[0])
    elif row.kind == LIMIT:
        error = ti.max(row.values[0] - coordinate.place, coordinate.place - row.values[1])
    elif row.kind == MOTOR:
        is_straining = m.motor[row.motor].unlimited != 0 and state.status != HOLDING
    state.stalled_steps = ti.select(is_straining, state.stalled_steps + 1, 0)
    is_open = (error - coordinate.noise) * coordinate.lever > MOST_OPENING * mechanism.size
    return ti.select(is_open, OPENED, 0) | ti.select(state.stalled_steps > STALLED_STEPS, STALLED, 0)


@func
def _share_out_rows(m: Memory, mechanism: Row) -> Real:
    """Give the rows' impulses to the joints that they act through. Returns the square of their quickest ringing."""
    ringing = 0.0
    for r in range(mechanism.first_row, mechanism.last_row):
        row, coordinate, motor = m.row[r], m.coordinate[m.row[r].coordinate], m.motor[m.row[r].motor]
        if row.live:
            is_holding, doubts = m.row_state[r].status == HOLDING, doubts_of(m, mechanism, r)
            if row.kind == MOTOR and motor.kind == BY_FORCE and is_holding:
                ringing = ti.max(ringing, ringing_of(motor.stiffness, motor.damping, coordinate.mobility))
            for t in range(coordinate.first_term, coordinate.last_term):
                term = m.term[t]
                pose, impulse = m.joint_pose[term.joint], term.weight * row.impulse
                force, moment = direction_of(pose, term.component)
                pose.force += impulse * force
                pose.moment += impulse * moment
                if row.kind == MOTOR and not motor.passive:
                    pose.effort += impulse
                elif row.kind == FRICTION or row.kind == SIDE_FRICTION:
                    pose.rubbing += impulse * moment
                if is_holding and term.freedom >= 0 and coordinate.last_term == coordinate.first_term + 1:
                    pose.give += 1 / (row.compliance + m.world.rounding * coordinate.mobility)
                m.joint_report[term.joint].doubts |= doubts
    return ringing


@func
def _find_needs(m: Memory, mechanism: Row) -> Bool:
    """Leave on each link the impulse that it took from joints. Returns whether their accelerations are smooth."""
    dt, kick, change, whole = m.world.dt, mechanism.kick, 0.0, 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        link, state, body = m.link[k], m.link_state[k], m.body[m.link[k].body]
        node, node_state, rotor = m.node[body.node], m.node_state[body.node], rotor_of(m, body)
        turned = times(link.inertia, rotor.spin - rotor.free_spin)
        force = node.mass * (node.velocity - node_state.free - (kick - dt) * body.acceleration) - link.contact_force
        link.force = force
        link.moment = turned - (kick - dt) * body.torque - link.contact_moment - cross(link.lever, force)
        link.virial, link.sway = 0.0, 0.0
        acceleration, torque = (node.velocity - node_state.incoming) / kick, (turned + body.torque * dt) / kick
        jerk, twitch = acceleration - state.acceleration, torque - state.torque
        own = node.mass * square(jerk) + dot(twitch, times(rotor.inverse_inertia, twitch))
        change += own
        note_jerk(m, body, own * node.inverse_mass)
        whole += node.mass * square(acceleration) + dot(torque, times(rotor.inverse_inertia, torque))
        state.acceleration, state.torque = acceleration, torque
    return change <= SMOOTH_CHANGE**2 * whole


@func
def _take_off_loops(m: Memory, j: Int) -> None:
    """What a joint that closes a loop gave its links did not come through the tree."""
    joint, pose = m.joint[j], m.joint_pose[j]
    for side in range(ti.select(joint.parent_link >= 0, 2, 1)):
        link, way = m.link[ti.select(side, joint.parent_link, joint.child_link)], 1 - 2 * side
        force, lever = way * pose.force, ti.select(side, pose.parent_lever, pose.child_lever) - link.lever
        link.force -= force
        link.moment -= way * pose.moment + cross(lever, force)
        if joint.type == DISTANCE:
            lever -= side * pose.span * transpose_times(pose.axes, vec(1.0, 0.0, 0.0))
            link.sway += length(force) / (pose.span + TINY)
        link.virial += outer(force, lever)


@func
def _pass_up(m: Memory, mechanism: Row, k: Int) -> tuple[Real, Real]:
    """Give a link's joint the load of all that hangs from it. Returns the squares of its ringing and its shaking.

    A link that is pulled from two places turns back into line like a spring, with the force times the distance.
    """
    link, give, ringing, shaking = m.link[k], 0.0, 0.0, 0.0
    force, moment, virial = link.force, link.moment, link.virial
    if link.joint >= 0:
        pose, way = m.joint_pose[link.joint], ti.select(m.joint[link.joint].child_link == k, 1.0, -1.0)
        pose.force, pose.moment, give = way * force, way * moment, pose.give
    for f in range(link.first_freedom, link.last_freedom):
        freedom = m.freedom[f]
        stiffness, mobility = link.sway, 1 / (1 / freedom.scale**2 + give)
        if freedom.component >= ABOUT:
            stiffness = ti.abs(trace(virial) - dot(freedom.angular, times(virial, freedom.angular)))
            stiffness += link.sway * square(cross(freedom.angular, link.lever))
        shaking = ti.max(shaking, stiffness / mechanism.kick * mobility)
        if link.joint >= 0:
            ringing = ti.max(ringing, ringing_of(m.joint[link.joint].stiffness, m.joint[link.joint].damping, mobility))
    if link.parent >= 0:
        parent = m.link[link.parent]
        parent.force += force
        parent.moment += moment + cross(link.arm, force)
        parent.virial -= outer(force, link.arm)
        if link.first_freedom == link.last_freedom:
            parent.virial += virial
            parent.sway += link.sway
    return ringing, shaking


@func
def keep_rate(m: Memory, j: Int, kick: Real) -> None:
    """Due once a joint has been measured with the step's final velocities."""
    joint, pose, state = m.joint[j], m.joint_pose[j], m.joint_state[j]
    rates = pose.rate
    rate = vec(ti.select(joint.type == HINGE, rates[ABOUT], rates[ALONG]), 0.0, 0.0)
    if joint.type == BALL:
        rate = transpose_times(pose.parent_rotation, transpose_times(pose.axes, part_of(rates, ABOUT)))
        state.heading = -transpose_times(pose.parent_rotation, pose.rubbing) / kick
    elif joint.type == WELD:
        rate = zero()
    state.acceleration = (rate - state.rate) / kick
    state.rate = rate


@func
def note_step(m: Memory, index: Int) -> None:
    mechanism, state, dt = m.mechanism[index], m.mechanism_state[index], m.world.dt
    turning, shaking = 0.0, 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        pose = m.joint_pose[j]
        pose.force, pose.moment, pose.effort, pose.rubbing, pose.give = 0.0, 0.0, 0.0, 0.0, 0.0
    ringing = _share_out_rows(m, mechanism)
    if not mechanism.swings:
        note_swing(m, mechanism)
    if not _find_needs(m, mechanism):
        state.lag = 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        if m.joint[j].link < 0:
            _take_off_loops(m, j)
    for k in range(mechanism.last_link - mechanism.first_link):
        rings, shakes = _pass_up(m, mechanism, mechanism.last_link - 1 - k)
        ringing, shaking = ti.max(ringing, rings), ti.max(shaking, shakes)
    for j in range(mechanism.first_joint, mechanism.last_joint):
        pose, share = m.joint_pose[j], dt / mechanism.kick
        turning = ti.max(turning, measure_joint(m, j))
        keep_rate(m, j, mechanism.kick)
        add_loads(m.joint_report[j], share * pose.effort, share * pose.force, share * pose.moment)
    # The load of an impact lasts one step, and shakes nothing.
    mechanism.shaking = ti.max(mechanism.shaking, ti.sqrt(ti.min(shaking, state.last_shaking)))
    mechanism.ringing = ti.max(mechanism.ringing, ti.sqrt(ringing))
    mechanism.fastest_turn = ti.max(mechanism.fastest_turn, turning / dt)
    state.last_shaking, state.last_dt = shaking, dt
    add_to(state, "elapsed", dt)


@func
def _clear(m: Memory, index: Int) -> None:
    mechanism, state = m.mechanism[index], m.mechanism_state[index]
    mechanism.shaking, mechanism.ringing, mechanism.fastest_turn = 0.0, 0.0, 0.0
    mechanism.unrest, mechanism.swings = 0, 0
    state.elapsed, state.elapsed_error = 0.0, 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        report = m.joint_report[j]
        report.sums, report.sums_error, report.doubts = 0.0, 0.0, 0


@func
def _report(m: Memory, index: Int) -> None:
    """Velocities that lag behind the poses are brought forward, in the reports only."""
    mechanism, lag = m.mechanism[index], m.mechanism_state[index].lag
    for k in range(mechanism.first_link, mechanism.last_link):
        state, body = m.link_state[k], m.body[m.link[k].body]
        report = m.report[body.node - m.world.grain_end]
        report.velocity += lag * state.acceleration
        report.momentum += lag * state.torque
        report.spin += lag * times(rotor_of(m, body).inverse_inertia, state.torque)
    for j in range(mechanism.first_joint, mechanism.last_joint):
        place_joint(m, j)
        joint, pose, state, report = m.joint[j], m.joint_pose[j], m.joint_state[j], m.joint_report[j]
        rate, places = state.rate + lag * state.acceleration, pose.place
        report.position, report.velocity, report.turns = places[ALONG], rate[0], state.turns
        if joint.type == HINGE:
            report.position = joint.start + state.angle
        elif joint.type == BALL:
            report.position, report.velocity = state.angle, length(rate)
        elif joint.type == WELD:
            report.position = 0.0
        gap, twist = locked(joint, places)
        if joint.type != DISTANCE and length(gap) / mechanism.size + length(twist) > MOST_OPENING:
            report.doubts |= OPENED


def begin_frame(has: Features) -> Stages:
    return only(has.joints, Each("mechanisms", _clear, joins=True))


def read_joints(has: Features) -> Stages:
    """Due after the bodies' reports. Leaves the result in the tables `mechanism` and `joint_report`."""
    return only(has.joints, Each("mechanisms", _report, cost=20))
