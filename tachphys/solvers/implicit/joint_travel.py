"""How far each joint has gone in the trial move, and how loads and rates pass between a joint and its two bodies.

Travel is worked out from the moves alone, never as a difference of places, so it has their digits.
"""

from tachphys.core.joint_tables import ABOUT, BALL, DISTANCE, HINGE, WELD
from tachphys.device.algebra import (
    TINY,
    cross,
    dot,
    length,
    normalised,
    perpendicular,
    product,
    row,
    rows,
    sign,
    square,
    times,
    transpose_times,
    transposed,
    turned,
    vec,
    zero,
)
from tachphys.device.language import Int, Quat, Real, Ref, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row, set_slot, slot
from tachphys.mechanisms.geometry import angle_of, components, part_of, place_joint
from tachphys.solvers.implicit.inertia import turned_by
from tachphys.solvers.implicit.links import add_pair, read_pair


@formula
def _rotation_vector(turn: Quat) -> Vec:
    sines = let(part_of(turn, 1) * sign(at(turn, 0)))
    return angle_of(length(sines), ti.abs(at(turn, 0))) * normalised(sines)


@formula
def _as_components(joint: Row, pose: Row, kept: Vec) -> Vec:
    """From the form of `joint_state.rate`."""
    turning = ti.select(joint.type == BALL, times(pose.axes, times(pose.parent_rotation, kept)), kept)
    is_turn = (joint.type == BALL) | (joint.type == HINGE)
    return components(ti.select(is_turn, zero(), kept), ti.select(is_turn, turning, zero()), 0.0)


@formula
def as_kept(m: Memory, j: Int, values: Vec) -> Vec:
    """A joint's free components, in the form of `joint_state.rate`."""
    joint = m.joint[j]
    turning = transpose_times(
        m.joint_pose[j].parent_rotation, transpose_times(m.joint_step[j].axes, part_of(values, ABOUT))
    )
    along = ti.select(joint.type == HINGE, at(values, ABOUT), ti.select(joint.type == WELD, 0.0, at(values, 0)))
    return ti.select(joint.type == BALL, turning, vec(along, 0.0, 0.0))


@func
def begin_joint(m: Memory, j: Int) -> None:
    place_joint(m, j)
    joint, pose, step, history = m.joint[j], m.joint_pose[j], m.joint_step[j], m.joint_history[j]
    step.axes, step.child_lever, step.parent_lever, step.sway = pose.axes, pose.child_lever, pose.parent_lever, 0.0
    step.last_move, step.last_change = (
        _as_components(joint, pose, history.move),
        _as_components(joint, pose, history.change),
    )


@func
def follow_joint(m: Memory, j: Int, share: Real) -> None:
    """Sets its `travel`; and its axes and levers to a share of the way along their chords.

    Halfway along the chords, a joint's force does no work in the step, and has no moment: energy and angular momentum
    are both kept.
    """
    joint, pose, step = m.joint[j], m.joint_pose[j], m.joint_step[j]
    move, turn = read_pair(m, joint.child, "trial", "move")
    parent_turn = zero()
    if joint.parent >= 0:
        parent_move, turning = read_pair(m, joint.parent, "trial", "move")
        move, parent_turn = move - parent_move, turning
    swept, tilt, first = times(turned_by(turn), step.child_lever), turned_by(parent_turn), step.axes
    move += swept
    slid = move + transpose_times(tilt, step.parent_lever + move)
    twist = _rotation_vector(turned(turned(vec(1.0, 0.0, 0.0, 0.0), turn), -parent_turn))
    linear, angular, bend, swing = times(first, slid), times(first, twist), zero(), 0.0
    axes = first + share * product(first, transposed(tilt))
    if joint.type == DISTANCE:
        span = row(first, 0) * pose.span
        later = span + slid
        linear[0] = (2 * dot(span, slid) + square(slid)) / (length(later) + pose.span + TINY)
        chord = span + share * (slid + times(tilt, later))
        axis = ti.select(square(chord) > TINY, normalised(chord), row(first, 0))
        side = perpendicular(axis)
        axes = rows(axis, side, cross(axis, side))
    elif joint.type == BALL:
        before = part_of(pose.place, ABOUT)
        half = turned(vec(1.0, 0.0, 0.0, 0.0), before / 2)  # the series of `turned` is too short for a half turn
        after = _rotation_vector(turned(turned(half, before / 2), angular))
        if square(angular) < m.world.rounding:  # a difference would be all rounding
            after = before + angular - cross(before, angular) / 2
            bend = cross(angular, before) / 2
        else:
            bend = after - before - angular
        swing = dot(before + after, angular + bend) / (length(before) + length(after) + TINY)
        pose.swing_axis = normalised(transpose_times(axes, before + share * (angular + bend)))
    pose.axes, pose.child_lever, pose.parent_lever = (
        axes,
        step.child_lever + share * swept,
        step.parent_lever + share * move,
    )
    step.travel, step.bend = components(linear, angular, swing), components(zero(), bend, 0.0)


@formula
def rates_of(pose: Row, move: Vec, turn: Vec, parent_move: Vec, parent_turn: Vec) -> Vec:
    slip = move - parent_move + cross(turn, pose.child_lever) - cross(parent_turn, pose.parent_lever)
    spin = let(turn - parent_turn)
    return components(times(pose.axes, slip), times(pose.axes, spin), dot(spin, pose.swing_axis))


@func
def measure_direction(m: Memory, mechanism: Row) -> None:
    """Sets each joint's `rate` along the search direction."""
    for j in range(mechanism.first_joint, mechanism.last_joint):
        joint, parent_move, parent_turn = m.joint[j], zero(), zero()
        move, turn = read_pair(m, joint.child, "vector", "direction")
        if joint.parent_link >= 0:
            parent_move, parent_turn = read_pair(m, joint.parent, "vector", "direction")
        m.joint_step[j].rate = rates_of(m.joint_pose[j], move, turn, parent_move, parent_turn)


@func
def summed(m: Memory, law: Row, name: Ref) -> Real:
    """A column of `joint_step`, on a law's coordinate."""
    coordinate, total = m.coordinate[m.row[law.row].coordinate], 0.0
    for t in range(coordinate.first_term, coordinate.last_term):
        term = m.term[t]
        total += term.weight * slot(m.joint_step[term.joint], name, term.component)
    return total


@func
def clear_loads(m: Memory, mechanism: Row) -> None:
    for j in range(mechanism.first_joint, mechanism.last_joint):
        m.joint_step[j].load = 0.0


@func
def spread(m: Memory, law: Row, name: Ref, amount: Real) -> None:
    """Adds a force along a law's coordinate to a column of `joint_step`."""
    coordinate = m.coordinate[m.row[law.row].coordinate]
    for t in range(coordinate.first_term, coordinate.last_term):
        term = m.term[t]
        step = m.joint_step[term.joint]
        set_slot(step, name, term.component, slot(step, name, term.component) + term.weight * amount)


@formula
def wrench_of(m: Memory, j: Int) -> tuple[Vec, Vec]:
    """The force and moment of a joint's `load`, on its child at the anchor."""
    pose, load = m.joint_pose[j], let(m.joint_step[j].load)
    moment = transpose_times(pose.axes, part_of(load, ABOUT)) + at(load, ABOUT + 3) * pose.swing_axis
    return let(transpose_times(pose.axes, part_of(load, 0))), let(moment)


@func
def apply_loads(m: Memory, mechanism: Row, table: Ref, name: Ref) -> None:
    """Adds the joints' `load` to a column at the unknowns of their links."""
    for j in range(mechanism.first_joint, mechanism.last_joint):
        joint, pose = m.joint[j], m.joint_pose[j]
        force, moment = wrench_of(m, j)
        add_pair(m, joint.child, table, name, force, moment + cross(pose.child_lever, force))
        if joint.parent_link >= 0:
            add_pair(m, joint.parent, table, name, -force, -moment - cross(pose.parent_lever, force))
