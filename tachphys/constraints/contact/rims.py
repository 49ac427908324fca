"""Keeps the energy of a cylinder or a torus that rolls on its rim.

The point of contact runs along the rim, often far faster than the body moves. A step's velocities are those of its
middle, so they must roll without slip where that point is then. Made to do so where it was at the start, they would
lose a little energy in every step.
"""

from tachphys.collision.colliders import Solid
from tachphys.core.friction import slip_speed
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import CYLINDER, TORUS
from tachphys.core.tolerances.collision import PATCH_SLOPS, RIM_POINT_MOVE
from tachphys.core.tolerances.contact import ON_RIM_SHARE, SWUNG_LOAD, SWUNG_SHARE
from tachphys.device.algebra import HUGE, TINY, across, cross, dot, length, row, square, times, transposed, zero
from tachphys.device.language import Int, Vec, func, ti
from tachphys.device.memory import Memory, Row


@func
def _lone_lowest(m: Memory, constraint: Row) -> Int:
    """The point with the least gap, or −1 if another is about as near."""
    lowest, least, second = -1, HUGE, HUGE
    for k in range(constraint.first, constraint.last):
        gap = m.point[k].gap
        second = ti.min(second, ti.max(gap, least))
        if gap < least:
            lowest, least = k, gap
    return ti.select(second > least + PATCH_SLOPS * constraint.slop, lowest, -1)


@func
def rim_velocity(m: Memory, constraint: Row, body: Solid) -> Vec:
    """What the velocity of side a at the moving point of contact gains in half a step, with no impulse."""
    shape, rotor, gain, lowest = body.shape, rotor_of(m, body), zero(), -1
    if (shape.kind == CYLINDER or shape.kind == TORUS) and square(rotor.spin * body.radius) > slip_speed(
        body.size
    ) ** 2:
        lowest = _lone_lowest(m, constraint)
    if lowest >= 0:
        lever, normal, axis = m.point[lowest].lever_a, m.point[lowest].normal, row(transposed(body.rotation), 2)
        radius = ti.select(shape.kind == TORUS, shape.half[2], shape.half[0])
        core = lever + ti.select(shape.kind == TORUS, shape.half[0], 0.0) * normal
        if ti.static(m.has.parts):
            core -= body.shift
        tilt = length(across(normal, axis)) + TINY
        spoke, tilting = -across(normal, axis) / tilt, cross(rotor.spin - m.rotor[constraint.rotor_b].spin, axis)
        running = across(dot(normal, tilting) * axis + dot(normal, axis) * tilting, spoke) / tilt
        if dot(core, spoke) > ON_RIM_SHARE * radius and square(running * m.world.dt) < RIM_POINT_MOVE:
            rate = cross(rotor.spin, radius * running + dot(core, axis) * tilting)
            if ti.static(m.has.parts):
                rate += cross(rotor.spin, cross(rotor.spin, body.shift))
            if ti.static(m.has.explicit):  # their spin is that of the body as it is turned at the start
                rate -= cross(times(rotor.inverse_inertia, cross(rotor.spin, rotor.momentum)), lever)
            load = body.acceleration
            is_swung = -dot(m.node_state[body.node].held, load) > SWUNG_LOAD * square(load) * m.world.dt
            gain = rate * (ti.select(is_swung, SWUNG_SHARE, 1.0) * m.world.dt / 2)
    return gain
