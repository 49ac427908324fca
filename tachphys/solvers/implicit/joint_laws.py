"""The rows of a mechanism inside a minimisation.

Each is a convex *law* of its coordinate's *excess* x, which is its travel beyond a target: the force is offset − k x
within two bounds, and for a limit only while it pushes inwards. A *soft* law is a spring, damper, armature or force,
and that is all. A *hard* one holds its target exactly: its offset is a multiplier, updated as those of contacts are.
"""

from tachphys.core.implicit_tables import STATIC
from tachphys.core.joint_tables import (
    BALL,
    BY_FORCE,
    BY_POSITION,
    CLOSURE,
    FRICTION,
    LIMIT,
    MOTOR,
    SIDE_FRICTION,
)
from tachphys.core.tolerances.implicit_contact import LEAST_CONTACT_ACCELERATION
from tachphys.core.tolerances.implicit_joints import (
    FELT_PENALTY,
    LAW_PENALTY,
    LEAST_LAW_INERTIA,
    MOST_LAW_INERTIA,
    MOST_STIFFENING,
    SLOW_ERROR,
    STATIC_LAW_RATE,
    STIFFENING,
    STIFFENING_UPDATES,
    WIDEST_RANGE,
)
from tachphys.device.algebra import TINY, length, limited
from tachphys.device.language import Bool, Int, Real, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.geometry import feedback
from tachphys.mechanisms.laws import follow_schedule, set_law
from tachphys.solvers.implicit.joint_travel import summed
from tachphys.solvers.implicit.scales import usual_acceleration


@formula
def response(law: Row, excess: Real) -> tuple[Real, Real]:
    """The force, and minus its derivative."""
    offset, stiffness = let(law.offset), let(law.stiffness)
    wanted = let(
        ti.max(offset - stiffness * (excess - law.low), 0.0) + ti.min(offset - stiffness * (excess - law.high), 0.0)
    )
    acts = (law.least < wanted) & (wanted < law.most) & ((law.low == law.high) | (wanted != 0))
    return let(limited(wanted, law.least, law.most)), let(ti.select(acts, stiffness, 0.0))


@formula
def is_by_force(m: Memory, row: Row) -> Bool:
    return (row.kind == MOTOR) & (m.motor[row.motor].kind == BY_FORCE)


@formula
def armature_of(m: Memory, law: Row) -> Real:
    row = m.row[law.row]
    return ti.select(is_by_force(m, row) & (law.live != 0), m.motor[row.motor].armature, 0.0)


@formula
def usual_inertia(m: Memory, linkage: Row, law: Row) -> Real:
    """That of a usual link, along the law's coordinate."""
    return linkage.apparent_mass * m.coordinate[m.row[law.row].coordinate].lever ** 2


@func
def _aim_at_limit(m: Memory, law: Row) -> None:
    """The excess is taken from the nearer limit, where it needs its digits."""
    row = m.row[law.row]
    coordinate, limits = m.coordinate[row.coordinate], row.values
    is_lower = coordinate.place - limits[0] < limits[1] - coordinate.place
    gap = ti.select(is_lower, coordinate.place - limits[0], limits[1] - coordinate.place)
    opening = ti.select(gap > coordinate.noise, -gap, feedback(m, gap, coordinate.noise) * m.world.dt)
    width = ti.min(limits[1] - limits[0], WIDEST_RANGE)
    law.target = ti.select(is_lower, opening, -opening)
    law.low, law.high = ti.select(is_lower, 0.0, -width), ti.select(is_lower, width, 0.0)
    law.least, law.most = -ti.max(-row.least, row.most), ti.max(-row.least, row.most)


@func
def begin_law(m: Memory, index: Int, n: Int) -> None:
    """Due once its coordinate has its place and mobility. The laws are those of explicit steps."""
    mechanism, law, history, dt = m.mechanism[index], m.law[n], m.law_history[n], m.world.dt
    row, elapsed = m.row[law.row], m.mechanism_state[index].elapsed
    coordinate, motor = m.coordinate[row.coordinate], m.motor[row.motor]
    set_law(m, mechanism, row, elapsed)
    usual, own = usual_inertia(m, m.linkage[index], law), 1 / (coordinate.mobility + TINY)
    law.inertia = ti.min(limited(usual, own, LEAST_LAW_INERTIA * own), MOST_LAW_INERTIA * usual)
    law.hard, law.offset, law.stiffness = (
        not is_by_force(m, row),
        history.multiplier,
        LAW_PENALTY * law.inertia / (dt * dt),
    )
    law.target, law.least, law.most = row.target * dt, row.least / dt, row.most / dt
    law.low, law.high, law.excess, law.last_error = 0.0, 0.0, 0.0, 0.0
    law.felt = 0.0
    if m.clock[0].rule == STATIC:
        pull = ti.max(usual_acceleration(m.body[m.link[mechanism.first_link].body]), LEAST_CONTACT_ACCELERATION)
        law.stiffness = ti.min(law.stiffness, LAW_PENALTY * law.inertia * STATIC_LAW_RATE * pull / mechanism.size)
    if row.kind == LIMIT:
        _aim_at_limit(m, law)
    elif row.kind == MOTOR:
        value, slope = follow_schedule(m, motor, elapsed, dt)
        law.control, law.least, law.most = ti.Vector([value, slope]), motor.force_range[0], motor.force_range[1]
        if motor.kind == BY_FORCE:
            law.target = 0.0
        elif motor.kind != BY_POSITION:
            law.target -= history.earlier
        elif m.clock[0].rule == STATIC:  # with no inertia there is nothing to catch up
            behind = coordinate.place - value - slope * dt
            law.target = limited(behind, -coordinate.noise, coordinate.noise) - behind
    elif row.kind != CLOSURE:
        j = m.term[coordinate.first_term].joint
        if m.joint[j].type == BALL:  # its axes have been turned against its last friction
            law.offset = ti.select(row.kind == FRICTION, -length(m.joint_state[j].heading), 0.0)
        if row.kind == SIDE_FRICTION and row.compliance * law.stiffness * dt * dt > 1:
            law.hard, law.stiffness = 0, 1 / (row.compliance * dt * dt)
    law.offset = limited(law.offset, law.least, law.most)
    _, law.curvature = response(law, 0.0)


@formula
def coasting(m: Memory, linkage: Row, law: Row) -> Real:
    """The b of `solvers.implicit.inertia`, for a law's coordinate."""
    before = m.coordinate[m.row[law.row].coordinate].before
    return before * ((1 - linkage.end_share) * m.world.dt) + linkage.last_move_weight * summed(m, law, "last_move")


@func
def set_soft_law(m: Memory, linkage: Row, n: Int) -> None:
    """For a force, in each round. A negative stiffness is left to the rounds, since the model must be convex."""
    law, clock, dt, share = m.law[n], m.clock[0], m.world.dt, linkage.end_share
    row, travel, base = m.row[law.row], law.excess, coasting(m, linkage, law)
    motor, coordinate, weight = m.motor[row.motor], m.coordinate[row.coordinate], linkage.velocity_weight
    control = limited(law.control[0] + law.control[1] * (share * dt), motor.control_range[0], motor.control_range[1])
    offset = motor.gain * control + motor.bias - motor.stiffness * coordinate.place
    offset -= motor.stiffness * share * summed(m, law, "bend")
    stiffness = motor.stiffness * share
    if share < 1 or clock.rule == STATIC:
        offset, stiffness = offset - motor.damping * m.law_history[n].earlier / dt, stiffness + motor.damping / dt
    else:
        offset, stiffness = offset + motor.damping * base / weight, stiffness + motor.damping / weight
    if clock.rule != STATIC:
        inertia = motor.armature / (weight * clock.force_weight)
        carried = coordinate.before + clock.history_weight * summed(m, law, "last_change")
        offset, stiffness = offset + inertia * (base + weight * carried), stiffness + inertia
    law.offset, law.stiffness = offset - ti.min(stiffness, 0.0) * travel, ti.max(stiffness, 0.0)


@func
def update_law(m: Memory, law: Row) -> None:
    error = law.force - law.offset
    is_slow = error * law.last_error > 0 and ti.abs(error) > SLOW_ERROR * ti.abs(law.last_error)
    stiffer = ti.max(law.stiffness, FELT_PENALTY * law.felt)
    if is_slow and m.solver[0].updates > STIFFENING_UPDATES:
        stiffer = ti.max(stiffer, STIFFENING * law.stiffness)
    stiffer = ti.min(stiffer, MOST_STIFFENING * LAW_PENALTY * law.inertia / m.world.dt**2)
    law.offset, law.last_error, law.stiffness = law.force, error, stiffer
