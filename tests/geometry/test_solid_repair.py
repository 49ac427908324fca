"""Volume cells of any kind become positive tetrahedra that share whole faces."""

import itertools

import numpy as np
import pytest
from mesh_samples import CUBE, TETRAHEDRA

from tachphys.geometry.cells import area_vectors, boundary_triangles, signed_volumes
from tachphys.geometry.solid_repair import repair_solid

# Ways to fill the cell CUBE, whose middle is node 8.
FILLINGS = {
    "hexahedron": [[0, 1, 2, 3, 4, 5, 6, 7]],
    "wedge": [[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]],
    "pyramid": [[0, 1, 2, 3, 8], [7, 6, 5, 4, 8], [4, 5, 1, 0, 8], [5, 6, 2, 1, 8], [6, 7, 3, 2, 8], [7, 4, 0, 3, 8]],
    "tetra": TETRAHEDRA.tolist(),
}
EDGES = {
    "tetra": "01 12 20 03 13 23",
    "pyramid": "01 12 23 30 04 14 24 34",
    "wedge": "01 12 20 34 45 53 03 14 25",
    "hexahedron": "01 12 23 30 45 56 67 74 04 15 26 37",
}
FACES = {
    "tetra": "",
    "pyramid": "0123",
    "wedge": "0134 1245 0235",
    "hexahedron": "0123 4567 0145 1256 2367 0347 01234567",
}


def block(kinds, extra=None, seed=0):
    """A 2 × 2 × 2 block of cells with shuffled node numbers. `extra` names a kind's nodes past its corners."""
    dice = np.random.default_rng(seed)
    places = np.vstack([CUBE, CUBE.mean(axis=0)])
    blocks = []
    for kind, origin in zip(itertools.cycle(kinds), CUBE):
        corners = (places + origin)[FILLINGS[kind]]
        sites = [corners[:, list(map(int, site))].mean(axis=1, keepdims=True) for site in (extra or "").split()]
        blocks.append((kind, np.concatenate([corners, *sites], axis=1)))
    points = dice.permutation(np.unique(np.vstack([nodes.reshape(-1, 3) for _, nodes in blocks]), axis=0))
    return points, [(kind, (nodes[:, :, None] == points).all(axis=3).argmax(axis=2)) for kind, nodes in blocks]


def volume(mesh):
    return signed_volumes(mesh.points, mesh.tetrahedra).sum()


def assert_fills_the_block(mesh):
    assert mesh.repairs == ()
    assert volume(mesh) == pytest.approx(8)
    # Any face that neighbours cut differently would count as surface.
    outer = area_vectors(mesh.points, boundary_triangles(mesh.tetrahedra))
    assert np.linalg.norm(outer, axis=1).sum() == pytest.approx(24)


@pytest.mark.parametrize("kinds", [*([kind] for kind in FILLINGS), list(FILLINGS), ["hexahedron", "tetra"]])
@pytest.mark.parametrize("seed", range(3))
def test_first_order_cells_conform_and_keep_the_files_nodes_first(kinds, seed):
    points, blocks = block(kinds, seed=seed)
    mesh = repair_solid(points, blocks)
    assert_fills_the_block(mesh)
    assert np.array_equal(mesh.points[: len(points)], points)


@pytest.mark.parametrize("kind", FILLINGS)
@pytest.mark.parametrize("complete", [False, True])
def test_second_order_cells_conform_in_any_formats_node_order(kind, complete):
    sites = (EDGES[kind] + " " + FACES[kind] * complete).split()
    assert_fills_the_block(repair_solid(*block([kind], " ".join(np.random.default_rng(1).permutation(sites)))))


@pytest.mark.parametrize("kind", FILLINGS)
def test_curved_cells_go_through_their_mid_edge_nodes(kind):
    points, blocks = block([kind], EDGES[kind])
    angles, radii = points[:, 1] * np.pi / 8, 1 + points[:, 0]
    bent = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), points[:, 2]])
    # An eighth of a tube with radii 1 and 3 and height 2. Its corners alone would miss 2.5%.
    assert volume(repair_solid(bent, blocks)) == pytest.approx(2 * np.pi, rel=0.01)


def test_a_warped_hexahedron_keeps_its_trilinear_volume():
    points = CUBE.copy()
    points[6, 2] += 0.4
    assert volume(repair_solid(points, [("hexahedron", np.arange(8)[None])])) == pytest.approx(1.1)


def test_a_hexahedron_collapsed_to_a_wedge():
    mesh = repair_solid(CUBE, [("hexahedron", np.array([[0, 1, 2, 2, 4, 5, 6, 6]]))])
    assert (volume(mesh), len(mesh.triangles)) == (pytest.approx(0.5), 8)


def test_repairs_are_made_and_reported():
    cells = np.vstack([TETRAHEDRA[:2, [1, 0, 2, 3]], TETRAHEDRA[2:], TETRAHEDRA[3:4], [[0, 1, 2, 3]]]) + 1
    mesh = repair_solid(np.vstack([[9, 9, 9], CUBE]), [("tetra", cells)])
    assert np.array_equal(mesh.points, CUBE)
    assert (volume(mesh), len(mesh.triangles)) == (pytest.approx(1), 12)
    assert mesh.repairs == (
        "dropped 1 duplicate cell",
        "dropped 1 degenerate tetrahedron",
        "mended 2 inverted tetrahedra",
        "dropped 1 unused node",
    )


def test_touching_parts_are_not_welded():
    points = np.vstack([CUBE, CUBE + np.array([1, 0, 0])])
    mesh = repair_solid(points, [("tetra", np.vstack([TETRAHEDRA, TETRAHEDRA + 8]))])
    assert (len(mesh.points), len(mesh.triangles)) == (16, 24)


def test_a_face_cut_both_ways_is_not_surface():
    points = np.vstack([CUBE[:4], [[0.5, 0.5, 1], [0.5, 0.5, -1]]])
    cells = np.array([[0, 1, 2, 4], [0, 2, 3, 4], [1, 0, 3, 5], [1, 3, 2, 5]])
    assert len(repair_solid(points, [("tetra", cells)]).triangles) == 8


def test_a_node_amid_a_flat_triangle_is_surface():
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.3, 0.3, 0]])
    assert len(repair_solid(points, [("tetra", np.array([[0, 1, 4, 3], [1, 2, 4, 3], [2, 0, 4, 3]]))]).triangles) == 6
