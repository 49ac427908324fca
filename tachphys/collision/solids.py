"""The narrow phase for two solids: rigid against rigid or fixed. One manifold holds all their contact points."""

from tachphys.collision.axes import are_plainly_apart, box_axis, general_axes, new_axis
from tachphys.collision.bounds import overlap, turned_box
from tachphys.collision.clipping import clip
from tachphys.collision.colliders import Solid, origin_of, part_count, shape_radius, solid_at, solid_of
from tachphys.collision.exits import has_shorter_exit, no_exits, take_exits
from tachphys.collision.footprints import POINTS_FOR_A_CORNER, fill_patches
from tachphys.collision.manifolds import new_point, open_manifold, set_point
from tachphys.collision.margins import share_of_step, slop_for
from tachphys.collision.merging import ALONE, FOLLOWING, fellowship, is_fellow, role_of
from tachphys.collision.on_plane import touch_plane
from tachphys.collision.pieces import load_piece
from tachphys.collision.recycling import recycle_points
from tachphys.collision.reduction import add_point, is_one_plane, new_manifold, thin_out
from tachphys.collision.seams import look_past_seam
from tachphys.core.friction import slip_speed
from tachphys.core.positions import between
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import BOX, FIXED, MESH, PLANE, SPHERE
from tachphys.core.tolerances.collision import AGREEING_NORMALS_COSINE, TWISTING_SHARE, TWISTING_SLIPS
from tachphys.core.tolerances.contact import CROWD_RECYCLING, RIGID_LOOKAHEAD, RIGID_MARGIN
from tachphys.device.algebra import HUGE, dot, get, length, product, put, transpose_times, transposed, vec, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, func, ti
from tachphys.device.memory import Memory, Row


@func
def _touch_pieces(m: Memory, pair: Struct, a: Struct, b: Struct, exits: Struct, manifold: Struct) -> None:
    """Add the points of two convex pieces: by clipping if a face or an edge touches, else their closest point."""
    face, nearest, distance = new_axis(), new_axis(), -HUGE
    if ti.static(m.has.curved_pairs):
        if pair.boxes:
            box_axis(pair, a, b, face)
        elif not are_plainly_apart(pair, a, b):
            distance = general_axes(m, pair, a, b, face, nearest)
    else:
        box_axis(pair, a, b, face)
    has_face, has_nearest = face.separation <= pair.margin, nearest.separation < HUGE
    by_face = has_face and not (has_nearest and nearest.score > face.score + pair.slop)
    normal = ti.select(by_face, face.normal, nearest.normal)
    separation = ti.select(by_face, face.separation, nearest.separation)
    wanted = has_face or has_nearest
    if ti.static(m.has.curved_pairs):
        if wanted and exits.count > 0:
            wanted = not has_shorter_exit(m, pair, a, b, separation, exits)
    if wanted:
        found = 0
        if separation > -pair.slop or distance < 0:
            found = clip(m, pair, a, b, normal, separation, manifold)
        if ti.static(m.has.curved_pairs):
            # If clipping gave no points, the closest point is used, unless the face shows that the pieces stay apart.
            unresolved = found == 0 and (
                face.score < -pair.slop or dot(normal, nearest.normal) > AGREEING_NORMALS_COSINE
            )
            if has_nearest and (not by_face or unresolved):
                gap = ti.select(nearest.separation < 0, ti.max(nearest.separation, distance), nearest.separation)
                add_point(manifold, nearest.point - a.radius * nearest.normal, nearest.normal, gap, -1)


@func
def _touch_trees(
    m: Memory,
    pair: Struct,
    a: Solid,
    shape_a: Row,
    b: Solid,
    shape_b: Row,
    offset: Vec,
    exits: Struct,
    manifold: Struct,
) -> None:
    """Walk the two bounding-volume trees, and test each pair of pieces whose boxes come within the margin."""
    origin_a, origin_b = origin_of(m, a, zero()), origin_of(m, b, offset)
    relative, origin = product(transposed(b.rotation), a.rotation), -transpose_times(b.rotation, origin_b - origin_a)
    i = shape_a.first_branch
    while i < shape_a.last_branch:
        branch_a = m.branch[i]
        centre, half = turned_box(relative, branch_a.low, branch_a.high)
        low, high = origin + centre - half - pair.margin, origin + centre + half + pair.margin
        near = False
        j = shape_b.first_branch
        while j < shape_b.last_branch:
            branch_b = m.branch[j]
            j += 1
            if not overlap(low, high, branch_b.low, branch_b.high):
                j = branch_b.skip
            elif branch_b.piece >= 0:
                near = True
                if branch_a.piece < 0:
                    break
                _touch_pieces(
                    m,
                    pair,
                    load_piece(m, a, shape_a, origin_a, branch_a.piece),
                    load_piece(m, b, shape_b, origin_b, branch_b.piece),
                    exits,
                    manifold,
                )
        i = ti.select(near, i + 1, branch_a.skip)


@func
def _mend_at_seams(m: Memory, pair: Struct, a: Solid, b: Solid, offset: Vec, manifold: Struct) -> None:
    shape, kept = a.shape, 0
    radius = ti.select(shape.kind == SPHERE, shape.half[0], 0.0)
    for k in range(manifold.count):
        normal, gap = get(manifold.normals, k), manifold.gaps[k]
        core, impact = get(manifold.positions, k) + radius * normal, share_of_step(gap, -dot(pair.motion, normal))
        mended = bundle(
            arm=core - offset, normal=normal, gap=gap, travel=pair.motion * ti.select(impact > 0, impact, 1.0)
        )
        if look_past_seam(m, a.collider, b, mended, radius, pair.size, 2 * ti.max(pair.margin, -gap)):
            put(manifold.positions, kept, core - radius * mended.normal)
            put(manifold.normals, kept, mended.normal)
            manifold.gaps[kept], manifold.features[kept] = mended.gap, manifold.features[k]
            kept += 1
    manifold.count = kept


@func
def _swap_sides(pair: Struct, offset: Vec, manifold: Struct) -> None:
    """Makes it the manifold of b against a."""
    pair.motion = -pair.motion
    for k in range(manifold.count):
        normal = get(manifold.normals, k)
        put(manifold.positions, k, get(manifold.positions, k) - manifold.gaps[k] * normal - offset)
        put(manifold.normals, k, -normal)


@func
def _mend_either_side(m: Memory, pair: Struct, a: Solid, b: Solid, offset: Vec, manifold: Struct) -> None:
    """A rigid body has seams too, if it has parts."""
    for is_a in range(2):
        seamed, mover = ti.select(is_a, a.collider, b.collider), ti.select(is_a, b.collider, a.collider)
        if manifold.count > 0 and m.collider[seamed].last_abutting > m.collider[seamed].first_abutting:
            if is_a:
                _swap_sides(pair, offset, manifold)
            _mend_at_seams(m, pair, solid_at(m, mover), solid_at(m, seamed), ti.select(is_a, -offset, offset), manifold)
            if is_a:
                _swap_sides(pair, -offset, manifold)


@func
def _fixed_supports(m: Memory, proxy: Row) -> Int:
    """In how many places a rigid body is close to fixed ones."""
    count = 0
    if ti.static(m.has.parts):
        for p in range(m.collider[proxy.collider].first_proxy, m.collider[proxy.collider].last_proxy):
            count += _fixed_partners(m, m.proxy[p])
    else:
        count = _fixed_partners(m, proxy)
    return count


@func
def _fixed_partners(m: Memory, proxy: Row) -> Int:
    """Those that are close. A proxy's pairs are sorted, and those with fixed bodies come last."""
    count, p = 0, proxy.first_pair + proxy.pair_count - 1
    while p >= proxy.first_pair:
        other = m.proxy[m.pair[p].b]
        if m.body[other.body].kind != FIXED:
            break
        count += m.pair[p].b >= m.world.first_plane or overlap(proxy.low, proxy.high, other.low, other.high)
        p -= 1
    return count


@func
def _may_twist(m: Memory, a: Solid, b: Solid, normal: Vec, size: Real) -> Bool:
    """Whether it matters to friction how the load is spread over the patch between two solids."""
    twist = ti.abs(dot(rotor_of(m, a).spin - rotor_of(m, b).spin, normal)) * a.radius
    slip = length(m.node[a.node].velocity - m.node[b.node].velocity - b.belt)
    is_loaded = m.node_state[a.node].twisted != 0 or dot(a.torque, normal) != 0
    if ti.static(m.has.parts):
        is_loaded = is_loaded or dot(b.torque, normal) != 0
    return is_loaded or twist > TWISTING_SHARE * slip + TWISTING_SLIPS * slip_speed(size)


@func
def _smaller_radius(m: Memory, a: Solid, b: Solid) -> Real:
    return ti.select(b.shape.kind == PLANE, shape_radius(m, a), ti.min(shape_radius(m, a), shape_radius(m, b)))


@func
def _find_points(m: Memory, pair: Struct, a: Solid, b: Solid, offset: Vec, island: Row, manifold: Struct) -> None:
    shape_a, shape_b = a.shape, b.shape
    if shape_b.kind == PLANE:
        touch_plane(m, manifold, a, shape_a, b.body)
    elif ti.static(m.has.solid_pairs):
        pair.boxes = shape_a.kind == BOX and shape_b.kind == BOX
        exits, again = no_exits(), True
        while again:
            _touch_trees(m, pair, a, shape_a, b, shape_b, offset, exits, manifold)
            again = False
            if ti.static(m.has.curved_pairs):
                if exits.count == 0 and (shape_a.kind == MESH or shape_b.kind == MESH):
                    again = take_exits(pair, manifold, exits)
        if pair.boxes and manifold.count > 4 and island.rationed:
            thin_out(manifold)
        if ti.static(m.has.seams and m.has.parts):
            _mend_either_side(m, pair, a, b, offset, manifold)
        elif ti.static(m.has.seams):
            if b.kind == FIXED:
                _mend_at_seams(m, pair, a, b, offset, manifold)


@func
def _collect_points(
    m: Memory, p: Int, role: Int, fellows: Struct, pair: Struct, offset: Vec, island: Row, manifold: Struct
) -> None:
    """Those of pair p, and of its fellows if it leads any."""
    for q in range(ti.select(role == ALONE, p, fellows.first), ti.select(role == ALONE, p + 1, fellows.last)):
        if is_fellow(m, fellows, q):
            a, b = solid_of(m, m.proxy[m.pair[q].a]), solid_of(m, m.proxy[m.pair[q].b])
            own = new_manifold(pair.margin, _smaller_radius(m, a, b))
            _find_points(m, pair, a, b, offset, island, own)
            for k in range(own.count):
                feature = own.features[k]
                feature = ti.select(
                    feature < 0, feature, (feature + (a.collider * 127 + b.collider) * 8209) & 0x3FFFFFFF
                )
                add_point(manifold, get(own.positions, k), get(own.normals, k), own.gaps[k], feature)
    if role != ALONE and manifold.count > 4:
        if is_one_plane(manifold, pair.slop):
            thin_out(manifold)


@func
def touch_solids(m: Memory, p: Int) -> None:
    """Add the manifold of pair p, whose proxies are both solids."""
    a, b = solid_of(m, m.proxy[m.pair[p].a]), solid_of(m, m.proxy[m.pair[p].b])
    island = m.island[m.island[m.proxy[m.pair[p].a].body].root]
    if ti.static(m.has.parts):
        fellows = fellowship(m, p)
        role = role_of(m, p, a, b, fellows, island)
        if role != FOLLOWING:
            _add_manifold(m, p, a, b, island, role, fellows)
    else:
        _add_manifold(m, p, a, b, island, ALONE, bundle())


@func
def _add_manifold(m: Memory, p: Int, a: Solid, b: Solid, island: Row, role: Int, fellows: Struct) -> None:
    node_a, node_b, dt = m.node[a.node], m.node[b.node], m.world.dt
    margin_a, margin_b = m.node_state[a.node].margin, m.node_state[b.node].margin
    offset, motion = between(m, node_a, node_b), (node_a.velocity - node_b.velocity) * dt
    # Two bodies that move together need not add their margins. The larger one covers the case that one is stopped.
    closing = RIGID_LOOKAHEAD * (
        length(motion) + (length(rotor_of(m, a).spin) * a.swing + length(rotor_of(m, b).spin) * b.swing) * dt
    )
    size = ti.min(a.size, b.size)
    margin = ti.min(margin_a + margin_b, ti.max(margin_a, margin_b, closing) + RIGID_MARGIN * size)
    manifold = new_manifold(margin, _smaller_radius(m, a, b))
    noise = m.world.rounding * (a.radius + ti.select(b.shape.kind == PLANE, 0.0, length(offset)))
    pair = bundle(
        margin=margin, motion=motion, size=size, noise=noise, slop=slop_for(size, noise), closing=closing, boxes=False
    )
    leeway = 0.0
    if ti.static(m.has.solid_pairs and m.has.explicit):
        if island.crowded:
            leeway = recycle_points(m, p, role, closing, manifold)
    if leeway > 0:
        pass
    elif ti.static(m.has.parts):
        _collect_points(m, p, role, fellows, pair, offset, island, manifold)
    else:
        _find_points(m, pair, a, b, offset, island, manifold)
    if manifold.count > 0:
        is_shared, is_spread = False, False
        if not island.crowded and role == ALONE:
            is_shared = b.kind == FIXED and _fixed_supports(m, m.proxy[m.pair[p].a]) > 1
            is_spread = is_shared or (manifold.count > 1 and _may_twist(m, a, b, get(manifold.normals, 0), size))
            if ti.static(m.has.parts):
                if b.kind != FIXED and part_count(m, a) * part_count(m, b) > 1:
                    is_shared = True
                    is_spread = m.world.bouncy != 0 or _may_twist(m, a, b, get(manifold.normals, 0), size)
        nodes, room = vec(a.node, b.node, a.node, a.node), manifold.count * ti.select(is_spread, POINTS_FOR_A_CORNER, 1)
        index = open_manifold(m, p, room, nodes, vec(1.0, -1.0, 0.0, 0.0), role, noise)
        if index >= 0:
            definition = m.definition[index]
            definition.leeway = ti.select(leeway > 0, leeway, island.crowded * CROWD_RECYCLING * size)
            for k in range(manifold.count):
                point, lever = new_point(m, definition.first + k), get(manifold.positions, k)
                set_point(
                    point, get(manifold.normals, k), lever, lever - offset, manifold.gaps[k], manifold.features[k]
                )
            if is_spread:
                definition.last = fill_patches(m, definition, manifold.count, size, pair.slop, is_shared)
