"""Cutting hexahedra, wedges, pyramids and second-order cells into tetrahedra that share whole faces."""

import itertools

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.cells import TETRAHEDRON_FACES, edge_keys, group_cells, signed_volumes

# Anticlockwise from outside a positive cell.
FACES: dict[str, list[list[int]]] = {
    "tetra": TETRAHEDRON_FACES.tolist(),
    "pyramid": [[0, 3, 2, 1], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
    "wedge": [[0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5], [0, 2, 1], [3, 4, 5]],
    "hexahedron": [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]],
}
CORNERS = {"tetra": 4, "pyramid": 5, "wedge": 6, "hexahedron": 8}
# An outer face gets a node in its middle if a diagonal would miss this fraction of the cell's volume.
_WARPED = 1e-3
# A cell gets a node in its centre if one of its tetrahedra would have less than this fraction of its volume.
_SLIVER = 0.01
# Diagonals within this fraction count as equal, so that rounding does not choose between them.
_SAME_LENGTH = 1e-9

Blocks = list[tuple[str, Ints]]
Site = frozenset[int]
"""A node of a second-order cell, named by the corners that it lies amid."""


def tetrahedra_of(points: Floats, blocks: Blocks) -> tuple[Floats, Ints]:
    """Any nodes that are added come after the given ones. A cell that is inside out gives tetrahedra that are."""
    points, blocks = _first_order(points, blocks)
    tetrahedra = [cells for kind, cells in blocks if kind == "tetra"]
    others = [(kind, cells) for kind, cells in blocks if kind != "tetra"]
    if others:
        points, cones = _cones(points, others, _triangle_edges(blocks))
        tetrahedra += cones
    return points, np.concatenate(tetrahedra)


def _quads(kind: str) -> list[list[int]]:
    return [face for face in FACES[kind] if len(face) == 4]


def _sites(kind: str) -> list[Site]:
    """Edges, then four-sided faces, then a hexahedron's middle."""
    edges = sorted({tuple(sorted((face[k - 1], face[k]))) for face in FACES[kind] for k in range(len(face))})
    return [Site(site) for site in [*edges, *_quads(kind), *([range(8)] if kind == "hexahedron" else [])]]


def _children(kind: str) -> list[tuple[str, list[Site]]]:
    """The first-order cells that fill a second-order one. A tetrahedron's inner octahedron is left to the caller."""

    def named(child: str, names: str) -> tuple[str, list[Site]]:
        return child, [Site(map(int, name)) for name in names.split()]

    if kind == "hexahedron":
        cube = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
        amid = [[np.flatnonzero((np.abs(2 * cube - a - b) <= 1).all(axis=1)) for b in cube] for a in cube]
        return [(kind, [Site(corners.tolist()) for corners in child]) for child in amid]
    if kind == "wedge":
        children = []
        for names in ("0 01 02", "01 1 12", "02 12 2", "01 12 02"):
            bottom = named(kind, names)[1]
            top = [Site(corner + 3 for corner in site) for site in bottom]
            middle = [a | b for a, b in zip(bottom, top, strict=True)]
            children += [(kind, bottom + middle), (kind, middle + top)]
        return children
    if kind == "pyramid":
        turns = [(a, (a + 1) % 4, (a + 3) % 4) for a in range(4)]
        return [
            *(named(kind, f"{a} {a}{b} 0123 {a}{d} {a}4") for a, b, d in turns),
            *(named("tetra", f"{a}{b} {a}4 {b}4 0123") for a, b, _ in turns),
            named(kind, "04 14 24 34 4"),
            named(kind, "34 24 14 04 0123"),
        ]
    return [named(kind, names) for names in ("0 01 02 03", "01 1 12 13", "02 12 2 23", "03 13 23 3")]


def _first_order(points: Floats, blocks: Blocks) -> tuple[Floats, Blocks]:
    linear = [(kind, cells) for kind, cells in blocks if cells.shape[1] == CORNERS[kind]]
    curved = [(kind, _nodes_by_site(points, kind, cells)) for kind, cells in blocks if cells.shape[1] > CORNERS[kind]]
    points = _add_missing_sites(points, curved)
    for kind, nodes in curved:
        for child, sites in _children(kind):
            linear.append((child, np.column_stack([nodes[site] for site in sites])))
        if kind == "tetra":
            opposite = [Site(pair) for pair in ((0, 1), (2, 3), (0, 2), (1, 3), (0, 3), (1, 2))]
            linear.append((kind, split_octahedra(points, np.column_stack([nodes[site] for site in opposite]))))
    return points, linear


def split_octahedra(points: Floats, octahedra: Ints) -> Ints:
    """Four tetrahedra around the shortest diagonal. Each row lists three pairs of opposite corners."""
    pairs = octahedra.reshape(-1, 3, 2)
    lengths = np.linalg.norm(points[pairs[:, :, 0]] - points[pairs[:, :, 1]], axis=2)
    shortest = (lengths <= lengths.min(axis=1, keepdims=True) * (1 + _SAME_LENGTH)).argmax(axis=1)
    turned = pairs[np.arange(len(pairs))[:, None], (shortest[:, None] + np.arange(3)) % 3].reshape(-1, 6)
    return np.asarray(turned[:, [[0, 1, 2, 4], [0, 1, 4, 3], [0, 1, 3, 5], [0, 1, 5, 2]]].reshape(-1, 4))


def _nodes_by_site(points: Floats, kind: str, cells: Ints) -> dict[Site, Ints]:
    """Formats number the nodes past the corners each in their own way, so they are told apart by where they lie."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    corners = CORNERS[kind]
    sites = _sites(kind)[: cells.shape[1] - corners]
    sample = points[cells[:: max(1, len(cells) // 200)]]
    expected = np.stack([sample[:, sorted(site)].mean(axis=1) for site in sites], axis=1)
    misses = np.square(expected[:, :, None] - sample[:, None, corners:]).sum(axis=(0, 3))
    columns = [*range(corners), *(corners + linear_sum_assignment(misses)[1])]
    names = [Site([corner]) for corner in range(corners)] + sites
    return {name: cells[:, column] for name, column in zip(names, columns, strict=True)}


def _add_missing_sites(points: Floats, curved: list[tuple[str, dict[Site, Ints]]]) -> Floats:
    """Put nodes amid faces and hexahedra that have none, where the cell's own shape functions put those places."""
    for size, edge_weight in ((4, 1 / 2), (8, 1 / 4)):
        wanted = [(nodes, s) for kind, nodes in curved for s in _sites(kind) if len(s) == size and s not in nodes]
        if not wanted:
            continue
        corners = np.concatenate([np.column_stack([nodes[Site([k])] for k in site]) for nodes, site in wanted])
        edge_sums = [
            sum(points[numbers] for edge, numbers in nodes.items() if len(edge) == 2 and edge < site)
            for nodes, site in wanted
        ]
        labels, first = group_cells(corners)
        places = edge_weight * np.concatenate(edge_sums)[first] - points[corners[first]].sum(axis=1) / 4
        ends = np.cumsum([len(nodes[Site([0])]) for nodes, _ in wanted])
        for (nodes, site), numbers in zip(wanted, np.split(len(points) + labels, ends[:-1]), strict=True):
            nodes[site] = numbers
        points = np.vstack([points, places])
    return points


def _triangle_edges(blocks: Blocks) -> Ints:
    """The edges of three-sided faces: where one is the diagonal of a neighbour's face, that diagonal is settled."""
    keys: list[Ints] = [np.empty(0, np.int64)]
    for kind, cells in blocks:
        pairs = {pair for face in FACES[kind] if len(face) == 3 for pair in itertools.combinations(sorted(face), 2)}
        keys += [edge_keys(cells[:, a], cells[:, b]) for a, b in pairs]
    return np.concatenate(keys)


def _cones(points: Floats, blocks: Blocks, settled: Ints) -> tuple[Floats, list[Ints]]:
    """Cut every four-sided face, then join each cell's triangles to an apex.

    A diagonal leaves its face's lowest-numbered node, so neighbours agree, and a cell's lowest node can be its apex.
    Cells where that fails get a node in the middle.
    """
    kinds = dict.fromkeys(kind for kind, _ in blocks)
    blocks = [(kind, np.concatenate([cells for k, cells in blocks if k == kind])) for kind in kinds]
    quads = [cells[:, _quads(kind)] for kind, cells in blocks]
    labels, _ = group_cells(np.concatenate([faces.reshape(-1, 4) for faces in quads]))
    outer = np.split(np.bincount(labels)[labels] == 1, np.cumsum([faces.size // 4 for faces in quads])[:-1])
    tetrahedra = []
    for (kind, cells), faces, unshared in zip(blocks, quads, outer, strict=True):
        fixed = [np.isin(edge_keys(faces[..., k], faces[..., k + 2]), settled) for k in (0, 1)]
        second = np.where(fixed[0] != fixed[1], fixed[1], faces.argmin(axis=2) % 2 == 1)
        faces = np.where(second[..., None], np.roll(faces, -1, axis=2), faces)
        three_sided = np.array([face for face in FACES[kind] if len(face) == 3], int).reshape(-1, 3)
        halves = faces[:, :, [[0, 1, 2], [0, 2, 3]]].reshape(len(cells), -1, 3)
        triangles = np.concatenate([halves, cells[:, three_sided]], axis=1)

        cones = _joined_to(cells.min(axis=1), triangles)
        real = _distinct(cones)
        volumes = signed_volumes(points, cones.reshape(-1, 4)).reshape(real.shape)
        total = volumes.sum(axis=1, keepdims=True)
        twist = np.abs(signed_volumes(points, faces.reshape(-1, 4))).reshape(second.shape) / 2
        warped = unshared.reshape(second.shape) & ~fixed[0] & ~fixed[1] & (twist > _WARPED * np.abs(total))
        across = ((faces[..., 1::2] == cones[:, :1, :1]).any(axis=2) & _distinct(faces)).any(axis=1)
        centred = across | warped.any(axis=1) | (real & (volumes * total < _SLIVER * total**2)).any(axis=1)
        tetrahedra.append(cones[real & ~centred[:, None]])

        middles = len(points) + np.arange(centred.sum())
        warped, faces = warped[centred], faces[centred]
        hubs = len(points) + len(middles) + np.arange(warped.sum())
        points = np.vstack([points, points[cells[centred]].mean(axis=1), points[faces[warped]].mean(axis=1)])
        cones = _joined_to(middles, triangles[centred])
        replaced = np.pad(np.repeat(warped, 2, axis=1), ((0, 0), (0, len(three_sided))))
        tetrahedra.append(cones[_distinct(cones) & ~replaced])
        owners, rims = middles[np.nonzero(warped)[0]], faces[warped]
        tetrahedra += [np.column_stack([owners, rims[:, k - 1], rims[:, k], hubs]) for k in range(4)]
    return points, tetrahedra


def _joined_to(apexes: Ints, triangles: Ints) -> Ints:
    return np.concatenate([np.broadcast_to(apexes[:, None, None], (*triangles.shape[:2], 1)), triangles], axis=2)


def _distinct(cells: Ints) -> Bools:
    different: Bools = (np.diff(np.sort(cells, axis=-1), axis=-1) != 0).all(axis=-1)
    return different
