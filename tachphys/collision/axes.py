"""Chooses the contact normal of two convex pieces: the axis along which they are, and stay, furthest apart."""

from tachphys.collision.gjk import closest_points
from tachphys.collision.margins import share_of_step
from tachphys.collision.pieces import (
    ARC,
    ARC_HALF_ANGLE,
    FACET,
    face_towards,
    is_in_normal_cone,
    is_over_face,
    middle_of,
    support,
    width,
)
from tachphys.collision.triangles import nearest_on_triangle
from tachphys.core.registers import keep_in_loop
from tachphys.device.algebra import (
    HUGE,
    TINY,
    cross,
    dot,
    length,
    normalised,
    row,
    sign,
    square,
    times,
    transpose_times,
    unit,
    zero,
)
from tachphys.device.language import Bool, Real, Struct, Vec, bundle, formula, func, ti
from tachphys.device.memory import Memory

_FACE_TRIALS = 6
_ROUNDS = 6


@formula
def new_axis() -> Struct:
    """`normal` points from b to a; `point` is a's nearest, on its core. A separation of HUGE means no such axis."""
    return bundle(normal=unit(2), separation=HUGE, score=-HUGE, point=zero())


@formula
def time_of_impact(pair: Struct, normal: Vec, separation: Real) -> Real:
    """As a share of the step. A gap within rounding is closed already."""
    return ti.select(separation > pair.noise, share_of_step(separation, -dot(normal, pair.motion)), 0.0)


@formula
def _score(pair: Struct, normal: Vec, separation: Real) -> Real:
    """The separation at the worse end of the step. An axis that separates now beats every one that does not.

    So a box does not trip over the seam between two others, and a fast one does not pass through a thin plate.
    """
    coming = ti.select(separation < -pair.slop, -length(pair.motion), ti.min(dot(normal, pair.motion), 0.0))
    return separation + coming


@func
def box_axis(pair: Struct, a: Struct, b: Struct, axis: Struct) -> None:
    """The separating-axis test for two boxes: six faces, then nine pairs of edges."""
    offset = a.centre - b.centre
    for k in range(15):
        normal = ti.select(k < 3, row(b.axes, k), row(a.axes, k - 3))
        if k >= 6:
            normal = cross(row(a.axes, (k - 6) // 3), row(b.axes, k % 3))
            if square(normal) < 1e-5:
                continue
            normal = normalised(normal)
        normal *= sign(dot(normal, offset))
        extent = dot(ti.abs(times(a.axes, normal)), a.half) + dot(ti.abs(times(b.axes, normal)), b.half)
        separation = dot(normal, offset) - extent
        score = _score(pair, normal, separation) - ti.select(k < 3, 0.0, ti.select(k < 6, 0.1, 2.0) * pair.slop)
        if score > axis.score or separation > pair.margin:
            axis.normal, axis.separation, axis.score = normal, separation, score
        if separation > pair.margin:
            break


@func
def _is_outside_arc(arc: Struct, direction: Vec, leeway: Real) -> Bool:
    """Whether a direction is so far from square to an arc that a neighbouring arc must be nearer."""
    tangent = normalised(row(arc.axes, 1) - row(arc.axes, 0))
    return (
        arc.kind == ARC
        and ti.abs(dot(tangent, direction)) > 0.1 + leeway + 0.15 * dot(row(arc.axes, 2), direction) ** 8
    )


@func
def are_plainly_apart(pair: Struct, a: Struct, b: Struct) -> Bool:
    """A torus has many arcs near anything that it touches. Judging each by its middle rules out most of them."""
    apart = False
    if (a.kind == ARC and b.kind >= ARC) or (b.kind == ARC and a.kind == FACET):
        start, end = middle_of(a), middle_of(b)
        if a.kind == FACET or b.kind == FACET:
            corners, offset = (
                ti.select(a.kind == FACET, a.axes, b.axes),
                ti.select(a.kind == FACET, start - end, end - start),
            )
            weights = nearest_on_triangle(row(corners, 0) + offset, row(corners, 1) + offset, row(corners, 2) + offset)
            start += transpose_times(corners, weights) * ti.select(a.kind == FACET, 1.0, -1.0)
        distance, direction = length(start - end), normalised(start - end)
        bulk = ARC_HALF_ANGLE * (ti.select(a.kind == ARC, a.half[2], 0.0) + ti.select(b.kind == ARC, b.half[2], 0.0))
        leeway = (bulk + length(pair.motion)) / (distance + TINY)
        apart = distance - bulk - a.radius - b.radius > pair.margin
        apart = apart or _is_outside_arc(a, direction, leeway) or _is_outside_arc(b, direction, leeway)
    return apart


@func
def general_axes(m: Memory, pair: Struct, a: Struct, b: Struct, face: Struct, nearest: Struct) -> None:
    """Find the best face of either piece, and the shortest way between them.

    The shortest way is ill defined for cores that touch or overlap. So a is lifted clear along the best direction so
    far, and the search repeats from there; this climbs to the way of least overlap. For pieces that are still apart,
    a is instead moved on to where it would land, so that a near miss is not taken for a hit.
    """
    radii, has_facet = a.radius + b.radius, a.kind == FACET or b.kind == FACET
    guess, guess_separation = normalised(middle_of(a) - middle_of(b)), -HUGE
    if square(guess) < 0.5:
        guess = unit(2)
    translation, apart, lifted, over_face = zero(), False, False, False
    for trial in range(_FACE_TRIALS + _ROUNDS):
        keep_in_loop(m, trial, "axes", a, b)
        normal, point, found = zero(), zero(), True
        if trial < 3:
            normal = face_towards(b, trial, middle_of(a))
        elif trial < _FACE_TRIALS:
            normal = -face_towards(a, trial - 3, middle_of(b))
        elif over_face:
            break
        else:
            normal, point, bound = closest_points(a, b, translation, guess, pair.noise)
            found = bound > 4 * pair.noise
            apart = apart or (trial == _FACE_TRIALS and bound - radii > 4 * pair.noise)
            normal = ti.select(found, normal, guess)
        if square(normal) < 0.5:
            continue
        lowest, highest = support(a, -normal), support(b, normal)
        separation = dot(lowest - highest, normal) - radii
        if separation > pair.margin:
            face.separation, nearest.separation = HUGE, HUGE
            break
        settled = trial > _FACE_TRIALS and square(normal - guess) < 1e-8
        if separation > guess_separation or (trial >= _FACE_TRIALS and found):
            guess, guess_separation = normal, separation
        score, impact = _score(pair, normal, separation), time_of_impact(pair, normal, separation)
        possible = found and is_in_normal_cone(m, a, -normal) and is_in_normal_cone(m, b, normal)
        if trial >= _FACE_TRIALS:
            if found:
                nearest.normal, nearest.point, nearest.score = normal, point, score
                nearest.separation = ti.select(possible, separation, HUGE)
            lifted = lifted or not found
            if found and (settled or not (lifted or impact > 0)):
                break
            clear = ti.max(0.02 * pair.size - radii - ti.select(impact > 0, 0.0, guess_separation), 0.0)
            translation = pair.motion * impact + guess * clear
        elif possible and score > face.score + 0.1 * pair.slop:
            face.normal, face.separation, face.score = normal, separation, score
            # A corner that comes down over_face on a face is the shortest way, with no need to search.
            over_face = separation > ti.select(has_facet, -10 * pair.slop, -0.02 * pair.size - radii)
            if trial < 3:
                over_face = over_face and is_over_face(b, normal, lowest + pair.motion * impact)
            else:
                over_face = over_face and is_over_face(a, -normal, highest - pair.motion * impact)
    if has_facet:
        _drop_if_behind(pair, a, b, face, nearest, apart)


@func
def _drop_if_behind(pair: Struct, a: Struct, b: Struct, face: Struct, nearest: Struct, apart: Bool) -> None:
    """A facet has no inside. A piece that does not cross it, or is mostly past it, is behind it, not sunk in it."""
    for k in range(2):
        normal, separation = (
            ti.select(k, nearest.normal, face.normal),
            ti.select(k, nearest.separation, face.separation),
        )
        if separation < -10 * pair.slop and (apart or -2 * separation > ti.max(width(a, normal), width(b, normal))):
            if k:
                nearest.separation = HUGE
            else:
                face.separation = HUGE
