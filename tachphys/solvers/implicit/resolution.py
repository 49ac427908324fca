"""How TR-BDF2 follows motion that is too quick for the host's step.

A long step flattens a stiff body's impact, or amplifies it, and damps a pinned body's vibration. So each soft body asks
for the step that its own motion needs. An impact too slow to give a bounce of note gets backward Euler instead.
"""

from tachphys.core.implicit_tables import BDF2, EULER, STATIC
from tachphys.core.tables import SOFT
from tachphys.device.algebra import TINY, as_bits, from_bits, length, limited
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Once, Stages
from tachphys.solvers.implicit.common import aggregate_of
from tachphys.solvers.implicit.contacts import CONTACTS
from tachphys.solvers.implicit.inertia import set_rule
from tachphys.solvers.implicit.scales import pair_acceleration, usual_acceleration

CALM, REJECT = 1.0, 2.0
"""Verdicts on a step: take it again by backward Euler, or shorter."""
_SMOOTH = 0.3
"""The share of its peak by which the force of an impact may change in a step."""
_CRUSHING = 0.2
"""A speed of impact, as a share of the speed of sound."""
_PHASE = 0.15
"""The share of an impact so far, or the radians of a vibration, that a step may take."""


@formula
def _slowest_bounce(m: Memory, acceleration: Real) -> Real:
    return 2 * acceleration * ti.min(m.clock[0].whole_step, 1 / 240)


@func
def _foresee(m: Memory, c: Int) -> None:
    """Ends the step where a fast impact begins, and starts the impact with a step that suits the body.

    Under any scheme, an impact that crushes a body may take only one layer of its elements in a step.
    """
    contact, clock, dt = m.contact[c], m.clock[0], m.world.dt
    speed, way = (contact.first_gap - contact.gap) / dt, ti.max(contact.first_gap - contact.distance, 0.0)
    aggregate = aggregate_of(m, m.body[contact.body_a])
    if (
        aggregate.lively == 0
        and aggregate.frequency * dt > 1
        and contact.gap < 0
        and way > 0
        and speed > 0.3 * pair_acceleration(m, contact) * dt
    ):
        m.solver[0].landed = 1
    if clock.rule != STATIC and contact.gap < 0 and speed > 1.5 * _slowest_bounce(m, pair_acceleration(m, contact)):
        for side in range(2):
            body = m.body[ti.select(side, contact.body_b, contact.body_a)]
            own, step = aggregate_of(m, body), dt
            if body.kind == SOFT:
                if speed > _CRUSHING * own.sound:
                    step = (way + 0.5 * body.size) / speed
                if clock.scheme == BDF2 and own.loose and own.lively == 0 and contact.body_a != contact.body_b:
                    step = ti.min(step, ti.max(way / speed, 1.5 / own.frequency))
                    if way / speed < 1.5 / own.frequency:
                        own.struck, m.solver[0].culprit = 1, 1
            if step < 0.9 * dt:
                ti.atomic_min(m.solver[0].earliest, as_bits(ti.max(step, clock.whole_step / 1024)))


@func
def _stop_short(m: Memory) -> None:
    solver, clock = m.solver[0], m.clock[0]
    if from_bits(solver.earliest) < m.world.dt and clock.attempts < 8:
        clock.landing = from_bits(solver.earliest)
        clock.attempts += 1
        solver.solving, solver.abandoned = 0, 1
    elif solver.landed and not solver.culprit and clock.scheme == BDF2 and clock.rule != STATIC:
        clock.calm = 2  # the verdict that it would get anyway
        set_rule(m, EULER)
    solver.culprit = 0


FORESEE: Stages = (Each(CONTACTS, _foresee), Once(_stop_short))


@formula
def _sway(m: Memory, aggregate: Row) -> tuple[Vec, Vec]:
    """In this step, and its change per second. Both come from displacements, which do not show Newmark's flutter."""
    sway = aggregate.moment / m.world.dt
    return sway, (sway - aggregate.sway) * (2 / (m.world.dt + m.clock[0].previous))


@func
def judge_aggregate(m: Memory, k: Int) -> None:
    """Leaves in `peaks` the inverse of the step that the aggregate would like, and its verdict on this one.

    `linear` holds its contact force, and `moment` the move of its centre against its pins.
    """
    aggregate, clock, dt = m.aggregate[k], m.clock[0], m.world.dt
    aggregate.peaks, aggregate.error = 0.0, 0.0
    if aggregate.body >= 0 and clock.scheme == BDF2 and clock.rule != STATIC:
        usual = usual_acceleration(m.body[aggregate.body])
        change, lively = length(aggregate.linear - aggregate.force), aggregate.lively > 0 or aggregate.struck
        peak = ti.max(length(aggregate.linear), length(aggregate.force), ti.select(lively, aggregate.peak, 0.0))
        jolt = dt * change / (aggregate.mass * _slowest_bounce(m, usual) * ti.select(lively, 0.25, 1.0))
        error, shortest = ti.min(jolt, change / (_SMOOTH * peak + TINY)), 0.3 / aggregate.frequency
        if not aggregate.loose:
            sway, acceleration = _sway(m, aggregate)
            jerk = ti.max(length(acceleration - aggregate.sway_change) - 0.01 * usual, 0.0) * dt
            speed = ti.max(length(sway), aggregate.sway_peak)
            error = ti.min(jerk * dt / aggregate.stillness, jerk / (_PHASE * _PHASE * speed + TINY))
            shortest = 0.1 / aggregate.frequency
        span = ti.max(dt * limited(0.9 / (error**0.6 + TINY), 0.25, 2.0), shortest)
        if lively and aggregate.loose and length(aggregate.linear) > 0:  # at its peak the force hardly changes
            span = ti.min(span, ti.max(_PHASE * (aggregate.elapsed + dt), shortest))
        abrupt = change > _SMOOTH * peak + 0.1 * aggregate.mass * usual
        verdict = 0.0
        if abrupt and not lively and dt * aggregate.frequency > 1 and clock.rule != EULER:
            verdict = CALM
        elif error > 1.5 and dt > 1.7 * shortest:
            verdict, aggregate.struck = REJECT, 1
            span = ti.min(span, ti.select(lively, span, 4 / aggregate.frequency))
        aggregate.error = error
        aggregate.peaks = ti.Vector(
            [ti.select(lively or verdict == REJECT or not aggregate.loose, 1 / span, 0.0), verdict]
        )


@func
def remember(m: Memory, aggregate: Row) -> None:
    aggregate.sway, aggregate.sway_change = _sway(m, aggregate)
    aggregate.sway_peak = ti.max(0.99 * aggregate.sway_peak, length(aggregate.sway))
    aggregate.lively = ti.max(aggregate.lively - 1, 0)
    if aggregate.struck or (aggregate.lively > 0 and aggregate.error > 0.05 and m.world.dt * aggregate.frequency < 8):
        aggregate.lively = 3
    aggregate.peak = ti.max(ti.select(aggregate.lively > 0, aggregate.peak, 0.0), length(aggregate.linear))
    aggregate.elapsed = ti.select(
        aggregate.lively > 0 and length(aggregate.linear) > 0, aggregate.elapsed + m.world.dt, 0.0
    )
    aggregate.flights = ti.select(
        length(aggregate.linear) > 0 or aggregate.touching, 0, ti.min(aggregate.flights + 1, 2)
    )
    aggregate.force, aggregate.struck = aggregate.linear, 0
