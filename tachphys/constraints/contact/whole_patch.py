"""Solves the points of a link's flat contact at once.

A light jaw gives way under any one point, so passes over single points take thousands of sweeps to stop a heavy part
from rocking. They also leave the squeeze on whichever corner came first, where the part pivots and slips. So find the
one wrench that stops the patch, and share it out: pressure that varies linearly, and friction in proportion to that.
If friction cannot hold, only the pressure is set, and the pass over single points finds the friction.

The patch has six *ways* to move: along its normal and two tangents, and about each.
"""

from tachphys.constraints.doubts import speed_left
from tachphys.constraints.linked_sides import answer, has_link, least_mobility, own_opening
from tachphys.constraints.sides import apply, relative
from tachphys.core.tables import FIXED, RIGID
from tachphys.core.tolerances.contact import MOST_SLOP
from tachphys.core.tolerances.joints import DEPENDENT_WAY, FLAT_PATCH, LIFTING_ROUNDS, THIN_PATCH
from tachphys.device.algebra import (
    HUGE,
    TINY,
    across,
    cross,
    dot,
    perpendicular,
    row,
    rows,
    square,
    times,
    transpose_times,
    vec,
    zero,
)
from tachphys.device.language import Bool, Int, Real, Ref, Struct, Vec, at, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.geometry import part_of

_WAYS = 6


@formula
def _blank(count: int) -> Vec:
    return vec(*[0.0] * count)


@formula
def _place(patch: Struct, point: Row) -> Vec:
    """Along the patch's normal and its two tangents, from its centre."""
    return times(patch.axes, point.lever_a - patch.centre)


@func
def _outline(m: Memory, constraint: Row, patch: Struct) -> Bool:
    """Its centre and principal axes, weighting each point by its `change` in `share`. Returns whether it is flat."""
    total, centre, normal = TINY, zero(), zero()
    for k in range(constraint.first, constraint.last):
        weight = m.share[k].change
        total, centre = total + weight, centre + weight * m.point[k].lever_a
        normal = ti.select(weight > 0, m.point[k].normal, normal)
    tangent = perpendicular(normal)
    patch.centre, patch.axes, patch.weight = centre / total, rows(normal, tangent, cross(normal, tangent)), total
    xx, xy, yy, is_flat = 0.0, 0.0, 0.0, total > TINY
    for k in range(constraint.first, constraint.last):
        weight, place = m.share[k].change / total, _place(patch, m.point[k])
        xx, xy, yy = xx + weight * place[1] ** 2, xy + weight * place[1] * place[2], yy + weight * place[2] ** 2
        is_flat = is_flat and square(m.point[k].normal - normal) < FLAT_PATCH**2
    half_difference = ti.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    widest = (xx + yy) / 2 + half_difference
    longest = ti.select(xx > yy, vec(0.0, widest - yy, xy), vec(0.0, xy, widest - xx))
    if square(longest) > (THIN_PATCH * widest) ** 2 + TINY:
        tangent = transpose_times(patch.axes, longest / ti.sqrt(square(longest)))
        patch.axes = rows(normal, tangent, cross(normal, tangent))
    patch.spread = vec(0.0, widest, widest - 2 * half_difference)
    patch.spread = ti.select(patch.spread > THIN_PATCH * widest + constraint.slop**2, patch.spread, 0.0)
    return is_flat


@func
def _fill_system(m: Memory, constraint: Row, sides: Struct, patch: Struct, system: Ref) -> None:
    """Each row has the speeds that unit loads give one way, and then the speed that it must gain."""
    first = m.point[constraint.first]
    levers = bundle(lever_a=patch.centre, lever_b=patch.centre + first.lever_b - first.lever_a)
    closing = zero()
    for k in range(constraint.first, constraint.last):
        place = _place(patch, m.point[k])
        closing += m.share[k].change / patch.weight * m.point[k].closing * vec(1.0, place[1], place[2])
    slopes = ti.select(patch.spread > 0, closing / ti.max(patch.spread, TINY), 0.0)
    for way in range(_WAYS + 1):
        velocity, spin_a, spin_b = -sides.velocity, -sides.spin_a, -sides.spin_b
        if way < _WAYS:
            force = ti.select(way < 3, row(patch.axes, way), zero())
            moment = ti.select(way < 3, zero(), row(patch.axes, way - 3))
            moment_a, moment_b = moment + cross(levers.lever_a, force), moment + cross(levers.lever_b, force)
            velocity, spin_a, spin_b = answer(sides, force, moment_a, moment_b)
        moved = bundle(velocity=velocity, spin_a=spin_a, spin_b=spin_b)
        along, about = times(patch.axes, relative(m, moved, levers)), times(patch.axes, spin_a - spin_b)
        if way == _WAYS:
            along += times(patch.axes, across(constraint.belt_velocity, first.normal)) - vec(closing[0], 0.0, 0.0)
            about += vec(0.0, -slopes[2], slopes[1])
        for k in ti.static(range(3)):
            system[7 * k + way], system[7 * (k + 3) + way] = along[k], about[k]


@func
def _solve(system: Ref, least: Ref, changes: Ref) -> None:
    """A way whose pivot is under its `least`, or is left by rounding, keeps the entry of `changes` that it has."""
    for way in range(_WAYS):
        least[way] = ti.max(least[way], DEPENDENT_WAY * system[8 * way])
    for pivot in range(_WAYS):
        is_free = system[8 * pivot] > least[pivot]
        scale = ti.select(is_free, 1 / ti.max(system[8 * pivot], TINY), 0.0)
        for j in range(pivot, _WAYS + 1):
            system[7 * pivot + j] *= scale
        if not is_free:
            system[8 * pivot], system[7 * pivot + _WAYS] = 1.0, changes[pivot]
        for i in range(_WAYS):
            factor = ti.select(i == pivot, 0.0, system[7 * i + pivot])
            for j in range(pivot, _WAYS + 1):
                system[7 * i + j] -= factor * system[7 * pivot + j]
    for way in range(_WAYS):
        changes[way] = system[7 * way + _WAYS]


@func
def _find_wrench(m: Memory, constraint: Row, sides: Struct, patch: Struct, sticks: Bool) -> None:
    """Unless it `sticks`, its friction stays as it is."""
    system, least, changes, spread = _blank(_WAYS * (_WAYS + 1)), _blank(_WAYS), _blank(_WAYS), patch.spread
    _fill_system(m, constraint, sides, patch, system)
    force, moment = zero(), zero()
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        force, moment = force + point.impulse, moment + cross(point.lever_a - patch.centre, point.impulse)
    force, moment = times(patch.axes, force), times(patch.axes, moment)
    # A line bears no moment about itself, and a point none at all.
    arms, immovable = vec(spread[1], spread[2], spread[1]), least_mobility(sides, m.point[constraint.first]) + TINY
    for k in ti.static(range(3)):
        least[k], least[k + 3] = immovable, ti.select(arms[k] > 0, immovable / ti.max(arms[k], TINY), HUGE)
        changes[k + 3] = ti.select(arms[k] > 0, 0.0, -moment[k])
    if not sticks:
        least[1], least[2], least[3], changes[3] = HUGE, HUGE, HUGE, 0.0
    _solve(system, least, changes)
    patch.force, patch.moment = force + part_of(changes, 0), moment + part_of(changes, 3)
    slopes = vec(0.0, -patch.moment[2], patch.moment[1])
    patch.slopes = ti.select(spread > 0, slopes / ti.max(spread, TINY), 0.0)


@formula
def _pressure(m: Memory, patch: Struct, k: Int) -> Real:
    """A point's normal impulse."""
    return m.share[k].change / patch.weight * (at(patch.force, 0) + dot(patch.slopes, _place(patch, m.point[k])))


@func
def _share_out(m: Memory, constraint: Row, patch: Struct) -> Bool:
    """Leave each point's impulse in its `slip` in `share`. Returns whether friction allows them all."""
    load, centre, spread, allowed = patch.force[0], zero(), 0.0, True
    for k in range(constraint.first, constraint.last):
        place, share = _place(patch, m.point[k]), _pressure(m, patch, k) / load
        centre, spread = centre + share * place, spread + share * (place[1] ** 2 + place[2] ** 2)
    spread -= centre[1] ** 2 + centre[2] ** 2
    twist = patch.moment[0] - cross(centre, patch.force)[0]
    twist = ti.select(spread > THIN_PATCH * patch.spread[1] + constraint.slop**2, twist / ti.max(spread, TINY), 0.0)
    for k in range(constraint.first, constraint.last):
        place, share = _place(patch, m.point[k]) - centre, _pressure(m, patch, k) / load
        rubbing = vec(0.0, patch.force[1] - twist * place[2], patch.force[2] + twist * place[1])
        allowed = allowed and (share == 0 or ti.sqrt(square(rubbing)) <= m.point[k].friction * load)
        m.share[k].slip = share * transpose_times(patch.axes, rubbing + vec(load, 0.0, 0.0))
    return allowed


@func
def _weigh_points(m: Memory, constraint: Row) -> None:
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        is_closed = square(point.impulse) > 0 or point.closing < constraint.tolerance
        m.share[k].change = ti.select(is_closed, ti.select(point.area > 0, point.area, constraint.size**2), 0.0)


@func
def _lift_off(m: Memory, constraint: Row, patch: Struct) -> Bool:
    """Take out the points that would have to pull. Returns whether there were any."""
    lifted = False
    for k in range(constraint.first, constraint.last):
        if _pressure(m, patch, k) < 0:
            m.share[k].change, lifted = 0.0, True
    return lifted


@func
def _residual(m: Memory, constraint: Row, sides: Struct) -> Real:
    """The square of the greatest speed at which a point sinks, lifts under load, or slips though it could hold."""
    most = 0.0
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        velocity = relative(m, sides, point) - across(constraint.belt_velocity, point.normal)
        left = speed_left(point, velocity)
        if square(point.impulse) > 0:
            left = ti.max(left, dot(velocity, point.normal) + point.closing)
        most = ti.max(most, left)
    return most * most


@formula
def is_whole_patch(m: Memory, constraint: Row) -> Bool:
    """A fixed body counts as a link where a mechanism may press something against it, as in a vice."""
    kind_a, kind_b = m.body[constraint.body_a].kind, m.body[constraint.body_b].kind
    is_anvil = (kind_b == FIXED) & (m.island[constraint.island].jointed != 0)
    return (ti.min(kind_a, kind_b) >= RIGID) & (has_link(m, constraint) | is_anvil) & (constraint.rebound == 0)


@func
def solve_patch(m: Memory, constraint: Row, sides: Struct) -> Real:
    """Returns the square of the greatest speed that was wrong."""
    none = rows(zero(), zero(), zero())
    patch = bundle(centre=zero(), axes=none, spread=zero(), weight=0.0, force=zero(), moment=zero(), slopes=zero())
    residual, found, sticks, rounds = _residual(m, constraint, sides), False, True, 0
    while residual > constraint.tolerance**2 and not found and rounds < LIFTING_ROUNDS:
        if rounds == 0:
            _weigh_points(m, constraint)
        rounds += 1
        if not _outline(m, constraint, patch):
            break
        _find_wrench(m, constraint, sides, patch, sticks)
        force, friction = patch.force, m.point[constraint.first].friction
        holds = force[0] > 0 and (not sticks or ti.sqrt(force[1] ** 2 + force[2] ** 2) <= friction * force[0])
        if holds:
            if not _lift_off(m, constraint, patch):
                found = not sticks
                if sticks:
                    found = _share_out(m, constraint, patch)
                holds = found
        if not holds or (rounds == LIFTING_ROUNDS and not found):
            rounds, sticks = ti.select(sticks, 0, LIFTING_ROUNDS), False
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        if found:
            rubbing = across(point.impulse, point.normal)
            impulse = ti.select(sticks, m.share[k].slip, rubbing + _pressure(m, patch, k) * point.normal)
            apply(m, sides, point, impulse - point.impulse)
            point.impulse = impulse
        m.share[k].change = 0.0
    return ti.select(found, residual, 0.0)


@func
def even_out(m: Memory, constraint: Row, restarts: Bool) -> None:
    """Due before the warm start. A patch that slips or `restarts` begins with an even load.

    Two jaws can squeeze a part along any line, and a thin elastic layer takes the middle one. The solve then adds only
    the tilt that is needed. Such a layer also closes gaps that would leave a rigid patch pivoting on one corner.
    """
    total, weight, slips, is_flat, normal = zero(), TINY, restarts, True, m.point[constraint.first].normal
    highest, extent, is_loaded = constraint.slop, 0.0, False
    for k in range(constraint.first, constraint.last):
        extent = ti.max(extent, square(m.point[k].lever_a - m.point[constraint.first].lever_a))
        is_loaded |= square(m.point[k].impulse) > 0 and m.point[k].gap <= MOST_SLOP
    if m.body[constraint.body_b].kind == RIGID:
        highest = ti.max(highest, ti.min(FLAT_PATCH * ti.sqrt(extent), MOST_SLOP))
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        if is_loaded and constraint.noise < point.gap <= highest and point.closing < highest / m.world.dt:
            point.closing = own_opening(m, constraint, point)
    _weigh_points(m, constraint)
    for k in range(constraint.first, constraint.last):
        point = m.point[k]
        total, weight = total + point.impulse, weight + m.share[k].change
        slips |= point.sliding != 0 and square(point.impulse) > 0
        is_flat &= square(point.normal - normal) < FLAT_PATCH**2
    for k in range(constraint.first, constraint.last):
        if slips and is_flat:
            m.point[k].impulse = total * (m.share[k].change / weight)
        m.share[k].change = 0.0
