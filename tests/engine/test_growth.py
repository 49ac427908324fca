"""Set-up does work in proportion to a scene's size. It is counted, not timed."""

import itertools

import numpy as np
import pytest
import trimesh
from front_end import CUBE, FLOOR, small_scene

import tachphys
from tachphys import InputError, Scene
from tachphys.engine import batch, neighbours
from tachphys.engine.layout import Layout
from tachphys.engine.overlaps import refuse_deep_overlaps
from tachphys.model.bodies import build_bodies


@pytest.fixture(params=[0, 10**9], ids=["with a tree", "without"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(neighbours, "_DISTANCES_BEFORE_A_TREE", request.param)


def test_overlapping_balls_are_those_that_trying_every_pair_finds(either_way):
    random = np.random.default_rng(0)
    centres, radii = random.random((150, 3)), np.exp(random.uniform(-5, -1, 150))
    firsts, seconds = np.arange(100), np.arange(50, 150)
    assert neighbours.overlapping_balls(centres, radii, firsts, seconds) == [
        (a, b)
        for a, b in itertools.product(firsts, seconds)
        if a != b and np.linalg.norm(centres[a] - centres[b]) < radii[a] + radii[b]
    ]


SMALL = {"shape": {"type": "box", "size": [0.02] * 3}, "name": "small"}
KINDS = {
    "rigid": SMALL | {"kind": "rigid"},
    "soft": SMALL | {"kind": "soft", "young": 1e5, "resolution": 0.02},
    "particles": SMALL | {"kind": "particles", "radius": 0.004},
}


def among_meshes(body, side, folder):
    """Cubes of 0.1 m from a file, 0.2 m apart."""
    trimesh.creation.box([0.1] * 3).export(folder / "cube.ply")
    repeat = {"count": [side, side, 1], "spacing": [0.2, 0.2, 0]}
    meshes = {"name": "mesh", "kind": "rigid", "mesh": folder / "cube.ply", "units": "m", "repeat": repeat}
    scene = small_scene(meshes, {"repeat": repeat} | body)
    return scene, Layout(build_bodies(scene), scene)


@pytest.mark.parametrize("kind", KINDS)
def test_the_one_body_that_starts_inside_one_of_many_meshes_is_named(kind, either_way, tmp_path):
    with pytest.raises(InputError, match=r'"small" and "mesh\[23\]" start deep inside'):
        refuse_deep_overlaps(*among_meshes(KINDS[kind] | {"position": [0.61, 0.8, 0], "repeat": None}, 5, tmp_path))


@pytest.mark.parametrize("kind", KINDS)
def test_a_body_inside_a_soft_one_is_refused_and_one_beside_it_is_not(kind):
    def check(x):
        jelly = CUBE | {"kind": "soft", "young": 1e5, "resolution": 0.05}
        scene = small_scene(KINDS[kind] | {"position": [x, 0, 0.05]}, jelly)
        refuse_deep_overlaps(scene, Layout(build_bodies(scene), scene))

    check(0.061)
    with pytest.raises(InputError, match="start deep inside"):
        check(0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_nine_times_the_bodies_take_about_nine_times_the_distances(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "_DISTANCES_BEFORE_A_TREE", 0)
    cases, counts = [among_meshes(KINDS[kind] | {"position": [0, 0, 0.07]}, side, tmp_path) for side in (8, 24)], []
    norm = np.linalg.norm

    def counting(vectors, **options):
        counts[-1] += len(vectors)
        return norm(vectors, **options)

    monkeypatch.setattr(np.linalg, "norm", counting)
    for case in cases:
        counts.append(0)
        refuse_deep_overlaps(*case)
    assert 0 < counts[1] < 13 * counts[0]


def test_a_sweep_builds_and_validates_each_value_once_however_it_is_batched(monkeypatch):
    calls = []
    for owner, name in ((batch.Planner, "_build"), (Scene, "_from_tables")):
        usual = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, name=name, usual=usual: (calls.append(name), usual(*given))[1])
    vary = {"simulation.slope": "0:10:8", "cube.mass": "1:8:8"}
    result = tachphys.sweep(small_scene(CUBE, FLOOR), vary, backend="cpu", batch=8)
    assert calls.count("_build") == 8 and calls.count("_from_tables") < 24
    weights = np.arange(1, 9) * 9.81 * np.ones((8, 1))
    assert np.linalg.norm(result.body("cube").force, axis=-1) == pytest.approx(weights, rel=0.01)
