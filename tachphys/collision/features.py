"""Where two triangles of different surfaces can touch: a corner on a face, or an edge across an edge.

Surfaces are one-sided. Gaps are signed, so a shallow overlap is seen and eased out.
"""

from tachphys.collision.margins import share_of_step
from tachphys.collision.patches import is_extreme_corner
from tachphys.device.algebra import (
    TINY,
    across,
    cross,
    dot,
    length,
    limited,
    normalised,
    row,
    sign,
    square,
    transpose_times,
    unit,
    vec,
)
from tachphys.device.language import Int, Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row

_CONE_TOLERANCE = 0.35
_LEAST_RIDGE = 0.05
"""In radians. Two edges that are flatter than this together cannot cut deeper than about 1% of their length."""


@formula
def _after(k: Int) -> Int:
    return ti.select(k == 2, 0, k + 1)


@func
def corner_on_face(m: Memory, pair: Struct, owner: Struct, k: Int, body: Row, face: Struct, contact: Struct) -> Vec:
    """Corner k of `owner`, a patch of `body`, against a face. Returns the weights on the face."""
    point, normal, weights = row(owner.corners, k), face.normal, unit(0)
    gap = dot(point - row(face.corners, 0), normal)
    if -pair.depth < gap < pair.margin:
        motion = row(owner.moves, k) - transpose_times(face.moves, vec(1.0, 1.0, 1.0)) / 3
        landing = point + motion * share_of_step(gap, -dot(motion, normal))
        area = dot(
            cross(row(face.corners, 1) - row(face.corners, 0), row(face.corners, 2) - row(face.corners, 0)), normal
        )
        inside = area > 0
        for j in ti.static(range(3)):
            start = row(face.corners, j)
            edge, wing = row(face.corners, (j + 1) % 3) - start, row(face.wings, j) - start
            weight = dot(cross(edge, landing - start), normal) / (area + TINY)
            weights[(j + 2) % 3] = ti.max(weight, 0.0)
            # A corner still in the air may yet come down on the face. One sunk under a concave edge is under neither.
            concave = dot(wing, normal) > 0.02 * pair.size
            sunk = ti.select(concave, ti.max(-gap, 0.0) / pair.size + 0.01, 0.0)
            inside = inside and weight > -ti.select(gap > 0.01 * pair.size, 0.05, 0.002 + sunk)
            if inside and not concave and gap < -0.002 * pair.size:  # it may have come in through the next face
                inside = dot(point - start, normalised(cross(wing, edge))) < 0.7 * gap
        if inside and is_extreme_corner(m, owner, k, body, -normal):
            contact.found, contact.point, contact.normal, contact.gap = 1, point, normal, gap
    return weights / (weights[0] + weights[1] + weights[2] + TINY)


@func
def _flanks(patch: Struct, k: Int) -> tuple[Vec, Vec]:
    """The unit vectors that leave edge k squarely along its two faces."""
    start = row(patch.corners, k)
    along = normalised(row(patch.corners, _after(k)) - start)
    return cross(patch.normal, along), normalised(across(row(patch.wings, k) - start, along))


@func
def _ridge_angle(normal: Vec, own: Vec, other: Vec) -> Real:
    """Roughly the angle by which the surface bends away at an edge; negative in a concave."""
    return -length(own + other) * sign(dot(other, normal))


@func
def edge_on_edge(pair: Struct, a: Struct, i: Int, b: Struct, j: Int, contact: Struct) -> None:
    start_a, start_b = row(a.corners, i), row(b.corners, j)
    edge_a, edge_b = row(a.corners, _after(i)) - start_a, row(b.corners, _after(j)) - start_b
    both = cross(edge_a, edge_b)
    area, offset = square(both), start_b - start_a
    # Nearly parallel edges meet at their ends, which are corners on faces.
    if area > 1e-3 * square(edge_a) * square(edge_b) and dot(offset, both) ** 2 < pair.margin**2 * area:
        s, t = dot(cross(offset, edge_b), both) / area, dot(cross(offset, edge_a), both) / area
        if -0.5 < s < 1.5 and -0.5 < t < 1.5:
            own_a, other_a = _flanks(a, i)
            own_b, other_b = _flanks(b, j)
            outwards = b.normal + cross(other_b, normalised(edge_b))
            facing = a.normal + cross(other_a, normalised(edge_a))
            normal = normalised(both) * sign(dot(both, outwards))
            gap = -dot(offset, normal)
            on_a, on_b = unit(i) + s * (unit(_after(i)) - unit(i)), unit(j) + t * (unit(_after(j)) - unit(j))
            motion = transpose_times(a.moves, on_a) - transpose_times(b.moves, on_b)
            offset -= motion * share_of_step(gap, -dot(motion, normal))
            s, t = dot(cross(offset, edge_b), both) / area, dot(cross(offset, edge_a), both) / area
            tilt = ti.max(dot(normal, own_b), dot(normal, other_b), -dot(normal, own_a), -dot(normal, other_a))
            ridges = _ridge_angle(a.normal, own_a, other_a) + _ridge_angle(b.normal, own_b, other_b)
            past_ends = ti.max(ti.abs(s - 0.5) - 0.5, ti.abs(t - 0.5) - 0.5)
            within = past_ends < ti.select(gap > 0.01 * pair.size, 0.05, 0.002)
            if (
                within
                and gap > -pair.depth
                and tilt < _CONE_TOLERANCE
                and ridges > _LEAST_RIDGE
                and dot(facing, normal) < 0
            ):
                s, t = limited(s, 0.0, 1.0), limited(t, 0.0, 1.0)
                contact.found, contact.point, contact.normal, contact.gap = 1, start_a + s * edge_a, normal, gap
                contact.on_a = unit(i) * (1 - s) + unit(_after(i)) * s
                contact.on_b = unit(j) * (1 - t) + unit(_after(j)) * t
