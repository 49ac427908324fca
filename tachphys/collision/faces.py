"""The narrow phase for soft faces: against other soft faces, their own body's included, and against solids."""

from tachphys.collision.bits import lowest_bit
from tachphys.collision.bounds import overlap
from tachphys.collision.colliders import Solid, in_shape_axes, origin_of, shape_of, solid_of
from tachphys.collision.features import corner_on_face, edge_on_edge
from tachphys.collision.grains import point_on_primitive
from tachphys.collision.patches import (
    add_contact,
    blank_patch,
    load_face,
    load_facet,
    mend_at_seam,
    new_contact,
    normal_of,
    stand_for_solid,
)
from tachphys.collision.primitives import distance_to
from tachphys.collision.screening import are_within_margin, candidates
from tachphys.collision.triangles import nearest_on_triangle
from tachphys.core.carriers import is_carried
from tachphys.core.positions import between
from tachphys.core.registers import keep_in_loop
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import BODY_PROXY, MESH, PLANE, RIGID
from tachphys.core.tolerances.collision import (
    NOISE_LENGTHS,
    ROUND_BACKFACE_COSINE,
    ROUND_ITERATIONS,
    ROUND_SINKING,
    ROUND_TOLERANCE,
)
from tachphys.device.algebra import (
    dot,
    largest,
    length,
    normalised,
    product,
    row,
    rows,
    smallest,
    square,
    times,
    transpose_times,
    unit,
    zero,
)
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, func, ti
from tachphys.device.memory import Memory, Row, slot


@func
def _touch_patches(m: Memory, pair: Struct, a: Struct, b: Struct, body: Solid, features: Int) -> None:
    """Add the contacts of two triangles. `features` has a bit for each test to make, as `candidates` returns them."""
    while features != 0:
        feature = lowest_bit(features)
        features &= features - 1
        keep_in_loop(m, feature, "corners", a, b)
        contact = new_contact()
        if feature < 3:
            contact.on_a = unit(feature)
            contact.on_b = corner_on_face(m, pair, a, feature, body, b, contact)
        elif feature < 6:
            contact.on_b = unit(feature - 3)
            contact.on_a = corner_on_face(m, pair, b, feature - 3, body, a, contact)
            contact.normal = -contact.normal
        else:
            i = ti.select(feature < 9, 0, ti.select(feature < 12, 1, 2))
            edge_on_edge(pair, a, i, b, feature - 6 - 3 * i, contact)
        mend_at_seam(m, pair, a, b, contact)
        if contact.found:
            add_contact(m, pair, a, b, contact, 4 + 16 * b.index + feature)


@func
def _face_on_round(m: Memory, pair: Struct, a: Struct, body: Solid, shape: Row, origin: Vec, contact: Struct) -> None:
    """The contact of a face with a sphere, capsule or torus, by projecting in turn onto its core and onto the face."""
    rotation = body.rotation
    weights, core = zero() + 1 / 3, zero()
    for _ in range(ROUND_ITERATIONS):
        point = transpose_times(a.corners, weights)
        distance, normal = distance_to(shape, transpose_times(rotation, point - origin))
        before, core = core, point - times(rotation, normal) * (distance + shape.half[0])
        if length(core - before) < ROUND_TOLERANCE * pair.size:
            break
        weights = nearest_on_triangle(row(a.corners, 0) - core, row(a.corners, 1) - core, row(a.corners, 2) - core)
    point = transpose_times(a.corners, weights)
    normal = ti.select(smallest(weights) > 0, -a.normal, normalised(point - core))
    gap = dot(point - core, normal) - shape.half[0] + ROUND_SINKING * ti.min(pair.size, shape.half[0])
    contact.found = (
        largest(weights) < 1
        and -shape.half[0] - pair.depth < gap < pair.margin
        and dot(normal, a.normal) < ROUND_BACKFACE_COSINE
    )
    contact.on_a, contact.point, contact.normal, contact.gap = weights, point, normal, gap


@func
def _touch_primitive(m: Memory, pair: Struct, a: Struct, b: Struct, body: Solid, shape: Row) -> None:
    """Add the contacts of a face with a primitive: features 0 to 2 are its nodes, and 3 is its interior.

    Nodes are skipped for a fixed body, to which they are clamped directly. The interior is skipped for a shape with
    facets, whose corners and edges are tested instead.
    """
    first, last = (
        ti.select(body.kind == RIGID, 0, 3),
        ti.select(shape.last_facet_branch > shape.first_facet_branch, 3, 4),
    )
    if ti.static(m.has.carriers and m.has.explicit):  # a node that is pinned to a rigid body cannot be clamped
        first, last = 0, ti.select(shape.kind == PLANE, 3, last)
    for feature in range(first, last):
        contact = new_contact()
        if feature == 3:
            _face_on_round(m, pair, a, body, shape, origin_of(m, body, b.centre), contact)
        elif (a.owns >> feature) & 1:
            i = slot(m.face[a.index], "nodes", feature)
            node = m.node[i]
            point_on_primitive(m, pair, node, body, shape, between(m, node, m.node[body.node]), contact)
            contact.on_a, contact.point = unit(feature), row(a.corners, feature)
            if ti.static(m.has.carriers and m.has.explicit):
                contact.found = contact.found and (body.kind == RIGID or is_carried(m, i))
                mend_at_seam(m, pair, a, b, contact)
        if contact.found:
            add_contact(m, pair, a, b, contact, feature)


@func
def _is_near_primitive(m: Memory, outline: Row, body: Solid, shape: Row, margin: Real) -> Bool:
    """Whether a sphere around the face comes within the margin of the primitive."""
    second, third = outline.second, outline.third
    middle = (second + third) / 3
    local = in_shape_axes(m, body, middle - between(m, outline, m.node[body.node]))
    distance, _ = distance_to(shape, local)
    return distance - margin < ti.sqrt(ti.max(square(middle), square(second - middle), square(third - middle)))


@func
def _touch_near_face(m: Memory, pair: Struct, proxy_a: Row, proxy_b: Row, features: Int) -> None:
    solid, body, outline = proxy_b.kind == BODY_PROXY, solid_of(m, proxy_b), m.outline[proxy_a.item]
    origin, shape = m.node[m.face[proxy_a.item].nodes[0]], shape_of(m, proxy_b)
    a, b = blank_patch(), blank_patch()
    load_face(m, a, proxy_a.item, origin)
    k, last, low, high, travel = 0, 1, zero(), zero(), 0.0
    local = bundle(corners=a.corners, normal=a.normal, owns=a.owns)  # the face, in the solid's axes
    if solid:
        stand_for_solid(b, body, between(m, origin, m.node[body.node]))
        pair.noise += m.world.rounding * length(b.centre)
        if shape.kind < MESH:
            _touch_primitive(m, pair, a, b, body, shape)
        k, last = shape.first_facet_branch, shape.last_facet_branch
        placed = origin_of(m, body, b.centre)
        local.corners = product(a.corners - rows(placed, placed, placed), body.rotation)
        local.normal = transpose_times(body.rotation, a.normal)
        first, second, third = row(local.corners, 0), row(local.corners, 1), row(local.corners, 2)
        low, high = ti.min(first, second, third) - pair.margin, ti.max(first, second, third) + pair.margin
        travel = (
            outline.travel
            + (length(m.node[body.node].velocity) + length(rotor_of(m, body).spin) * body.radius) * m.world.dt
        )
    else:
        load_face(m, b, proxy_b.item, origin)
    while k < last:
        k += 1
        if solid:
            branch, features = m.branch[k - 1], 0
            if not overlap(low, high, branch.low, branch.high):
                k = branch.skip
            elif branch.piece >= 0:
                stored = m.facet[branch.piece]
                facet = bundle(corners=stored.corners, normal=normal_of(stored.corners), owns=stored.owns)
                if are_within_margin(local.corners, local.normal, facet.corners, facet.normal, pair.margin):
                    features = candidates(pair, local, facet, travel) & ti.select(shape.kind >= MESH, -1, ~7)
                if features != 0:
                    load_facet(m, b, branch.piece, body, b.centre)
        _touch_patches(m, pair, a, b, body, features)


@func
def touch_face(m: Memory, p: Int, features: Int) -> None:
    """Add the contacts of pair p, whose first proxy is a soft face. `features` are those that passed screening."""
    proxy_a, proxy_b = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    outline = m.outline[proxy_a.item]
    pair = bundle(
        index=p,
        radius=0.0,
        size=outline.size,
        margin=proxy_a.margin + proxy_b.margin,
        depth=outline.depth,
        noise=NOISE_LENGTHS * m.world.rounding * outline.size,
    )
    if proxy_b.kind != BODY_PROXY:
        other = m.outline[proxy_b.item]
        pair.size, pair.depth = ti.min(outline.size, other.size), ti.min(outline.depth, other.depth)
    elif shape_of(m, proxy_b).kind < MESH:
        features = _is_near_primitive(m, outline, solid_of(m, proxy_b), shape_of(m, proxy_b), pair.margin)
    if features != 0:
        _touch_near_face(m, pair, proxy_a, proxy_b, features)
