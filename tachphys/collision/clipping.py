"""Turns a contact normal into contact points, by clipping the incident face against the reference face.

A *side* is the part of a core that faces the other piece: a polygon, a segment or a point.
"""

from tachphys.collision.axes import time_of_impact
from tachphys.collision.hulls import facing_face
from tachphys.collision.pieces import ARC, CYLINDER_CORE, FACET, HULL_CORE, facet_normal, support
from tachphys.collision.reduction import add_point
from tachphys.core.tolerances.collision import (
    CAP_COSINE,
    CAP_NUDGE,
    FAR_HULL_CORNERS,
    FAR_HULL_SLOPS,
    HULL_PENALTY,
    INCIDENT_COSINE,
    PARALLEL_SEGMENTS,
    REFERENCE_BIAS,
    REFERENCE_COSINE,
    SEGMENT_PENALTY,
)
from tachphys.device.algebra import (
    across,
    cross,
    dot,
    get,
    largest,
    normalised,
    product,
    put,
    row,
    sign,
    square,
    times,
    transpose_times,
    vector_list,
    zero,
)
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, formula, func, ti
from tachphys.device.memory import Memory

_MOST_CORNERS = 8
"""A cylinder's cap is clipped as an octagon. `_outline` relies on its angle of 45°."""


@func
def _support_face(m: Memory, piece: Struct, direction: Vec) -> Struct:
    """The side of a core that faces a direction: `count` corners at centre + u cos θ + v sin θ, for evenly spaced θ.

    A hull's side is its row `face` of `hull_face`, with u, v and `normal` for its axes.
    """
    side = bundle(count=4, centre=piece.centre, u=zero(), v=zero(), normal=direction, face=-1)
    along, half = times(piece.axes, direction), piece.half
    k = ti.select(ti.abs(along[2]) == largest(ti.abs(along)), 2, ti.select(ti.abs(along[0]) > ti.abs(along[1]), 0, 1))
    i, j = ti.select(k == 0, 1, 0), ti.select(k == 2, 1, 2)
    first, second = row(piece.axes, i) * half[i], row(piece.axes, j) * half[j]
    side.normal = row(piece.axes, k) * sign(along[k])
    side.centre += side.normal * half[k]
    side.u, side.v = first + second, first - second
    if ti.static(m.has.curved_pairs):
        axis = row(piece.axes, 2)
        if piece.kind == FACET:
            side.count, side.centre, side.normal = 3, piece.centre, facet_normal(piece)
            side.u, side.v = row(piece.axes, 0), (row(piece.axes, 1) - axis) / 3**0.5
        elif piece.kind == CYLINDER_CORE and ti.abs(along[2]) > CAP_COSINE:
            side.count, side.normal = _MOST_CORNERS, axis * sign(along[2])
            side.centre = piece.centre + side.normal * half[2]
            side.u = normalised(across(across(direction + CAP_NUDGE * row(piece.axes, 0), axis), axis)) * half[0]
            side.v = cross(axis, side.u)
        elif piece.kind == HULL_CORE:
            if ti.static(m.has.hulls):
                side.face = facing_face(m, piece.index, along)
                face = m.hull_face[side.face]
                axes, side.count = product(face.axes, piece.axes), face.last_corner - face.first_corner
                side.centre = piece.centre + transpose_times(piece.axes, face.centre)
                side.u, side.v, side.normal = row(axes, 0), row(axes, 1), row(axes, 2)
        elif piece.kind == ARC or half[2] == 0:
            side.count, side.centre, side.u, side.v = 1, support(m, piece, direction), zero(), zero()
        elif piece.kind == CYLINDER_CORE or half[0] == 0:
            side.count, side.normal = 2, normalised(across(direction, axis))
            side.centre, side.u, side.v = piece.centre + side.normal * half[0], axis * half[2], zero()
    return side


@func
def _chosen(first: Int, a: Struct, b: Struct) -> Struct:
    """Side a if `first` is set and else side b, with space for its outline."""
    return bundle(
        count=ti.select(first, a.count, b.count),
        centre=ti.select(first, a.centre, b.centre),
        u=ti.select(first, a.u, b.u),
        v=ti.select(first, a.v, b.v),
        normal=ti.select(first, a.normal, b.normal),
        face=ti.select(first, a.face, b.face),
        corners=vector_list(_MOST_CORNERS + 1),
        walls=vector_list(_MOST_CORNERS),
    )


@formula
def _is_of_hull(m: Memory, side: Struct) -> Bool:
    """Its corners may be too many for the lists of `_outline`, so they are worked out as they are needed."""
    return side.face >= 0 if m.has.hulls else False


@func
def _corner(m: Memory, side: Struct, k: Int) -> Vec:
    """The first follows the last. A hull's side may stand on only some of its face's corners."""
    corner = zero()
    if not _is_of_hull(m, side):
        corner = get(side.corners, k)
    elif ti.static(m.has.hulls):
        face, index = m.hull_face[side.face], ti.select(k < side.count, k, 0)
        if side.count < face.last_corner - face.first_corner:
            index = index * (face.last_corner - face.first_corner) // side.count
        place = m.hull_corner[face.first_corner + index].place
        corner = side.centre + place[0] * side.u + place[1] * side.v + place[2] * side.normal
    return corner


@func
def _wall(m: Memory, side: Struct, k: Int, normal: Vec) -> Vec:
    wall = zero()
    if not _is_of_hull(m, side):
        wall = get(side.walls, k)
    elif ti.static(m.has.hulls):
        wall = normalised(cross(_corner(m, side, k + 1) - _corner(m, side, k), normal)) * sign(dot(side.normal, normal))
    return wall


@func
def _outline(m: Memory, side: Struct, normal: Vec) -> None:
    """Fill in a side's corners, and the outward normals of its `walls`: the clipping planes through its edges."""
    cosine = ti.select(
        side.count == 4, 0.0, ti.select(side.count == 3, -0.5, ti.select(side.count > 4, 0.5**0.5, -1.0))
    )
    sine = ti.sqrt(1 - cosine * cosine)
    u, v = side.u, side.v
    put(side.corners, 0, side.centre + u)
    for k in range(ti.select(_is_of_hull(m, side), 0, side.count)):
        before = u
        u, v = cosine * u + sine * v, cosine * v - sine * u
        put(side.corners, k + 1, side.centre + u)
        wall = ti.select(side.count == 2, across(before, normal), cross(u - before, normal))
        put(side.walls, k, normalised(wall) * sign(dot(wall, before)))


@func
def _clip_segment(m: Memory, side: Struct, normal: Vec, start: Vec, end: Vec, tolerance: Real) -> tuple[Real, Real]:
    """The interval of a segment, within 0 to 1, that is inside a side's walls. It is empty if enter > leave."""
    enter, leave = 0.0, 1.0
    for k in range(side.count):
        wall, corner = _wall(m, side, k, normal), _corner(m, side, k)
        before, after = dot(wall, start - corner) - tolerance, dot(wall, end - corner) - tolerance
        crossing = before / (before - after)
        enter = ti.select(before > 0, ti.max(enter, crossing), enter)
        leave = ti.select(after > 0, ti.select(before > 0, -1.0, ti.min(leave, crossing)), leave)
    return enter, leave


@func
def _flatness(m: Memory, side: Struct, normal: Vec) -> Real:
    """How well a side would serve as the reference face. A point cannot serve at all."""
    penalty = ti.select(side.count == 2, SEGMENT_PENALTY, ti.select(_is_of_hull(m, side), HULL_PENALTY, 0.0))
    return ti.select(side.count == 1, -1.0, ti.abs(dot(side.normal, normal)) - penalty)


@func
def _add_vertices_around(
    m: Memory,
    a: Struct,
    b: Struct,
    from_a: Bool,
    reference: Struct,
    face: Int,
    normal: Vec,
    slide: Vec,
    manifold: Struct,
) -> None:
    """Add the vertices that are one edge away from a hull's incident face. They touch next if it rocks or rolls."""
    axes, origin = ti.select(from_a, b.axes, a.axes), ti.select(from_a, b.centre, a.centre + slide)
    rising = reference.normal / dot(normal, reference.normal)
    own_rising, base = times(axes, rising), dot(origin - reference.centre, rising)
    for k in range(m.hull_face[face].first_corner, m.hull_face[face].last_corner):
        corner = m.hull[m.hull_corner[k].vertex]
        for e in range(corner.first_edge, corner.last_edge):
            edge = m.hull_edge[e]
            position, faces = m.hull[edge.vertex].position, edge.faces
            height = base + dot(position, own_rising)
            gap = ti.select(from_a, -height, height) - a.radius - b.radius
            if gap < manifold.margin and faces[0] != face and faces[1] != face:
                point = origin + transpose_times(axes, position)
                enter, leave = _clip_segment(m, reference, normal, point, point, 0.0)
                if enter <= leave:
                    on_a = point - normal * (ti.select(from_a, height, 0.0) + a.radius) - slide
                    add_point(manifold, on_a, normal, gap, edge.vertex)


@func
def clip(m: Memory, pair: Struct, a: Struct, b: Struct, normal: Vec, separation: Real, manifold: Struct) -> Int:
    """Add the corners of the region where the facing sides overlap, seen along the normal. Returns their number."""
    side_a, side_b = _support_face(m, a, -normal), _support_face(m, b, normal)
    is_far = False
    if ti.static(m.has.hulls):
        is_far = separation > pair.closing + FAR_HULL_SLOPS * pair.slop
        if is_far:
            side_a.count = ti.select(side_a.face < 0, side_a.count, ti.min(side_a.count, FAR_HULL_CORNERS))
            side_b.count = ti.select(side_b.face < 0, side_b.count, ti.min(side_b.count, FAR_HULL_CORNERS))
    # Clipping is done where a will be at the time of impact, and the points are moved back afterwards.
    slide = across(pair.motion, normal) * time_of_impact(pair, normal, separation)
    side_a.centre += slide
    from_a = _flatness(m, side_a, normal) > _flatness(m, side_b, normal) + REFERENCE_BIAS
    reference, incident = _chosen(from_a, side_a, side_b), _chosen(from_a, side_b, side_a)
    usable = reference.count > 1 and ti.abs(dot(reference.normal, normal)) > REFERENCE_COSINE
    if reference.count == 2:  # two segments share more than a point only if they are parallel
        usable = (
            usable
            and incident.count == 2
            and square(cross(normalised(reference.u), normalised(incident.u))) < PARALLEL_SEGMENTS
        )
    found = 0
    if usable:
        _outline(m, reference, normal)
        _outline(m, incident, normal)
        # First the incident edges are clipped to the reference face. Then the reference corners that lie under the
        # incident face are added.
        edges = ti.select(incident.count > 2, incident.count, 1)
        covered = incident.count > 2 and ti.abs(dot(incident.normal, normal)) > INCIDENT_COSINE
        for k in range(edges + ti.select(covered, reference.count, 0)):
            start, end, enter, leave = _corner(m, reference, ti.max(k - edges, 0)), zero(), 0.0, 0.0
            if k < edges:
                start, end = _corner(m, incident, k), _corner(m, incident, k + 1)
                enter, leave = _clip_segment(m, reference, normal, start, end, pair.slop)
            else:
                enter, leave = _clip_segment(m, incident, normal, start, start, -pair.slop)
                start += normal * (dot(incident.centre - start, incident.normal) / dot(normal, incident.normal))
            ends = ti.select(enter > leave, 0, ti.select(k < edges and (leave < 1 or incident.count == 2), 2, 1))
            for e in range(ends):
                point = start + (end - start) * ti.select(e, leave, enter)
                height = dot(point - reference.centre, reference.normal) / dot(normal, reference.normal)
                on_a = point - normal * (ti.select(from_a, height, 0.0) + a.radius) - slide
                gap = ti.select(from_a, -height, height) - a.radius - b.radius
                # The feature is a hash of the two pieces and the edge, by which the next manifold finds its warm start.
                add_point(manifold, on_a, normal, gap, ((a.index * 8191 + b.index) * 64 + 2 * k + e) & 0x3FFFFFFF)
                found += 1
        if ti.static(m.has.hulls):
            if incident.face >= 0 and reference.count > 2 and not is_far:
                _add_vertices_around(m, a, b, from_a, reference, incident.face, normal, slide, manifold)
    return found
