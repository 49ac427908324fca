"""Sweeps in one process: the map, the table, the plot, and carrying on."""

import math
from pathlib import Path

import meshio
import numpy as np
import pytest
from front_end import CUBE, FLOOR, SLIDING_CUBE, read_rows, small_scene
from kills import contents, every_state_of, lay_out
from scipy.ndimage import maximum_filter, minimum_filter
from viewing import command

import tachphys
from tachphys import InputError, Scene, SweepResult

QUICK = {"backend": "cpu", "plot": False}
OUTCOMES = np.array(["stuck", "slid", "toppled"])


def closed_form(slopes, frictions, width_over_height):
    """Indices into OUTCOMES. The floor's reaction leans by the slope or by the friction, whichever is less."""
    steepness, friction = np.meshgrid(np.tan(np.radians(slopes)), frictions, indexing="ij")
    return np.where(np.minimum(steepness, friction) > width_over_height, 2, np.where(steepness > friction, 1, 0))


@pytest.mark.parametrize(
    ("model", "width", "height", "steepest", "roughest"),
    [("portable", 0.1, 0.2, 45, 1), ("impulse", 0.1, 0.2, 45, 1), ("portable", 0.05, 0.05, 70, 2)],
)
def test_the_map_of_a_standing_box(model, width, height, steepest, roughest):
    box = {"box.shape.size": [width, 0.1, height], "box.position.z": height / 2, "simulation.contact": model}
    vary = {"simulation.slope": f"0:{steepest}:32", "box.friction": np.linspace(0, roughest, 32)}
    result = tachphys.sweep(Scene.load("tip_or_slide", box), vary, **QUICK)
    expected = closed_form(*result.values.values(), width / height)
    inside = maximum_filter(expected, 3) == minimum_filter(expected, 3)
    assert set(expected[inside]) == {0, 1, 2}
    assert result.body("box").outcome[inside].tolist() == OUTCOMES[expected[inside]].tolist()


def test_a_body_that_tumbles_and_ends_upright_has_toppled(tmp_path):
    vary = "cube.angular_velocity.y=1,62.83"
    (tmp_path / "spin.toml").write_text(SLIDING_CUBE)
    for study in ("sweep", "compare"):
        weightless = ("--set", "simulation.gravity=[0,0,0]", "--set", "cube.position.z=1", "--no-frames")
        command(
            study, tmp_path / "spin.toml", "--vary", vary, *weightless, "--backend", "cpu", "--out", tmp_path / study
        )
        assert [row["outcome"] for row in read_rows(tmp_path / study / f"{study}.csv")] == ["stuck", "toppled"]
    assert abs(SweepResult.load(tmp_path / "sweep").body("cube").orientation[1, 0]) > 0.99


def test_a_row_is_the_last_frame_of_the_same_run_whatever_the_batch(tmp_path):
    scene = small_scene(CUBE, FLOOR | {"name": "slope", "friction": 0.2, "position": [0, 0, -0.001]})
    vary = {
        "slope.rotation.y": [0, -0.5],
        "simulation.gravity.x": "0:6:3",
        "simulation.contact": ["portable", "impulse"],
    }
    tachphys.sweep(scene, vary, tmp_path / "all", **QUICK)
    rows = read_rows(tmp_path / "all/sweep.csv")
    assert list(rows[0])[:7] == [*vary, "status", "outcome", "time", "body"]
    assert [row["variant"] for row in rows] == list(map(str, range(12)))
    for row in rows:
        settings = [part for key in vary for part in ("--set", f"{key}={row[key]}")]
        command(
            "run",
            tmp_path / "all",
            *settings,
            "--backend",
            "cpu",
            "--no-frames",
            "--out",
            tmp_path / "one",
            "--overwrite",
        )
        assert read_rows(tmp_path / "one/bodies.csv")[-2].items() <= row.items()
    for batch in (1, 4):
        tachphys.sweep(scene, vary, tmp_path / str(batch), batch=batch, **QUICK)
        assert (tmp_path / f"{batch}/sweep.csv").read_bytes() == (tmp_path / "all/sweep.csv").read_bytes()


def test_variants_that_fail_are_marked_and_the_rest_finish(tmp_path):
    (tmp_path / "slide.toml").write_text(SLIDING_CUBE)
    vary = ("--vary", "cube.angular_velocity.x=0,1e30", "--vary", "cube.mass=1,-1")
    stop = command("sweep", tmp_path / "slide.toml", *vary, "--backend", "cpu", "--out", tmp_path / "s", status=1)
    assert "3 of 4 variants failed" in stop.stderr
    rows = read_rows(tmp_path / "s/sweep.csv")
    assert [(row["status"], row["outcome"]) for row in rows] == [("finished", "slid")] + [("failed", "")] * 3
    assert ["cube.mass" in row["reason"] for row in rows] == [False, True, False, True]
    result = SweepResult.load(tmp_path / "s")
    assert result.status.tolist() == [["finished", "failed"], ["failed", "failed"]]
    assert np.isnan(result.body("cube").position[..., 0]).tolist() == [[False, True], [True, True]]
    assert (tmp_path / "s/sweep.png").exists()


@pytest.mark.slow
def test_values_of_every_kind_reach_the_scene_and_come_back(tmp_path):
    name = '=é, "x"'
    vary = {
        f"{name}.friction": [{"static": 0.2, "kinetic": 0.1}, math.inf],
        f"{name}.velocity": np.array([[0, -1.0, 0]]),
        f"{name}.repeat": [{"count": [count, 1, 1], "spacing": [0.5, 0, 0]} for count in (1, 2)],
    }
    made = tachphys.sweep(small_scene(CUBE | {"name": name}, FLOOR), vary, tmp_path, **QUICK)
    for result in (made, SweepResult.load(tmp_path)):
        assert result.values == {key: list(np.array(values).tolist()) for key, values in vary.items()}
        assert result.body_names == [f"{name}[0]", f"{name}[1]"]
        assert result.body(f"{name}[1]").outcome[0].tolist() == [["", "slid"]]
        assert result.body(f"{name}[1]").velocity[0, 0, 1, 1] == pytest.approx(-1 + 0.1 * 9.81 * 0.1, rel=0.01)
    assert read_rows(tmp_path / "sweep.csv")[0]["body"] == f"'{name}[0]"


@pytest.mark.parametrize("vary", [{}, ["cube.mass"], {"cube.mass": 2}, {"cube.mass": []}, {"cube.mass": [None]}])
def test_bad_values_from_python_are_refused(vary):
    with pytest.raises(InputError, match="vary"):
        tachphys.sweep(small_scene(), vary)


def stop_after(count, scene, vary, out):
    def progress(done, variants):
        if done >= count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tachphys.sweep(scene, vary, out, batch=1, progress=progress, **QUICK)
    return out


def test_a_sweep_killed_at_any_moment_resumes_to_the_same_table(tmp_path):
    with every_state_of(tmp_path / "s") as states:
        tachphys.sweep(small_scene(slope=30), {"floor.friction": [0.1, -1, 0.9]}, tmp_path / "s", batch=1, **QUICK)
    whole, begun = contents(tmp_path / "s"), [files for files in states if "sweep.json" in files]
    assert any(files.get("checkpoint.log", b"\n")[-1:] not in (b"", b"\n") for files in begun)
    for number, files in enumerate(begun):
        resumed = contents(tachphys.resume(lay_out(files, tmp_path / str(number))).folder)
        assert (resumed.keys(), resumed["sweep.csv"]) == (whole.keys(), whole["sweep.csv"])


def test_a_sweep_over_meshes_resumes_elsewhere_without_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, size in (("a", 0.1), ("b", 0.2)):
        Path(folder).mkdir()
        corners = size * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
        meshio.write_points_cells(
            f"{folder}/part.obj", corners, {"triangle": [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]}
        )
    vary = {"cube.mesh": ["a/part.obj", Path("b/part.obj")], "cube.position.z": [0, 1]}
    stopped = stop_after(1, small_scene(), vary, Path("s")).rename("b/moved")
    assert [row["status"] for row in read_rows(stopped / "sweep.csv")] == ["finished", *["pending"] * 3]
    for folder in "ab":
        Path(folder, "part.obj").unlink()
    done = []
    result = tachphys.resume(stopped, progress=lambda count, variants: done.append(count))
    assert (done[0], done[-1]) == (1, 4)
    assert result.body("cube").position[:, 0, 2] == pytest.approx([0.1 / 4, 0.2 / 4], rel=1e-3)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("checkpoint.log", b"finished", b"finishes", r"checkpoint\.log is damaged"),
        ("scene.toml", b"fps = 50", b"fps = 40", r"scene\.toml or sweep\.json has changed"),
        ("sweep.json", b'"format": 1', b'"format": 2', r"sweep\.json: its format \(2\) is newer"),
        ("sweep.json", b'"vary"', b"", r"sweep\.json is damaged"),
    ],
)
def test_a_damaged_or_newer_sweep_is_refused_by_name(tmp_path, name, old, new, message):
    stop_after(1, small_scene(), {"cube.mass": [1, 2]}, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        tachphys.resume(tmp_path)


def test_a_sweep_replaces_only_what_it_was_told_to(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    tachphys.run(small_scene(), tmp_path, backend="cpu", frames=False)
    with pytest.raises(InputError, match="--overwrite"):
        tachphys.sweep(small_scene(), {"cube.mass": [1]}, tmp_path, **QUICK)
    tachphys.sweep(tmp_path, {"cube.mass": [1]}, tmp_path, overwrite=True, **QUICK)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "notes.txt",
        "scene.toml",
        "sweep.csv",
        "sweep.json",
    ]
    assert "Wrote" in command("resume", tmp_path).stdout
