"""The loop that solves one step.

A *round* linearises elasticity, and under the barrier the contacts' geometry too. That leaves a convex model. Each
*pass* of the round then either moves downhill on the model, or updates the contacts' multipliers. The step has
converged when a round's first pass, which sees the true forces, finds them in balance.
"""

from types import ModuleType

from tachphys.core.implicit_tables import NEWMARK, STATIC, TO_UPDATE
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import SOFT, Features
from tachphys.device.algebra import dot, length, square, times, trace, zero
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, While, only
from tachphys.solvers.implicit import portable_law
from tachphys.solvers.implicit.common import aggregate_of, in_solver, is_turn
from tachphys.solvers.implicit.contacts import CONTACTS, gathered, gathered_errors
from tachphys.solvers.implicit.convergence import clear_island, judge_islands, scale_to_island
from tachphys.solvers.implicit.directions import DIRECTIONS
from tachphys.solvers.implicit.elasticity import ELEMENT_PULLS, assemble, gathered_pulls
from tachphys.solvers.implicit.inertia import parting_spring, steady
from tachphys.solvers.implicit.line_search import search_and_move
from tachphys.solvers.implicit.preconditioner import PREPARE
from tachphys.solvers.implicit.rolling import is_rolling_row, normal_force
from tachphys.solvers.implicit.scales import (
    usual_acceleration,
)
from tachphys.solvers.implicit.whole_bodies import STOP_MOVING_WHOLE

_INNER_CARE = 1e-4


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
        inertial = ti.select(
            is_turn(m, i), times(trial.inertia, move), mass * parting_spring(m, unknown.body, move) * move
        )
    load = square(inertial) + square(applied) + square(drag) + (mass * usual_acceleration(body)) ** 2
    if not vector.free:  # a pin's reaction counts for a little, since it may be the only load
        load = ti.select(body.kind == SOFT, 1e-3 * square(internal), 0.0)
    trial.gradient = ti.select(vector.free, inertial + drag + internal - applied, 0.0)
    trial.load = load * lightness
    trial.lightness = ti.select(vector.free, lightness, 0.0)


@func
def _begin_round(m: Memory) -> None:
    solver = m.solver[0]
    solver.inner, solver.passes = solver.solving, 0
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
    trial.mismatch, trial.held_load = gathered_errors(m, vector)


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
    scale_to_island(m, i)
    if not m.solver[0].steadied:
        steady(m, i, length(m.trial[i].contact))
        # At a small strain, the dissipation's Hessian is a multiple of the energy's.
        damping, then = m.body[m.unknown[i].body].stiffness_damping, m.solver[0].assembled_for
        now = m.clock[0].elastic_share + damping * (1 / m.world.dt)
        m.vector[i].scale = now / ti.max(then[0] + damping * then[1], 1e-9)


def descend(law: ModuleType, has: Features) -> Stages:
    """The passes of one round."""
    assert has.implicit
    optimizer, soft = has.implicit.optimizer, has.soft

    @func
    def respond(m: Memory, c: Int) -> None:
        contact = m.contact[c]
        held = contact.bound > 0 or square(contact.multiplier) > 0
        contact.active = held or contact.gap < contact.distance
        contact.force, contact.mismatch = zero(), 0.0
        if contact.active:
            contact.force, contact.hessian = law.response(m, contact, contact.gap, contact.slip)
            a, b = aggregate_of(m, m.body[contact.body_a]), aggregate_of(m, m.body[contact.body_b])
            pressure = dot(contact.force, contact.normal)
            contact.mismatch = law.mismatch(m, contact, pressure) * contact.inverse_mass * ti.min(a.care, b.care) ** 1.5
            if pressure > 0:
                a.touching, b.touching = 1, 1

    @func
    def measure_rolling(m: Memory, c: Int) -> None:
        """Its mismatch needs the normal forces of other rows, which are known only now."""
        contact = m.contact[c]
        if is_rolling_row(m, contact):
            contact.mismatch = law.mismatch(m, contact, normal_force(m, c)) * contact.inverse_mass

    @func
    def update(m: Memory, c: Int) -> None:
        contact = m.contact[c]
        if (contact.active or is_rolling_row(m, contact)) and (m.balance[contact.island].verdict & TO_UPDATE) != 0:
            law.update(m, contact, normal_force(m, c))

    one_pass = (
        Each(CONTACTS, respond, cost=4),
        Each("movers", clear_island, joins=True),
        *only(has.implicit.rolling, Each(CONTACTS, measure_rolling)),
        Each("unknowns", _balance, cost=3),
        Each("unknowns", _choose_weight),
        *judge_islands(has),
        Repeat(in_solver("to_update"), (Each(CONTACTS, update),)),
        Repeat(in_solver("to_assemble"), assemble() if soft else ()),
        Repeat(
            in_solver("to_move"), (Each("unknowns", _steady), *PREPARE, *DIRECTIONS[optimizer], *search_and_move(law))
        ),
    )
    return While(in_solver("inner"), one_pass), *(STOP_MOVING_WHOLE if soft and law is portable_law else ())
