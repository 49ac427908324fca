"""What the solver does at one constraint, whatever its kind: load the two sides, call the kind, and store them."""

from tachphys.constraints.islands import leniency
from tachphys.constraints.kinds import kinds_in
from tachphys.constraints.sides import is_active, store_velocities, velocities
from tachphys.core.tolerances.contact import CONVERGED_SHARE
from tachphys.device.algebra import length
from tachphys.device.language import Bool, Int, Struct, formula, func, ti
from tachphys.device.memory import Memory, Row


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


@func
def relax(m: Memory, index: Int, sweep: Struct) -> None:
    """A constraint is passed over if its nodes have been still since its last visit, or its island is out of sweeps."""
    constraint = m.constraint[index]
    if constraint.inverse_mass > 0 and (sweep.is_first or is_active(m, constraint, sweep)):
        island = m.island[constraint.island]
        limit = island.sweep_limit
        if sweep.turn < limit:
            sides, change = velocities(m, constraint), 0.0
            for number, kind in ti.static(kinds_in(m)):
                if _is_of_kind(m, constraint, number):
                    change = kind.solve(m, constraint, sides)
            active = change > constraint.tolerance * constraint.tolerance
            store_velocities(m, constraint, sides, sweep, active)
            used = ti.min(sweep.next_turn + ti.cast(active, int), limit)
            if used > island.sweeps_used:
                ti.atomic_max(island.sweeps_used, used)
            if sweep.next_turn >= limit and active:
                if change * m.world.dt**2 > constraint.slop**2:  # apart, since the slop may have to be worked out
                    m.world.rough = 1


@func
def finish(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    sides = velocities(m, constraint)
    for number, kind in ti.static(kinds_in(m)):
        if _is_of_kind(m, constraint, number):
            kind.finish(m, constraint, sides)
