"""Random sweeps, the odds of resting poses, and measures."""

import itertools
import math

import meshio
import numpy as np
import pytest
from front_end import read_rows
from scipy import stats
from scipy.spatial.transform import Rotation
from viewing import HOSTILE, command, pixels

import tachphys
from tachphys import Body, InputError, Scene, SweepResult, TachphysWarning
from tachphys.studies.sampling import read_variants
from tachphys.studies.template import Template

G, SIDE = 9.81, 0.016
QUICK = {"backend": "cpu", "plot": False}
TURNED = {"part.orientation": "random"}
FLOOR = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}
DIE = {"shape": {"type": "box", "size": [SIDE] * 3}}
HOOK = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0), (0, 1, 0), (0, 2, 0), (3, 0, 1)]
"""Cubes that make a concave part which differs from its mirror image."""


def drop(part, floor=None, **simulation):
    part = {"name": "part", "kind": "rigid", "position": [0, 0, 0.05], "friction": 0.5, "restitution": 0.3} | part
    return Scene(simulation={"duration": 1, **simulation}, bodies=[Body(**part), Body(**FLOOR | (floor or {}))])


def write_cubes(path, cells, side, mirrored=False):
    """The surface of some cubes, with the origin at a corner."""
    points, triangles = {}, []
    for cell, axis, far in itertools.product(cells, range(3), (0, 1)):
        along, first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        if tuple(cell + (2 * far - 1) * along) not in cells:
            corners = [tuple(cell + far * along + step) for step in (0, first, first + second, second)]
            a, b, c, d = [points.setdefault(each, len(points)) for each in corners][:: 1 if far != mirrored else -1]
            triangles += [[a, b, c], [a, c, d]]
    scale = side * np.array([-1 if mirrored else 1, 1, 1])
    meshio.write_points_cells(path, np.array(list(points)) * scale, {"triangle": triangles})
    return path


def drawn(vary, samples, seed=None):
    return read_variants(Template.of("tip_or_slide"), vary, samples, seed).values


def test_draws_follow_their_distributions():
    vary = {"a.x": "uniform(-2, 3e0)", "a.y": " Normal(5,0.5)", "a.orientation": "random", "a.z": [1, 2, 2]}
    x, y, turns, z = map(np.array, drawn(vary, 3000).values())
    assert stats.kstest(x, stats.uniform(-2, 5).cdf).pvalue > 0.01
    assert stats.kstest(y, stats.norm(5, 0.5).cdf).pvalue > 0.01
    assert stats.binomtest(int((z == 2).sum()), 3000, 2 / 3).pvalue > 0.01
    assert stats.pearsonr(x, y).pvalue > 0.01
    # Under Haar's measure the angle has this law, and any entry of the matrix is uniform.
    turns = Rotation.from_quat(turns, scalar_first=True)
    assert stats.kstest(turns.magnitude(), lambda angle: (angle - np.sin(angle)) / np.pi).pvalue > 0.01
    assert stats.kstest(turns.as_matrix().reshape(-1, 9), stats.uniform(-1, 2).cdf, axis=0).pvalue.min() > 0.01 / 9


def test_draws_depend_on_the_seed_and_not_on_other_keys_or_on_how_many():
    few = drawn({"a.x": "uniform(0,1)"}, 5, 7)["a.x"]
    assert drawn({"a.y": "normal(0,1)", "a.x": "uniform(0,1)"}, 50, 7)["a.x"][:5] == few
    assert drawn({"a.x": "uniform(0,1)"}, 5, 8)["a.x"] != few


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({"box.friction": "uniform(0,1)"}, {}, "--samples N"),
        ({"box.friction": "0,1"}, {"seed": 1}, "--seed is for a random sweep"),
        ({"box.friction": "uniform(1,0)"}, {"samples": 2}, "the lower one first"),
        ({"box.friction": "uniform(0,__import__)"}, {"samples": 2}, "two finite numbers"),
        ({"box.friction": "normal(0,-1)"}, {"samples": 2}, "SD cannot be negative"),
        ({"box.friction": "gauss(0,1)"}, {"samples": 2}, r"no such distribution\. Give uniform"),
        ({"box.velocity": "[uniform(0,1),0,0]"}, {"samples": 2}, r"box\.velocity\.x"),
        ({"box.rotation": "random"}, {"samples": 2}, "only an orientation"),
        ({"bx.orientation": "random"}, {"samples": 2}, "Did you mean 'box'"),
        ({"box.friction": "uniform(-2,-1)"}, {"samples": 2}, "must be 0 or more"),
        ({"box.friction": "uniform(0,1)"}, {"samples": 0}, "samples"),
        ({"box.friction": "uniform(0,1)"}, {"samples": 10**9}, "limit of 250,000"),
        ({"box.friction": "uniform(0,1)"}, {"samples": 2, "seed": -1}, "--seed must be"),
        ({"box.friction": "0,1"}, {"measures": ["max(box.height)"]}, "It has x, y, z"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, vary, options, message):
    with pytest.raises(InputError, match=message):
        tachphys.sweep("tip_or_slide", vary, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_random_variants_obey_coulombs_law_and_a_draw_out_of_range_fails_alone(tmp_path):
    vary = {"simulation.slope": "uniform(15,25)", "box.friction": "normal(0.1,0.06)"}
    measures = ["max(box.vx)", "box.verdict"]
    made = tachphys.sweep("tip_or_slide", vary, tmp_path, samples=60, measures=measures, **QUICK)
    for result in (made, SweepResult.load(tmp_path)):
        slope, friction = np.radians(result.values["simulation.slope"]), np.array(result.values["box.friction"])
        ran = friction >= 0
        assert not ran.all() and (result.status == np.where(ran, "finished", "failed")).all()
        speed = np.where(ran, G * np.maximum(np.sin(slope) - friction * np.cos(slope), 0), np.nan)
        np.testing.assert_allclose(result.measure("max(box.vx)"), speed, rtol=1e-3, atol=1e-4)
        np.testing.assert_allclose(result.body("box").slip, speed / 2, rtol=0.02, atol=1e-4)
        assert (result.body("box").at_rest == (speed == 0)).all()
        assert (result.measure("box.verdict") == np.select([speed > 0, ran], ["slid", "stuck"], "")).all()
    assert [float(row["max(box.vx)"] or "nan") for row in read_rows(tmp_path / "sweep.csv")] == pytest.approx(
        made.table()["max(box.vx)"], nan_ok=True
    )


def test_a_die_is_fair_though_its_origin_is_at_a_corner(tmp_path):
    die = {"mesh": write_cubes(tmp_path / "die.stl", [(0, 0, 0)], SIDE)}
    result = tachphys.sweep(drop(die), TURNED, tmp_path / "out", samples=300, measures="max(part.z)", **QUICK)
    rows, poses = read_rows(tmp_path / "out/poses.csv"), SweepResult.load(tmp_path / "out").poses()
    assert list(rows[0]) == ["pose", "count", "share", "low", "high", "height"]
    assert [int(row["count"]) for row in rows] == poses["count"].tolist() and poses["count"].sum() == 300
    assert len(rows) == 6 and stats.chisquare(poses["count"]).pvalue > 0.01
    np.testing.assert_allclose(poses["height"], SIDE / 2, rtol=1e-3)
    np.testing.assert_allclose(result.measure("max(part.z)"), 0.05 + SIDE / 2, rtol=1e-5)
    part = result.body("part")
    downs = Rotation.from_quat(part.orientation, scalar_first=True).inv().apply([0, 0, -1])
    np.testing.assert_allclose(downs, poses["down"][part.pose - 1], atol=0.01)


def test_poses_go_by_the_floor_and_a_part_that_would_start_in_it_is_raised():
    """Were down taken along gravity, each face would give a cone of directions."""
    scene = drop(DIE | {"position": [0, 0, 1], "friction": 0.9}, {"rotation": [12, 0, 0], "position": [0, 0, 1]})
    with pytest.warns(TachphysWarning) as caught:
        result = tachphys.sweep(scene, TURNED, samples=60, **QUICK)
    assert [str(each.message)[:60] for each in caught] == [
        '"part" would start in or against the floor in 60 of 60 varia'
    ]
    assert result.table()["max_penetration"].max() < 0.01 * SIDE
    np.testing.assert_allclose(result.poses()["height"], [SIDE / 2] * 6, rtol=1e-3)
    np.testing.assert_allclose(np.abs(result.poses()["down"]).max(1), 1, atol=1e-4)


def test_each_of_a_list_of_heights_is_kept_and_a_bad_one_fails():
    vary = TURNED | {"part.position": [[0, 0, 0.1], [0, 0, 0.2], "high"]}
    scene = drop(DIE | {"centre_of_mass": [0, 0, 0.001]})
    result = tachphys.sweep(scene, vary, samples=12, measures="max(part.z)", **QUICK)
    expected = [np.nan if each == "high" else each[2] + 0.001 for each in result.values["part.position"]]
    assert len(set(map(str, expected))) == 3
    np.testing.assert_allclose(result.measure("max(part.z)"), expected, rtol=1e-5)


def test_a_cylinder_on_its_side_is_one_pose_unless_it_is_still_rolling(tmp_path):
    roller = {"shape": {"type": "cylinder", "radius": 0.005, "height": 0.012}, "angular_velocity": [10, 0, 0]}
    poses = tachphys.sweep(drop(roller | {"rolling_friction": 2e-4}), TURNED, samples=60, **QUICK).poses()
    # Rolling friction can also hold one on its rim, with its centre nearly over that.
    heights = poses["height"][~np.isclose(poses["height"], math.hypot(0.005, 0.006), rtol=2e-3)]
    np.testing.assert_allclose(heights, [0.005, 0.006, 0.006], rtol=2e-3)
    with pytest.warns(TachphysWarning, match="had not come to rest in .* of 60 drops"):
        part = (result := tachphys.sweep(drop(roller), TURNED, samples=60, **QUICK)).body("part")
    rolling = np.linalg.norm(part.velocity, axis=1) > 1e-3
    assert rolling.sum() > 10 and not part.at_rest[rolling].any()
    assert ((part.pose > 0) == part.at_rest).all() and result.poses()["count"].sum() == part.at_rest.sum()


def test_no_result_depends_on_the_batches_or_on_a_stop_and_a_row_can_be_run_alone(tmp_path):
    def progress(done, variants):
        if done >= 5:
            raise KeyboardInterrupt

    scene = drop({"mesh": write_cubes(tmp_path / "hook.stl", HOOK, 0.008)})
    vary, options = TURNED | {"part.position.z": "uniform(0.04,0.06)"}, {"samples": 10, "measures": "min(part.z)"}
    tachphys.sweep(scene, vary, tmp_path / "whole", **options, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        tachphys.sweep(scene, vary, tmp_path / "stopped", batch=3, progress=progress, **options, **QUICK)
    assert "pending" in SweepResult.load(tmp_path / "stopped").status
    result = tachphys.resume(tmp_path / "stopped", batch=2)
    for name in ("sweep.csv", "poses.csv"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "stopped" / name).read_bytes()
    variant = Scene.load(result.folder, {key: values[7] for key, values in result.values.items()})
    alone = tachphys.run(variant, backend="cpu", frames=False).body("part")
    assert alone.orientation[-1].tolist() == result.body("part").orientation[7].tolist()


@pytest.mark.slow
def test_the_report_has_a_picture_of_each_pose_and_keeps_names_as_text(tmp_path):
    name = HOSTILE.replace(".", "")
    scene, vary = drop(DIE | {"name": name}), {f"{name}.orientation": "random", f"{name}.friction": "uniform(0.3,0.6)"}
    tachphys.sweep(scene, vary, tmp_path, samples=40, measures=[f"{name}.z", f"{name}.at_rest"], backend="cpu")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == page.count('src="data:image/png') == 6 + 1
    assert "<script" not in page and str(tmp_path) not in page
    assert all(pixels(tmp_path / picture).std() > 10 for picture in ("poses.png", "sweep.png"))
    assert "95% interval" in command("resume", tmp_path).stdout


@pytest.mark.slow
def test_a_box_that_rides_a_belt_is_not_said_to_have_slid(tmp_path):
    """The belt gains 1 m/s² for a second, so a box slips by (1 − μ g) / 2 if that is positive."""
    belt = {"motion": [{"time": 1, "surface_velocity": [1, 0, 0]}]}
    tachphys.sweep(
        drop(DIE | {"position": [0, 0, SIDE / 2]}, belt), {"part.friction": [0.05, 0.5]}, tmp_path, backend="cpu"
    )
    rows = read_rows(tmp_path / "sweep.csv")
    assert [(row["outcome"], row["verdict"]) for row in rows] == [("slid", "slid"), ("slid", "carried")]
    assert [float(row["slip"]) for row in rows] == pytest.approx([(1 - 0.05 * G) / 2, 0], abs=5e-3)
    table = [line.split() for line in command("resume", tmp_path).stdout.splitlines()[2:4]]
    assert {("carried", "1"), ("slid", "1")} <= set(zip(*table, strict=False))
    assert "carried" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.long
def test_a_mirrored_part_has_mirrored_odds(tmp_path):
    meshes = [str(write_cubes(tmp_path / f"{k}.stl", HOOK, 0.008, mirrored=k)) for k in (False, True)]
    result = tachphys.sweep(
        drop({"mesh": meshes[0]}, duration=2), TURNED | {"part.mesh": meshes}, samples=4000, **QUICK
    )
    poses, counts = result.poses(), {}
    for body, down, count in zip(poses["body"], poses["down"], poses["count"], strict=True):
        mirrored = "True.stl" in body
        counts.setdefault(tuple((down * [-1 if mirrored else 1, 1, 1]).round(1) + 0), [0, 0])[mirrored] = count
    table = [each for each in counts.values() if sum(each) >= 10]
    assert len(table) >= 5 and math.isclose(np.sum(table), 4000, rel_tol=0.01)
    assert stats.chi2_contingency(table).pvalue > 0.01
