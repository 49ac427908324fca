"""Fits to tracks from closed forms and from SciPy's integrator."""

import csv
import json
import math
import warnings

import numpy as np
import pytest
import rigs
import scipy.signal
from kills import contents, lay_out
from tracks import RADIUS, SIDE, G, ball, block, bounce, chain, columns, slide, swing
from typer.testing import CliRunner

import tachphys
from tachphys import InputError, TachphysWarning
from tachphys.cli.application import app
from tachphys.scene.writing import scene_tables, tables_as_toml

TIME, NOISE = np.arange(31) / 30, 1e-3
FRICTION = {"block.friction": (0.05, 1)}


def fit(scene, recording, vary, out=None, **options):
    with warnings.catch_warnings(action="ignore", category=TachphysWarning):
        result = tachphys.fit(scene, recording, vary, out, **{"threads": 1, "plot": False} | rigs.OPTIONS | options)
    print(result, result.summary["runs"], "runs", *result.summary["warnings"])
    return result


def noisy(*trials, noise=NOISE, seed=0):
    return columns(trials, noise, np.random.default_rng(seed))


def recovers(result, key, truth, within):
    """The value is near, and its interval neither far from the truth nor needlessly wide."""
    (low, high), value = result.intervals[key], result.values[key]
    assert not result.undetermined[key]
    assert abs(value - truth) < min(within, high - low)
    assert high - low < 4 * within


def said(result, words):
    return any(words in message for message in result.summary["warnings"])


def test_the_command_finds_a_friction_and_writes_a_scene_that_runs(tmp_path):
    """Two trials as a German spreadsheet saves them, with a gap, a late clock and a slip of the tracker."""
    time = np.delete(TIME, [9, 10, 11])
    table = noisy((time + 7, slide(time, 0.37, 2.5, 1, (0.3, -2))), (TIME, slide(TIME, 0.37, 3, -2)))
    table["x"][14] += 0.2
    rows = np.column_stack(list(table.values())) * [1, 1, 100, 100, 100]
    lines = ["Versuch 3", "Trial;t (s);x (cm);y (cm);z (cm)", *(";".join(f"{v:.3f}" for v in row) for row in rows)]
    (tmp_path / "slide.csv").write_text("\r\n".join(lines).replace(".", ","), encoding="utf-8-sig")
    (tmp_path / "block.toml").write_text(tables_as_toml(scene_tables(block(density=700, velocity=[2, 0, 0]))))
    out, keys = tmp_path / "out", ["--vary", "block.friction=0.05:1", "--vary", "block.density=100:5000"]
    command = ["fit", tmp_path / "block.toml", "--to", tmp_path / "slide.csv", *keys, "--out", out, "--backend", "cpu"]
    done = CliRunner().invoke(app, list(map(str, command)))
    assert done.exit_code == 0, done.output
    assert "block.density is undetermined" in done.output

    summary = json.loads((out / "fit.json").read_text())
    recovers(tachphys.FitResult.load(out), "block.friction", 0.37, 0.0037)
    assert summary["undetermined"] == {"block.friction": False, "block.density": True}
    assert (summary["values"]["block.density"], summary["intervals"]["block.density"]) == (700, [100, 5000])
    assert summary["rms"] == pytest.approx(math.hypot(NOISE, 0.2 / math.sqrt(3 * len(rows))), rel=0.1)
    assert summary["converged"] and summary["explained"]
    assert len(list(csv.DictReader((out / "fit.csv").read_text().splitlines()))) == len(rows)
    assert (out / "fit.png").stat().st_size and not (out / "checkpoint.npz").exists()
    assert tachphys.run(out, **rigs.OPTIONS).body("block").position[-1, 0] == pytest.approx(2 / (0.37 * G), rel=0.02)


def test_bounces_at_uneven_times_give_restitution_friction_and_radius():
    time = np.sort(np.random.default_rng(1).uniform(0, 1.2, 60))
    vary = {"ball.restitution": "0:1", "ball.friction": "0:1", "ball.shape.radius": "0.01:0.06"}
    result = fit(ball(), noisy((time, bounce(time, 0.75, 0.4, 0, 4, 0.08))), vary)
    recovers(result, "ball.restitution", 0.75, 0.02)
    recovers(result, "ball.friction", 0.08, 0.0008)
    recovers(result, "ball.shape.radius", RADIUS, 0.003)
    assert result.rms == pytest.approx(NOISE, rel=0.2)


def test_the_two_frictions_of_a_pair_count_only_together():
    result = fit(block(), noisy((TIME, slide(TIME, 0.3, 2.5))), FRICTION | {"floor.friction": (0.05, 1)})
    assert all(result.undetermined.values())
    assert said(result, "a change in floor.friction makes up")
    assert math.sqrt(math.prod(result.values.values())) == pytest.approx(0.3, rel=0.01)


def test_a_block_that_stays_only_bounds_its_friction():
    result = fit(block(20), noisy((TIME[:16], slide(TIME[:16], 0.6, 0, slope=20))), FRICTION)
    assert result.undetermined["block.friction"]
    assert result.intervals["block.friction"] == (pytest.approx(math.tan(math.radians(20)), abs=0.02), 1)


def test_a_range_that_misses_the_truth_is_no_success():
    with pytest.warns(TachphysWarning) as caught:
        result = tachphys.fit(
            block(), noisy((TIME, slide(TIME, 0.3, 2.5))), {"block.friction": "0.5:1"}, **rigs.OPTIONS
        )
    assert (result.summary["on_bound"], result.summary["explained"]) == ({"block.friction": True}, False)
    assert ["lower bound, 0.5" in str(caught[0].message), "does not explain" in str(caught[-1].message)] == [True] * 2


def test_where_blocks_stopped_is_enough_if_their_speeds_are_known():
    speeds, random = np.linspace(1, 2, 12), np.random.default_rng(0)
    ends = speeds**2 / (2 * 0.4 * G) + NOISE * random.normal(size=12)
    table = {"trial": [*range(12)] * 2, "time": np.repeat([0, 0.6], 12), "x": [*0 * ends, *ends], "y": 0, "z": SIDE / 2}
    recovers(fit(block(), table | {"vx": [*speeds, *[None] * 12]}, FRICTION), "block.friction", 0.4, 0.004)


def test_a_killed_fit_resumes_to_the_same_result_and_runs_less(tmp_path):
    states, table = {}, noisy((TIME[:16], slide(TIME[:16], 0.5, 2)))
    whole = fit(
        block(), table, FRICTION, tmp_path / "a", progress=lambda n, _: states.update({n: contents(tmp_path / "a")})
    )
    middle, seen = sorted(states)[2 * len(states) // 3], []
    resumed = tachphys.resume(lay_out(states[middle], tmp_path / "b"), batch=3, progress=lambda n, _: seen.append(n))
    assert resumed.summary | {"seconds": 0} == whole.summary | {"seconds": 0}
    assert (tmp_path / "b/scene.toml").read_text() == (tmp_path / "a/scene.toml").read_text()
    assert tachphys.resume(tmp_path / "b").values == whole.values

    edited = states[middle] | {"recording.csv": states[middle]["recording.csv"].replace(b"0.0", b"0.00")}
    with pytest.raises(InputError, match=r"the recording or fit\.json has changed"):
        tachphys.resume(lay_out(edited, tmp_path / "c"))
    with pytest.raises(InputError, match=r"checkpoint\.npz is damaged"):
        tachphys.resume(lay_out(states[middle] | {"checkpoint.npz": b"PK"}, tmp_path / "d"))


def of_chain(time, places, seed=0):
    table = noisy(*((time, places[:, k]) for k in range(places.shape[1])), seed=seed)
    return table | {"body": [f"bob{k}" for k in table.pop("trial")], "trial": 0}


@pytest.mark.long
def test_a_pendulum_gives_its_damping_from_mid_swing():
    time = np.arange(121) / 30
    result = fit(chain([0.4]), of_chain(time[7:], swing(time, [0.4], [2.0], 0.05)[7:]), {"hinge0.damping": "0:0.5"})
    recovers(result, "hinge0.damping", 0.05, 0.001)


@pytest.mark.long
def test_a_robots_joint_is_fitted_by_its_name_and_written_with_its_file(tmp_path):
    pytest.importorskip("mujoco")
    bob = f'<joint name="swivel" axis="0 1 0"/><geom size="{RADIUS}" pos="0 0 -0.4" mass="1"/>'
    (tmp_path / "arm.xml").write_text(f'<mujoco><worldbody><body name="bob">{bob}</body></worldbody></mujoco>')
    scene = tachphys.Scene(simulation={"duration": 1}, robots=[{"name": "arm", "file": tmp_path / "arm.xml"}])
    table = noisy((TIME, swing(TIME, [0.4], [1.5], 0.1)[:, 0]))
    result = fit(scene, table, {"arm/swivel.damping": "0:0.5"}, tmp_path / "out")
    recovers(result, "arm/swivel.damping", 0.1, 0.003)
    (tmp_path / "arm.xml").unlink()
    (joint,) = tachphys.Scene.load((tmp_path / "out").rename(tmp_path / "moved")).expanded_joints()
    assert joint.damping == result.values["arm/swivel.damping"]


@pytest.mark.long
def test_a_chaotic_double_pendulum_is_fitted_in_pieces():
    time, vary = np.arange(361) / 60, {"hinge0.damping": "0:0.1", "simulation.gravity.z": "-15:-5"}
    result = fit(chain([0.3, 0.3]), of_chain(time, swing(time, [0.3, 0.3], [2.6, 3.0], 0.01)), vary)
    assert result.summary["pieces"] > 3
    assert result.rms == pytest.approx(NOISE, rel=0.2)
    recovers(result, "hinge0.damping", 0.01, 0.002)
    recovers(result, "simulation.gravity.z", -G, 0.05)


@pytest.mark.long
def test_a_ball_that_was_thrown_with_backspin():
    """Its slip of v + ω r falls at 7/2 μ g, and then it rolls."""
    time = np.arange(91) / 60
    sliding = np.minimum(time, (3 + 1.5) / (3.5 * 0.2 * G))
    track = np.column_stack([3 * time - 0.2 * G * sliding * (time - sliding / 2), 0 * time, 0 * time + RADIUS])
    recovers(fit(ball(), noisy((time, track)), {"ball.friction": "0:1"}), "ball.friction", 0.2, 0.002)


@pytest.mark.long
def test_a_recording_of_a_driven_scene_keeps_the_scenes_clock():
    """The floor is pulled away at 2 m/s from 0.5 s on, and the recording starts at 0.3 s."""
    motion = [{"time": 0.5}, {"time": 2.5, "position": [4, 0, 0]}]
    scene = rigs.scene([rigs.box("block", SIDE, [0, 0, SIDE / 2]), rigs.floor(motion=motion)], 2)
    time = 0.3 + np.arange(37) / 30
    lapse = np.maximum(time - 0.5, 0)
    track = slide(lapse, 0.3, 2, math.pi) + np.outer(2 * lapse, [1, 0, 0])
    recovers(fit(scene, noisy((time, track)), FRICTION), "block.friction", 0.3, 0.003)


@pytest.mark.long
def test_two_bodies_with_orientations_from_a_run_folder(tmp_path):
    """The run only carries the closed form here: each block slows by its own μ g."""

    def scene(first, second):
        blocks = [("a", [0, 0, SIDE / 2], first), ("b", [0, 1, SIDE / 2], second)]
        bodies = [rigs.box(name, SIDE, place, friction=mu, velocity=[2, 0, 0]) for name, place, mu in blocks]
        return rigs.scene([*bodies, rigs.floor()], 0.6, fps=30)

    tachphys.run(scene(0.25, 0.45), tmp_path, frames=False, **rigs.OPTIONS)
    result = fit(scene(0.7, 0.1), tmp_path / "bodies.csv", {"a.friction": "0.05:0.9", "b.friction": "0.05:0.9"})
    assert result.values == pytest.approx({"a.friction": 0.25, "b.friction": 0.45}, rel=1e-3)
    assert result.summary["warnings"] == []


@pytest.mark.long
def test_workers_give_the_same_fit():
    pytest.importorskip("distributed")
    table = noisy((TIME[:16], slide(TIME[:16], 0.5, 2)))
    assert fit(block(), table, FRICTION, workers=2).intervals == fit(block(), table, FRICTION).intervals


def coverage(seeds, kind):
    """The error of each fit, and the half width of its interval, over the truth."""
    found = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        truth, errors = random.uniform(0.25, 0.6), random.normal(size=(len(TIME) + 20, 3))
        if kind == "smoothed":  # each sample keeps 0.7 of the last one's error
            errors = scipy.signal.lfilter([math.sqrt(1 - 0.7**2)], [1, -0.7], errors, axis=0)
        scene, key, track = (
            block(),
            "block.friction",
            slide(TIME, truth, random.uniform(2.5, 3.5), random.uniform(0, 7)),
        )
        if kind == "bounces":
            scene, key, track = ball(), "ball.restitution", bounce(TIME, truth := truth + 0.3, random.uniform(0.2, 0.5))
        result = fit(scene, noisy((TIME, track + NOISE * errors[20:]), noise=0), {key: (0.05, 1)})
        low, high = result.intervals[key]
        found.append([abs(result.values[key] - truth) / truth, (high - low) / 2 / truth, low <= truth <= high])
    return np.array(found).T


@pytest.mark.long
@pytest.mark.parametrize("kind", ["white", "smoothed", "bounces"])
def test_intervals_cover_the_truth(kind):
    errors, widths, covered = coverage(range(100), kind)
    assert covered.sum() >= 90
    assert np.quantile(errors, 0.9) < 0.01
    assert np.median(widths) < 2.5 * np.quantile(errors, 0.95)
