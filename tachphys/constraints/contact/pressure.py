"""Spreads a rigid body's load over its patches as a thin, stiff elastic layer would.

Rigid contact fixes only the total force and moment. Of all the loads that have them, such a layer takes those with the
least Σ load² / area, which are area × max(0, j · q): j is a point's normal and the moment of that, and q a small rigid
motion. Newton's method finds q. A seventh entry keeps the sum of the loads too, and so any squeeze between two walls.

The patches on all the fixed bodies that one body lies on are spread together. So are those between the parts of two
rigid bodies. Any other manifold is spread alone.
"""

from tachphys.collision.colliders import ranks_of
from tachphys.constraints.sides import apply, relative, velocities
from tachphys.core.tables import FIXED
from tachphys.core.tolerances.contact import (
    CLOSED_TOLERANCES,
    MISPLACED_LOAD,
    SPREAD_ACCURACY,
    SPREAD_DAMPING,
    SPREAD_ITERATIONS,
    SPREAD_RESIDUAL,
)
from tachphys.device.algebra import TINY, across, cross, dot, normalised, square, zero
from tachphys.device.language import Bool, Int, Real, Ref, Struct, Vec, at, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row

_SIZE = 7


@formula
def _blank(count: int) -> Vec:
    return ti.Vector([0.0] * count)


@formula
def _inner(a: Vec, b: Vec) -> Real:
    return sum(at(a, k) * at(b, k) for k in range(_SIZE))


@formula
def _wrench(layer: Struct, point: Row) -> Vec:
    normal = point.normal
    moment = cross(point.lever_a - layer.centre, normal) / layer.radius
    return ti.Vector([*(at(normal, k) for k in range(3)), *(at(moment, k) for k in range(3)), 1.0])


@func
def shares_load(m: Memory, index: Int, other: Int) -> Bool:
    ours, theirs = m.constraint[index].body_b, m.constraint[other].body_b
    is_one_support = m.body[ours].kind == FIXED and m.body[theirs].kind == FIXED
    if ti.static(m.has.parts):
        is_one_support = is_one_support or ours == theirs
    return other == index or (is_one_support and m.constraint[other].patch_owner >= 0)


@func
def _link_points(m: Memory, index: Int, layer: Struct) -> None:
    """Chain up the points that can bear load, unless an earlier constraint does that for this one."""
    leader = -1
    first, last = ranks_of(m, m.constraint[index].patch_owner)
    for rank in range(first, last):
        other = m.order[rank].constraint
        if shares_load(m, index, other) and (leader < 0 or leader == index):
            leader = ti.select(leader < 0, other, leader)
            if leader == index:
                _link_closed(m, m.constraint[other], layer)


@func
def _link_closed(m: Memory, constraint: Row, layer: Struct) -> None:
    sides = velocities(m, constraint)
    for k in range(constraint.first, constraint.last):
        point, share = m.point[k], m.share[k]
        load, is_closed = dot(point.impulse, point.normal), point.gap <= constraint.noise
        share.change = 0.0
        if ti.static(m.has.explicit):
            velocity, slowest = relative(m, sides, point), CLOSED_TOLERANCES * constraint.tolerance
            is_closed = dot(velocity, point.normal) + point.closing < slowest
            slip = across(velocity - constraint.belt_velocity, point.normal)
            share.slip = ti.select(square(slip) > slowest * slowest, normalised(slip), zero())
        if point.area > 0 and (load > 0 or is_closed):
            share.next, layer.first = layer.first, k
            layer.load, layer.area = layer.load + load, layer.area + point.area
            layer.centre += point.area * point.lever_a


@func
def _eliminate(system: Ref) -> Vec:
    """Solves a positive definite system, whose rows each end with their right side."""
    for pivot in range(_SIZE):
        for i in range(_SIZE):
            factor = ti.select(i == pivot, 0.0, system[8 * i + pivot] / system[9 * pivot])
            for j in range(pivot, _SIZE + 1):
                system[8 * i + j] -= factor * system[8 * pivot + j]
    answer = _blank(_SIZE)
    for i in range(_SIZE):
        answer[i] = system[8 * i + _SIZE] / system[9 * i]
    return answer


@func
def _find_loads(m: Memory, layer: Struct) -> Bool:
    """Sets each point's `change`. Returns whether the changes add up to no force or moment."""
    motion, error = _blank(_SIZE), 0.0
    for iteration in range(SPREAD_ITERATIONS):
        system, residual, k, stiffness = _blank(_SIZE * (_SIZE + 1)), _blank(_SIZE), layer.first, TINY
        layer.misplaced = 0.0
        while k >= 0:
            point, share = m.point[k], m.share[k]
            wrench, area = _wrench(layer, point), point.area / layer.area
            squeeze = _inner(wrench, motion)
            share.change = layer.load * area * ti.max(squeeze, 0.0) - dot(point.impulse, point.normal)
            residual -= wrench * (share.change / layer.load)
            layer.misplaced += ti.abs(share.change)
            if squeeze >= 0:
                stiffness += area
                for i in range(_SIZE):
                    for j in range(_SIZE):
                        system[8 * i + j] += area * wrench[i] * wrench[j]
            k = share.next
        error = _inner(residual, residual)
        if error < SPREAD_ACCURACY**2 or iteration == SPREAD_ITERATIONS - 1:
            break
        for i in range(_SIZE):
            system[8 * i + _SIZE] = residual[i]
            system[9 * i] += SPREAD_DAMPING * stiffness
        motion += _eliminate(system)
    return error < SPREAD_RESIDUAL**2


@func
def spread_load(m: Memory, index: Int) -> Bool:
    """Works out the `change` of each point's normal impulse, for all the constraints that this one leads.

    Returns whether there is any.
    """
    layer = bundle(first=-1, load=0.0, area=0.0, centre=zero(), radius=TINY, misplaced=0.0)
    _link_points(m, index, layer)
    is_due, k = False, layer.first
    if layer.load > 0:
        layer.centre /= layer.area
        while k >= 0:
            layer.radius, k = ti.max(layer.radius, square(m.point[k].lever_a - layer.centre)), m.share[k].next
        layer.radius = ti.sqrt(layer.radius)
        is_due = _find_loads(m, layer)
        is_due = is_due and layer.misplaced > MISPLACED_LOAD * layer.load
        k = ti.select(is_due, -1, layer.first)
        while k >= 0:
            m.share[k].change, k = 0.0, m.share[k].next
    return is_due


@func
def move_loads(m: Memory, constraint: Row, sides: Struct) -> None:
    """Makes the changes. Friction moves with the load where a point slips, and the next solve settles the rest."""
    for k in range(constraint.first, constraint.last):
        point, share = m.point[k], m.share[k]
        if share.change != 0:
            before, normal = point.impulse, point.normal
            load, friction = ti.max(dot(before, normal) + share.change, 0.0), across(before, normal)
            if square(share.slip) > 0:
                friction = share.slip * (-ti.min(point.friction, 1.0) * load)
            point.impulse, share.change = load * normal + friction, 0.0
            apply(m, sides, point, point.impulse - before)
