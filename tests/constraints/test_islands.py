"""Union–find on the device against SciPy's connected components."""

import numpy as np
import pytest
from rigs import ball, box, floor, scene
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies


@pytest.mark.parametrize("seed", range(3))
def test_islands_are_the_connected_components_of_touching_bodies(seed):
    """Balls fill half of the places of a square lattice, which gives clusters of every size and shape."""
    rng = np.random.default_rng(seed)
    places = rng.permutation(np.argwhere(rng.random((24, 24)) < 0.55)) * 0.1
    balls = [ball(f"ball{k}", 0.05, (x, y, 0.05)) for k, (x, y) in enumerate(places.tolist())]
    wall = box("wall", (0.1, 3, 0.2), (-0.1, 1.2, 0.1), "fixed")
    described = scene([*balls, wall, floor()])
    engine = Engine(described, build_bodies(described), "cpu", threads=2)
    engine.advance()
    island = engine._arena.read("island", 0, len(balls))
    engine.close()

    touching = np.triu(np.linalg.norm(places[:, None] - places, axis=2) < 0.11, 1)
    count, labels = connected_components(coo_array(touching), directed=False)
    roots = np.unique(labels, return_index=True)[1]
    assert count > 10
    np.testing.assert_array_equal(island.root, roots[labels])
    np.testing.assert_array_equal(island.movers[roots], np.bincount(labels))
    np.testing.assert_array_equal(island.edges[roots], np.bincount(labels, touching.sum(1)))
    on_fixed = 1 + (places[:, 0] == 0)
    np.testing.assert_array_equal(island.constraints[roots], np.bincount(labels, touching.sum(1) + on_fixed))
