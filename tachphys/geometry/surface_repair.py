"""From the triangles of a file to a welded, consistently wound surface and the solid that it bounds."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.cells import area_vectors, group_keys, longest_edges, without_unused
from tachphys.geometry.duplicates import without_duplicates
from tachphys.geometry.enclosure import cavities, union_properties
from tachphys.geometry.formats.contents import BadMesh
from tachphys.geometry.mass import MassProperties
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.orientation import turned_over, winding_mends
from tachphys.geometry.repair_log import RepairLog
from tachphys.geometry.welding import Edges, components, diagonal, proper, weld_seams

# A solid whose volume over area is below this fraction of its diagonal is a sheet with rounding errors.
_FLAT = 1e-6
# An open shell whose holes are under this fraction of its area is a leaky solid, and is turned outwards like one.
_LEAKY = 0.01
# A triangle whose area is below this fraction of its longest edge squared has no reliable normal, and is dropped.
_DEGENERATE = 1e-12


@dataclass(frozen=True, eq=False)
class RepairedSurface:
    surface: Mesh
    """Holes are left open, and an open sheet faces the way that most of it did."""
    solid: Mesh | None
    """With holes capped and wound outwards; None if it is flat."""
    properties: MassProperties


def repair_surface(points: Floats, triangles: Ints) -> RepairedSurface:
    log = RepairLog()
    given_points, given_triangles = len(points), len(triangles)
    points, triangles = without_unused(points, triangles)
    log.note("dropped", given_points - len(points), "unused vertex", "unused vertices")
    triangles, welded = weld_seams(points, proper(triangles))
    log.note("welded", welded, "duplicate vertex", "duplicate vertices")
    collapsed = given_triangles - len(triangles)
    edges = Edges.of(triangles)
    if len(distinct := without_duplicates(points, triangles, edges)) < len(triangles):
        log.note("dropped", len(triangles) - len(distinct), "duplicate face")
        triangles, edges = distinct, Edges.of(distinct)
    areas = np.linalg.norm(area_vectors(points, triangles), axis=1)
    if not areas.any():
        raise BadMesh("all its faces are degenerate: none has any area. Export it again.")

    turned, shells = winding_mends(points, triangles, edges, areas)
    capped_points, caps, neighbours = _caps(points, edges, turned)
    holes = len(capped_points) - len(points)
    whole = np.concatenate([turned_over(triangles, turned), caps])
    whole_areas = np.concatenate([areas, np.linalg.norm(area_vectors(capped_points, caps), axis=1)])
    # Shells that border on one hole are one shell once it is capped.
    count = int(shells.max()) + 1
    joined = components(count + holes, shells[neighbours], count + caps[:, 2] - len(points))
    shells = joined[np.concatenate([shells, shells[neighbours]])]
    inward = _shell_volumes(capped_points, whole, shells) < 0
    hollow = cavities(capped_points, turned_over(whole, inward[shells]), shells)
    reverse = (inward != hollow)[shells]
    whole = turned_over(whole, reverse)
    properties, overlap = union_properties(capped_points, whole)

    own = slice(len(triangles))
    cap_areas = np.bincount(shells[own.stop :], whole_areas[own.stop :], len(hollow))
    turned ^= reverse[own] & (cap_areas <= _LEAKY * np.bincount(shells, whole_areas))[shells[own]]
    # Degenerate triangles are dropped only now, because the steps above needed them to connect their neighbours.
    sound = whole_areas > _DEGENERATE * longest_edges(capped_points, whole) ** 2
    log.note("dropped", collapsed + int((~sound[own]).sum()), "degenerate face")
    log.note("reversed", int(turned.sum()), "wrongly wound face")
    log.note(
        "took", int((hollow & ~inward).sum()), "piece inside another as a cavity", "pieces inside others as cavities"
    )
    surface_repairs = tuple(log)
    flat = properties.volume <= _FLAT * areas.sum() * diagonal(points)
    if not flat:
        log.note("capped", holes, "hole", tail=" to find the volume")
    if overlap and not flat:
        log.append(f"counted overlapping parts once ({100 * abs(overlap) / properties.volume:.2g}% of the volume)")
    if not sound[own].any():
        raise BadMesh("all its faces are degenerate: none has any area. Export it again.")

    kept = without_unused(points, turned_over(triangles, turned)[sound[own]])
    surface = Mesh(*kept, closed=holes == 0 and not flat, repairs=surface_repairs)
    if flat:
        return RepairedSurface(surface, None, MassProperties(0.0, points.mean(axis=0), np.zeros((3, 3))))
    solid = Mesh(*(without_unused(capped_points, whole[sound]) if holes else kept), repairs=tuple(log))
    return RepairedSurface(surface, solid, properties)


def _caps(points: Floats, edges: Edges, turned: Bools) -> tuple[Floats, Ints, Ints]:
    """The points with one more amid each hole, the triangles that close the holes, and each one's neighbour."""
    signs = edges.direction * np.repeat(np.where(turned, -1, 1), 3)
    imbalance = np.bincount(edges.edge, signs).astype(np.int64)
    unmatched = np.flatnonzero(imbalance)
    if len(unmatched) == 0:
        return points, np.empty((0, 3), np.int32), unmatched
    halves = edges.order[(np.cumsum(edges.valence) - edges.valence)[unmatched]]
    rim = np.column_stack([edges.tails[halves], edges.heads[halves]])
    rim = np.where((edges.direction[halves] * imbalance[unmatched] > 0)[:, None], rim[:, ::-1], rim)
    rim = np.repeat(rim, np.abs(imbalance[unmatched]), axis=0)
    neighbours = np.repeat(halves // 3, np.abs(imbalance[unmatched]))
    hole = np.unique(components(len(points), *rim.T)[rim[:, 0]], return_inverse=True)[1]
    lengths = np.linalg.norm(points[rim[:, 0]] - points[rim[:, 1]], axis=1) + 1e-100
    middles = points[rim].mean(axis=1)
    centres = np.column_stack([np.bincount(hole, lengths * x) / np.bincount(hole, lengths) for x in middles.T])
    return np.vstack([points, centres]), np.column_stack([rim, len(points) + hole]).astype(np.int32), neighbours


def _shell_volumes(points: Floats, triangles: Ints, shells: Ints) -> Floats:
    apexes = points[triangles[group_keys(shells)[1], 0]]
    heights = points[triangles[:, 0]] - apexes[shells]
    return np.asarray(np.bincount(shells, np.einsum("ij,ij->i", area_vectors(points, triangles), heights)) / 3)
