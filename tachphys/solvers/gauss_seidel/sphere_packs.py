"""Sweeps over the contacts of `spheres` sixteen at a time, in the CPU's vector units.

A grain's contacts follow one another, so each lane of a pack takes its own stretch of a partition. Two lanes then
seldom meet at a grain. The later of two that would is solved alone, as is a contact with a moving wall or μ over 1.
"""

from tachphys.constraints.contact import spheres
from tachphys.core.pack_tables import WIDTH
from tachphys.device.algebra import cross, dot, square, vec, zero
from tachphys.device.lanes import lane_of, register, registers, set_register
from tachphys.device.language import Int, Real, Ref, Struct, bundle, formula, func, inline, ti
from tachphys.device.memory import Memory, Row, column, store

_BLOCK = 128 * WIDTH
"""Contacts are packed this many at a time, while the warm start still has them in the cache."""
_OF_POINT = ("normal", "impulse", "closing", "normal_mass", "tangent_mass", "friction")
_MOTION = ("velocity_a", "spin_a", "velocity_b", "spin_b")


@formula
def _packs_of(m: Memory, number: Int) -> tuple[Int, Int]:
    part = m.partition[number]
    first = part.first // WIDTH + number
    return first, first + (part.last - part.first + WIDTH - 1) // WIDTH


@func
def _seat(m: Memory, number: Int, k: Int, index: Int) -> None:
    constraint, lane = m.constraint[index], lane_of(m.sphere_pack[number], k)
    a, b, point, on_wall = spheres.sides_of(m, constraint)
    nodes = constraint.nodes
    for name in ti.static(_OF_POINT):
        store(lane, name, column(point, name))
    lane.inverse_mass, lane.radius = vec(a.inverse_mass, b.inverse_mass), vec(a.radius, b.radius)
    lane.turning = vec(a.inverse_inertia * a.radius, b.inverse_inertia * b.radius)
    if m.world.resists_rolling:
        rolling = lane_of(m.rolling_pack[number], k)
        rolling.torque, rolling.rolling = constraint.impulse, point.rolling
        rolling.inverse_inertia = vec(a.inverse_inertia, b.inverse_inertia)
    lane.constraint, lane.nodes = index, vec(nodes[0], ti.select(on_wall, nodes[0], nodes[1]))


@func
def _fill(m: Memory, number: Int, first: Int, last: Int, stride: Int, alone: Int) -> Int:
    """Fill a pack from some constraints. Those left out are listed in `leftover` from `alone` on; returns their end."""
    lanes, mark, index = 0, -2 - number, first  # a node's column `active` tells the last pack that it was put in
    while index < last:
        constraint = m.constraint[index]
        a, b, point, on_wall = spheres.sides_of(m, constraint)
        is_apart = (a.active == mark) | (b.active == mark) | (point.friction > 1)
        if on_wall:
            is_apart |= (
                square(b.velocity) + square(constraint.belt_velocity) + square(spheres.wall_spin(m, constraint)) > 0
            )
        if is_apart:
            m.leftover[alone].count = index
            alone += 1
        else:
            _seat(m, number, lanes, index)
            a.active, lanes = mark, lanes + 1
            if not on_wall:
                b.active = mark
        index += stride
    pack = m.sphere_pack[number]
    pack.lanes = lanes
    for k in range(lanes, WIDTH):
        spare, rolling = lane_of(pack, k), lane_of(m.rolling_pack[number], k)
        spare.nodes, spare.normal_mass = lane_of(pack, 0).nodes, 1.0
        spare.normal, spare.impulse, spare.closing, spare.tangent_mass, spare.friction = zero(), zero(), 0.0, 0.0, 0.0
        spare.inverse_mass, spare.radius, spare.turning = 0.0, 0.0, 0.0
        if m.world.resists_rolling:
            rolling.torque, rolling.rolling, rolling.inverse_inertia = zero(), 0.0, 0.0
    return alone


@func
def warm_start_and_pack(m: Memory, number: Int, sweep: Struct) -> None:
    part = m.partition[number]
    first, end, alone = part.first, part.last, part.first
    pack, _last_pack = _packs_of(m, number)
    while first < end:
        last = ti.min(first + _BLOCK, end)
        for index in range(first, last):
            spheres.warm_start(m, index, sweep)
        stride = (last - first + WIDTH - 1) // WIDTH
        for row in range(stride):
            alone = _fill(m, pack + row, first + row, last, stride, alone)
        first, pack = last, pack + stride
    m.unpacked[number].last = alone


@inline
def _new_state() -> Struct:
    return registers(WIDTH, impulse=3, torque=3, change=1, **dict.fromkeys(_MOTION, 3))


@inline
def _held(lane: Row) -> Struct:
    return bundle(**{name: getattr(lane, name) for name in _OF_POINT})


@func
def _solve_lane(lane: Row, rolling: Row, state: Ref, k: Int, rolls: Ref) -> None:
    """The arithmetic of `spheres.solve`. A wall's lane names its grain twice, and has no second mass or radius."""
    point, inverse_mass, radius, gain = _held(lane), lane.inverse_mass, lane.radius, lane.turning
    velocity_a, spin_a = register(state, "velocity_a", k), register(state, "spin_a", k)
    velocity_b = ti.select(inverse_mass[1] > 0, register(state, "velocity_b", k), 0.0)
    spin_b = ti.select(inverse_mass[1] > 0, register(state, "spin_b", k), 0.0)
    velocity = velocity_a - velocity_b - cross(radius[0] * spin_a + radius[1] * spin_b, point.normal)
    after = spheres.clamped(point, velocity, point.friction, 0.0)
    impulse = after - point.impulse
    turning, change = cross(impulse, point.normal), square(impulse)
    spin_a, spin_b = spin_a + gain[0] * turning, spin_b + gain[1] * turning
    if ti.static(rolls):
        inverse, before = rolling.inverse_inertia, rolling.torque
        held = spheres.resisted(
            before, spin_a - spin_b, inverse[0] + inverse[1], rolling.rolling * dot(after, point.normal)
        )
        spin_a, spin_b = spin_a + inverse[0] * (held - before), spin_b - inverse[1] * (held - before)
        change += square(held - before) * ((inverse[0] + inverse[1]) * point.normal_mass)
        set_register(state, "torque", k, held)
    set_register(state, "impulse", k, after)
    set_register(state, "velocity_a", k, velocity_a + inverse_mass[0] * impulse)
    set_register(state, "velocity_b", k, velocity_b - inverse_mass[1] * impulse)
    set_register(state, "spin_a", k, spin_a)
    set_register(state, "spin_b", k, spin_b)
    change, greatest = change * (inverse_mass[0] + inverse_mass[1]) ** 2, register(state, "change", k)
    set_register(state, "change", k, ti.select(change > greatest, change, greatest))


@func
def _solve_pack(m: Memory, number: Int, state: Ref, rolls: Ref) -> None:
    pack, rolling = m.sphere_pack[number], m.rolling_pack[number]
    for k in range(WIDTH):
        nodes = lane_of(pack, k).nodes
        a, b = m.node[nodes[0]], m.node[nodes[1]]
        set_register(state, "velocity_a", k, a.velocity)
        set_register(state, "spin_a", k, a.spin)
        set_register(state, "velocity_b", k, b.velocity)
        set_register(state, "spin_b", k, b.spin)
        _solve_lane(lane_of(pack, k), lane_of(rolling, k), state, k, rolls)
    for k in range(WIDTH):
        store(lane_of(pack, k), "impulse", register(state, "impulse", k))
    if ti.static(rolls):
        for k in range(WIDTH):
            store(lane_of(rolling, k), "torque", register(state, "torque", k))
    for back in range(WIDTH):  # spare lanes name the nodes of the first, which is therefore stored last
        k = WIDTH - 1 - back
        nodes = lane_of(pack, k).nodes
        a, b = m.node[nodes[0]], m.node[nodes[1]]
        b.velocity, b.spin = register(state, "velocity_b", k), register(state, "spin_b", k)
        a.velocity, a.spin = register(state, "velocity_a", k), register(state, "spin_a", k)  # last, for a wall's lane


@func
def sweep_packs(m: Memory, number: Int) -> Real:
    """One sweep over a part. Returns the square of the greatest change of velocity."""
    state, greatest = _new_state(), 0.0
    first, last = _packs_of(m, number)
    for pack in range(first, last):
        if m.sphere_pack[pack].lanes > 0:
            if m.world.resists_rolling:
                _solve_pack(m, pack, state, True)
            else:
                _solve_pack(m, pack, state, False)
    for k in range(WIDTH):
        greatest = ti.max(greatest, register(state, "change", k))
    for k in range(m.partition[number].first, m.unpacked[number].last):
        greatest = ti.max(greatest, spheres.solve(m, m.constraint[m.leftover[k].count]))
    return greatest


@func
def unpack(m: Memory, number: Int) -> None:
    first, last = _packs_of(m, number)
    for pack in range(first, last):
        for k in range(m.sphere_pack[pack].lanes):
            lane = lane_of(m.sphere_pack[pack], k)
            constraint = m.constraint[lane.constraint]
            m.point[constraint.first].impulse = lane.impulse
            if m.world.resists_rolling:
                constraint.impulse = lane_of(m.rolling_pack[pack], k).torque
