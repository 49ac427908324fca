"""The loop that solves one step.

A *round* linearises elasticity, and under the barrier the contacts' geometry too. That leaves a convex model. Each
*pass* of the round then either moves downhill on the model, or updates the contacts' multipliers. The step has
converged when a round's first pass, which sees the true forces, finds them in balance.

Imbalance is Σ force² / mass, set against the same sum over the loads, so it means the same at any stiffness.
"""

from types import ModuleType

from tachphys.core.implicit_tables import BDF2, NEWMARK, STATIC
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import SOFT, Features
from tachphys.device.algebra import dot, length, square, times, trace, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, While, only
from tachphys.solvers.implicit import portable_law
from tachphys.solvers.implicit.common import aggregate_of, in_solver, is_turn
from tachphys.solvers.implicit.contacts import CONTACTS, gathered
from tachphys.solvers.implicit.directions import DIRECTIONS
from tachphys.solvers.implicit.elasticity import ELEMENT_PULLS, assemble, gathered_pulls
from tachphys.solvers.implicit.inertia import parting_spring, steady
from tachphys.solvers.implicit.line_search import search_and_move
from tachphys.solvers.implicit.preconditioner import PREPARE, net_imbalance, new_tally, weigh
from tachphys.solvers.implicit.rolling import is_rolling_row, normal_force
from tachphys.solvers.implicit.sums import (
    AGGREGATES,
    GROUP_COST,
    GROUPS,
    by_aggregate,
    contact_groups,
    contacts_in,
    over_contacts,
    overall,
)
from tachphys.solvers.implicit.whole_bodies import STOP_MOVING_WHOLE, may_move_whole

MOST_STRAIN = 1.0
"""The deformation for which one linearisation is trusted."""
_ACCURACY = 1e-4
"""The force that may be left out of balance, as a share of the loads."""
_NEGLIGIBLE = 1e-5
"""A round that strains and moves the bodies by less leaves an error of the square of this."""
_LENIENCY = 100
"""The multipliers may be ten times as far off as the forces: the next step starts from them, and goes on."""
_INNER_CARE = 1e-4
_ASTRAY = 100
"""A first guess whose imbalance is this many times the loads is put right by moving whole bodies."""
_ROUGHLY, _FINELY = 1, 2
_ROUNDS = 60
_PASSES = {"newton": 60, "lbfgs": 3000, "gradient": 20_000}
_MOVES = {"newton": 250, "lbfgs": 20_000, "gradient": 200_000}


@func
def _linearise(m: Memory, i: Int) -> None:
    unknown, trial, vector, clock = m.unknown[i], m.trial[i], m.vector[i], m.clock[0]
    body, move, dt = m.body[unknown.body], trial.move, m.world.dt
    inertial = ti.select(clock.rule == STATIC, 0.0, times(trial.inertia, move - trial.aim))
    applied, drag, internal, lightness = body.torque, zero(), zero(), trace(rotor_of(m, body).inverse_inertia) / 3
    mass = 0.0
    if not is_turn(m, i):
        mass = m.node[i].mass
        applied, lightness = mass * body.acceleration, 1 / ti.max(mass, 1e-30)
        drag = (clock.loaded * body.mass_damping * mass / dt) * (move + unknown.gone)
    if ti.static(m.has.soft):
        if i < m.world.soft_nodes:
            elastic, viscous = gathered_pulls(m, i)
            trial.elastic = elastic
            internal = clock.elastic_share * elastic + viscous
            if clock.rule == NEWMARK:
                internal += (1 - clock.elastic_share) * unknown.elastic
            vector.arm = trial.start + move - m.aggregate[unknown.aggregate].velocity * dt
    applied *= clock.loaded
    if clock.unsettled:
        inertial = ti.select(is_turn(m, i), times(trial.inertia, move), mass * parting_spring(m, move) * move)
    load = square(inertial) + square(applied) + square(drag) + (mass * clock.pull) ** 2
    if not vector.free:  # a pin's reaction counts for a little, since it may be the only load
        load = ti.select(body.kind == SOFT, 1e-3 * square(internal), 0.0)
    trial.gradient = ti.select(vector.free, inertial + drag + internal - applied, 0.0)
    trial.load = load * lightness
    trial.lightness = ti.select(vector.free, lightness, 0.0)


@func
def _begin_round(m: Memory) -> None:
    solver = m.solver[0]
    solver.inner, solver.passes, solver.to_update = solver.solving, 0, 0
    # The Hessian will do again if the bodies have turned too little for their rigid motions to seem to strain them.
    solver.stale += solver.strained
    if not solver.stale * ti.max(m.clock[0].quickest * m.world.dt, 10.0) < 0.2 or m.clock[0].rule == STATIC:
        solver.assembled = 0
    solver.rounds, solver.steadied = solver.rounds + 1, 0


def linearise(soft: bool) -> Stages:
    return (*(ELEMENT_PULLS if soft else ()), Each("unknowns", _linearise, cost=3), Once(_begin_round))


@func
def _balance(m: Memory, i: Int) -> None:
    vector, trial = m.vector[i], m.trial[i]
    contact = gathered(m, i, vector, True)
    trial.contact = contact
    vector.residual = contact - trial.gradient


@func
def _measure(m: Memory, g: Int) -> None:
    group, tally, load, touching = m.group[g], new_tally(), 0.0, 0.0
    for i in range(group.first, group.last):
        trial = m.trial[i]
        weigh(m.vector[i], m.vector[i].residual, tally)
        load += trial.load
        touching += trial.lightness * square(trial.contact)
    group.sums = ti.Vector([load + touching, tally.imbalance, touching, load])
    group.linear, group.angular = tally.linear, tally.angular


@func
def _add_net(m: Memory, k: Int) -> None:
    aggregate = m.aggregate[k]
    aggregate.sums += ti.Vector([0.0, net_imbalance(aggregate), 0.0, 0.0])


@func
def _choose_weight(m: Memory, i: Int) -> None:
    """Forces within a stiff body, as against those on the whole of it, only strain it a little."""
    unknown, trial = m.unknown[i], m.trial[i]
    aggregate = m.aggregate[unknown.aggregate]
    weight = trial.lightness * aggregate.care
    if aggregate.care < 1 and aggregate.loose:
        inertia = trial.inertia[0, 0]
        least = ti.select(
            square(trial.contact) > 0, ti.sqrt(aggregate.care), ti.select(aggregate.touching, _INNER_CARE, 0.0)
        )
        weight *= ti.max(0.1 * inertia / (inertia + unknown.firmness), least)
    if m.solver[0].whole_bodies and i < m.world.soft_nodes:
        weight = 0.0
    m.vector[i].weight = weight


@func
def _steady(m: Memory, i: Int) -> None:
    if not m.solver[0].steadied:
        steady(m, i, length(m.trial[i].contact))
        # At a small strain, the dissipation's Hessian is a multiple of the energy's.
        damping, then = m.body[m.unknown[i].body].stiffness_damping, m.solver[0].assembled_for
        now = m.clock[0].elastic_share + damping * (1 / m.world.dt)
        m.vector[i].scale = now / ti.max(then[0] + damping * then[1], 1e-9)


@func
def _judge_round(m: Memory, balanced: Bool) -> None:
    solver = m.solver[0]
    small = _NEGLIGIBLE * ti.select(ti.static(m.has.barrier) or m.clock[0].scheme == BDF2, 10.0, 1.0)
    negligible = solver.model_solved == _FINELY and ti.max(solver.strained, solver.shifted) < small
    solver.converged = (balanced or negligible) and solver.caught_up != 0
    spent = solver.moves >= ti.select(
        m.clock[0].iterations > 0, m.clock[0].iterations, ti.static(_MOVES[m.has.implicit.optimizer])
    )
    if solver.converged or solver.cut_short or spent or solver.rounds > _ROUNDS or not solver.imbalance < 1e37:
        solver.solving, solver.inner = 0, 0
    # A round that left things worse is not trusted as far again.
    worse = (
        solver.rounds > 3 and solver.imbalance > solver.first_imbalance and solver.strained > 0.03 and solver.caught_up
    )
    solver.budget = ti.select(worse, solver.strained / 2, ti.min(1.5 * solver.budget, MOST_STRAIN))
    solver.first_imbalance, solver.strained, solver.shifted = solver.imbalance, 0.0, 0.0
    solver.model_solved, solver.remembered = 0, 0


@func
def _decide(m: Memory) -> None:
    solver, clock, dt = m.solver[0], m.clock[0], m.world.dt
    sums, _ = overall(m)
    contacts = over_contacts(m)
    imbalance, mismatch = sums[1], contacts[0]
    goal = _ACCURACY * _ACCURACY * sums[0]
    if clock.tolerance > 0:
        goal = clock.mass * (clock.tolerance / (dt * dt)) ** 2
    solver.imbalance = imbalance
    if solver.passes == 0:
        _judge_round(m, imbalance <= goal and mismatch <= _LENIENCY * goal)
    solver.passes += 1
    solver.to_update, solver.to_move = 0, 0
    if solver.passes == 1 and solver.rounds == 1 and solver.inner and may_move_whole(m):
        solver.whole_bodies = imbalance > _ASTRAY * (sums[3] + contacts[1])
    spent = solver.passes > ti.static(_PASSES[m.has.implicit.optimizer])
    if not solver.caught_up:  # the contacts are about to change
        goal *= _LENIENCY * _LENIENCY
    if solver.whole_bodies:
        goal, spent = goal * _LENIENCY, solver.passes > 20 or solver.updates > 3
    if solver.inner:
        if imbalance <= goal / 2 and mismatch <= _LENIENCY * goal / 2:
            solver.model_solved, solver.inner = ti.select(solver.caught_up, _FINELY, _ROUGHLY), 0
        elif spent or not imbalance < 1e37:
            solver.inner = 0
        elif imbalance <= ti.max(goal / 2, 0.05 * mismatch):
            solver.to_update, solver.remembered = 1, 0
            solver.updates += 1
            if ti.static(not m.has.barrier):
                solver.inner = solver.strained < 1e-3 or solver.whole_bodies
        else:
            solver.to_move = 1
            solver.target = ti.max(
                goal / 3, ti.select(sums[2] > 0, 1e-2, 1e-9) * imbalance, 0.01 * ti.min(mismatch, imbalance)
            )
            if clock.iterations > 0 and solver.moves >= clock.iterations:
                solver.to_move, solver.inner = 0, 0
    solver.to_assemble = solver.to_move and not (solver.assembled or solver.whole_bodies)
    if solver.to_assemble:
        solver.assembled, solver.stale, solver.steadied = 1, 0.0, 0
        solver.assembled_for = ti.Vector([clock.elastic_share, 1 / dt])


def descend(law: ModuleType, has: Features) -> Stages:
    """The passes of one round."""
    assert has.implicit
    optimizer, soft = has.implicit.optimizer, has.soft

    @func
    def respond(m: Memory, g: Int) -> None:
        total, held_load = 0.0, 0.0
        first, last = contacts_in(m, g)
        for c in range(first, last):
            contact = m.contact[c]
            held = contact.bound > 0 or square(contact.multiplier) > 0
            contact.active = held or contact.gap < m.clock[0].distance
            contact.force = zero()
            if contact.active:
                contact.force, contact.hessian = law.response(m, contact, contact.gap, contact.slip)
                a, b = aggregate_of(m, m.body[contact.body_a]), aggregate_of(m, m.body[contact.body_b])
                held_load += square(contact.multiplier) * contact.inverse_mass
                pressure = dot(contact.force, contact.normal)
                if not is_rolling_row(m, contact):
                    total += law.mismatch(m, contact, pressure) * contact.inverse_mass * ti.min(a.care, b.care) ** 1.5
                if pressure > 0:
                    a.touching, b.touching = 1, 1
        m.contact_group[g].sums = ti.Vector([total, held_load])

    @func
    def measure_rolling(m: Memory, g: Int) -> None:
        first, last = contacts_in(m, g)
        for c in range(first, last):
            contact = m.contact[c]
            if is_rolling_row(m, contact):
                m.contact_group[g].sums += ti.Vector(
                    [law.mismatch(m, contact, normal_force(m, c)) * contact.inverse_mass, 0.0]
                )

    @func
    def update(m: Memory, c: Int) -> None:
        if m.contact[c].active or is_rolling_row(m, m.contact[c]):
            law.update(m, m.contact[c], normal_force(m, c))

    one_pass = (
        Each(contact_groups, respond, cost=GROUP_COST),
        *only(has.implicit.rolling, Each(contact_groups, measure_rolling, cost=GROUP_COST)),
        Each("unknowns", _balance, cost=3),
        Each("unknowns", _choose_weight),
        Each(GROUPS, _measure, cost=GROUP_COST),
        by_aggregate("sums", "linear", "angular"),
        Each(AGGREGATES, _add_net, brief=True),
        Once(_decide),
        Repeat(in_solver("to_update"), (Each(CONTACTS, update),)),
        Repeat(in_solver("to_assemble"), assemble() if soft else ()),
        Repeat(
            in_solver("to_move"), (Each("unknowns", _steady), *PREPARE, *DIRECTIONS[optimizer], *search_and_move(law))
        ),
    )
    return While(in_solver("inner"), one_pass), *(STOP_MOVING_WHOLE if soft and law is portable_law else ())
