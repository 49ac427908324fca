"""`max_penetration`, and the warning at the start, give the overlap that is truly there."""

import itertools

import numpy as np
import pytest
from rigs import OPTIONS, below, box, floor, rod, run, scene, torus
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies
from tachphys.validation.bodies import WEIGHTLESS, grain

pytestmark = pytest.mark.slow
WEDGE = np.array([[0, 0, 0], [0.12, 0, 0], [0.02, 0.09, 0], [0.03, 0.02, 0.07]])
BLOCK = np.array(list(itertools.product((-0.05, 0.05), (-0.03, 0.03), (-0.02, 0.02))))


@pytest.fixture
def wedge(tmp_path):
    path = tmp_path / "wedge.obj"
    path.write_text("".join(f"v {x} {y} {z}\n" for x, y, z in WEDGE) + "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n")
    return {"kind": "rigid", "mesh": str(path)}


def differences(a, b):
    """The planes of the Minkowski difference of two convex bodies. The origin's depth in it is their overlap."""
    return ConvexHull((a[:, None] - b[None]).reshape(-1, 3)).equations


def overlap_at_the_start(bodies, **settings):
    described = scene(bodies, **WEIGHTLESS, **settings)
    engine = Engine(described, build_bodies(described), **OPTIONS)
    try:
        return engine.frame.penetration
    finally:
        engine.close()


@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")
@pytest.mark.parametrize("other", ["mesh", "box"])
def test_a_mesh_that_overlaps_near_its_edges(wedge, other):
    random, depth = np.random.default_rng(3), 4e-4
    points, keys = (WEDGE, wedge) if other == "mesh" else (BLOCK, box("b", (0.1, 0.06, 0.04), (0, 0, 0)))
    found = []
    for _ in range(60):
        turns = Rotation.random(2, random_state=random)
        a, b = turns[0].apply(WEDGE), turns[1].apply(points)
        planes, centre, way = differences(a, b), a.mean(0) - b.mean(0), random.normal(size=3)
        closing = planes[:, :3] @ way
        place = centre + way * ((-planes[:, 3] - depth - planes[:, :3] @ centre) / closing)[closing > 0].min()
        first, second = ({"orientation": turn.tolist()} for turn in turns.as_quat(scalar_first=True))
        found.append(
            overlap_at_the_start(
                [wedge | first | {"name": "a"}, keys | second | {"name": "b", "position": place.tolist()}]
            )
        )
    below(np.abs(np.array(found) / depth - 1).max(), 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_meshes_that_tumble_on_each_other(wedge, seed):
    turns = np.random.default_rng(seed).uniform(-90, 90, (5, 3)).tolist()
    bodies = [
        wedge | {"name": str(k), "position": [0, 0, 0.13 + 0.25 * k], "rotation": turn} for k, turn in enumerate(turns)
    ]
    result, deepest = run([*bodies, floor()], 0.8, frames=True, fps=120), 0.0
    for frame in range(len(result.time)):
        corners = result.fields(frame).points.reshape(5, 4, 3)
        overlaps = (-differences(a, b)[:, 3].max() for a, b in itertools.combinations(corners, 2))
        deepest = max(deepest, -corners[..., 2].min(), *overlaps)
    below(abs(result.summary["max_penetration"] - deepest), 0.5 * deepest + 2e-4)


SHAPES = {
    "torus": lambda name: torus(name, (0, 0, 0), major=0.035, minor=0.014),
    "cylinder": lambda name: rod(name, "cylinder", 0.035, 0.06, (0, 0, 0)),
    "grain": lambda name: grain(name, 0.04, (0, 0, 0)),
}


@pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
@pytest.mark.parametrize(("first", "second"), [("torus", "torus"), ("cylinder", "cylinder"), ("grain", "grain")])
def test_a_near_miss_is_no_overlap(first, second):
    """Each lies within 0.05 m of its centre, and in one step passes the other or strikes it."""
    random = np.random.default_rng(5)
    for _ in range(40):
        turn, other_turn = random.uniform(-180, 180, (2, 3)).tolist()
        velocity = [-random.uniform(10, 40), *random.uniform(-20, 20, 2).tolist()]
        moving = SHAPES[first]("a") | {"position": [0.11, 0, 0], "rotation": turn, "velocity": velocity}
        assert overlap_at_the_start([moving, SHAPES[second]("b") | {"rotation": other_turn}], dt=0.01, fps=100) == 0


@pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
def test_a_soft_corner_that_skims_a_solid_is_no_overlap():
    """It comes at the solid's side from 2 mm away, 0.5 mm below its top."""
    soft = box("soft", 0.1, (-0.102, 0, 0.0995), "soft", young=1e5, resolution=0.05, velocity=[30, 0, 0])
    assert overlap_at_the_start([soft, box("solid", (0.1, 0.3, 0.1), (0, 0, 0))]) == 0
