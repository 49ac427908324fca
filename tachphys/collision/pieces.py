"""Convex pieces, from which every solid shape is made: a core, thickened by a radius.

| Kind | Core | Rows of `axes` |
|---|---|---|
| BOX_CORE | a box, which zero half sizes reduce to a segment or a point | its axes |
| CYLINDER_CORE | a cylinder | its axes |
| HULL_CORE | a convex hull, scaled by `scale` about its origin | its axes |
| ARC | the hull of a short arc of a torus's centre line | to its start, to its end, the torus's axis |
| FACET | a triangle of a mesh | its corners, from `centre` |
"""

import math

from tachphys.collision.colliders import Solid
from tachphys.collision.hulls import facing_face, furthest_vertex
from tachphys.core.tables import BOX, CYLINDER, HULL, MESH, TORUS
from tachphys.core.tolerances.collision import (
    ARC_CONE_TOLERANCE,
    BACKFACE_COSINE,
    FACET_CONE_TOLERANCE,
    FLAT_ARC_POWER,
    FLAT_ARC_TOLERANCE,
    LEAST_ARC_WEIGHT,
    TORUS_ARCS,
)
from tachphys.device.algebra import (
    across,
    cross,
    dot,
    largest,
    normalised,
    row,
    rows,
    sign,
    smallest,
    square,
    times,
    transpose_times,
    transposed,
    unit,
    vec,
    zero,
)
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, func, ti
from tachphys.device.memory import Memory, Row

BOX_CORE, CYLINDER_CORE, HULL_CORE, ARC, FACET = range(5)
ARC_HALF_ANGLE = math.pi / TORUS_ARCS
_ARC_COSINE, _ARC_SINE = math.cos(2 * math.pi / TORUS_ARCS), math.sin(2 * math.pi / TORUS_ARCS)


@func
def load_piece(m: Memory, body: Solid, shape: Row, origin: Vec, index: Int) -> Struct:
    """A piece of a shape, whose own origin is at `origin`, in world axes."""
    kind, half, rotation = shape.kind, shape.half, body.rotation
    piece = bundle(
        kind=BOX_CORE,
        centre=origin,
        axes=transposed(rotation),
        half=half,
        radius=0.0,
        index=index,
        body=body,
        scale=1.0,
    )
    if ti.static(m.has.curved_pairs):
        if kind == CYLINDER:
            piece.kind = CYLINDER_CORE
            piece.half = vec(half[0], half[0], half[1])
        elif kind == TORUS:
            start = times(rotation, m.spoke[index].direction)
            axis = row(piece.axes, 2)
            piece.kind = ARC
            piece.axes = rows(start, _ARC_COSINE * start + _ARC_SINE * cross(axis, start), axis)
            piece.radius = half[0]
        elif kind == MESH:
            corners = m.facet[index].corners
            middle = (row(corners, 0) + row(corners, 1) + row(corners, 2)) / 3
            piece.kind = FACET
            piece.centre += times(rotation, middle)
            piece.axes = rows(
                times(rotation, row(corners, 0) - middle),
                times(rotation, row(corners, 1) - middle),
                times(rotation, row(corners, 2) - middle),
            )
        elif kind == HULL:
            piece.kind, piece.index = HULL_CORE, shape.hull_starts
        elif kind != BOX:
            piece.half = vec(0.0, 0.0, half[1])
            piece.radius = half[0]
    return piece


@func
def _highest_corner(piece: Struct, direction: Vec) -> Int:
    heights = times(piece.axes, direction)
    return ti.select(heights[0] == largest(heights), 0, ti.select(heights[1] > heights[2], 1, 2))


@func
def support(m: Memory, piece: Struct, direction: Vec) -> Vec:
    """The point of the core that lies furthest in a direction."""
    along = times(piece.axes, direction)
    weights = sign(along) * piece.half
    if piece.kind == CYLINDER_CORE:
        radial = normalised(vec(along[0], along[1], 0.0)) * piece.half[0]
        weights = vec(radial[0], radial[1], weights[2])
    elif piece.kind == ARC:
        # Write the direction's part in the torus's plane as a weighted sum of the arc's two ends. If it points outside
        # the arc, one weight is negative, and the support point is an end.
        mix = vec(along[0] - _ARC_COSINE * along[1], along[1] - _ARC_COSINE * along[0], 0.0)
        weights = unit(ti.select(along[0] > along[1], 0, 1)) * piece.half[2]
        if mix[0] > LEAST_ARC_WEIGHT and mix[1] > LEAST_ARC_WEIGHT:
            weights = mix * (piece.half[2] / ti.sqrt(square(mix) + 2 * _ARC_COSINE * mix[0] * mix[1]))
    elif piece.kind == FACET:
        weights = unit(_highest_corner(piece, direction))
    elif ti.static(m.has.hulls):
        if piece.kind == HULL_CORE:
            weights = m.hull[furthest_vertex(m, piece.index, along)].position * piece.scale
    return piece.centre + transpose_times(piece.axes, weights)


@func
def middle_of(piece: Struct) -> Vec:
    middle = piece.centre
    if piece.kind == ARC:
        middle += (row(piece.axes, 0) + row(piece.axes, 1)) * (piece.half[2] / 2)
    return middle


@func
def facet_normal(piece: Struct) -> Vec:
    return normalised(cross(row(piece.axes, 1) - row(piece.axes, 0), row(piece.axes, 2) - row(piece.axes, 0)))


@func
def face_towards(piece: Struct, k: Int, target: Vec) -> Vec:
    """The outward normal of the piece's k-th face on the side of a point, for k below 3; zero if it has none.

    A hull has too many to choose by a point: see `hull_normal`.
    """
    offset, normal = target - piece.centre, zero()
    if piece.kind == FACET:
        if k == 0:
            normal = facet_normal(piece)
    elif piece.kind < HULL_CORE and piece.half[2] > 0:
        axis = row(piece.axes, k)
        if piece.half[0] > 0 and (piece.kind == BOX_CORE or k == 2):
            normal = axis * sign(dot(axis, offset))
        elif k == 0:
            normal = normalised(across(offset, row(piece.axes, 2)))
    return normal


@func
def hull_normal(m: Memory, hull: Struct, direction: Vec) -> Vec:
    """The outward normal of the face that faces a direction."""
    face = m.hull_face[facing_face(m, hull.index, times(hull.axes, direction))]
    return transpose_times(hull.axes, row(face.axes, 2))


@func
def is_over_face(piece: Struct, normal: Vec, point: Vec) -> Bool:
    """Whether a point projects onto the flat face that has this normal."""
    offset = across(point - piece.centre, normal)
    over = piece.kind == BOX_CORE and piece.half[0] > 0 and largest(ti.abs(times(piece.axes, offset)) - piece.half) < 0
    if piece.kind == FACET:
        over = True
        for k in ti.static(range(3)):
            start = row(piece.axes, k)
            over = over and dot(cross(row(piece.axes, (k + 1) % 3) - start, offset - start), normal) >= 0
    return over


@func
def is_in_normal_cone(m: Memory, piece: Struct, direction: Vec) -> Bool:
    """Whether a direction is an outward normal of the whole solid at this piece, and not just of the piece alone.

    This removes ghost collisions: the edge between two facets of a flat floor has no sideways normal, and must not trip
    what slides over it.
    """
    faces = True
    if piece.kind == ARC:
        # The direction must be perpendicular to the centre line somewhere along the arc.
        axis = row(piece.axes, 2)
        start, end = dot(cross(axis, row(piece.axes, 0)), direction), dot(cross(axis, row(piece.axes, 1)), direction)
        faces = (
            start * end <= 0
            or ti.min(ti.abs(start), ti.abs(end))
            < ARC_CONE_TOLERANCE + FLAT_ARC_TOLERANCE * dot(axis, direction) ** FLAT_ARC_POWER
        )
    elif piece.kind == FACET:
        facet = m.facet[piece.index]
        local, normal = transpose_times(piece.body.rotation, direction), facet_normal(piece)
        for k in ti.static(range(3)):
            outwards = normalised(cross(row(piece.axes, (k + 1) % 3) - row(piece.axes, k), normal))
            if dot(outwards, direction) > FACET_CONE_TOLERANCE:
                start = row(facet.corners, k)
                onwards = across(row(facet.wings, k) - start, normalised(row(facet.corners, (k + 1) % 3) - start))
                faces = faces and dot(normalised(onwards), local) <= FACET_CONE_TOLERANCE
        if not faces:  # it may still be a normal of the corner that reaches furthest
            corner = _highest_corner(piece, direction)
            first, last = facet.first_spoke, facet.last_spoke
            faces = True
            for s in range(first[corner], last[corner]):
                if dot(m.spoke[s].direction, local) > FACET_CONE_TOLERANCE:
                    faces = False
                    break
        faces = faces and dot(normal, direction) > BACKFACE_COSINE
    return faces


@func
def width(piece: Struct, direction: Vec) -> Real:
    """The piece's extent along a unit direction: too large for a cylinder or hull, and without an arc's length."""
    along = times(piece.axes, direction)
    core = 2 * dot(ti.abs(along), piece.half)
    if piece.kind == FACET:
        core = largest(along) - smallest(along)
    elif piece.kind == ARC:
        core = 0.0
    return core + 2 * piece.radius
