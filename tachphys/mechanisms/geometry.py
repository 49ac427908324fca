"""Where a joint's two bodies are, and how they will move in this step, in the joint's own axes."""

import math

from tachphys.core.joint_tables import ABOUT, BALL, COMPONENTS, DISTANCE, HINGE, SLIDER, SWING
from tachphys.core.positions import between
from tachphys.core.rotors import rotor_of
from tachphys.core.tolerances.joints import FEEDBACK_TIME, MOST_CURVED_TURN
from tachphys.device.algebra import (
    TINY,
    across,
    cross,
    dot,
    length,
    limited,
    normalised,
    perpendicular,
    rotation_matrix,
    row,
    rows,
    sign,
    square,
    times,
    vec,
    zero,
)
from tachphys.device.language import Int, Quat, Real, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row


@formula
def part_of(vector: Vec, first: int) -> Vec:
    """Three entries of a longer vector."""
    return vec(*(at(vector, first + k) for k in range(3)))


@formula
def components(linear: Vec, angular: Vec, swing: Real) -> Vec:
    return vec(*(at(part, k) for part in (linear, angular) for k in range(3)), swing)


@formula
def _composed(first: Quat, second: Quat, handed: int) -> Quat:
    """The product of two quaternions. With `handed` −1, the second is undone."""
    a, b, u, v = at(first, 0), at(second, 0), part_of(first, 1), let(handed * part_of(second, 1))
    vector = let(a * v + b * u + cross(u, v))
    return vec(a * b - dot(u, v), *(at(vector, k) for k in range(3)))


@formula
def angle_of(sine: Real, cosine: Real) -> Real:
    """From those of its half, the cosine not negative. A GPU's arctangent is too coarse, so this halves and sums."""
    tangent = let(sine / (ti.sqrt(sine * sine + cosine * cosine) + cosine + TINY))
    for _ in range(2):
        tangent = let(tangent / (1 + ti.sqrt(1 + tangent * tangent)))
    series = 0.0
    for power in range(21, 0, -2):
        series = let(1 / power - tangent * tangent * series)
    return 16 * tangent * series


@formula
def feedback(m: Memory, error: Real, noise: Real) -> Real:
    """The rate that removes an error of position, as far as that is more than rounding."""
    return (limited(error, -noise, noise) - error) / ti.max(m.world.dt, FEEDBACK_TIME)


@formula
def direction_of(pose: Row, component: Int) -> tuple[Vec, Vec]:
    """The force and the moment, on the child at its anchor, of a unit load along a component."""
    axis = let(ti.select(component == SWING, pose.swing_axis, row(pose.axes, component % 3)))
    return let(ti.select(component < ABOUT, axis, zero())), let(ti.select(component < ABOUT, zero(), axis))


@func
def place_joint(m: Memory, j: Int) -> None:
    """Set a joint's axes, levers and places from the poses of its bodies."""
    joint, pose, state = m.joint[j], m.joint_pose[j], m.joint_state[j]
    child = m.body[joint.child]
    facing, apart = vec(1.0, 0.0, 0.0, 0.0), between(m, joint, m.node[child.node])
    if joint.parent >= 0:
        parent = m.body[joint.parent]
        facing, apart = parent.orientation, between(m, m.node[parent.node], m.node[child.node])
    rotation, lever = rotation_matrix(facing), times(child.rotation, joint.child_lever)
    pose.child_lever, pose.parent_lever, pose.parent_rotation = lever, apart + lever, rotation
    pose.noise = m.world.rounding * (length(lever) + length(apart) + m.world.cell_size)
    span, axis = apart + lever - times(rotation, joint.parent_lever), times(rotation, joint.axis)
    turn = _composed(_composed(child.orientation, joint.rest, 1), facing, -1)
    turn *= sign(turn[0])
    sines = part_of(turn, 1)
    angle = angle_of(ti.select(joint.type == HINGE, dot(sines, axis), length(sines)), turn[0])
    twist, rate = 2 * sines, state.rate
    if joint.type == HINGE:
        twist = cross(axis, times(rotation_matrix(turn), axis))
        state.turns += ti.cast(angle - state.angle < -math.pi, int) - ti.cast(angle - state.angle > math.pi, int)
    elif joint.type == BALL:
        twist, rate = angle * normalised(sines), times(rotation, rate)
        if square(state.heading) > TINY:
            axis = times(rotation, normalised(state.heading))
    elif joint.type == DISTANCE and square(span) > TINY:
        axis = normalised(span)
    axis = normalised(axis)
    side = perpendicular(axis)
    axes = rows(axis, side, cross(axis, side))
    state.angle, pose.axes, pose.swing_axis, pose.span = angle, axes, normalised(sines), length(span)
    linear, angular, sliding, turning = times(axes, span), times(axes, twist), zero(), zero()
    if joint.type == HINGE:
        angular[0], turning = joint.start + angle + 2 * math.pi * state.turns, rate
    elif joint.type == BALL:
        turning = times(axes, rate)
    elif joint.type == SLIDER or joint.type == DISTANCE:
        linear[0], sliding = linear[0] + joint.start, rate
    pose.place, pose.before = components(linear, angular, angle), components(sliding, turning, 0.0)


@func
def _mean_spin(m: Memory, body: Row, link: Int, dt: Real) -> Vec:
    """Over the step. A body that keeps its angular momentum does not keep its spin."""
    rotor = rotor_of(m, body)
    spin = rotor.spin
    if link >= 0:
        spin += times(rotor.inverse_inertia, cross(times(m.link[link].inertia, spin), spin)) * (dt / 2)
    return spin


@formula
def chord_less_tangent(spin: Vec, lever: Vec, dt: Real) -> Vec:
    """The mean velocity of a lever's tip, along the chord of its arc, less that at the start."""
    angle, tangent = let(square(spin) * dt * dt), cross(spin, lever)
    return cross(spin, tangent) * (dt / 2 * (1 - angle / 12)) - tangent * (angle / 6)


@formula
def _swept(spin: Vec, lever: Vec, dt: Real) -> Vec:
    return cross(spin, lever) + chord_less_tangent(spin, lever, dt)


@func
def measure_joint(m: Memory, j: Int) -> Real:
    """Set the rates at which its places will change, over the whole step, if the bodies keep their momenta.

    Holding those, and not the velocities at the step's start, is SHAKE: a mechanism then keeps its energy. Returns the
    greatest angle that anything turns by, which says how far from linear the rates are.
    """
    joint, pose, dt = m.joint[j], m.joint_pose[j], m.world.dt
    child = m.body[joint.child]
    velocity, spin, parent_spin = m.node[child.node].velocity, _mean_spin(m, child, joint.child_link, dt), zero()
    if joint.parent >= 0:
        parent = m.body[joint.parent]
        velocity, parent_spin = velocity - m.node[parent.node].velocity, _mean_spin(m, parent, joint.parent_link, dt)
    turning = ti.sqrt(ti.max(square(spin), square(parent_spin))) * dt
    curved = dt * MOST_CURVED_TURN / ti.max(turning, MOST_CURVED_TURN)
    velocity += _swept(spin, pose.child_lever, curved)
    slip = velocity + _swept(-parent_spin, pose.parent_lever + velocity * curved, curved)
    spin -= parent_spin + cross(parent_spin, spin) * (curved / 2)
    axes = pose.axes
    linear = times(axes, slip)
    if joint.type == DISTANCE:
        later = length(row(axes, 0) * pose.span + slip * dt)
        linear[0] = (2 * pose.span * linear[0] + square(slip) * dt) / (later + pose.span + TINY)
        turning = ti.max(turning, length(across(slip, row(axes, 0))) * dt / (later + pose.span + TINY) * 2)
    pose.rate = components(linear, times(axes, spin), dot(spin, pose.swing_axis))
    return turning


@formula
def locked(joint: Row, values: Vec) -> tuple[Vec, Vec]:
    """The linear and the angular part of a joint's components, with 0 for those that are free."""
    kept = [ti.select((joint.free >> k) & 1, 0.0, at(values, k)) for k in range(COMPONENTS - 1)]
    return let(vec(*kept[:ABOUT])), let(vec(*kept[ABOUT:]))
