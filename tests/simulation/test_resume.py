"""Checkpoints: a stopped run goes on as if it had never stopped."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from front_end import CUBE, FLOOR, read_summary, small_scene
from kills import contents, every_state_of, lay_out

import tachphys
from tachphys import InputError, Result, Scene, Simulation, SimulationError, TachphysWarning
from tachphys.pictures import report, strip
from tachphys.pictures.files import replacing
from tachphys.results import checkpoint as checkpoint_file
from tachphys.results.interrupts import interrupts_deferred
from tachphys.simulation import recording

pytestmark = pytest.mark.slow

CONTACT_MODELS = ["portable", "impulse", "barrier"]
FIXTURES = Path(__file__).parent / "stopped_runs"
THROWN = CUBE | {"position": [0, 0, 0.09], "orientation": [0.9, 0.1, 0.3, 0.2], "velocity": [0.5, 0, -1]}
ROUGH = FLOOR | {"friction": {"static": 0.6, "kinetic": 0.4}}
JELLY = CUBE | {"name": "gelée", "kind": "soft", "young": 1e5, "resolution": 0.05, "position": [1, 0, 0.06]}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, locks and limits")


def checkpoint_every_frame(monkeypatch):
    monkeypatch.setattr(recording, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(recording, "_CHECKPOINT_SHARE", 1e9)


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    def draw(rows, path):
        with replacing(path) as draft:
            draft.write_text(f"{rows[0][0]}: {len(rows[0][1].time)} frames")

    monkeypatch.setattr(strip, "write_figure", draw)
    monkeypatch.setattr(report, "write_report", draw)


def stop_at(frame, scene, out, **options):
    def progress(now, last):
        if now == frame:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tachphys.run(scene, out, backend="cpu", progress=progress, **options)
    return out


def outcome(folder):
    """All that must not depend on when a run was stopped."""
    files = contents(folder)
    summary, listed = json.loads(files.pop("summary.json")), files.pop(".tachphys-files").decode().split("\n")
    assert set(files) <= set(listed)
    return files, summary | {"seconds": None}


@pytest.fixture
def stopped(tmp_path):
    return stop_at(3, small_scene(THROWN, ROUGH), tmp_path / "stopped")


@pytest.fixture
def unbroken(tmp_path):
    return outcome(tachphys.run(small_scene(THROWN, ROUGH), tmp_path / "unbroken", backend="cpu").folder)


def test_a_run_killed_at_any_moment_resumes_to_the_same_folder(tmp_path, monkeypatch):
    scene = small_scene(THROWN, ROUGH, duration=0.04)
    expected = outcome(tachphys.run(scene, tmp_path / "unbroken", backend="cpu").folder)
    checkpoint_every_frame(monkeypatch)
    with every_state_of(tmp_path / "run") as states:
        tachphys.run(scene, tmp_path / "run", backend="cpu")
    monkeypatch.setattr(recording, "CHECKPOINT_SECONDS", 100)
    begun = [files for files in states if "summary.json" in files]
    assert any(".checkpoint.npz.new" in files for files in begun)
    assert any("figure.png" in files and "report.html" not in files for files in begun)
    # Before there is a summary, nothing has been simulated.
    assert all(files.get("bodies.csv", b"").count(b"\n") <= 1 for files in states if files not in begun)
    for number, files in enumerate(begun):
        assert outcome(tachphys.resume(lay_out(files, tmp_path / str(number))).folder) == expected


def test_a_resume_killed_at_any_moment_resumes_too(stopped, unbroken, tmp_path):
    # As a kill leaves it: with frames beyond its checkpoint.
    shutil.copy(stop_at(2, small_scene(THROWN, ROUGH), tmp_path / "earlier") / "checkpoint.npz", stopped)
    with every_state_of(stopped) as states:
        tachphys.resume(stopped)
    assert len(states) > 20
    for number, files in enumerate(states):
        assert outcome(tachphys.resume(lay_out(files, tmp_path / str(number))).folder) == unbroken


@posix_only
@pytest.mark.parametrize("model", CONTACT_MODELS)
def test_sigkill_changes_no_byte(model, tmp_path):
    scene = Scene.load("tip_or_slide", {"simulation.contact": model, "box.friction": 0.55, "simulation.duration": 1.5})
    whole = tachphys.run(scene, tmp_path / "whole", backend="cpu", frames=False).folder
    # The child stalls once it is well past a checkpoint, so that it cannot end before it is killed.
    program = """if True:
        import sys, time, tachphys
        from tachphys.simulation import recording
        recording.CHECKPOINT_SECONDS, recording._CHECKPOINT_SHARE = 0, 1e9
        def progress(frame, last):
            recording.CHECKPOINT_SECONDS = 0 if frame < 15 else 1e9
            if frame == 30:
                print(flush=True)
                time.sleep(600)
        tachphys.run(sys.argv[1], sys.argv[2], backend="cpu", threads=1, frames=False, progress=progress)
    """
    with subprocess.Popen([sys.executable, "-c", program, whole, tmp_path / "cut"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            with pytest.raises(InputError, match="still going"):
                tachphys.resume(tmp_path / "cut")
        finally:
            process.kill()
    frames = []
    tachphys.resume(tmp_path / "cut", progress=lambda frame, last: frames.append(frame))
    assert frames == list(range(16, 91))
    assert (tmp_path / "cut/bodies.csv").read_bytes() == (whole / "bodies.csv").read_bytes()


@posix_only
def test_sigterm_ends_a_script_only_after_a_checkpoint(tmp_path):
    program = """if True:
        import signal, sys, tachphys
        def progress(frame, last):
            if frame == 3:
                signal.raise_signal(signal.SIGTERM)
        tachphys.run("tip_or_slide", sys.argv[1], backend="cpu", threads=1, frames=False, progress=progress)
    """
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == -signal.SIGTERM
    with np.load(tmp_path / "checkpoint.npz") as checkpoint:
        assert checkpoint["state.frame.index"] == 3


def test_a_moved_folder_of_soft_and_driven_bodies_resumes(tmp_path):
    scene = small_scene(CUBE, FLOOR | {"oscillation": {"amplitude": [0.01, 0, 0], "frequency": 5}}, JELLY, slope=30)
    whole = tachphys.run(scene, tmp_path / "whole", backend="cpu").folder
    moved = stop_at(3, scene, tmp_path / "cut").rename(tmp_path / "mo ved")
    assert outcome(tachphys.resume(moved).folder) == outcome(whole)


@pytest.mark.parametrize(("model", "integrator"), [("portable", "backward-euler"), ("barrier", "newmark")])
def test_implicit_steps_resume(model, integrator, tmp_path):
    landing = JELLY | {"position": [0, 0, 0.056], "velocity": [0.3, 0, -0.3], "rotation": [2, 3, 0]}
    scene = small_scene(landing, ROUGH, slope=15, contact=model, integrator=integrator)
    whole = tachphys.run(scene, tmp_path / "whole", backend="cpu").folder
    assert outcome(tachphys.resume(stop_at(2, scene, tmp_path / "cut")).folder) == outcome(whole)


def test_resuming_a_finished_run_changes_nothing(stopped):
    tachphys.resume(stopped)
    before = contents(stopped)
    assert "checkpoint.npz" not in before
    assert len(tachphys.resume(stopped).time) == 6
    assert contents(stopped) == before


def test_only_the_duration_of_a_stopped_run_may_change(stopped):
    text = (stopped / "scene.toml").read_text()
    (stopped / "scene.toml").write_text(text.replace("kinetic = 0.4", "kinetic = 0.3"))
    with pytest.raises(InputError, match=r"scene\.toml has changed .* the body 'floor'"):
        tachphys.resume(stopped)
    (stopped / "scene.toml").write_text(text.replace("duration = 0.1", "duration = 0.2"))
    longer = tachphys.run(small_scene(THROWN, ROUGH, duration=0.2), backend="cpu")
    assert np.array_equal(tachphys.resume(stopped).all_bodies.position, longer.all_bodies.position)


def test_every_damaged_byte_of_a_checkpoint_is_noticed(stopped):
    path, whole = stopped / "checkpoint.npz", (stopped / "checkpoint.npz").read_bytes()
    places = [*range(0, 400, 7), *range(400, len(whole), len(whole) // 40), *range(len(whole) - 40, len(whole))]
    flipped = [whole[:k] + bytes([whole[k] ^ 0x55]) + whole[k + 1 :] for k in places]
    for damaged in [b"", b"text", whole[:100], whole[:-1], whole + b"\n", *flipped]:
        path.write_bytes(damaged)
        before = contents(stopped)
        with pytest.raises(InputError, match=r"checkpoint\.npz is damaged.* Delete checkpoint\.npz"):
            tachphys.resume(stopped)
        assert contents(stopped) == before


def test_a_newer_checkpoint_is_refused_and_a_deleted_one_is_not_needed(tmp_path, monkeypatch, unbroken):
    with monkeypatch.context() as later_version:
        later_version.setattr(checkpoint_file, "FORMAT", 99)
        folder = stop_at(3, small_scene(THROWN, ROUGH), tmp_path / "cut")
    with pytest.raises(InputError, match=r"checkpoint\.npz: its format \(99\) is newer"):
        tachphys.resume(folder)
    (folder / "checkpoint.npz").unlink()
    assert outcome(tachphys.resume(folder).folder) == unbroken


def test_a_checkpoint_holds_plain_numbers_only(stopped):
    with np.load(stopped / "checkpoint.npz", allow_pickle=False) as archive:
        assert {archive[name].dtype.kind for name in archive.files} <= set("biuf")


@pytest.mark.parametrize("name", ["bodies.csv", "frames/000001.vtu"])
def test_results_that_were_cut_short_behind_the_checkpoint_are_named(stopped, name):
    os.truncate(stopped / name, 300)
    with pytest.raises(InputError, match=Path(name).name):
        tachphys.resume(stopped)


@pytest.mark.filterwarnings("ignore:.*from another version")
@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.iterdir()))
def test_a_run_that_an_earlier_version_left_resumes(name, tmp_path):
    result = tachphys.resume(shutil.copytree(FIXTURES / name, tmp_path / name))
    assert result.summary["status"] == "finished"
    assert result.body("cube").velocity[:, 0] == pytest.approx(2.356 * np.arange(6) / 50, abs=0.005)


def test_a_state_that_this_version_cannot_take_is_computed_again(stopped, unbroken):
    saved = checkpoint_file.read_checkpoint(stopped / "checkpoint.npz", "")
    checkpoint_file.write_checkpoint(checkpoint_file.Checkpoint(saved.scene, {}, saved.run), stopped / "checkpoint.npz")
    with pytest.warns(TachphysWarning, match="another version"):
        assert outcome(tachphys.resume(stopped).folder) == unbroken


@posix_only
@pytest.mark.parametrize("room", ["for no frame", "for no checkpoint"])
def test_a_full_disk_stops_the_run_and_the_last_checkpoint_resumes(room, tmp_path, monkeypatch, unbroken):
    import resource

    checkpoint_every_frame(monkeypatch)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(frame, last):
        if frame == 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (500 if room == "for no frame" else 10_000, limits[1]))

    try:
        with pytest.raises(SimulationError, match=rf"cut: cannot be written: {os.strerror(errno.EFBIG)}\. Make room"):
            tachphys.run(small_scene(THROWN, ROUGH), tmp_path / "cut", backend="cpu", progress=fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    frames = []
    assert outcome(tachphys.resume(tmp_path / "cut", progress=lambda k, last: frames.append(k)).folder) == unbroken
    assert frames == [2, 3, 4, 5]


def test_a_folder_that_goes_away_stops_the_run_and_resumes_where_it_went(tmp_path, monkeypatch, unbroken):
    checkpoint_every_frame(monkeypatch)

    def take_away(frame, last):
        if frame == 2:
            (tmp_path / "cut").rename(tmp_path / "away")
            (tmp_path / "cut").touch()

    with pytest.raises(SimulationError, match=r"cut: cannot be written.*permissions"):
        tachphys.run(small_scene(THROWN, ROUGH), tmp_path / "cut", backend="cpu", progress=take_away)
    assert outcome(tachphys.resume(tmp_path / "away").folder) == unbroken


def test_an_interrupt_waits_for_the_frame_but_not_for_ever():
    steps = []
    with pytest.raises(KeyboardInterrupt), interrupts_deferred(0.2):
        signal.raise_signal(signal.SIGINT)
        steps.append("went on")
        for _ in range(3000):
            time.sleep(0.01)
        steps.append("never stopped")
    assert steps == ["went on"]


def path_of(simulation, frames):
    return [simulation.step() or simulation.body("cube").position.tolist() for _ in range(frames)]


def test_a_saved_simulation_goes_on_alike_with_its_steering(tmp_path):
    scene = small_scene(THROWN, ROUGH)
    with Simulation(scene, backend="cpu") as first, Simulation(scene, backend="cpu") as second:
        first.body("cube").set_force([0, 3, 0])
        path_of(first, 4)
        first.body("floor").move_to(position=[0.01, 0, 0.001])
        first.save(tmp_path / "states" / "a")
        expected = path_of(first, 6)
        for simulation in (first, second):
            simulation.restore(tmp_path / "states" / "a")
            assert simulation.time == 4 / 50
            assert path_of(simulation, 6) == expected
    with Simulation(small_scene(THROWN, FLOOR), backend="cpu") as other:
        with pytest.raises(InputError, match="another scene: it differs in the body 'floor'"):
            other.restore(tmp_path / "states" / "a")
        with pytest.raises(InputError, match="absent: cannot be read"):
            other.restore(tmp_path / "absent")
        with pytest.raises(InputError, match="states: cannot be written"):
            other.save(tmp_path / "states")


def test_a_steered_run_is_not_resumed_without_its_steering(tmp_path):
    with pytest.raises(KeyboardInterrupt), Simulation(small_scene(), backend="cpu", out=tmp_path) as simulation:
        simulation.body("cube").set_force([20, 0, 0])
        path_of(simulation, 2)
        with pytest.raises(InputError, match="records"):
            simulation.restore(tmp_path)
        raise KeyboardInterrupt
    assert read_summary(tmp_path)["steered"]
    with pytest.raises(InputError, match="steered"):
        tachphys.resume(tmp_path)
    with Simulation(tmp_path, backend="cpu") as simulation:
        simulation.restore(tmp_path)
        assert np.array_equal(simulation.body("cube").velocity, Result.load(tmp_path).body("cube").velocity[2])
