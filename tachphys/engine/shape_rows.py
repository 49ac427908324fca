"""The shapes of rigid and fixed bodies, as rows: dimensions, facets with their neighbours, trees and hulls."""

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from tachphys.arrays import HOST_TINY, Floats, Ints
from tachphys.core.tables import BOX, CAPSULE, CYLINDER, HULL, MESH, PLANE, RIGID, SPHERE, TORUS
from tachphys.core.tolerances.collision import TORUS_ARCS
from tachphys.engine.contents import Contents
from tachphys.engine.hull_rows import add_hull
from tachphys.engine.layout import Layout
from tachphys.geometry.hulls import convex_hull
from tachphys.geometry.mesh import Mesh
from tachphys.model import adjacency, turns
from tachphys.model.box_tree import box_tree
from tachphys.scene import Box, Capsule, Cylinder, Part, Plane, Shape, Sphere, Torus


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), HOST_TINY))


def _add_tree(contents: Contents, low: Floats, high: Floats, first_piece: int) -> tuple[int, int]:
    tree, first = box_tree(low, high), contents.counts["branch"]
    piece = np.where(tree.piece < 0, -1, tree.piece + first_piece)
    contents.add("branch", len(piece), piece=piece, skip=tree.skip + first, low=tree.low, high=tree.high)
    return first, first + len(piece)


def _add_facets(contents: Contents, mesh: Mesh, points: Floats) -> tuple[int, int]:
    """Add a mesh's facets, and return the first and last row of their tree. An open surface gets both of its sides."""
    hub, tip, starts = adjacency.spokes(mesh.triangles, len(points))
    starts = starts + contents.add("spoke", len(hub), direction=_unit(points[tip] - points[hub]))
    sides = [mesh.triangles] if mesh.closed else [mesh.triangles, mesh.triangles[:, ::-1]]
    first = contents.counts["facet"]
    for triangles in sides:
        corners, far = points[triangles], adjacency.wings(triangles)
        edges = np.roll(corners, -1, axis=1) - corners
        # An open edge has no neighbour, so it gets a wing straight behind it, and acts as a convex right-angled edge.
        behind = corners - _unit(np.cross(edges[:, 0], edges[:, 1]))[:, None] * np.linalg.norm(
            edges, axis=2, keepdims=True
        )
        contents.add(
            "facet",
            len(triangles),
            corners=corners,
            wings=np.where(far[..., None] < 0, behind, points[far]),
            first_spoke=starts[triangles],
            last_spoke=starts[triangles + 1],
            owns=adjacency.ownership(triangles),
        )
    corners = points[np.concatenate(sides)]
    return _add_tree(contents, corners.min(1), corners.max(1), first)


def _add_arcs(contents: Contents, torus: Torus) -> tuple[int, int]:
    angles = 2 * np.pi * np.arange(TORUS_ARCS + 1) / TORUS_ARCS
    spokes = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
    first = contents.add("spoke", TORUS_ARCS, direction=spokes[:-1])
    # TORUS_ARCS is a multiple of four, so no arc bulges past its ends along an axis.
    ends = torus.major_radius * np.stack([spokes[:-1], spokes[1:]])
    return _add_tree(contents, ends.min(0) - torus.minor_radius, ends.max(0) + torus.minor_radius, first)


def _dimensions(shape: Shape | None) -> tuple[int, Floats, Floats]:
    """The kind, the column `half`, and the half sizes of the bounding box."""
    match shape:
        case Box(size=size):
            return BOX, np.array(size) / 2, np.array(size) / 2
        case Sphere(radius=r):
            return SPHERE, np.array([r, 0, 0]), np.array([r, r, r])
        case Capsule(radius=r, height=h):
            return CAPSULE, np.array([r, h / 2, 0]), np.array([r, r, r + h / 2])
        case Cylinder(radius=r, height=h):
            return CYLINDER, np.array([r, h / 2, 0]), np.array([r, r, h / 2])
        case Torus(major_radius=major, minor_radius=r):
            return TORUS, np.array([r, 0, major]), np.array([major + r, major + r, r])
    return PLANE if isinstance(shape, Plane) else MESH, np.zeros(3), np.zeros(3)


def _add_shape(contents: Contents, layout: Layout, collider: int, origin: Floats) -> None:
    """`origin` is where the shape's origin is to lie in its mesh."""
    shape, mesh = layout.colliders.forms[collider].shape, layout.colliders.meshes[collider]
    kind, half, high = _dimensions(shape)
    low, pieces, facets = -high, (0, 0), (0, 0)
    hull: Floats = np.empty((0, 3))
    points = mesh.points - origin if mesh else hull
    of_hull: dict[str, int] = {}
    if mesh and layout.colliders.shape_name(collider) == "hull":
        kind, low, high, half = HULL, points.min(0), points.max(0), np.abs(points).max(0)
        of_hull = add_hull(contents, mesh, points)
        if len(layout.clouds):
            facets = _add_facets(contents, mesh, points)
    elif mesh and kind in (BOX, MESH):
        low, high, facets = points.min(0), points.max(0), _add_facets(contents, mesh, points)
        if kind == BOX:
            hull = np.array(list(itertools.product((-1, 1), repeat=3))) * half
        elif layout.kind[layout.colliders.body[collider]] == RIGID:
            hull = outer.points if (outer := convex_hull(points)) else points
    elif mesh and kind == CYLINDER and len(layout.soft):  # for its rims
        facets = _add_facets(contents, mesh, points)
    if kind == MESH:
        pieces = facets
    elif isinstance(shape, Torus):
        pieces = _add_arcs(contents, shape)
    elif kind != PLANE:
        pieces = _add_tree(contents, low[None], high[None], 0)
    first_hull = contents.add("hull", len(hull), position=hull)
    contents.add(
        "shape",
        1,
        kind=kind,
        half=half,
        low=low,
        high=high,
        radius=half[0] if kind == SPHERE else np.linalg.norm(points, axis=1).max(initial=0),
        first_branch=pieces[0],
        last_branch=pieces[1],
        first_facet_branch=facets[0],
        last_facet_branch=facets[1],
        **of_hull or {"first_hull": first_hull, "last_hull": first_hull + len(hull)},
    )


class Shapes(NamedTuple):
    """Each collider's row in `shape`, and that shape's pose in its body: see the table `collider`."""

    rows: Ints
    position: Floats
    rotation: Floats


KnownShapes = dict[Hashable, Contents]
"""The rows of a scene's shapes, which cost a mesh more than all the rest, and depend on no pose."""


def add_shapes(contents: Contents, layout: Layout, known: KnownShapes) -> Shapes:
    """Copies of a body share theirs, as do equal parts, and scenes do through `known`."""
    colliders, count = layout.colliders, len(layout.colliders)
    shapes = Shapes(np.zeros(count, int), np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1)))
    distinct: dict[Hashable, tuple[int, int, Floats]] = {}
    for c in colliders.of_all(layout.solids):
        form, mesh, body = colliders.forms[c], colliders.meshes[c], colliders.body[c]
        # A body's own mesh is measured from its centre, and a part's from amid its points, which is inside a hull.
        origin = np.zeros(3) if form.shape else layout.centre[body]
        if isinstance(form, Part) and form.mesh and mesh:
            origin = mesh.points.mean(0)
        shapes.rows[c] = distinct.setdefault((mesh, layout.kind[body], origin.tobytes()), (len(distinct), c, origin))[0]
        if isinstance(form, Part):
            shapes.rotation[c] = turns.to_matrix(form.quaternion)
            origin = shapes.rotation[c] @ origin + form.position
        if colliders.are_posed:
            shapes.position[c] = origin - layout.centre[body]
    if (key := (id(contents.schema), len(layout.soft) > 0, len(layout.clouds) > 0, *distinct)) not in known:
        own = Contents(contents.schema)
        for _, c, origin in distinct.values():
            _add_shape(own, layout, c, origin)
        known[key] = own
    contents.include(known[key])
    return shapes
