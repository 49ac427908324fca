"""run, compare, scenes and doctor, as typed."""

import json
import math
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import meshio
import numpy as np
import pytest
from front_end import SLIDING_CUBE, read_rows, read_summary
from typer.testing import CliRunner

from tachphys import Result
from tachphys.cli import app

QUICK = ("--backend", "cpu", "--no-frames")


@pytest.fixture(autouse=True)
def scene_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slide.toml").write_text(SLIDING_CUBE)


def tachphys(*arguments, status=0):
    outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def test_run_writes_numbered_folders_and_applies_overrides():
    assert "runs/001-slide" in tachphys("run", "slide.toml", *QUICK).stdout.replace("\\", "/")
    assert tachphys("run", "slide.toml", *QUICK, "--quiet", "--set", "floor.friction=0").output == ""
    speeds = [Result.load(folder).body("cube").velocity[-1, 0] for folder in ("runs/001-slide", "runs/002-slide")]
    assert speeds == pytest.approx([0.981 * (0.5 - mu * math.sqrt(3) / 2) for mu in (0.3, 0)], rel=0.02)


def test_names_are_printed_as_text():
    assert "[red]=x[/red]" in tachphys("run", "slide.toml", *QUICK, "--set", "cube.name=[red]=x[/red]").stdout


def test_a_warning_is_one_plain_line():
    shake = "floor.oscillation={amplitude=[1e-4, 0, 0], frequency=50}"
    lines = tachphys("run", "slide.toml", *QUICK, "--quiet", "--set", shake).stderr.splitlines()
    assert [line.startswith("Warning: slide.toml: floor.oscillation") for line in lines] == [True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.toml"], "absent.toml: no such file"),
        (["run", "absent.stl"], "absent.stl"),
        (["run", "slide.toml", "--set", "cube.density=-1"], "slide.toml: cube.density"),
        (["run", "slide.toml", "--set", "cube.density"], "--set cube.density"),
        (
            ["run", "slide.toml", "--set", "simulation.contact=impulse", "--set", "simulation.integrator=newmark"],
            "implicit",
        ),
        (["run", "slide.toml", "--out", "slide.toml"], "is a file"),
        (["run", "slide.toml", "--backend", "metal"], "metal"),
        (["compare", "slide.toml", "--vary", "cube.fiction=0,1"], "Did you mean 'friction'"),
        (["compare", "slide.toml", "--vary", "cube.mass=1,0"], "cube.mass"),
        (["sweep", "slide.toml", "--vary", "cube.fiction=0,1"], "Did you mean 'friction'"),
        (
            ["sweep", "slide.toml", "--vary", "cub.friction=0:1:500", "--vary", "cube.mass=1:2:500"],
            "Did you mean 'cube'",
        ),
        (["sweep", "slide.toml", "--vary", "cube.position.w=0,1"], "cube.position.w: no such part"),
        (["sweep", "slide.toml", "--vary", "cube.friction=0:1:501", "--vary", "cube.mass=1:2:500"], "limit of 250,000"),
        (["sweep", "slide.toml", "--vary", "cube.friction=0:1:1000000000"], "count of 2 to 250,000"),
        (["sweep", "slide.toml", "--vary", "cube.mesh=absent.stl"], "absent.stl"),
        (["sweep", "slide.toml", "--vary", "cube.mass=1,2", "--workers", "2", "--scheduler", ""], "only one of them"),
        (["sweep", "slide.toml"], "--vary"),
        (["resume", "absent"], "absent: no such folder"),
        (["resume", "."], "holds no run or sweep"),
        (["scenes", "--copy", "mesh_volum"], "Did you mean 'mesh_volume'"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, message):
    outcome = tachphys(*arguments, status=2)
    assert message in outcome.stderr
    assert outcome.stdout == ""
    assert [path.name for path in Path().iterdir()] == ["slide.toml"]


def test_a_failed_run_exits_with_1_and_says_where_its_frames_are():
    outcome = tachphys("run", "slide.toml", *QUICK, "--set", "cube.angular_velocity.x=1e30", "--out", "bang", status=1)
    assert "cube" in outcome.stderr
    assert "kept in bang" in outcome.stderr


def test_a_mesh_is_dropped_and_leaves_a_scene_that_runs():
    points = 0.1 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    meshio.write_points_cells("part.obj", points, {"triangle": [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]})
    assert "scene.toml" in tachphys("run", "part.obj", *QUICK, "--set", "simulation.duration=0.1", "--out", "a").stdout
    tachphys("run", "a/scene.toml", *QUICK, "--out", "b")
    assert Path("a/bodies.csv").read_bytes() == Path("b/bodies.csv").read_bytes()


def test_compare_tabulates_and_draws_the_variants():
    outcome = tachphys("compare", "slide.toml", "--backend", "cpu", "--vary", "floor.friction=0.3,inf", "--out", "c")
    assert "floor.friction = inf" in outcome.stdout
    assert {"figure.png", "plots.png", "report.html"} < {path.name for path in Path("c").iterdir()}
    sliding, stuck = read_rows(Path("c/compare.csv"))
    assert [(row["floor.friction"], row["outcome"]) for row in (sliding, stuck)] == [("0.3", "slid"), ("inf", "stuck")]
    assert float(sliding["x"]) == Result.load(Path("c", sliding["folder"])).body("cube").position[-1, 0]
    work_of_friction = 0.3 * 9.81 * math.sqrt(3) / 2 * float(sliding["x"])
    assert float(sliding["energy_lost"]) == pytest.approx(work_of_friction, rel=0.05)

    again = ("compare", "slide.toml", *QUICK, "--vary", "cube.mass=2", "--out", "c")
    assert "--overwrite" in tachphys(*again, status=2).stderr
    tachphys(*again, "--overwrite")
    assert sorted(path.name for path in Path("c").glob("[!.]*")) == ["1-mass=2", "compare.csv"]


@pytest.mark.slow
def test_compare_tries_each_contact_model_and_names_those_that_do_not_fit():
    soft = ("--set", "cube.kind=soft", "--set", "cube.young=1e5", "--set", "cube.resolution=0.05")
    outcome = tachphys("compare", "slide.toml", *QUICK, *soft, "--out", "c")
    rows = {row["simulation.contact"]: row for row in read_rows(Path("c/compare.csv"))}
    assert (rows["portable"]["status"], rows["impulse"]["status"]) == ("finished", "skipped")
    assert "soft" in rows["impulse"]["reason"]
    assert f"Skipped contact = impulse: {rows['impulse']['reason']}" in outcome.stdout


def test_compare_goes_on_after_a_variant_fails():
    tachphys("compare", "slide.toml", *QUICK, "--vary", "cube.angular_velocity.x=1e30,0", "--out", "c", status=1)
    assert [row["status"] for row in read_rows(Path("c/compare.csv"))] == ["failed", "finished"]


def test_compare_goes_on_after_a_variant_is_refused():
    outcome = tachphys("compare", "slide.toml", *QUICK, "--vary", "cube.force.x=0,1e30,1", "--out", "c", status=2)
    assert "cube.force.x = 1e30" in outcome.stderr
    assert [row["status"] for row in read_rows(Path("c/compare.csv"))] == ["finished", "failed", "finished"]


def test_a_copied_scene_runs():
    assert "mesh_volume" in tachphys("scenes").stdout
    tachphys("scenes", "--copy", "mesh_volume")
    tachphys("run", "mesh_volume.toml", *QUICK, "--set", "simulation.duration=0.02", "--out", "copy")
    assert Result.load("copy").all_bodies.velocity[-1, :, 2].min() < 0


def test_the_version_is_that_of_the_package():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert tachphys("--version").stdout == f"tachphys {project['version']}\n"


def test_doctor_reports_every_backend():
    _, backends, rule = tachphys("doctor").stdout.split("\n\n", 2)
    verdicts = dict(line.split()[:2] for line in backends.splitlines())
    assert rule.startswith("--backend auto")
    assert verdicts.keys() >= {"cuda", "vulkan", "cpu"}
    assert verdicts["cpu"] == "works"


@pytest.mark.parametrize("arguments", [["--help"], ["scenes"], ["run", "slide.toml", "--set", "cube.mass=0"]])
def test_help_and_scene_errors_import_nothing_heavy(arguments):
    program = (
        "import atexit, json, sys; from tachphys.cli import main; "
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    printed = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True).stdout
    assert not {"taichi", "matplotlib", "scipy"} & set(json.loads(printed.splitlines()[-1]))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals between processes")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.slow
def test_a_stopped_run_keeps_its_frames_and_says_so(stop):
    command = [sys.executable, "-m", "tachphys", "run", "slide.toml", "--backend", "cpu", "--out", "long"]
    with subprocess.Popen(
        [*command, "--set", "simulation.duration=1e5", "--set", "simulation.slope=0"],
        stderr=subprocess.PIPE,
        text=True,
        # A test runner started in the background ignores SIGINT, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not Path("long/frames/000003.vtu").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            process.send_signal(getattr(signal, stop))
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    result = Result.load("long")
    assert read_summary(Path("long"))["status"] == "interrupted"
    assert len(result.fields(-1).points) == 8
    if stop != "SIGKILL":
        assert process.returncode == 130
        assert errors == "Interrupted. The frames so far are kept in long. To go on: tachphys resume long\n"
        with np.load("long/checkpoint.npz") as checkpoint:
            assert checkpoint["state.frame.time"] == result.time[-1]
        assert len(list(Path("long/frames").iterdir())) == len(result.time)
