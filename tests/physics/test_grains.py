"""Particles."""

import numpy as np
import pytest
from rigs import G, below, box, close, described, floor, passes, rod, run, slab
from scipy.spatial import cKDTree
from solids import write_box

from tachphys.validation.cases.impacts import grain_bounces

pytestmark = pytest.mark.slow

RADIUS = 0.005


def column(friction):
    return rod("sand", "cylinder", 0.04, 0.2, (0, 0, 0.11), "particles", friction=friction) | {"radius": RADIUS}


def test_a_grain_bounces_on_a_mesh_as_on_a_plane(tmp_path):
    mesh = write_box(tmp_path / "g.obj", (1, 1, 0.1), 4)
    passes(grain_bounces({"name": "ground", "kind": "fixed", "mesh": mesh, "position": [0, 0, -0.05]}), "portable")


def test_poured_grains_form_a_heap_that_stands_still():
    result = run([column(0.5), floor()], 8, frames=True, fps=10)
    early, late = (result.fields(k).points[:, 2].max() + RADIUS for k in (30, 80))
    below(6 * RADIUS, late)
    below(late, 0.1)  # a heap, not the column that was poured
    close(late, early, 1e-3)
    close(-result.body("floor").force[-1, 2], described(result, "sand")["mass"] * G, 0.01)
    below(result.summary["max_penetration"], 0.05 * RADIUS)


def test_grains_without_friction_spread_flat():
    result = run([column(0), floor()], 3, frames=True, fps=10)
    below(result.fields(30).points[:, 2].max(), 1.01 * RADIUS)
    close(-result.body("floor").force[-1, 2], described(result, "sand")["mass"] * G, 0.01)


@pytest.mark.parametrize("tray", [slab(), box("slab", (0.2, 0.2, 0.05), (0, 0, 0.025))], ids=["soft", "rigid"])
def test_grains_weigh_on_what_they_lie_on(tray):
    sand = box("sand", (0.08, 0.08, 0.04), (0, 0, 0.08), "particles", radius=RADIUS)
    result = run([sand, tray, floor()], 1.5, frames=True)
    below(0.053, result.fields(90).points[: described(result, "sand")["nodes"], 2].min())
    close(-result.body("floor").force[-1, 2], (described(result, "sand")["mass"] + 2) * G, 0.01)
    assert np.isin(result.fields(90).contact[: described(result, "sand")["nodes"]], [1, 2]).all()


def test_a_deep_fast_pour_hardly_overlaps():
    sand = rod("sand", "cylinder", 0.03, 0.32, (0, 0, 0.3), "particles", friction=0.6) | {"radius": 0.003}
    result = run([sand, floor()], 0.35, frames=True)
    centres = [result.fields(k).points[: described(result, "sand")["nodes"]] for k in range(22)]
    nearest = min(cKDTree(points).query(points, 2)[0][:, 1].min() for points in centres)
    below(1 - nearest / 0.006, 0.06)


@pytest.mark.parametrize(("radius", "restitution"), [(0.001, 0.1), (0.004, 0.6)])
def test_bouncing_grains_come_to_rest_on_the_floor(radius, restitution):
    sand = box("sand", [9 * radius] * 3, (0, 0, 18 * radius), "particles", radius=radius, restitution=restitution)
    result = run([sand, floor()], 1.5, frames=True, fps=10)
    heights = np.array([result.fields(k).points[:, 2] for k in range(16)])
    below(0.95 * radius, heights.min())
    below(heights.max(), 1.001 * heights[0].max())
    close(-result.body("floor").force[-1, 2], described(result, "sand")["mass"] * G, 0.01)
