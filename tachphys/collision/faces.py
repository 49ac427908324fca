"""The narrow phase for soft faces: against other soft faces, their own body's included, and against solids."""

from tachphys.collision.bounds import overlap
from tachphys.collision.features import corner_on_face, edge_on_edge
from tachphys.collision.grains import point_on_primitive
from tachphys.collision.patches import blank_patch, link_meeting, load_face, load_facet, new_meeting, stand_for_solid
from tachphys.collision.primitives import distance_to
from tachphys.collision.triangles import nearest_on_triangle
from tachphys.device.algebra import (
    cross,
    dot,
    largest,
    length,
    normalised,
    row,
    rows,
    smallest,
    square,
    times,
    transpose_times,
    unit,
    zero,
)
from tachphys.device.language import Bool, Int, Struct, Vec, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.state.positions import between
from tachphys.state.tables import BODY_PROXY, MESH, RIGID

_BULGE = 0.004
"""How far a round body may sink between a face's nodes, as a share of their spacing, before the face itself holds it.

On a fine mesh the nodes then do all the work, and the surface is not stiffened by more contacts than it has nodes.
"""


@formula
def _in_reach(pair: Struct, a: Struct, b: Struct) -> Bool:
    """Whether b comes near the plane of a."""
    heights = times(b.corners, a.normal) - dot(row(a.corners, 0), a.normal)
    return ti.min(pair.margin - smallest(heights), largest(heights) + pair.margin) > 0


@func
def _touch_patches(m: Memory, pair: Struct, a: Struct, b: Struct, body: Row, nodes_too: Bool) -> None:
    """Tries a's three corners on b, b's on a, and the nine pairs of edges; each only for the patches that own it."""
    for feature in range(ti.select(nodes_too, 0, 3), 15):
        meeting = new_meeting()
        if feature < 3:
            if (a.owns >> feature) & 1:
                meeting.on_a = unit(feature)
                meeting.on_b = corner_on_face(m, pair, a, feature, body, b, meeting)
        elif feature < 6:
            if (b.owns >> (feature - 3)) & 1:
                meeting.on_b = unit(feature - 3)
                meeting.on_a = corner_on_face(m, pair, b, feature - 3, body, a, meeting)
                meeting.normal = -meeting.normal
        else:
            i = ti.select(feature < 9, 0, ti.select(feature < 12, 1, 2))
            j = feature - 6 - 3 * i
            if (a.owns >> (3 + i)) & (b.owns >> (3 + j)) & 1:
                edge_on_edge(pair, a, i, b, j, meeting)
        if meeting.found:
            link_meeting(m, pair, a, b, meeting, 4 + 16 * b.index + feature)


@func
def _face_on_round(m: Memory, pair: Struct, a: Struct, body: Row, centre: Vec, meeting: Struct) -> None:
    """A sphere, capsule or torus: go back and forth between the nearest points of its core and of the face."""
    shape, rotation = m.shape[body.shape], body.rotation
    weights, core = zero() + 1 / 3, zero()
    for _ in range(8):
        point = transpose_times(a.corners, weights)
        distance, normal = distance_to(shape, transpose_times(rotation, point - centre))
        before, core = core, point - times(rotation, normal) * (distance + shape.half[0])
        if length(core - before) < 1e-3 * pair.size:
            break
        weights = nearest_on_triangle(row(a.corners, 0) - core, row(a.corners, 1) - core, row(a.corners, 2) - core)
    point = transpose_times(a.corners, weights)
    normal = ti.select(smallest(weights) > 0, -a.normal, normalised(point - core))
    gap = dot(point - core, normal) - shape.half[0] + _BULGE * ti.min(pair.size, shape.half[0])
    meeting.found = (
        largest(weights) < 1 and -shape.half[0] - pair.depth < gap < pair.margin and dot(normal, a.normal) < 0.1
    )
    meeting.on_a, meeting.point, meeting.normal, meeting.gap = weights, point, normal, gap


@func
def _touch_primitive(m: Memory, pair: Struct, a: Struct, b: Struct, body: Row) -> None:
    """The face's own nodes, unless the body is fixed and they are clamped to it directly; then a round body's bulge."""
    shape = m.shape[body.shape]
    for feature in range(
        ti.select(body.kind == RIGID, 0, 3), ti.select(shape.last_facet_branch > shape.first_facet_branch, 3, 4)
    ):
        meeting = new_meeting()
        if feature == 3:
            _face_on_round(m, pair, a, body, b.centre, meeting)
        elif (a.owns >> feature) & 1:
            node = m.node[slot(m.face[a.index], "nodes", feature)]
            point_on_primitive(m, pair, node, body, between(m, node, m.node[body.node]), meeting)
            meeting.on_a, meeting.point = unit(feature), row(a.corners, feature)
        if meeting.found:
            link_meeting(m, pair, a, b, meeting, feature)


@func
def is_within_reach(m: Memory, p: Int) -> Bool:
    """A quick look, from a face's corners alone, before the whole of both patches is loaded."""
    ours, theirs = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    nodes, margin = m.face[ours.item].nodes, ours.reach + theirs.reach
    origin = m.node[nodes[0]]
    b, c = between(m, origin, m.node[nodes[1]]), between(m, origin, m.node[nodes[2]])
    within = True
    if theirs.kind != BODY_PROXY:
        others, normal = m.face[theirs.item].nodes, normalised(cross(b, c))
        corners = rows(
            between(m, origin, m.node[others[0]]),
            between(m, origin, m.node[others[1]]),
            between(m, origin, m.node[others[2]]),
        )
        heights = times(corners, normal)
        within = smallest(heights) < margin and largest(heights) > -margin
        # Also along the line between their middles, which parts faces that lie side by side.
        line = normalised(transpose_times(corners, zero() + 1) - b - c)
        within = within and smallest(times(corners, line)) - ti.max(dot(b, line), dot(c, line), 0.0) < margin
    elif m.shape[m.body[theirs.body].shape].kind != MESH:
        body, middle = m.body[theirs.body], (b + c) / 3
        local = transpose_times(body.rotation, middle - between(m, origin, m.node[body.node]))
        distance, _ = distance_to(m.shape[body.shape], local)
        within = distance - margin < ti.sqrt(ti.max(square(middle), square(b - middle), square(c - middle)))
    return within


@func
def touch_face(m: Memory, p: Int) -> None:
    ours, theirs = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    solid = theirs.kind == BODY_PROXY
    face, body = m.face[ours.item], m.body[theirs.body]
    origin, shape = m.node[face.nodes[0]], m.shape[body.shape]
    a, b = blank_patch(), blank_patch()
    load_face(m, a, ours.item, origin)
    size, noise = face.size, 4 * m.world.rounding * face.size
    pair = bundle(index=p, radius=0.0, size=size, margin=ours.reach + theirs.reach, depth=0.3 * face.depth, noise=noise)
    k, last, low, high = 0, 1, zero(), zero()
    if solid:
        stand_for_solid(b, body, between(m, origin, m.node[body.node]))
        pair.noise += m.world.rounding * length(b.centre)
        if shape.kind != MESH:
            _touch_primitive(m, pair, a, b, body)
        k, last = shape.first_facet_branch, shape.last_facet_branch
        first = transpose_times(body.rotation, row(a.corners, 0) - b.centre)
        second = transpose_times(body.rotation, row(a.corners, 1) - b.centre)
        third = transpose_times(body.rotation, row(a.corners, 2) - b.centre)
        low, high = ti.min(first, second, third) - pair.margin, ti.max(first, second, third) + pair.margin
    else:
        load_face(m, b, theirs.item, origin)
        pair.size = ti.min(size, m.face[theirs.item].size)
        pair.depth = 0.3 * ti.min(face.depth, m.face[theirs.item].depth)
    while k < last:
        loaded = not solid
        k += 1
        if solid:
            branch = m.branch[k - 1]
            if not overlap(low, high, branch.low, branch.high):
                k = branch.skip
            elif branch.piece >= 0:
                load_facet(m, b, branch.piece, body, b.centre)
                loaded = True
        if loaded and _in_reach(pair, a, b) and _in_reach(pair, b, a):
            _touch_patches(m, pair, a, b, body, not solid or shape.kind == MESH)
