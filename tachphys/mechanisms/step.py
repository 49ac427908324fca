"""A mechanism's part in an explicit step: factor it, solve it once in each sweep, and hand on its velocities.

While nothing touches it, a mechanism takes leapfrog steps: its velocities belong half a step before its poses, and
forces act over the mean of two steps, the `kick`. That is of second order, and keeps energy as the step changes. In
contact it takes the whole step's forces, as the bodies around it do.
"""

from tachphys.core.joint_tables import AT_LEAST, AT_MOST, BALL, CLOSURE, FRICTION, HOLDING, LIMIT, MOTOR
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import Features
from tachphys.core.tolerances.contact import CONVERGED_SHARE, CONVERGED_SPEED
from tachphys.core.tolerances.joints import LONGEST_RESTART_WAIT, SHORTEST_RESTART_WAIT
from tachphys.device.algebra import HUGE, TINY, length, limited, square, zero
from tachphys.device.language import Bool, Int, Real, at, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Stages, only
from tachphys.mechanisms.coordinates import find_modes, measure_coordinates, sum_terms
from tachphys.mechanisms.geometry import place_joint
from tachphys.mechanisms.laws import is_live, set_law
from tachphys.mechanisms.reach import find_reaches, pending_motion
from tachphys.mechanisms.readings import note_step
from tachphys.mechanisms.rows import solve_rows
from tachphys.mechanisms.tree import descend, factor_tree, gather_loads, load_link, mend_joints

_COST = 60


@func
def _solve(m: Memory, mechanism: Row, unbounded: Bool) -> None:
    if mechanism.stirred > mechanism.tolerance:
        mend_joints(m, mechanism)
        measure_coordinates(m, mechanism)
    gather_loads(m, mechanism)
    if not solve_rows(m, mechanism, unbounded):
        m.world.rough = 1
    mechanism.stirred += descend(m, mechanism, False) * mechanism.turning
    if mechanism.stale_reach:
        find_reaches(m, mechanism)
        mechanism.refolded = not unbounded


@func
def visit(m: Memory, mechanism: Row) -> Real:
    """Solve it for the impulses that contacts have left. Returns how far that is from what they expected, in m/s."""
    surprise = 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        if m.link_state[k].touched:
            link, body = m.link[k], m.body[m.link[k].body]
            move, turn = pending_motion(m, link, False)
            link.expected_velocity = m.node[body.node].velocity + move
            link.expected_spin = rotor_of(m, body).spin + turn
    _solve(m, mechanism, False)
    for k in range(mechanism.first_link, mechanism.last_link):
        if m.link_state[k].touched:
            link, body = m.link[k], m.body[m.link[k].body]
            moved = length(m.node[body.node].velocity - link.expected_velocity)
            surprise = ti.max(surprise, moved + length(rotor_of(m, body).spin - link.expected_spin) * body.radius)
    return ti.max(surprise, mechanism.stirred)


@func
def _begin_links(m: Memory, mechanism: Row) -> None:
    """Their free velocities have the forces of a whole step, so each is left the difference from the kick."""
    extra, fastest, pull = mechanism.kick - m.world.dt, 0.0, mechanism.size
    for k in range(mechanism.first_link, mechanism.last_link):
        link, body = m.link[k], m.body[m.link[k].body]
        node = m.node[body.node]
        link.force, link.moment, link.contact_force, link.contact_moment = 0.0, 0.0, 0.0, 0.0
        load_link(link, extra * node.mass * body.acceleration, extra * body.torque)
        fastest = ti.max(fastest, square(m.node_state[body.node].incoming))
        pull += length(body.acceleration) * node.mass / mechanism.mass
    usual = CONVERGED_SPEED * ti.sqrt(pull * mechanism.size) + CONVERGED_SHARE * ti.sqrt(fastest)
    mechanism.tolerance = ti.select(m.world.tolerance > 0, m.world.tolerance, usual)


@formula
def _has_lost_its_bound(m: Memory, row: Row, state: Row) -> Bool:
    """Whether a motor's status is from a law that it no longer has."""
    motor = m.motor[row.motor]
    bound = ti.select(state.status == AT_LEAST, at(motor.force_range, 0), at(motor.force_range, 1))
    return (ti.abs(bound) >= HUGE / 2) | ((motor.unlimited != 0) & (state.stalled_steps == 0))


@func
def _begin_rows(m: Memory, mechanism: Row, elapsed: Real) -> None:
    for c in range(mechanism.first_coordinate, mechanism.last_coordinate):
        m.coordinate[c].live = 0
    for r in range(mechanism.first_row, mechanism.last_row):
        row, state, coordinate = m.row[r], m.row_state[r], m.coordinate[m.row[r].coordinate]
        row.live, row.impulse = is_live(m, row), 0.0
        if row.live:
            if not coordinate.live:
                sum_terms(m, coordinate)
                find_modes(m, mechanism, coordinate)
                coordinate.live = 1
            set_law(m, mechanism, row, elapsed)
            is_ball = m.joint[m.term[coordinate.first_term].joint].type == BALL
            if row.kind == CLOSURE:
                state.status = HOLDING
            elif row.least == row.most or (row.kind == FRICTION and is_ball and state.status != HOLDING):
                state.status = AT_LEAST  # a ball's axis has been turned against its friction
            elif row.kind == LIMIT and state.status != HOLDING:
                state.status = ti.select(row.least == 0, AT_LEAST, AT_MOST)
            elif row.kind == MOTOR and _has_lost_its_bound(m, row, state):
                state.status = HOLDING
        row.folded = row.live and state.status == HOLDING


@func
def _begin(m: Memory, index: Int) -> None:
    """Ends with velocities that the joints allow. Bounds wait for the contacts, which may be what keeps within them."""
    mechanism, state, is_touched = m.mechanism[index], m.mechanism_state[index], m.mechanism[index].pinned
    for k in range(mechanism.first_link, mechanism.last_link):
        is_touched |= m.link_state[k].touched
    mechanism.kick = ti.select(is_touched, m.world.dt, (m.world.dt + state.last_dt) / 2)
    state.lag = ti.select(is_touched, 0.0, m.world.dt / 2)
    mechanism.lag = state.lag
    for j in range(mechanism.first_joint, mechanism.last_joint):
        place_joint(m, j)
    factor_tree(m, mechanism)
    _begin_links(m, mechanism)
    _begin_rows(m, mechanism, state.elapsed)
    mechanism.stirred, mechanism.stale_basis, mechanism.stale_reach, mechanism.last_held = HUGE, 1, 1, -1
    _solve(m, mechanism, True)
    mechanism.stirred = HUGE  # large impulses have cancelled, and measuring again takes out their rounding


@func
def _plan_restart(m: Memory, mechanism: Row, state: Row) -> None:
    """See `contact.grips`."""
    total, sizes = zero(), TINY
    for k in range(mechanism.first_link, mechanism.last_link):
        total, sizes = total + m.link[k].contact_force, sizes + length(m.link[k].contact_force)
    if not state.strained:
        state.restart_wait = 0
    state.restart_delay = ti.min(state.restart_delay - 1, ti.max(state.restart_wait, SHORTEST_RESTART_WAIT))
    state.carried, state.restarting, state.strained = total / sizes, state.strained and state.restart_delay <= 0, 0
    if state.restarting:
        state.restart_wait = limited(2 * state.restart_wait, SHORTEST_RESTART_WAIT, LONGEST_RESTART_WAIT)
        state.restart_delay = state.restart_wait
    state.restart_delay = ti.max(state.restart_delay, 0)


@func
def _end(m: Memory, index: Int) -> None:
    mechanism = m.mechanism[index]
    descend(m, mechanism, False)
    descend(m, mechanism, True)
    _plan_restart(m, mechanism, m.mechanism_state[index])
    note_step(m, index)


def begin_step(has: Features) -> Stages:
    """Due once links have their free velocities, and before any contact is prepared."""
    return only(has.joints, Each("mechanisms", _begin, cost=_COST))


def end_step(has: Features) -> Stages:
    """Due after the solve, and before links move."""
    return only(has.joints, Each("mechanisms", _end, cost=_COST))
