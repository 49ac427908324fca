"""tachphys mesh info and tachphys mesh convert."""

import json
import subprocess
import sys

import meshio
import pytest
from mesh_samples import BRICK, QUADS, TEXTS, obj
from typer.testing import CliRunner

from tachphys.cli.application import app


def mesh(*arguments):
    return CliRunner().invoke(app, ["mesh", *map(str, arguments)])


def facts(path):
    return json.loads(mesh("info", path, "--json").stdout)


@pytest.fixture
def brick(tmp_path):
    (tmp_path / "[b]rick.vtk").write_text(TEXTS["brick.vtk"])
    return tmp_path / "[b]rick.vtk"


def test_info(brick):
    found = facts(brick)
    worst = found.pop("worst_element")
    counts = {"nodes": 8, "tetrahedra": 6, "triangles": 12}
    assert found == {
        "volume": pytest.approx(6),
        "bounds": [[0, 0, 0], [1, 2, 3]],
        "closed": True,
        "repairs": [],
        **counts,
    }
    assert worst["height"] == pytest.approx(2 / 5**0.5)
    # Sound crosses that height in 0.077 s, and the stable step is of that order.
    assert 0.04 < worst["step"] < 0.15
    text = mesh("info", brick).stdout
    assert "[b]rick.vtk" in text
    assert "explicit step" in text


def test_info_does_not_import_taichi(brick):
    code = "import sys; sys.modules['taichi'] = None; from tachphys.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "mesh", "info", brick], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".msh", ".mesh", ".inp", ".stl", ".obj", ".ply", ".off"])
def test_convert_writes_a_repaired_mesh_that_others_read(suffix, brick, tmp_path):
    (tmp_path / "inside out.obj").write_text(obj(BRICK, QUADS[:, ::-1]))
    for source in (brick, tmp_path / "inside out.obj"):
        target = tmp_path / "out" / (source.stem + suffix)
        assert mesh("convert", source, target).exit_code == 0
        assert (facts(target)["volume"], facts(target)["repairs"]) == (pytest.approx(6), [])
        assert len(meshio.read(target).points) == 8


def test_convert_tetrahedralizes(tmp_path, monkeypatch):
    pytest.importorskip("pytetwild", reason="fTetWild is not installed on this platform")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "a.stl").write_text(TEXTS["brick.stl"])
    assert mesh("convert", tmp_path / "a.stl", tmp_path / "a.msh", "--tetrahedralize", "--resolution", 1).exit_code == 0
    found = facts(tmp_path / "a.msh")
    assert found["volume"] == pytest.approx(6, rel=0.02)
    assert 20 < found["tetrahedra"] < 600


def test_convert_refuses_to_lose_anything(brick, tmp_path):
    for arguments, cause in [
        ([brick], "--overwrite"),
        ([tmp_path / "a.step"], "suffix"),
        ([tmp_path / "a.stl", "--tetrahedralize"], "tetrahedra cannot"),
        ([tmp_path / "a.vtu", "--tetrahedralize", "--resolution", "nan"], "positive"),
        ([brick / "a.vtu"], "cannot be written"),
    ]:
        done = mesh("convert", brick, *arguments)
        assert done.exit_code == 2
        assert cause in done.stderr
    assert list(tmp_path.iterdir()) == [brick]
    assert brick.read_text() == TEXTS["brick.vtk"]
