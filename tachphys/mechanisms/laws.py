"""What each kind of row asks for in a step: a target rate, a compliance, and bounds on its impulse."""

from tachphys.core.joint_tables import (
    ABOUT,
    BY_FORCE,
    BY_POSITION,
    CLOSURE,
    FRICTION,
    IDLE,
    LIMIT,
    MOTOR,
    SIDE_FRICTION,
)
from tachphys.core.tolerances.joints import BRAKING, FASTEST_CATCH_UP, FEEDBACK_TIME
from tachphys.device.algebra import HUGE, TINY, length, limited
from tachphys.device.language import Bool, Real, formula, func, ti
from tachphys.device.memory import Memory, Row, store
from tachphys.mechanisms.geometry import feedback, part_of
from tachphys.mechanisms.tree import SPRING_WEIGHT


@formula
def is_live(m: Memory, row: Row) -> Bool:
    """Every joint that can have a motor has a row for one, so that it can be given one later."""
    return (row.kind != MOTOR) | (m.motor[row.motor].kind != IDLE)


@formula
def _time_since(m: Memory, knot: Row, elapsed: Real) -> Real:
    """Whole frames subtract exactly, so a schedule is as sharp late in a run as early."""
    return (m.world.frame - knot.frame) * m.world.frame_length + (elapsed - knot.time)


@func
def follow_schedule(m: Memory, motor: Row, elapsed: Real, dt: Real) -> tuple[Real, Real]:
    """Its value at `elapsed` seconds into the frame, and its mean slope over the step from there."""
    start, slope, segment = 0.0, 0.0, -2
    for end in range(2):
        time, low, high = elapsed + end * dt, motor.first_knot - 1, motor.last_knot
        while high - low > 1:
            middle = (low + high) >> 1
            if _time_since(m, m.knot[middle], time) >= 0:
                low = middle
            else:
                high = middle
        knot = m.knot[ti.max(low, motor.first_knot)]
        here = ti.select(low < motor.first_knot, 0.0, knot.slope)
        value = knot.value + here * _time_since(m, knot, time)
        if end == 0:
            start, segment = value, low
        else:
            slope = ti.select(low == segment, here, (value - start) / dt)
    return start, slope


@formula
def _ask(row: Row, target: Real, compliance: Real, least: Real, most: Real) -> None:
    for name, value in (("target", target), ("compliance", compliance), ("least", least), ("most", most)):
        store(row, name, value)


@func
def _set_motor(m: Memory, mechanism: Row, row: Row, elapsed: Real) -> None:
    motor, coordinate, dt, kick = m.motor[row.motor], m.coordinate[row.coordinate], m.world.dt, mechanism.kick
    value, slope = follow_schedule(m, motor, elapsed, dt)
    least, most = motor.force_range[0] * kick, motor.force_range[1] * kick
    target, compliance = value + slope * (dt / 2), 0.0
    if motor.kind == BY_FORCE:
        # A force is taken in the middle of its kick, but a spring's target goes with the place at the step's start.
        control = value + ti.select(motor.stiffness != 0, 0.0, slope * (dt - mechanism.lag - kick / 2))
        control = limited(control, motor.control_range[0], motor.control_range[1])
        # A negative stiffness or damping is left out of the solve, which it would make indefinite.
        inertia = motor.armature + SPRING_WEIGHT * kick * dt * ti.max(motor.stiffness, 0.0)
        added = inertia + kick * ti.max(motor.damping, 0.0)
        push = kick * (motor.gain * control + motor.bias - motor.stiffness * coordinate.place)
        push += (inertia - kick * ti.min(motor.damping, 0.0)) * coordinate.before
        if added * coordinate.mobility > m.world.rounding:
            target, compliance = push / added, 1 / added
        else:
            least = limited(push - added * coordinate.before, least, most)
            most = least
    elif motor.kind == BY_POSITION:
        behind = coordinate.place - value
        catch_up = feedback(m, behind, coordinate.noise + m.world.rounding * ti.abs(value))
        fastest = ti.sqrt(BRAKING * motor.force_range[1] * coordinate.mobility * ti.abs(behind))
        fastest = ti.min(fastest, FASTEST_CATCH_UP * mechanism.size / (coordinate.lever * ti.max(dt, FEEDBACK_TIME)))
        target = slope + limited(catch_up, -fastest, fastest)
    _ask(row, target, compliance, least, most)


@func
def set_law(m: Memory, mechanism: Row, row: Row, elapsed: Real) -> None:
    """Due once its coordinate has its place and mobility. `elapsed` is the time since the frame began."""
    coordinate, values = m.coordinate[row.coordinate], row.values
    if row.kind == CLOSURE:
        _ask(row, feedback(m, coordinate.place - values[0], coordinate.noise), 0.0, -HUGE, HUGE)
    elif row.kind == LIMIT:
        # Each limit has its own row, which lets the gap close in the step, and no more.
        is_lower = values[0] > -HUGE / 2
        gap = ti.select(is_lower, coordinate.place - values[0], values[1] - coordinate.place)
        opening = ti.select(gap > coordinate.noise, -gap / m.world.dt, feedback(m, gap, coordinate.noise))
        least = ti.select(is_lower, 0.0, -HUGE)
        _ask(row, ti.select(is_lower, opening, -opening), 0.0, least, least + HUGE)
    elif row.kind == FRICTION or row.kind == SIDE_FRICTION:
        most, compliance = values[0] * mechanism.kick, 0.0
        if row.kind == SIDE_FRICTION:
            # Across the way that a ball turns, Coulomb's law is a drag of the limit over the speed.
            compliance = length(part_of(m.joint_pose[m.term[coordinate.first_term].joint].before, ABOUT)) / (
                most + TINY
            )
        _ask(row, 0.0, compliance, -most, most)
    else:
        _set_motor(m, mechanism, row, elapsed)
