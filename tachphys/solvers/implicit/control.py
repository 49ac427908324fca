"""Chooses each step's length and rule, and judges it.

The host's step is split only when it must be: a step did not converge, or would turn or move a body too far for its
contacts; or, under TR-BDF2, when `resolution` asks for it.
"""

from tachphys.collision.margins import note_travel
from tachphys.core.implicit_tables import BDF2, DIVERGED, EULER, NEWMARK, NO_ROOM, STATIC, UNHELD
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import RIGID
from tachphys.device.algebra import HUGE, TINY, as_bits, from_bits, length, square, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Stages
from tachphys.solvers.implicit.common import is_turn, turn_of
from tachphys.solvers.implicit.convergence import MOST_STRAIN
from tachphys.solvers.implicit.inertia import set_rule
from tachphys.solvers.implicit.resolution import CALM, REJECT, judge_aggregate
from tachphys.solvers.implicit.sums import AGGREGATES, GROUP_COST, GROUPS, by_aggregate, overall

_SHORTEST = 1 / 256
"""Of a retry, as a share of the host's step."""
_FAILURES = 4
"""After this many in one of the host's steps, the rest of it is taken without retries."""
_LEGS = 400


@func
def _open_frame(m: Memory) -> None:
    clock = m.clock[0]
    clock.whole_step, clock.left = m.world.dt, m.world.dt
    m.solver[0].cleared, m.solver[0].assembled = 0, 0
    if ti.static(m.has.barrier):
        m.world.grid_size = clock.grid_size


@func
def _take_up(m: Memory, i: Int) -> None:
    body = m.body[m.node_state[i].body]
    m.unknown[i].velocity = m.node[i].velocity
    if body.kind == RIGID:
        m.unknown[turn_of(m, body)].velocity = rotor_of(m, body).momentum
    if ti.static(m.has.barrier):  # it meets a round body's facets, so the exact shape has no say in its overlap
        m.node_state[i].clearance = HUGE


BEGIN_FRAME: Stages = (Once(_open_frame), Each("moving_nodes", _take_up))


@func
def end_frame(m: Memory) -> None:
    m.world.dt = m.clock[0].whole_step


@func
def has_steps(m: Memory) -> Bool:
    return m.world.step < m.world.steps and (m.world.halted | m.world.fault[0] | m.world.stopped) == 0


@func
def _clear_rate(m: Memory) -> None:
    m.solver[0].fastest = as_bits(m.world.driven_speed * m.clock[0].haste / m.clock[0].smallest)


@func
def _note_rate(m: Memory, i: Int) -> None:
    unknown, clock = m.unknown[i], m.clock[0]
    if m.vector[i].free and clock.scheme != STATIC:
        body = m.body[unknown.body]
        rate = length(m.aggregate[unknown.aggregate].spin) / clock.turn
        if is_turn(m, i):
            rate = length(rotor_of(m, body).spin) / ti.select(body.swing > 0 or m.has.barrier, clock.turn, 0.6)
        else:
            rate = ti.max(rate, length(unknown.velocity) * clock.haste / m.node_state[i].size)
        if as_bits(rate) > m.solver[0].fastest:
            ti.atomic_max(m.solver[0].fastest, as_bits(rate))


@func
def _choose(m: Memory) -> None:
    clock, solver = m.clock[0], m.solver[0]
    span = ti.max(1 / (from_bits(solver.fastest) + TINY), clock.whole_step * _SHORTEST)
    span = ti.max(ti.min(span, clock.span, clock.longest), 1e-6 * clock.whole_step)  # less would not count in `left`
    dt = clock.left / ti.max(ti.ceil(clock.left / span - 1e-3), 1.0)
    if 0 < clock.landing < 0.99 * clock.left:
        dt = ti.min(dt, clock.landing)
    if clock.legs > 0:
        dt = clock.previous
    rule = clock.scheme
    if clock.unsettled:
        rule = STATIC
    elif rule == BDF2:
        if clock.last_rule != NEWMARK or dt > 2.1 * clock.previous:
            rule = NEWMARK
        if clock.calm > 0 or (rule == BDF2 and clock.jarred):
            rule = EULER
    m.world.dt = dt
    set_rule(m, rule)
    clock.loaded, clock.driving = clock.unsettled == 0, clock.unsettled == 0 and clock.legs == 0
    if clock.attempts == 0:
        clock.bounce_step = dt
    # Loose stiff bodies can keep their Hessian from step to step. Their pace is at least their spin over `turn`.
    turned = from_bits(solver.fastest) * clock.turn * ti.max(dt, clock.previous)
    solver.stale += solver.strained + ti.select(clock.all_loose and clock.slowest * clock.whole_step > 5, turned, 1.0)
    solver.solving, solver.accepted, solver.converged, solver.cut_short = 1, 0, 0, 0
    solver.rounds, solver.moves, solver.updates, solver.model_solved, solver.to_update = 0, 0, 0, 0, 0
    solver.budget, solver.strained, solver.shifted, solver.first_imbalance = MOST_STRAIN, 0.0, 0.0, HUGE
    solver.caught_up, solver.behind = ti.static(not m.has.barrier), ti.static(1.0 if m.has.barrier else 0.0)
    solver.earliest, solver.culprit, solver.abandoned, solver.whole_bodies, solver.landed = as_bits(HUGE), 0, 0, 0, 0
    if ti.static(m.has.constraints):
        m.world.stale_contacts |= m.world.pairs > 0 or clock.hinted
        m.world.stale_pairs |= clock.hinted


@func
def _set_margin(m: Memory, i: Int) -> None:
    """Contacts are sought along each node's velocity; or along its last attempt, if that went further."""
    unknown, trial, clock, dt = m.unknown[i], m.trial[i], m.clock[0], m.world.dt
    trial.margin = ti.select(clock.rule == STATIC, 0.1, HUGE)
    if not is_turn(m, i):
        node, node_state, body = m.node[i], m.node_state[i], m.body[unknown.body]
        if clock.hinted and m.vector[i].free:
            node.velocity = unknown.hint / dt
        travel = (
            length(node.velocity) + length(body.acceleration) * dt + length(rotor_of(m, body).spin) * body.swing
        ) * dt
        trial.margin = 1.5 * travel + 0.05 * node_state.size + 2 * m.world.driven_speed * dt
        if ti.static(m.has.constraints):
            note_travel(m, node_state, zero(), travel, 0.0)
    if clock.unbounded:
        trial.margin = 1e15


PLAN: Stages = (Once(_clear_rate), Each("unknowns", _note_rate), Once(_choose), Each("unknowns", _set_margin))


@func
def restore_velocity(m: Memory, i: Int) -> None:
    if m.vector[i].free:
        m.node[i].velocity = m.unknown[i].velocity


@func
def _survey(m: Memory, g: Int) -> None:
    group, force, sway, beyond, size = m.group[g], zero(), zero(), 0.0, 0.0
    for i in range(group.first, group.last):
        trial = m.trial[i]
        force += trial.contact
        size += square(trial.move)
        if i < m.world.soft_nodes:
            aggregate = m.aggregate[m.unknown[i].aggregate]
            sway += trial.move * (
                m.node[i].mass / aggregate.mass - ti.select(m.vector[i].free, 0.0, 1 / aggregate.pins)
            )
        if m.vector[i].free and square(trial.move) > 1.1 * trial.margin * trial.margin:
            beyond = 1.0
    group.linear, group.moment, group.sums = force, sway, ti.Vector([size, beyond, 0.0, 0.0])


@func
def _fail(m: Memory, fault: Int) -> None:
    """Names the body that moves most, or the two that are nearest. This is rare, and may take one thread its time."""
    a, b, worst = 0, 0, -HUGE
    for i in range(ti.select(fault == NO_ROOM, 0, m.world.moving_nodes)):
        moved = square(m.trial[i].move + m.unknown[i].gone)
        if not moved <= worst:
            a, worst = m.unknown[i].body, ti.select(moved < HUGE, moved, HUGE)
    for c in range(ti.select(fault == NO_ROOM, m.solver[0].contacts, 0)):
        contact = m.contact[c]
        if -contact.floor > worst:
            a, b, worst = contact.body_a, contact.body_b, -contact.floor
    m.world.fault = ti.Vector([fault, a, b])


@func
def _judge(m: Memory) -> None:
    solver, clock, dt = m.solver[0], m.clock[0], m.world.dt
    sums, peaks = overall(m)
    can_retry = dt > 1.5 * _SHORTEST * clock.whole_step and clock.failures < _FAILURES and clock.legs == 0
    can_retry = can_retry and clock.attempts < 40 and not clock.unsettled
    finite, hinted = sums[0] + solver.imbalance < 1e37, clock.hinted
    clock.attempts += 1
    clock.hinted, clock.landing = 0, 0.0
    if solver.cut_short and solver.behind == 0 and finite:
        solver.accepted, clock.hinted = 1, 1
        if clock.legs >= _LEGS:
            _fail(m, UNHELD)
    elif not solver.converged and can_retry:
        clock.span = ti.max(dt / 3, _SHORTEST * clock.whole_step)
    elif not finite:
        _fail(m, DIVERGED)
    elif solver.behind > 0 and ((m.world.driven_speed > 0 and m.world.drivers > 0) or clock.unsettled):
        _fail(m, NO_ROOM)
    elif solver.converged and peaks[1] == REJECT and clock.attempts < 40:
        clock.span, clock.calm = 1 / peaks[0], 0
    elif solver.converged and peaks[1] == CALM:
        clock.calm = 2
    elif sums[1] > 0 and not hinted and clock.rule != STATIC and ti.static(not m.has.barrier):
        clock.hinted = 1
    else:
        solver.accepted, solver.cut_short = 1, 0
        clock.span = ti.min(3 * clock.span, 1 / (peaks[0] + TINY), 1e6)
        if not (solver.converged or clock.unsettled):
            m.world.unconverged += 1
            clock.failures += 1
            clock.calm = 2
            clock.span = ti.select(clock.failures < _FAILURES, dt, clock.whole_step / 8)


@func
def _keep_hint(m: Memory, i: Int) -> None:
    move = m.trial[i].move
    if m.clock[0].hinted and not is_turn(m, i):
        furthest = ti.select(m.clock[0].rule == STATIC, 0.7, 3.0) * m.node_state[i].size
        m.unknown[i].hint = move * ti.min(1.0, furthest / (length(move) + TINY))


JUDGE: Stages = (
    Each(GROUPS, _survey, cost=GROUP_COST),
    by_aggregate("sums", "linear", "moment"),
    Each(AGGREGATES, judge_aggregate, brief=True),
    Once(_judge),
    Each("unknowns", _keep_hint),
)
