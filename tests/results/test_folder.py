"""Nothing that tachphys did not write is replaced or deleted."""

import signal

import pytest

from tachphys import InputError
from tachphys.results.folder import LEDGER, OutputFolder, numbered_folder, safe_file_name
from tachphys.results.interrupts import interrupts_deferred


def write(path, *names):
    folder = OutputFolder(path, overwrite=True)
    folder.check(names)
    folder.start()
    for name in names:
        folder.claim(name).write_text("ours")
    return folder


def files_in(path):
    return sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.name != LEDGER)


def test_an_earlier_run_needs_overwrite(tmp_path):
    write(tmp_path, "summary.json")
    with pytest.raises(InputError, match="--overwrite"):
        OutputFolder(tmp_path, overwrite=False).check(["summary.json"])


def test_overwriting_deletes_only_what_was_written(tmp_path):
    write(tmp_path, "summary.json", "figure.png", "frames/000000.vtu", "meshes/a.vtu")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "frames/slice.vtu").write_text("mine")
    write(tmp_path, "summary.json")
    assert files_in(tmp_path) == ["frames", "frames/slice.vtu", "notes.txt", "summary.json"]


def test_the_runs_inside_a_comparison_go_with_it(tmp_path):
    outer = write(tmp_path, "compare.csv")
    for name in ("1-a/", "2-b/"):
        write(outer.claim(name), "summary.json")
    outer.close()
    (tmp_path / "2-b/notes.txt").write_text("mine")
    write(tmp_path, "summary.json")
    assert files_in(tmp_path) == ["2-b", "2-b/notes.txt", "summary.json"]


def test_a_users_file_of_the_same_name_is_refused_even_with_overwrite(tmp_path):
    (tmp_path / "scene.toml").write_text("mine")
    with pytest.raises(InputError, match=r"scene\.toml is in the way"):
        write(tmp_path, "scene.toml")
    assert (tmp_path / "scene.toml").read_text() == "mine"


def test_an_edited_ledger_deletes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    run = tmp_path / "run"
    write(run, "summary.json")
    (run / "meshes").symlink_to(tmp_path)
    (run / LEDGER).write_text(f"../mine.txt\n{tmp_path / 'mine.txt'}\nmeshes/mine.txt\n../\n./\n")
    OutputFolder(run, overwrite=True).start()
    assert (tmp_path / "mine.txt").exists()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        OutputFolder(tmp_path / "file/run", overwrite=True).check([])


def test_numbered_folders_count_up_and_unused_ones_vanish(tmp_path):
    runs = tmp_path / "runs"
    with numbered_folder(runs, "unused"):
        pass
    assert not runs.exists()
    for name in ("a", "b c"):
        with numbered_folder(runs, name) as folder:
            (folder / "summary.json").touch()
    assert sorted(path.name for path in runs.iterdir()) == ["001-a", "002-b_c"]


def test_any_text_makes_one_path_component():
    assert [safe_file_name(text) for text in ("../../x", "..", "size=[1, 2]")] == ["x", "run", "size=_1_2"]


def test_ctrl_c_waits_for_the_end_of_a_write():
    written = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), interrupts_deferred():
            signal.raise_signal(signal.SIGINT)
            written.append("all")
    finally:
        signal.signal(signal.SIGINT, before)
    assert written == ["all"]
