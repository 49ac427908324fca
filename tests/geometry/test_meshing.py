"""Filling surfaces with tetrahedra, and building the same bodies again from a run folder's copies."""

import shutil

import numpy as np
import pytest
from mesh_samples import BRICK, CUBE, TETRAHEDRA, TEXTS, TRIANGLES, joined, obj, rows

from tachphys.errors import InputError, SimulationError
from tachphys.geometry import meshing
from tachphys.geometry.cells import smallest_dihedral_angles
from tachphys.model.bodies import build_bodies, keep_meshes
from tachphys.scene import Scene

pytest.importorskip("pytetwild", reason="fTetWild is not installed on this platform")
pytestmark = pytest.mark.filterwarnings("ignore::tachphys.errors.TachphysWarning")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def soft_bodies(*paths, resolution=0.5):
    bodies = [
        {"name": f"b{k}", "kind": "soft", "young": 1e5, "mesh": path, "resolution": resolution}
        for k, path in enumerate(paths)
    ]
    return build_bodies(Scene(bodies=bodies, simulation={"duration": 1}))


def assert_same(first, second):
    for a, b in zip(first, second, strict=True):
        for array in ("points", "triangles", "tetrahedra"):
            assert np.array_equal(getattr(a.mesh, array), getattr(b.mesh, array))
        assert (a.mass, a.inertia.tolist()) == (b.mass, b.inertia.tolist())


@pytest.mark.parametrize(
    ("surface", "volume"),
    [
        (joined((CUBE, TRIANGLES[2:]), (CUBE + 0.5, TRIANGLES)), 1.875),
        (joined((2 * CUBE, TRIANGLES), (CUBE + 0.5, TRIANGLES)), 7),
    ],
    ids=["open and overlapping", "hollow"],
)
def test_tetrahedra_keep_the_volume(surface, volume, tmp_path):
    (tmp_path / "a.obj").write_text(obj(*surface))
    (body,) = soft_bodies("a.obj")
    assert body.volume == pytest.approx(volume, rel=0.02)
    assert smallest_dihedral_angles(body.mesh.points, body.mesh.tetrahedra).min() > 8
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.obj", "cache"]


def test_the_cache_and_the_kept_copies_each_give_the_same_bits(tmp_path, monkeypatch):
    files = {
        "in/brick.obj": TEXTS["brick.obj"],
        "in/brick.node": "8 3 0 0\n" + rows(BRICK, first=0),
        "in/brick.ele": "6 4 0\n" + rows(TETRAHEDRA, first=0),
        "in/other/BRICK.INP": "*Include, input=parts/a.inp\n",
        "in/other/parts/a.inp": TEXTS["brick.inp"],
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    paths = ["in/brick.obj", "in/brick.ele", "in/other/BRICK.INP"]
    first = soft_bodies(*paths)
    monkeypatch.setattr(meshing.subprocess, "run", None)
    assert_same(first, soft_bodies(*paths))

    copies = keep_meshes(first, tmp_path / "kept")
    shutil.rmtree(tmp_path / "cache")
    shutil.rmtree(tmp_path / "in")
    assert all(path.is_file() for path in (tmp_path / "kept").iterdir())
    assert_same(first, soft_bodies(*(copies[body.spec.mesh] for body in first)))


def test_a_damaged_cache_entry_is_made_again(tmp_path):
    (tmp_path / "a.obj").write_text(obj(CUBE, TRIANGLES))
    soft_bodies("a.obj")
    (entry,) = meshing.cache_folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:300])
    assert soft_bodies("a.obj")[0].volume == pytest.approx(1, rel=0.02)
    assert entry.stat().st_size > 300


def test_limits_on_size_and_time(tmp_path, monkeypatch):
    (tmp_path / "a.obj").write_text(obj(CUBE, TRIANGLES))
    with pytest.raises(InputError, match=r"tetrahedra.*limit"):
        soft_bodies("a.obj", resolution=1e-3)
    monkeypatch.setattr(meshing, "SECONDS", -1000.0)
    with pytest.raises(SimulationError, match=r"a\.obj.*did not finish"):
        soft_bodies("a.obj")
