"""tachphys.run, its Result and its run folder."""

import errno
import pathlib
import shutil
import tomllib
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
from front_end import CUBE, FLOOR, RUNAWAY, read_rows, read_summary, small_scene

import tachphys
from tachphys import InputError, Result, SimulationError, TachphysWarning
from tachphys.results import recorders

JELLY = CUBE | {"name": "gelée", "kind": "soft", "young": 1e5, "resolution": 0.05, "position": [1, 0, 0.06]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "two bodies"
    tachphys.run(small_scene(CUBE, FLOOR, JELLY, slope=30), out, backend="cpu")
    return out


def test_the_folder_holds_what_the_reference_lists(folder):
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    assert names == {"summary.json", "bodies.csv", "frames", "frames.pvd", "figure.png", "report.html", "scene.toml"}
    listed = [entry.attrib for entry in ElementTree.parse(folder / "frames.pvd").iter("DataSet")]
    assert [float(entry["timestep"]) for entry in listed] == [k / 50 for k in range(6)]
    assert [folder / entry["file"] for entry in listed] == sorted((folder / "frames").iterdir())
    rows = read_rows(folder / "bodies.csv")
    assert [(float(row["time"]), row["body"]) for row in rows] == [
        (k / 50, name) for k in range(6) for name in ("cube", "floor", "gelée")
    ]


def test_the_summary(folder):
    summary = read_summary(folder)
    expected = {"format": 1, "status": "finished", "backend": "cpu", "precision": "single", "contact": "portable"}
    assert summary.items() >= expected.items()
    assert summary["steps"] * summary["dt"] == pytest.approx(0.1)
    assert list(summary["seconds"]) == ["setup", "compile", "step", "output"]
    cube, floor, jelly = summary["bodies"]
    assert (cube["mass"], cube["volume"]) == pytest.approx((1, 1e-3))
    np.testing.assert_allclose(cube["inertia"], np.eye(3) / 600, atol=1e-12)
    assert (floor["kind"], floor["nodes"], cube["tetrahedra"]) == ("fixed", 0, 0)
    last = meshio.read(folder / "frames/000005.vtu")
    assert (jelly["nodes"], jelly["tetrahedra"]) == (
        (last.point_data["body"] == 2).sum(),
        len(last.cells_dict["tetra"]),
    )


def test_the_written_scene_repeats_the_run_bit_for_bit(folder):
    assert tomllib.loads((folder / "scene.toml").read_text(encoding="utf-8"))["body"][2]["damping"]["stiffness"] > 0
    recorded, again = Result.load(folder), tachphys.run(folder / "scene.toml", backend="cpu")
    assert again.folder is None
    assert np.array_equal(again.time, recorded.time)
    for name, values in vars(again.all_bodies).items():
        assert np.array_equal(values, getattr(recorded.all_bodies, name))
    assert np.array_equal(again.fields(-1).points, recorded.fields(5).points)


def test_running_resuming_and_loading_all_give_the_public_class(folder):
    results = [tachphys.run(folder / "scene.toml", backend="cpu"), tachphys.resume(folder), Result.load(folder)]
    assert [type(result) for result in results] == [Result] * 3
    assert repr(results[0]).startswith("<Result of ")


def test_a_run_from_a_mesh_repeats_in_place_without_the_original(tmp_path):
    points = 100.0 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    meshio.write_points_cells(tmp_path / "part.obj", points, {"triangle": [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]})
    part = {"name": "part", "kind": "rigid", "mesh": tmp_path / "part.obj", "units": "mm", "scale": [1, 1.1, 1]}
    out = tmp_path / "run"
    tachphys.run(small_scene(part | {"position": [0, 0, 0.01]}, FLOOR), out, backend="cpu", frames=False)
    first = (out / "bodies.csv").read_bytes()
    (tmp_path / "part.obj").unlink()
    out = out.rename(tmp_path / "moved")
    for _ in range(2):
        tachphys.run(out / "scene.toml", out, backend="cpu", frames=False, overwrite=True)
        assert (out / "bodies.csv").read_bytes() == first


def test_a_result_hands_out_copies_and_suggests_names(folder):
    result = Result.load(folder)
    result.body("cube").position[:] = 7
    np.testing.assert_allclose(result.body("cube").position[0], [0, 0, 0.05], atol=1e-7)
    assert result.body("cube").orientation.shape == (6, 4)
    with pytest.raises(InputError, match="Did you mean 'cube'"):
        result.body("cub")
    with pytest.raises(InputError, match="frames 0 to 5"):
        result.fields(6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("summary.json", "{"),
        ("summary.json", '{"format": 99}'),
        ("bodies.csv", "time,body\n"),
        ("bodies.csv", None),
        ("frames/000002.vtu", "<VTKFile"),
        ("frames/000002.vtu", None),
    ],
)
def test_a_damaged_folder_is_refused_by_file(folder, tmp_path, name, content):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).unlink()
    if content:
        (copy / name).write_text(content)
    with pytest.raises(InputError, match=pathlib.Path(name).name):
        Result.load(copy).fields(2)


def test_overwriting_leaves_no_stale_frames_and_keeps_the_users_files(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "copy")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        tachphys.run(small_scene(), out, backend="cpu")
    result = tachphys.run(small_scene(), out, backend="cpu", overwrite=True, frames=False)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["bodies.csv", "notes.txt", "scene.toml", "summary.json"]
    with pytest.raises(InputError, match="has no frames"):
        result.fields(0)


def test_a_scene_that_cannot_start_leaves_the_earlier_run_whole(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "copy")
    with pytest.raises(InputError, match="impulse"):
        tachphys.run(small_scene(JELLY, FLOOR, contact="impulse"), out, backend="cpu", overwrite=True)
    assert (out / "bodies.csv").read_bytes() == (folder / "bodies.csv").read_bytes()


def test_a_run_that_goes_non_finite_keeps_its_frames(tmp_path):
    with pytest.raises(SimulationError, match="cube"):
        tachphys.run(small_scene(CUBE | RUNAWAY, FLOOR), tmp_path, backend="cpu")
    result = Result.load(tmp_path)
    assert (result.summary["status"], result.has_frames) == ("failed", True)
    assert "cube" in result.summary["error"]


def test_a_full_disk_is_a_failure_that_keeps_the_frames(tmp_path, monkeypatch):
    def fill_the_disk(frame, last_frame):
        def refuse(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        if frame == 2:
            monkeypatch.setattr(recorders.vtu.FrameEncoder, "encode", refuse)

    with pytest.raises(SimulationError, match="No space left"):
        tachphys.run(small_scene(), tmp_path, backend="cpu", progress=fill_the_disk)
    result = Result.load(tmp_path)
    assert (result.summary["status"], len(result.time), len(list(tmp_path.glob("frames/*")))) == ("failed", 3, 3)


def test_warnings_are_given_and_kept():
    shaker = FLOOR | {"oscillation": {"amplitude": [1e-4, 0, 0], "frequency": 50}}
    with pytest.warns(TachphysWarning, match="hide an oscillation"):
        result = tachphys.run(small_scene(CUBE, shaker), backend="cpu", frames=False)
    assert ["hide an oscillation" in warning for warning in result.summary["warnings"]] == [True]


def test_points_too_many_for_memory_are_dropped_with_a_warning(monkeypatch):
    monkeypatch.setattr(recorders, "MAX_FRAME_BYTES_IN_MEMORY", 100)
    with pytest.warns(TachphysWarning, match="Give out="):
        result = tachphys.run(small_scene(), backend="cpu")
    assert (result.has_frames, len(result.time)) == (False, 6)


@pytest.mark.parametrize("options", [{"backend": "metal"}, {"precision": "half"}, {"threads": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        tachphys.run(small_scene(), **options)
