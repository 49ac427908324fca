"""Parts, mass properties and pairs, as far as they need no device."""

import numpy as np
import pytest
from physics.compounds import box_corners, brick, compound, hull, sphere
from rigs import box, floor, scene
from scipy.spatial.transform import Rotation

from tachphys import InputError, Scene
from tachphys.engine.layout import Layout
from tachphys.engine.setup import checked_variant
from tachphys.engine.variant import SharedParts
from tachphys.model.bodies import build_bodies
from tachphys.model.hull_faces import hull_faces
from tachphys.results.checkpoint import fingerprints
from tachphys.results.scene_copy import write_scene_copy

PLANE = {"shape": {"type": "plane"}}


def variant_of(bodies, pairs=()):
    described = scene(bodies, pairs=pairs)
    return checked_variant(described, Layout(build_bodies(described), described))


def test_the_parts_masses_add_up_by_the_parallel_axis_theorem():
    parts = [sphere(0.1, (0.5, 0, 0), mass=3), brick((0.1, 0.2, 0.4), rotation=(90, 0, 0), density=125)]
    (body,) = build_bodies(scene([compound("hammer", parts)]))
    of_ball, of_brick = 0.4 * 3 * 0.01, np.array([0.16 + 0.04, 0.01 + 0.04, 0.01 + 0.16]) / 12
    assert body.mass == pytest.approx(4)
    np.testing.assert_allclose(body.centre_of_mass, [0.375, 0, 0], atol=1e-15)
    np.testing.assert_allclose(
        body.inertia, np.diag(of_ball + of_brick + 0.75 * 0.25 * np.array([0, 1, 1])), atol=1e-15
    )


def test_a_body_s_mass_is_shared_in_proportion_to_density():
    (body,) = build_bodies(scene([compound("bar", [brick(1, density=3000), brick(1, (1, 0, 0))], mass=8)]))
    assert body.mass == 8
    np.testing.assert_allclose(body.centre_of_mass, [0.25, 0, 0])
    assert body.inertia[0, 0] == pytest.approx(8 / 6)


def test_a_hull_fills_in_a_concave_mesh_and_has_whole_faces(tmp_path):
    path = tmp_path / "points.xyz"
    np.savetxt(path, [*Rotation.from_rotvec([1, 2, 3]).apply(box_corners([0.1, 0.2, 0.3])), (0, 0, 0)], fmt="%.7f")
    (body,) = build_bodies(scene([compound("block", [{"mesh": path, "convex": True}])]))
    assert body.mass == pytest.approx(6, rel=1e-5)
    assert np.diff(hull_faces(body.parts[0].mesh).starts).tolist() == [4] * 6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inertia": [[1, 0.1, 0], [0.2, 1, 0], [0, 0, 1]]}, r"a\.inertia: must be symmetric"),
        ({"inertia": [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]}, "exceeds the sum of the other two"),
        ({"inertia": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "must all be positive"),
        ({"inertia": [[1, 0, 0], [0, 1, 0]]}, "3 rows"),
        ({"parts": []}, r"a\.mass: is required"),
        ({"parts": [], "mass": 1}, r"a\.inertia: is required"),
        ({"parts": [{"position": [0, 0, 1]}]}, r"a\.parts\.0\.shape: is required"),
        ({"parts": [brick(1), PLANE], "kind": "fixed"}, r"a\.parts\.1\.shape: a plane"),
        ({"parts": [brick(1, mass=1)], "mass": 2}, r"a\.parts\.0\.mass: cannot be given"),
        ({"parts": [brick(1, density=1)], "kind": "fixed"}, r"a\.parts\.0\.density: applies only"),
        ({"parts": [brick(1, convex=True)]}, "convex: applies only to a mesh"),
        ({"shape": brick(1)["shape"]}, "cannot be given together with shape"),
        ({"kind": "soft", "young": 1}, r"a\.parts: applies only"),
        ({"kind": "fixed", "centre_of_mass": [0, 0, 1]}, "centre_of_mass: applies only"),
    ],
)
def test_a_bad_body_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        scene([compound("a", [brick(1)]) | keys])


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ({"bodies": ["bxo", "floor"], "friction": 1}, r"pair\.0\.bodies: no body is called 'bxo'\. Did you mean 'box'"),
        ({"bodies": ["box"], "friction": 1}, "names of two bodies"),
        ({"bodies": ["box", "box"], "friction": 1}, "never touches itself"),
        ({"bodies": ["box", "floor"]}, "changes nothing"),
        ({"bodies": ["box", "floor"], "restitution": 2}, r"pair\.0\.restitution"),
    ],
)
def test_a_bad_pair_is_named(pair, message):
    with pytest.raises(InputError, match=message):
        scene([box("box", 1, (0, 0, 1)), floor()], pairs=[pair])


def test_a_flat_hull_is_refused(tmp_path):
    (path := tmp_path / "flat.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 3\nf 2 4 3\n")
    with pytest.raises(InputError, match=r"a\.parts\.1\.mesh: .* it is flat"):
        build_bodies(scene([compound("a", [brick(1), {"mesh": path, "convex": True}])]))


def test_a_part_that_starts_inside_another_body_s_mesh_is_refused(tmp_path):
    shell = {"mesh": hull(tmp_path / "shell.obj", box_corners(1.0))["mesh"], "position": (5, 0, 0)}
    bodies = [compound("wall", [brick(1), shell], kind="fixed"), compound("a", [sphere(0.1, (5, 0, -3))], (0, 0, 3))]
    with pytest.raises(InputError, match="start deep inside each other"):
        variant_of(bodies)
    variant_of(bodies, [{"bodies": ["a", "wall"], "collide": False}])


def test_a_body_with_no_shape_asks_for_no_shorter_step_or_finer_cells():
    bodies = [box("box", 0.2, (0, 0, 0.1)), floor()]
    plain, with_bare = variant_of(bodies), variant_of([*bodies, compound("bare", [], mass=1e-9, inertia=[1e-18] * 3)])
    assert with_bare.time_step.dt == plain.time_step.dt
    assert (with_bare.layout.cell_size, with_bare.layout.smallest_size) == (plain.layout.cell_size, 0.2)


def test_a_pair_of_many_copies_is_one_entry_and_a_later_pair_wins():
    crowd = box("box", 0.1, (0, 0, 0.1), repeat={"count": [500, 1, 1], "spacing": [0.2, 0, 0]})
    pairs = [{"bodies": ["box", "box"], "collide": False}, {"bodies": ["box[7]", "box"], "collide": True}]
    layout = variant_of([crowd, floor()], pairs).layout
    assert len(layout.exclusions) == 1
    assert [layout.is_excluded(3, other) for other in (4, 7, 500)] == [True, False, False]


def test_only_variants_that_differ_in_a_pair_s_loads_share_a_layout():
    shared, bodies = SharedParts(), [box("a", 1, (0, 0, 1)), box("b", 1, (0, 0, 3)), floor()]

    def key(**keys):
        return shared.key(scene(bodies, pairs=[{"bodies": ["a", "floor"], "friction": 0.1} | keys]))

    assert key() == key(friction=0.7)
    others = [key(bodies=["b", "floor"]), key(collide=False), key(restitution=0.5), key(rolling_friction=0.01)]
    assert len({key(), key(friction=None, restitution=0.5), *others}) == 6


def test_a_run_folder_s_scene_needs_none_of_the_original_files(tmp_path):
    (folder := tmp_path / "run").mkdir()
    part = hull(tmp_path / "part.obj", box_corners(0.1), friction=0.2)
    tensor = [[1, 0.1, 0], [0.1, 1, 0], [0, 0, 1]]
    bodies = [
        compound("a", [brick(0.1, (1, 0, 0)), part], centre_of_mass=[0, 0, 0.1], inertia=tensor),
        compound("bare", [], kind="fixed"),
    ]
    original = scene(bodies, pairs=[{"bodies": ["a", "bare"], "friction": 0.3}])
    write_scene_copy(original, built := build_bodies(original), folder)
    part["mesh"].unlink()
    copy = Scene.load(folder)
    assert fingerprints(copy, build_bodies(copy)) == fingerprints(original, built)
