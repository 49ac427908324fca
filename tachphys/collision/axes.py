"""Chooses the contact normal of two convex pieces: the axis along which they are, and stay, furthest apart.

`pair` holds the speculative `margin`, a's `motion` relative to b in this step, and the `size`, `noise` and `slop`. All
are in metres.
"""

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
from tachphys.core.tolerances.collision import (
    ARC_CULLING_SINE,
    EDGE_BIAS,
    FACE_BIAS,
    FACET_OVERLAP_SLOPS,
    FLAT_ARC_POWER,
    FLAT_ARC_TOLERANCE,
    GJK_CLEARANCE,
    GJK_NOISES,
    GJK_RESTARTS,
    NO_DIRECTION,
    PARALLEL_BOX_EDGES,
    SAME_DIRECTION,
    SHALLOW_OVERLAP,
)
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
"""Each piece has up to three faces on the side of the other."""


@formula
def new_axis() -> Struct:
    """A candidate axis. `normal` points from b to a, and `point` is the closest point of a's core.

    `separation` is in metres and negative for an overlap; HUGE means that no axis was found.
    """
    return bundle(normal=unit(2), separation=HUGE, score=-HUGE, point=zero())


@formula
def time_of_impact(pair: Struct, normal: Vec, separation: Real) -> Real:
    """The share of the step after which the gap closes. It is 0 for a gap that is within rounding, or stays open."""
    return ti.select(separation > pair.noise, share_of_step(separation, -dot(normal, pair.motion)), 0.0)


@formula
def _score(pair: Struct, normal: Vec, separation: Real) -> Real:
    """The separation at the worse end of the step. An axis that separates now beats every one that does not.

    With this score, a box does not trip over the seam between two others, and a fast one does not pass through a thin
    plate.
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
            if square(normal) < PARALLEL_BOX_EDGES:
                continue
            normal = normalised(normal)
        normal *= sign(dot(normal, offset))
        extent = dot(ti.abs(times(a.axes, normal)), a.half) + dot(ti.abs(times(b.axes, normal)), b.half)
        separation = dot(normal, offset) - extent
        bias = ti.select(k < 3, 0.0, ti.select(k < 6, FACE_BIAS, EDGE_BIAS) * pair.slop)
        score = _score(pair, normal, separation) - bias
        if score > axis.score or separation > pair.margin:
            axis.normal, axis.separation, axis.score = normal, separation, score
        if separation > pair.margin:
            break


@func
def _is_outside_arc(arc: Struct, direction: Vec, leeway: Real) -> Bool:
    """Whether a direction leans so far along an arc that a neighbouring arc must be nearer. `leeway` is in radians."""
    tangent = normalised(row(arc.axes, 1) - row(arc.axes, 0))
    flat = FLAT_ARC_TOLERANCE * dot(row(arc.axes, 2), direction) ** FLAT_ARC_POWER
    return arc.kind == ARC and ti.abs(dot(tangent, direction)) > ARC_CULLING_SINE + leeway + flat


@func
def are_plainly_apart(pair: Struct, a: Struct, b: Struct) -> Bool:
    """A quick rejection for the arcs of a torus, many of which are near anything that it touches.

    Each arc is judged by its midpoint, from which it extends no further than half its length.
    """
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
def general_axes(m: Memory, pair: Struct, a: Struct, b: Struct, face: Struct, nearest: Struct) -> Real:
    """Fill in two candidate axes: the best `face` normal of either piece, and the direction between `nearest` points.

    GJK gives no direction for cores that touch or overlap. So, in place of EPA, a is moved clear along the best
    direction so far and GJK is restarted; this moves towards the direction of least penetration. If the pieces are
    still apart, a is instead advanced to its time of impact, so that a near miss is not taken for a hit.

    The normal of a near miss need not separate the pieces where they are now. So this returns their distance if they
    are known to be apart, and otherwise −HUGE, for a gap that would read as an overlap.
    """
    radii, has_facet = a.radius + b.radius, a.kind == FACET or b.kind == FACET
    guess, guess_separation = normalised(middle_of(a) - middle_of(b)), -HUGE
    if square(guess) < NO_DIRECTION:
        guess = unit(2)
    translation, distance, lifted, over_face = zero(), -HUGE, False, False
    for trial in range(_FACE_TRIALS + GJK_RESTARTS):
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
            found = bound > GJK_NOISES * pair.noise
            if trial == _FACE_TRIALS and bound - radii > GJK_NOISES * pair.noise:
                distance = bound - radii
            normal = ti.select(found, normal, guess)
        if square(normal) < NO_DIRECTION:
            continue
        lowest, highest = support(a, -normal), support(b, normal)
        separation = dot(lowest - highest, normal) - radii
        if separation > pair.margin:
            face.separation, nearest.separation = HUGE, HUGE
            break
        settled = trial > _FACE_TRIALS and square(normal - guess) < SAME_DIRECTION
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
            clear = ti.max(GJK_CLEARANCE * pair.size - radii - ti.select(impact > 0, 0.0, guess_separation), 0.0)
            translation = pair.motion * impact + guess * clear
        elif possible and score > face.score + FACE_BIAS * pair.slop:
            face.normal, face.separation, face.score = normal, separation, score
            # If the deepest corner lands within this face, the face's normal is the answer and GJK is not needed.
            over_face = separation > ti.select(
                has_facet, -FACET_OVERLAP_SLOPS * pair.slop, -SHALLOW_OVERLAP * pair.size - radii
            )
            if trial < 3:
                over_face = over_face and is_over_face(b, normal, lowest + pair.motion * impact)
            else:
                over_face = over_face and is_over_face(a, -normal, highest - pair.motion * impact)
    if has_facet:
        _drop_if_behind(pair, a, b, face, nearest, distance > 0)
    return ti.select(has_facet, -HUGE, distance)


@func
def _drop_if_behind(pair: Struct, a: Struct, b: Struct, face: Struct, nearest: Struct, apart: Bool) -> None:
    """Discard an axis along which a piece lies behind a facet, rather than penetrating it.

    A facet has no inside. A piece is behind it if the two do not cross, or if more than half of it is past.
    """
    for k in range(2):
        normal, separation = (
            ti.select(k, nearest.normal, face.normal),
            ti.select(k, nearest.separation, face.separation),
        )
        if separation < -FACET_OVERLAP_SLOPS * pair.slop and (
            apart or -2 * separation > ti.max(width(a, normal), width(b, normal))
        ):
            if k:
                nearest.separation = HUGE
            else:
                face.separation = HUGE
