"""A folder has one writer at a time, and a table that a spreadsheet holds open costs no results."""

import contextlib
import errno
import os
from pathlib import Path

import numpy as np
import pytest
from front_end import SLIDING_CUBE, read_rows, read_summary, small_scene
from kills import contents
from viewing import command

import tachphys
from tachphys import InputError, Result, Simulation, SweepResult, TachphysWarning
from tachphys.results import locks
from tachphys.results.folder import OutputFolder
from tachphys.studies.compare import compare
from tachphys.studies.variants import make_variants

QUICK = {"backend": "cpu", "frames": False}
SLOPES = {"simulation.slope": [10, 20, 30]}


def sweep(out, **options):
    return tachphys.sweep(small_scene(), SLOPES, out, backend="cpu", plot=False, batch=1, **options)


def compare_into(out, on_frame=lambda: None):
    def run(variant, folder, started):
        return tachphys.run(variant.scene, folder, overwrite=True, progress=lambda *_: (started(), on_frame()), **QUICK)

    variants = make_variants(
        lambda changes: small_scene(slope=changes["simulation.slope"]), {"simulation.slope": ["1", "2"]}
    )
    return compare(variants, out, run, overwrite=True, frames=False)


def assert_nothing_else_writes(out):
    before = contents(out)
    for intruder in (
        lambda: tachphys.run(small_scene(), out, overwrite=True, **QUICK),
        lambda: sweep(out, overwrite=True),
        lambda: compare_into(out),
    ):
        with pytest.raises(InputError, match="still going"):
            intruder()
    assert contents(out) == before


def test_a_live_run_is_neither_overwritten_nor_resumed(tmp_path):
    (tmp_path / "slide.toml").write_text(SLIDING_CUBE)
    out = tmp_path / "run"
    with Simulation(small_scene(), out=out, **QUICK) as live:
        live.step()
        assert_nothing_else_writes(out)
        for words in (["run", tmp_path / "slide.toml", "--out", out], ["resume", out]):
            assert "still going" in command(*words, status=2).stderr
        live.step()
    assert Result.load(out).time == pytest.approx([0, 0.02, 0.04])
    assert len(tachphys.run(small_scene(), out, overwrite=True, **QUICK).time) == 6


def test_a_live_sweep_is_neither_overwritten_nor_resumed(tmp_path):
    tries = []

    def intrude(done, total):
        if done == 1 and not tries:
            tries.append(assert_nothing_else_writes(tmp_path))
            with pytest.raises(InputError, match="still going"):
                tachphys.resume(tmp_path)

    sweep(tmp_path, progress=intrude)
    assert tries and SweepResult.load(tmp_path).status.tolist() == ["finished"] * 3


def test_a_live_comparison_is_not_overwritten_and_is_free_once_it_ends(tmp_path):
    tries = []

    def intrude():
        if len(list(tmp_path.glob("*/summary.json"))) == 2 and not tries:
            tries.append(assert_nothing_else_writes(tmp_path))

    assert [ending.status for ending in compare_into(tmp_path, intrude)] == ["finished"] * 2
    assert tries
    tachphys.run(small_scene(), tmp_path, overwrite=True, **QUICK)


def test_a_folder_is_not_emptied_while_a_run_inside_it_is_going(tmp_path):
    compare_into(tmp_path)
    with Simulation(small_scene(), out=next(tmp_path.glob("2-*")), overwrite=True, **QUICK):
        assert_nothing_else_writes(tmp_path)


def test_a_finished_variant_belongs_to_its_comparison_while_another_process_runs_that(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    compare_into(tmp_path)
    descriptor = os.open(tmp_path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        assert_nothing_else_writes(next(tmp_path.glob("1-*")))
    finally:
        os.close(descriptor)


def test_of_two_runs_that_both_found_the_folder_free_only_one_starts(tmp_path):
    first, second = OutputFolder(tmp_path, True), OutputFolder(tmp_path, True)
    for folder in (first, second):
        folder.check(["summary.json"])
    with contextlib.closing(first):
        first.start()
        with pytest.raises(InputError, match="still going"):
            second.start()


def test_a_simulation_that_was_dropped_unclosed_holds_nothing(tmp_path):
    Simulation(small_scene(), out=tmp_path, **QUICK).step()
    assert len(tachphys.run(small_scene(), tmp_path, overwrite=True, **QUICK).time) == 6


@pytest.fixture
def held(monkeypatch):
    """The paths in this set act as on Windows while a spreadsheet has them open: they can only be read."""
    paths = set()

    def refuse(name, is_a_change):
        usual = getattr(Path, name)

        def call(path, *arguments, **options):
            if any(each.absolute() in paths for each in is_a_change(path, *arguments, **options)):
                raise PermissionError(errno.EACCES, "The file is being used by another process", str(path))
            return usual(path, *arguments, **options)

        monkeypatch.setattr(Path, name, call)

    refuse("open", lambda path, mode="r", *_, **__: [path] * (mode not in ("r", "rb")))
    refuse("unlink", lambda path, **_: [path])
    refuse("replace", lambda path, target: [path, target])
    return paths


def test_on_windows_the_lock_is_a_file_that_a_killed_run_does_not_keep(tmp_path, held, monkeypatch):
    monkeypatch.setattr(locks, "_LOCKS_FOLDERS", False)
    with Simulation(small_scene(), out=tmp_path, **QUICK):
        assert (tmp_path / locks.LOCK_FILE).exists()
        held.add(tmp_path / locks.LOCK_FILE)
        assert_nothing_else_writes(tmp_path)
        held.clear()
    (tmp_path / locks.LOCK_FILE).touch(exist_ok=False)
    tachphys.run(small_scene(), tmp_path, overwrite=True, **QUICK)
    assert not (tmp_path / locks.LOCK_FILE).exists()


@pytest.fixture
def whole_table(tmp_path):
    tachphys.run(small_scene(slope=40), tmp_path / "whole", **QUICK)
    return (tmp_path / "whole/bodies.csv").read_bytes()


def test_a_table_that_is_held_for_a_while_ends_whole(tmp_path, held, whole_table):
    def progress(frame, last):
        held.add(tmp_path / "run/bodies.csv") if frame in (1, 2) else held.clear()

    tachphys.run(small_scene(slope=40), tmp_path / "run", progress=progress, **QUICK)
    assert contents(tmp_path / "run").keys() == contents(tmp_path / "whole").keys()
    assert (tmp_path / "run/bodies.csv").read_bytes() == whole_table


def test_a_run_whose_table_stays_held_finishes_and_says_where_its_rows_are(tmp_path, held, whole_table):
    out = tmp_path / "run"
    with pytest.warns(TachphysWarning, match=r"bodies\.csv is held open.* bodies\.latest\.csv"):
        result = tachphys.run(small_scene(slope=40), out, progress=lambda *_: held.add(out / "bodies.csv"), **QUICK)
    assert read_summary(out)["status"] == "finished" and "held open" in read_summary(out)["warnings"][0]
    assert (out / "bodies.latest.csv").read_bytes() == whole_table
    assert result.time == pytest.approx(np.arange(6) / 50) and Result.load(out).time.tolist() == result.time.tolist()
    held.clear()
    tachphys.resume(out)
    assert (out / "bodies.csv").read_bytes() == whole_table and not (out / "bodies.latest.csv").exists()


def interrupt_at(count):
    def progress(done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


def test_a_run_resumes_while_its_table_is_held(tmp_path, held, whole_table):
    with pytest.raises(KeyboardInterrupt):
        tachphys.run(small_scene(slope=40), tmp_path / "run", progress=interrupt_at(2), **QUICK)
    held.add(tmp_path / "run/bodies.csv")
    with pytest.warns(TachphysWarning, match="held open"):
        tachphys.resume(tmp_path / "run")
    assert (tmp_path / "run/bodies.latest.csv").read_bytes() == whole_table


def test_a_sweep_finishes_while_its_table_is_held(tmp_path, held):
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, progress=interrupt_at(1))
    held.add(tmp_path / "sweep.csv")
    with pytest.warns(TachphysWarning, match=r"sweep\.latest\.csv"):
        tachphys.resume(tmp_path, batch=1)
    assert SweepResult.load(tmp_path).status.tolist() == ["finished"] * 3
    held.clear()
    tachphys.resume(tmp_path)
    assert [row["status"] for row in read_rows(tmp_path / "sweep.csv")] == ["finished"] * 3


def test_overwriting_is_refused_before_anything_is_deleted_if_a_table_is_held(tmp_path, held):
    compare_into(tmp_path)
    before = contents(tmp_path)
    held.add(next(tmp_path.glob("2-*/bodies.csv")))
    with pytest.raises(InputError, match=r"bodies\.csv is held open"):
        tachphys.run(small_scene(), tmp_path, overwrite=True, **QUICK)
    assert contents(tmp_path) == before


def test_a_users_file_with_the_name_of_a_stand_in_is_neither_read_nor_replaced(tmp_path):
    (tmp_path / "sweep.latest.csv").write_text("mine")
    sweep(tmp_path)
    assert SweepResult.load(tmp_path).status.tolist() == ["finished"] * 3
    assert (tmp_path / "sweep.latest.csv").read_text() == "mine"
