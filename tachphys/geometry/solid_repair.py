"""From the volume cells of a file to positive tetrahedra on the file's own nodes."""

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.cells import (
    boundary_triangles,
    group_cells,
    longest_edges,
    made_positive,
    signed_volumes,
    smallest_heights,
)
from tachphys.geometry.formats.contents import BadMesh
from tachphys.geometry.limits import MAX_TETRAHEDRA
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.repair_log import RepairLog
from tachphys.geometry.splitting import CORNERS, Blocks, tetrahedra_of
from tachphys.geometry.welding import Edges

# A tetrahedron is degenerate if its least height is below this fraction of its longest edge.
_FLAT = 1e-6


def repair_solid(points: Floats, blocks: Blocks) -> Mesh:
    """Nodes are never welded: parts that a mesher left apart are meant to be."""
    log = RepairLog()
    blocks = _without_duplicates(blocks, log)
    pieces = sum(len(cells) * (1 if kind == "tetra" else 6) * (1 + 7 * (cells.shape[1] > 8)) for kind, cells in blocks)
    if pieces > MAX_TETRAHEDRA:
        raise BadMesh(
            f"it makes about {pieces:,} tetrahedra, and the limit is {MAX_TETRAHEDRA:,}. Mesh it more coarsely."
        )
    points, tetrahedra = tetrahedra_of(points, blocks)

    flat = _flat(points, tetrahedra)
    if flat.all():
        raise BadMesh("it is flat: none of its cells has any volume. Give it a thickness, or mesh it again.")
    log.note("dropped", int(flat.sum()), "degenerate tetrahedron", "degenerate tetrahedra")
    inverted = int((signed_volumes(points, tetrahedra[~flat]) < 0).sum())
    log.note("mended", inverted, "inverted tetrahedron", "inverted tetrahedra")
    kept = made_positive(points, tetrahedra[~flat])
    triangles = _without_inner_slits(points, boundary_triangles(kept))

    used = np.zeros(len(points), bool)
    used[kept] = True
    log.note("dropped", int((~used).sum()), "unused node")
    renumber = np.cumsum(used, dtype=np.int32) - 1
    return Mesh(points[used], renumber[triangles], renumber[kept], repairs=tuple(log))


def _without_duplicates(blocks: Blocks, log: RepairLog) -> Blocks:
    """One block for each type. Gmsh writes a cell once for each physical group that it is in."""
    merged = []
    for kind, size in dict.fromkeys((kind, cells.shape[1]) for kind, cells in blocks):
        cells = np.concatenate([cells for other, cells in blocks if (other, cells.shape[1]) == (kind, size)])
        merged.append((kind, cells[np.sort(group_cells(cells[:, : CORNERS[kind]])[1])]))
    log.note("dropped", sum(len(c) for _, c in blocks) - sum(len(c) for _, c in merged), "duplicate cell")
    return merged


def _flat(points: Floats, tetrahedra: Ints) -> Bools:
    return smallest_heights(points, tetrahedra) <= _FLAT * longest_edges(points, tetrahedra)


def _without_inner_slits(points: Floats, triangles: Ints) -> Ints:
    """Where cells meet on a flat four-sided face but cut it along different diagonals, it is no part of the surface."""
    edges = Edges.of(triangles)
    halves = edges.order[edges.valence[edges.edge[edges.order]] == 2].reshape(-1, 2)
    tips = triangles[halves // 3, (halves + 2) % 3]
    quads = np.column_stack([edges.tails[halves[:, 0]], edges.heads[halves[:, 0]], tips])
    labels, first = group_cells(quads)
    # All four triangles on the same four nodes; three would be a node amid a flat part of the surface.
    members = np.unique(np.repeat(labels, 2) * len(triangles) + halves.reshape(-1) // 3)
    whole = np.bincount(members // len(triangles), minlength=len(first)) == 4
    whole[whole] = _flat(points, quads[first[whole]])
    return np.delete(triangles, halves[whole[labels]].reshape(-1) // 3, axis=0)
