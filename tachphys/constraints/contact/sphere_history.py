"""What a contact between `spheres` takes over when it is found again, and what it leaves at the end of a step."""

from tachphys.collision.margins import grain_recycling
from tachphys.constraints.contact.spheres import note_wall_velocity, sides_of, surface_velocity
from tachphys.constraints.doubts import doubt_depth
from tachphys.constraints.reactions import react_to_constraint
from tachphys.core.friction import pair_friction, pair_restitution, pair_rolling_friction, slip_speed
from tachphys.core.positions import between
from tachphys.core.tolerances.contact import FRICTION_IN_FULL_USE, SAME_NORMAL_COSINE, SLIP_TOLERANCES
from tachphys.device.algebra import across, as_bits, cross, dot, length, normalised, square, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory, Row


@func
def _slips(m: Memory, constraint: Row) -> Bool:
    a, _b, point, _on_wall = sides_of(m, constraint)
    slowest = slip_speed(2 * a.radius) + SLIP_TOLERANCES * m.world.grain_tolerance
    return square(across(surface_velocity(m, constraint), point.normal)) > slowest * slowest


@func
def _predecessor(m: Memory, constraint: Row, owner: Row) -> Int:
    same, partner, feature = -1, constraint.partner, constraint.feature
    for rank in range(owner.first_constraint, owner.last_constraint):
        old = m.old_constraint[m.old_order[rank].constraint]
        same = ti.select((old.partner == partner) & (old.feature == feature), m.old_order[rank].constraint, same)
    return same


@func
def build(m: Memory, constraint: Row, manifold: Row) -> Int:
    """Returns the row of `old_constraint` that was the same contact, or −1."""
    a, b, point, on_wall = sides_of(m, constraint)
    pair, first, second = m.pair[manifold.source], constraint.body_a, constraint.body_b
    if ti.static(m.has.parts):
        first, second = m.proxy[pair.a].collider, m.proxy[pair.b].collider
    if ti.static(not m.has.compact):
        constraint.partner, constraint.friction = pair.b, pair_friction(m, first, second)
        constraint.restitution = pair_restitution(m, first, second)
        constraint.rolling = pair_rolling_friction(m, first, second)
        constraint.rebound, constraint.overlapping, constraint.leeway = 0.0, 0, 0.0
    constraint.feature = manifold.feature
    offset = between(m, b, a)
    depth = ti.max(a.radius + b.radius - length(offset), 0.0)
    if on_wall:
        depth = ti.max(-point.gap, 0.0)
        if pair.b < m.world.first_plane:  # the normal of any other wall goes out of date
            node_state = m.node_state[constraint.nodes[0]]
            node_state.recycle_distance = grain_recycling(m) * node_state.size
    constraint.depth = depth
    if depth > 0:
        if as_bits(depth) > m.world.deepest:
            ti.atomic_max(m.world.deepest, as_bits(depth))
        doubt_depth(m, constraint)

    same = _predecessor(m, constraint, m.proxy[pair.a])
    if same >= 0:
        before = m.old_point[m.old_constraint[same].first]
        point.impulse, point.sliding, point.owed = before.impulse * m.world.step_ratio, before.sliding, before.owed
        if not on_wall:  # a rebound is along the normal of its landing
            point.normal = before.normal
        elif dot(point.normal, before.normal) < SAME_NORMAL_COSINE:
            same = -1
    if same < 0:
        if on_wall:
            note_wall_velocity(m, constraint)
        else:
            point.normal = normalised(offset)
        point.impulse, point.owed = zero(), 0.0
        point.sliding = _slips(m, constraint)
    return same


@func
def finish(m: Memory, index: Int) -> None:
    """Label the point if anything will read that, move a wall's gap on, and note the reactions."""
    constraint, world = m.constraint[index], m.world
    a, b, point, on_wall = sides_of(m, constraint)
    if world.follows_slip | (world.step + 1 == world.steps):
        normal, impulse = point.normal, point.impulse
        limit = FRICTION_IN_FULL_USE * point.friction * dot(impulse, normal)
        point.sliding = _slips(m, constraint) & (square(across(impulse, normal)) >= limit * limit)
        if world.follows_slip:
            point.friction = ti.select(point.sliding, constraint.friction[1], constraint.friction[0])
        if ti.static(not m.has.compact):  # for the host
            point.lever_a = -a.radius * normal
    if on_wall:
        point.gap -= dot(b.velocity + constraint.belt_velocity, point.normal) * world.dt
    if on_wall | (world.mingles != 0):
        moment = a.radius * cross(point.impulse, point.normal) + constraint.impulse
        react_to_constraint(m, constraint, point.impulse, moment)
