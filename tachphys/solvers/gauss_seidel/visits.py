"""What the solver does at one constraint, whatever its kind: load the two sides, call the kind, and store them."""

from tachphys.constraints.contact import depenetration
from tachphys.constraints.contact.grips import balance_grip
from tachphys.constraints.contact.manifold import change_of_speed, is_plain, relax_point
from tachphys.constraints.contact.whole_patch import is_whole_patch, solve_patch
from tachphys.constraints.islands import leniency
from tachphys.constraints.kinds import kinds_in
from tachphys.constraints.linked_sides import answer, has_link
from tachphys.constraints.sides import is_active, relative, store_velocities, velocities
from tachphys.core.tables import CONTACT, FIXED
from tachphys.core.tolerances.contact import CONVERGED_SHARE, DRIFT_TOLERANCES, DRIFTING_SWEEPS
from tachphys.core.tolerances.joints import EASING_POWER, MOST_EASED_SLOPS, STRICT_SWEEPS, WHOLE_SWEEPS
from tachphys.device.algebra import length
from tachphys.device.language import Bool, Int, Real, Struct, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.gauss_seidel.packs import PointWork


@formula
def _is_of_kind(m: Memory, constraint: Row, number: int) -> Bool:
    return constraint.kind == number if m.has.lasting else True


@func
def prepare(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    sides = velocities(m, constraint)
    speed = length(sides.velocity) + length(sides.spin_a) * m.body[constraint.body_a].swing
    usual = (constraint.least_tolerance + CONVERGED_SHARE * speed) * leniency(m, constraint)
    constraint.tolerance = ti.select(m.world.tolerance > 0, m.world.tolerance, usual)
    for number, kind in ti.static(kinds_in(m)):
        if _is_of_kind(m, constraint, number):
            kind.prepare(m, constraint, sides)


@func
def warm_start(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    sides = velocities(m, constraint)
    for number, kind in ti.static(kinds_in(m)):
        if _is_of_kind(m, constraint, number):
            kind.warm_start(m, constraint, sides)
    store_velocities(m, constraint, sides, sweep, False)


@formula
def _has_sweeps(m: Memory, constraint: Row) -> Bool:
    return m.island[constraint.island].sweep_limit > 0


@func
def _is_due(m: Memory, constraint: Row, sweep: Struct) -> Bool:
    """A constraint is passed over if its nodes have been still since its last visit, or its island is out of sweeps."""
    has_turn = (constraint.inverse_mass > 0) & (sweep.turn < m.island[constraint.island].sweep_limit)
    return has_turn & (sweep.is_first | is_active(m, constraint, sweep))


@func
def _only_drifts(m: Memory, constraint: Row, sides: Struct) -> Bool:
    """Whether a visit has only passed load between the points of a contact, and left its bodies as they were."""
    change = length(sides.impulse) * sides.inverse_mass
    change += length(sides.spin_a - m.rotor[constraint.rotor_a].spin) * m.body[constraint.body_a].radius
    change += length(sides.spin_b - m.rotor[constraint.rotor_b].spin) * m.body[constraint.body_b].swing
    if ti.static(m.has.articulated):
        velocity, spin_a, spin_b = answer(sides, sides.impulse, sides.moment_a, sides.moment_b)
        change = length(velocity) + length(spin_a) * m.body[constraint.body_a].radius
        change += length(spin_b) * m.body[constraint.body_b].swing
        change = ti.select(constraint.kind == CONTACT, change, constraint.tolerance)
    return change < constraint.tolerance


@func
def _is_overheld(m: Memory, constraint: Row, sweep: Struct, change: Real) -> Bool:
    """Whether a change that has lasted is small enough to be a quarrel between things that cannot yield.

    A part on the floor, in fingers that motors hold, is asked for two velocities that differ by rounding. Sweeps would
    settle that only by building up friction until something slipped.
    """
    eased = constraint.tolerance * (sweep.turn / STRICT_SWEEPS) ** EASING_POWER
    is_held = constraint.kind != CONTACT or has_link(m, constraint) or m.body[constraint.body_b].kind == FIXED
    return is_held and change < ti.min(eased, MOST_EASED_SLOPS * constraint.slop / m.world.dt) ** 2


@func
def _end_visit(m: Memory, constraint: Row, sides: Struct, sweep: Struct, change: Real) -> None:
    island = m.island[constraint.island]
    limit, active = island.sweep_limit, change > constraint.tolerance * constraint.tolerance
    if ti.static(m.has.solids):
        if sweep.turn >= DRIFTING_SWEEPS:
            if active and change < (DRIFT_TOLERANCES * constraint.tolerance) ** 2:
                active = not _only_drifts(m, constraint, sides)
    if ti.static(m.has.articulated):
        if active and sweep.turn > STRICT_SWEEPS and island.jointed:
            active = not _is_overheld(m, constraint, sweep, change)
    store_velocities(m, constraint, sides, sweep, active)
    used = ti.min(sweep.next_turn + ti.cast(active, int), limit)
    if used > island.sweeps_used:
        ti.atomic_max(island.sweeps_used, used)
    if sweep.next_turn >= limit and active and change * m.world.dt**2 > constraint.slop**2:
        m.world.rough = 1


@func
def relax(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    if _is_due(m, constraint, sweep):
        wrong, is_early = 0.0, False
        if ti.static(m.has.articulated):
            # Solving several points at once can go round in circles where they slip. One at a time seldom does.
            is_early = constraint.kind == CONTACT and sweep.turn < WHOLE_SWEEPS and is_whole_patch(m, constraint)
            if is_early:
                wrong = balance_grip(m, index)
        sides, change = velocities(m, constraint), 0.0
        if ti.static(m.has.articulated):
            if is_early:
                wrong = ti.max(wrong, solve_patch(m, constraint, sides))
        for number, kind in ti.static(kinds_in(m)):
            if _is_of_kind(m, constraint, number):
                change = kind.solve(m, constraint, sides)
        if ti.static(m.has.articulated):
            change = ti.max(change, wrong)
        _end_visit(m, constraint, sides, sweep, change)


@func
def _relax_plain_point(m: Memory, sides: Struct, point: Row, portable: Bool) -> Real:
    return relax_point(m, sides, point, relative(m, sides, point), portable, True)


@func
def _end_plain_visit(m: Memory, constraint: Row, sides: Struct, sweep: Struct, first: Row, change: Real) -> None:
    _end_visit(m, constraint, sides, sweep, change_of_speed(first, change))


_GEOMETRY = ("normal", "lever_a", "lever_b", "closing", "normal_mass")
RELAX = PointWork(
    relax,
    _has_sweeps,
    is_plain,
    _is_due,
    _relax_plain_point,
    _end_plain_visit,
    reads=(*_GEOMETRY, "tangent_mass", "coupling", "friction"),
    changes="impulse",
    by_model=True,
)
DEPENETRATE = PointWork(
    depenetration.depenetrate,
    formula(lambda m, constraint: constraint.overlapping),
    formula(lambda m, constraint: True),
    depenetration.is_due,
    formula(lambda m, sides, point, portable: depenetration.push_apart(m, sides, point)),
    formula(lambda m, lane, sides, sweep, first, change: depenetration.end_visit(m, lane, sides, sweep, change)),
    reads=_GEOMETRY,
    changes="push",
    of_split=True,
)


@func
def finish(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    sides = velocities(m, constraint)
    for number, kind in ti.static(kinds_in(m)):
        if _is_of_kind(m, constraint, number):
            kind.finish(m, constraint, sides)
