"""Chooses the contact normal of two convex pieces: the axis along which they are, and stay, furthest apart.

`pair` holds the speculative `margin`, a's `motion` relative to b in this step, and the `size`, `noise` and `slop`. All
are in metres.
"""

import itertools

from tachphys.collision.bits import lowest_bit
from tachphys.collision.gjk import closest_points
from tachphys.collision.margins import share_of_step
from tachphys.collision.pieces import (
    ARC,
    ARC_HALF_ANGLE,
    FACET,
    HULL_CORE,
    face_towards,
    hull_normal,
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
    EDGE_NOISES,
    FACE_BIAS,
    FACET_OVERLAP_SLOPS,
    FLAT_ARC_POWER,
    FLAT_ARC_TOLERANCE,
    GJK_CLEARANCE,
    GJK_NOISES,
    GJK_RESTARTS,
    HULL_SHRINKING,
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
    largest,
    length,
    normalised,
    product,
    row,
    sign,
    square,
    times,
    transpose_times,
    transposed,
    unit,
    zero,
)
from tachphys.device.language import Bool, Int, Mat, Real, Struct, Vec, at, bundle, formula, func, let, ti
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


@formula
def _try_axis(pair: Struct, axis: Struct, normal: Vec, separation: Real, bias: float) -> None:
    """One that separates by more than the margin is kept, whatever follows."""
    score = let(_score(pair, normal, separation) - bias * pair.slop)
    is_better = let(((score > axis.score) | (separation > pair.margin)) & (axis.separation <= pair.margin))
    for name, value in (("normal", normal), ("separation", separation), ("score", score)):
        getattr(axis, name)._assign(ti.select(is_better, value, getattr(axis, name)))


@formula
def _promising_edges(a: Struct, b: Struct, cosines: Mat, offset: Vec, least: Real, noise: Real) -> Int:
    """A bit for each pair of edges that may separate by more than `least`. `offset` is in a's axes."""
    promising = let(0)
    for i, j in itertools.product(range(3), repeat=2):
        (i1, i2), (j1, j2) = (((k + 1) % 3, (k + 2) % 3) for k in (i, j))
        first, second = let(at(cosines, i1, j)), let(at(cosines, i2, j))
        extent = at(a.half, i1) * ti.abs(second) + at(a.half, i2) * ti.abs(first)
        extent = extent + at(b.half, j1) * ti.abs(at(cosines, i, j2)) + at(b.half, j2) * ti.abs(at(cosines, i, j1))
        apart, sine_squared = (
            ti.abs(at(offset, i2) * first - at(offset, i1) * second),
            let(first * first + second * second),
        )
        may = (apart - extent + noise > least * ti.sqrt(sine_squared)) & (sine_squared >= PARALLEL_BOX_EDGES)
        promising = let(promising | ti.select(may, 1 << (3 * i + j), 0))
    return promising


@func
def box_axis(pair: Struct, a: Struct, b: Struct, axis: Struct) -> None:
    """The separating-axis test for two boxes: six faces, then nine pairs of edges."""
    offset, cosines = a.centre - b.centre, product(a.axes, transposed(b.axes))
    in_a, in_b = times(a.axes, offset), times(b.axes, offset)
    beyond_a = ti.abs(in_a) - a.half - times(ti.abs(cosines), b.half)
    beyond_b = ti.abs(in_b) - b.half - transpose_times(ti.abs(cosines), a.half)
    if ti.max(largest(beyond_a), largest(beyond_b)) <= pair.margin:
        axis.separation = -HUGE
        for k in ti.static(range(3)):
            _try_axis(pair, axis, row(b.axes, k) * sign(in_b[k]), beyond_b[k], 0.0)
        for k in ti.static(range(3)):
            _try_axis(pair, axis, row(a.axes, k) * sign(in_a[k]), beyond_a[k], FACE_BIAS)
        # The short form loses digits for edges that are nearly parallel, so it only chooses which to work out in full.
        noise = EDGE_NOISES * pair.noise
        edges = _promising_edges(a, b, cosines, in_a, axis.score + EDGE_BIAS * pair.slop, noise)
        while edges != 0 and axis.separation <= pair.margin:
            k = lowest_bit(edges)
            edges &= edges - 1
            normal = normalised(cross(row(a.axes, k // 3), row(b.axes, k % 3)))
            normal *= sign(dot(normal, offset))
            extent = dot(ti.abs(times(a.axes, normal)), a.half) + dot(ti.abs(times(b.axes, normal)), b.half)
            _try_axis(pair, axis, normal, dot(normal, offset) - extent, EDGE_BIAS)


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
def _aim_at_hulls(m: Memory, pair: Struct, a: Struct, b: Struct, guess: Vec) -> tuple[Vec, Bool]:
    """The direction from b to a, by which a hull's face is chosen; and whether the two are too far apart to touch.

    Hulls are shrunk a little for this, so that GJK has a direction even when they touch.
    """
    lost = ti.select(a.kind == HULL_CORE, a.body.shape.radius, 0.0)
    lost += ti.select(b.kind == HULL_CORE, b.body.shape.radius, 0.0)
    enough = pair.margin + a.radius + b.radius + HULL_SHRINKING * lost
    a.scale, b.scale = 1 - HULL_SHRINKING, 1 - HULL_SHRINKING
    direction, _, bound = closest_points(m, a, b, zero(), guess, pair.noise, enough)
    a.scale, b.scale = 1.0, 1.0
    is_apart = bound > enough
    if bound > pair.margin and not is_apart:
        between = dot(support(m, a, -direction) - support(m, b, direction), direction)
        is_apart = between - a.radius - b.radius > pair.margin
    return direction, is_apart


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
    aim, trials = guess, _FACE_TRIALS + GJK_RESTARTS
    if ti.static(m.has.hulls):
        if a.kind == HULL_CORE or b.kind == HULL_CORE:
            aim, is_apart = _aim_at_hulls(m, pair, a, b, guess)
            guess, trials = aim, ti.select(is_apart, 0, trials)
    for trial in range(trials):
        keep_in_loop(m, trial, "axes", a, b)
        normal, point, found = zero(), zero(), True
        if trial < 3:
            normal = face_towards(b, trial, middle_of(a))
            if ti.static(m.has.hulls):
                if trial == 0 and b.kind == HULL_CORE:
                    normal = hull_normal(m, b, aim)
        elif trial < _FACE_TRIALS:
            normal = -face_towards(a, trial - 3, middle_of(b))
            if ti.static(m.has.hulls):
                if trial == 3 and a.kind == HULL_CORE:
                    normal = -hull_normal(m, a, -aim)
        elif over_face:
            break
        else:
            normal, point, bound = closest_points(m, a, b, translation, guess, pair.noise, HUGE)
            found = bound > GJK_NOISES * pair.noise
            if trial == _FACE_TRIALS and bound - radii > GJK_NOISES * pair.noise:
                distance = bound - radii
            normal = ti.select(found, normal, guess)
        if square(normal) < NO_DIRECTION:
            continue
        lowest, highest = support(m, a, -normal), support(m, b, normal)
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
