"""The articulated-body method: how the tree of a mechanism answers impulses, in time linear in its links.

Eliminating freedoms from the leaves factors the tree's mass matrix. That leaves one *mode* for each freedom, scaled so
that a change of velocity has the kinetic energy ½ Σ mode². An impulse climbs the tree to become modes, and modes
descend it to become velocities. So the answer of one load to another is the dot product of their modes.

Each link works at its own origin. About a common one, single precision would lose a light link beside a heavy one.
"""

from tachphys.core.joint_tables import ABOUT, BALL
from tachphys.core.rotors import rotor_of
from tachphys.core.tolerances.joints import RESEATED_NOISES
from tachphys.device.algebra import (
    cross,
    dot,
    largest,
    length,
    limited,
    outer,
    plus_diagonal,
    product,
    row,
    rows,
    square,
    times,
    trace,
    transpose_times,
    transposed,
    unit,
    zero,
)
from tachphys.device.language import Int, Mat, Real, Ref, Vec, at, formula, func, ti
from tachphys.device.memory import Memory, Row, column, slot, store
from tachphys.mechanisms.geometry import direction_of, feedback, locked, measure_joint, part_of

MODES = {False: "pending", True: "split"}
"""The column of `mode` for changes of velocity, and for split motion."""
SPRING_WEIGHT = 0.25
"""A spring acts at the position (q₋ + 2 q + q₊) / 4, which neither gains nor loses energy, however stiff it is."""


@formula
def _crossed(matrix: Mat, vector: Vec) -> Mat:
    """The matrix that takes x to `matrix` (`vector` × x)."""
    return rows(*(cross(row(matrix, k), vector) for k in range(3)))


@formula
def _inertia_of(body: Row) -> Mat:
    axes = product(body.principal_axes, transposed(body.rotation))
    return product(transposed(axes), rows(*(row(axes, k) / at(body.inverse_moments, k) for k in range(3))))


@formula
def mode_of(m: Memory, mechanism: Row, freedom: Int) -> Row:
    mode: Row = m.mode[mechanism.first_mode + freedom - mechanism.first_freedom]
    return mode


@func
def _place_freedoms(m: Memory, mechanism: Row, k: Int) -> None:
    """Their directions, and the passive laws of the joint: impulse = `impulse` − `added` × rate."""
    link, kick = m.link[k], mechanism.kick
    for f in range(link.first_freedom, link.last_freedom):
        freedom = m.freedom[f]
        component, linear, angular, added, impulse = freedom.component, zero(), zero(), 0.0, 0.0
        if link.joint >= 0:
            joint, pose = m.joint[link.joint], m.joint_pose[link.joint]
            way = ti.select(joint.child_link == k, 1.0, -1.0)
            force, moment = direction_of(pose, component)
            linear, angular = way * force, way * moment
            inertia = joint.armature + SPRING_WEIGHT * kick * m.world.dt * joint.stiffness
            stretch = slot(pose, "place", component) - ti.select(joint.type == BALL, 0.0, joint.rest_position)
            added = inertia + kick * joint.damping
            impulse = inertia * slot(pose, "before", component) - kick * joint.stiffness * stretch
        elif component < ABOUT:
            linear = unit(component)
        else:
            angular = unit(component - ABOUT)
        freedom.linear, freedom.angular = linear, angular
        freedom.added, freedom.impulse, freedom.rate = added, impulse, 0.0


@func
def place_link(m: Memory, mechanism: Row, k: Int) -> None:
    link = m.link[k]
    body, lever, arm = m.body[link.body], zero(), zero()
    if link.joint >= 0:
        pose, is_child = m.joint_pose[link.joint], m.joint[link.joint].child_link == k
        lever = ti.select(is_child, pose.child_lever, pose.parent_lever)
        if link.parent >= 0:
            arm = ti.select(is_child, pose.parent_lever, pose.child_lever) - m.link[link.parent].lever
    mass, inertia = m.node[body.node].mass, _inertia_of(body)
    linear = plus_diagonal(rows(zero(), zero(), zero()), mass)
    link.lever, link.arm, link.inertia = lever, arm, inertia
    link.linear_inertia, link.mixed_inertia = linear, _crossed(linear, lever)
    link.angular_inertia = plus_diagonal(inertia - outer(mass * lever, lever), mass * square(lever))
    _place_freedoms(m, mechanism, k)


@func
def factor_tree(m: Memory, mechanism: Row) -> None:
    """Due once its joints have been placed."""
    for k in range(mechanism.first_link, mechanism.last_link):
        place_link(m, mechanism, k)
    eliminate(m, mechanism)


@func
def eliminate(m: Memory, mechanism: Row) -> None:
    """Due once its links have been placed."""
    first, last = mechanism.first_link, mechanism.last_link
    for k in range(last - first):
        link = m.link[last - 1 - k]
        body = m.body[link.body]
        linear, mixed, angular = link.linear_inertia, link.mixed_inertia, link.angular_inertia
        # No pivot is less than the link's own inertia, and none can be told from the rounding of what it carries.
        least_mass = ti.max(m.node[body.node].mass, m.world.rounding * trace(linear))
        least_moment = ti.max(1 / largest(body.inverse_moments), m.world.rounding * trace(angular))
        for f in range(link.last_freedom - link.first_freedom):
            freedom = m.freedom[link.last_freedom - 1 - f]
            slide, turn = freedom.linear, freedom.angular
            force = times(linear, slide) + times(mixed, turn)
            moment = transpose_times(mixed, slide) + times(angular, turn)
            least = ti.select(freedom.component < ABOUT, least_mass, least_moment)
            scale = 1 / ti.sqrt(ti.max(dot(slide, force) + dot(turn, moment), least) + freedom.added)
            force, moment = force * scale, moment * scale
            freedom.force, freedom.moment, freedom.scale = force, moment, scale
            linear, mixed = linear - outer(force, force), mixed - outer(force, moment)
            angular -= outer(moment, moment)
        if link.parent >= 0:
            parent, arm = m.link[link.parent], link.arm
            shifted = mixed - _crossed(linear, arm)
            angular -= _crossed(transposed(mixed), arm) + transposed(_crossed(transposed(shifted), arm))
            parent.linear_inertia += linear
            parent.mixed_inertia += shifted
            parent.angular_inertia += (angular + transposed(angular)) / 2


@formula
def load_link(link: Row, force: Vec, moment: Vec) -> None:
    """Leave an impulse at a link's centre for `gather_loads`."""
    store(link, "force", link.force + force)
    store(link, "moment", link.moment + moment - cross(link.lever, force))


@func
def _mend(m: Memory, j: Int) -> Real:
    """Give a link the velocity that its joint allows, and leave it owing the impulse. Returns the change in m/s."""
    joint, pose = m.joint[j], m.joint_pose[j]
    link, rates, places = m.link[joint.link], pose.rate, pose.place
    body, way = m.body[link.body], ti.select(joint.child_link == joint.link, 1.0, -1.0)
    slip, spin = locked(joint, rates)
    gap, twist = locked(joint, places)
    turn = way * transpose_times(pose.axes, feedback(m, twist, RESEATED_NOISES * m.world.rounding) - spin)
    move = way * transpose_times(pose.axes, feedback(m, gap, RESEATED_NOISES * pose.noise) - slip)
    move -= cross(turn, link.lever)
    node, rotor = m.node[body.node], rotor_of(m, body)
    node.velocity += move
    rotor.spin += turn
    load_link(link, -node.mass * move, -times(link.inertia, turn))
    for f in range(link.first_freedom, link.last_freedom):
        freedom = m.freedom[f]
        rate = slot(pose, "rate", freedom.component)
        freedom.impulse -= freedom.added * (rate - freedom.rate)
        freedom.rate = rate
    return length(move) + length(turn) * m.mechanism[link.mechanism].size


@func
def mend_joints(m: Memory, mechanism: Row) -> None:
    """Measure every joint, and make those of the tree hold, from the root outwards."""
    turning, change = m.world.rounding, 0.0
    for j in range(mechanism.first_joint, mechanism.last_joint):
        turning = ti.max(turning, measure_joint(m, j))
        if m.joint[j].link >= 0:
            change = ti.max(change, _mend(m, j))
    mechanism.turning, mechanism.stirred = turning, change * turning


@func
def gather_loads(m: Memory, mechanism: Row) -> None:
    """Turn the impulses that are left on links and freedoms into the pending modes."""
    for k in range(mechanism.last_link - mechanism.first_link):
        link = m.link[mechanism.last_link - 1 - k]
        force, moment = link.force, link.moment
        link.force, link.moment = 0.0, 0.0
        for back in range(link.last_freedom - link.first_freedom):
            f = link.last_freedom - 1 - back
            freedom, mode = m.freedom[f], mode_of(m, mechanism, f)
            amount = (dot(freedom.linear, force) + dot(freedom.angular, moment) + freedom.impulse) * freedom.scale
            mode.pending, freedom.impulse = amount, 0.0
            force, moment = force - freedom.force * amount, moment - freedom.moment * amount
        if link.parent >= 0:
            parent = m.link[link.parent]
            parent.force += force
            parent.moment += moment + cross(link.arm, force)


@func
def climb(m: Memory, start: Int, load: Vec, driven: Int, drive: Real, note: Ref, first: Int, part: Int) -> None:
    """The modes of one load alone: a force and a moment at a link's origin, and `drive` on the freedom `driven`.

    Calls `note(m, first + freedom, part, mode)` for each freedom between that link and the root.
    """
    k, force, moment = start, part_of(load, 0), part_of(load, 3)
    while k >= 0:
        link = m.link[k]
        for back in range(link.last_freedom - link.first_freedom):
            f = link.last_freedom - 1 - back
            freedom = m.freedom[f]
            amount = dot(freedom.linear, force) + dot(freedom.angular, moment) + ti.select(f == driven, drive, 0.0)
            amount *= freedom.scale
            note(m, first + f, part, amount)
            force, moment = force - freedom.force * amount, moment - freedom.moment * amount
        moment, k = moment + cross(link.arm, force), link.parent


@formula
def _unseated(error: Vec, noise: Real) -> Vec:
    """The part of an error that is more than rounding, and too little for `_mend`."""
    return limited(error, -RESEATED_NOISES * noise, RESEATED_NOISES * noise) - limited(error, -noise, noise)


@func
def _reseat(m: Memory, k: Int) -> tuple[Vec, Vec]:
    """The split move and turn that put a link back on its joint.

    As speed, so small an error would set two fingers against each other in a way that neither can yield, and their
    frictions would build up.
    """
    j = m.link[k].joint
    joint, pose = m.joint[j], m.joint_pose[j]
    gap, twist = locked(joint, pose.place)
    back = ti.select(joint.child_link == k, -1.0, 1.0) * pose.axes
    return transpose_times(back, _unseated(gap, pose.noise)), transpose_times(back, _unseated(twist, m.world.rounding))


@func
def descend(m: Memory, mechanism: Row, of_split: Ref) -> Real:
    """Move the links by the pending modes, or the split ones, and clear those. Returns the most change in m/s."""
    most = 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        link, move, turn = m.link[k], zero(), zero()
        if link.parent >= 0:
            parent = m.link[link.parent]
            turn = parent.turn
            move = parent.move + cross(turn, link.arm)
        for f in range(link.first_freedom, link.last_freedom):
            freedom = m.freedom[f]
            amount = column(mode_of(m, mechanism, f), MODES[of_split])
            rate = (amount - dot(freedom.force, move) - dot(freedom.moment, turn)) * freedom.scale
            move, turn = move + freedom.linear * rate, turn + freedom.angular * rate
            if ti.static(not of_split):
                freedom.rate += rate
        if ti.static(of_split):
            if link.joint >= 0:
                shift, twist = _reseat(m, k)
                move, turn = move + shift, turn + twist
        link.move, link.turn = move, turn
        body, move = m.body[link.body], move - cross(turn, link.lever)
        rotor = rotor_of(m, body)
        if ti.static(of_split):
            m.node_state[body.node].split_move += move
            rotor.split_turn += turn
        else:
            m.node[body.node].velocity += move
            rotor.spin += turn
        most = ti.max(most, square(move) + square(turn) * mechanism.size**2)
    for i in range(mechanism.last_freedom - mechanism.first_freedom + mechanism.last_row - mechanism.first_row):
        store(m.mode[mechanism.first_mode + i], MODES[of_split], 0.0)
    return ti.sqrt(most)
