"""A scene that cannot fit is refused before it is built, with a size that does fit."""

import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
import trimesh
from front_end import CUBE, FLOOR, small_scene

import tachphys
from tachphys import InputError, SimulationError
from tachphys.device import arena, free_memory
from tachphys.device.memory import ADDRESS_MASK
from tachphys.device.runtime import Runtime
from tachphys.engine import footprint
from tachphys.engine.footprint import Method, Room, expected_rows
from tachphys.engine.layout import Layout
from tachphys.engine.setup import checked_variant, set_up
from tachphys.model import body_geometry
from tachphys.model.bodies import build_bodies

JELLY = CUBE | {"kind": "soft", "young": 1e5, "position": [0, 0, 0.06]}


def sand(radius):
    return CUBE | {"kind": "particles", "radius": radius}


def copies(body, side):
    return body | {"repeat": {"count": [side, side, 1], "spacing": [0.2, 0.2, 0]}}


class Counted(Exception):
    pass


def census_of(scene):
    def stop(census):
        raise Counted(census)

    with pytest.raises(Counted) as counted:
        build_bodies(scene, check=stop)
    return counted.value.args[0]


def assert_rows_are_foreseen(scene):
    variant = checked_variant(scene, Layout(build_bodies(scene), scene))
    contents = set_up(variant, Runtime("cpu", "single", 1)).contents
    rows, schema = contents.counts, contents.schema
    for census in (census_of(scene), variant.layout.census):
        expected = expected_rows(census, Method.of(scene, None))
        assert Method.of(scene, None).schema(census) is schema
        assert schema.size_in_bytes(expected, 4) == pytest.approx(schema.size_in_bytes(rows, 4), rel=0.2)
        assert schema.longest_array(expected) == pytest.approx(schema.longest_array(rows), rel=0.2)


@pytest.mark.parametrize("integrator", ["symplectic", "tr-bdf2"])
@pytest.mark.parametrize(
    "body", [sand(0.0016), copies(CUBE, 20), JELLY | {"resolution": 0.007}], ids=lambda b: b["kind"]
)
def test_the_estimate_agrees_with_the_rows_that_are_gathered(body, integrator):
    assert_rows_are_foreseen(small_scene(body, FLOOR, integrator=integrator))


def test_the_estimate_knows_the_barrier_model_and_meshes(tmp_path):
    assert_rows_are_foreseen(small_scene(copies(CUBE, 12), FLOOR, contact="barrier"))
    trimesh.creation.icosphere(4, 0.05).export(tmp_path / "ball.ply")
    assert_rows_are_foreseen(
        small_scene({"name": "ball", "kind": "rigid", "mesh": tmp_path / "ball.ply", "units": "m"})
    )


@pytest.mark.parametrize(
    ("row", "body", "thing", "implicit"),
    [
        ("Grains among fixed bodies, with explicit steps", sand(0.0004), "grains", False),
        ("Grains beside rigid or soft bodies", sand(0.0004), "grains", False),
        ("Rigid bodies, with explicit steps", copies(CUBE, 100), "rigid", False),
        ("Rigid bodies, with implicit steps", copies(CUBE, 100), "rigid", True),
        ("Tetrahedra of one body, with explicit steps", JELLY | {"resolution": 0.0007}, "tetrahedra", False),
        ("Tetrahedra of one body, with implicit steps", JELLY | {"resolution": 0.001}, "tetrahedra", True),
        ("Triangles of different rigid and fixed meshes", None, "facets", False),
    ],
)
def test_the_documented_limits_can_be_reached_at_the_documented_cost(row, body, thing, implicit):
    manual = (Path(__file__).parents[2] / "docs/meshes.md").read_text(encoding="utf-8")
    millions, kilobytes = map(float, re.search(rf"\| {row} \| (\S+) million \| (\S+) kB", manual).groups())
    census = census_of(small_scene(body, FLOOR)) if body else footprint.Census(solid_points=1, facets=2)
    census = census._replace(rigid=4) if "beside" in row else census
    size, _, numbers = Room(math.inf).needs(census.scaled(1e6 * millions / getattr(census, thing)), Method(implicit))
    assert ADDRESS_MASK / 2 < numbers <= ADDRESS_MASK
    assert size == pytest.approx(1e9 * millions * kilobytes, rel=0.25)


@pytest.fixture
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(footprint, "free_bytes", lambda reserved: 1e9)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (sand(0.0005), "grains"),
        (sand(1e-9), "grains"),
        (copies(CUBE, 300), "rigid bodies"),
        (JELLY | {"resolution": 0.001}, "tetrahedra"),
    ],
)
def test_a_scene_that_is_too_large_is_refused_before_it_is_built(body, words, one_gigabyte, monkeypatch, tmp_path):
    for name in ("_grains", "_tetrahedral", "Geometry"):
        monkeypatch.delattr(body_geometry, name)
    with pytest.raises(
        InputError, match=rf"{words} it needs about .* GB of memory, and 1 GB is free\. About .* would fit"
    ):
        tachphys.run(small_scene(body, FLOOR), tmp_path / "run", backend="cpu")
    assert not (tmp_path / "run").exists()


def test_implicit_steps_that_only_the_mesh_reveals_are_counted(monkeypatch):
    scene = small_scene(JELLY | {"resolution": 0.0045, "young": 1e9}, FLOOR)
    explicit, implicit = (Room(math.inf).needs(census_of(scene), Method(each))[0] for each in (False, True))
    monkeypatch.setattr(footprint, "free_bytes", lambda reserved: (explicit + implicit) / 2)
    with pytest.raises(InputError, match="would fit"):
        tachphys.Simulation(scene, "cpu")


def test_a_variant_that_is_too_large_fails_alone(one_gigabyte):
    counts = {"cube.repeat.count": [[1, 1, 1], [300, 300, 1]]}
    result = tachphys.sweep(small_scene(copies(CUBE, 1), FLOOR), counts, backend="cpu")
    assert result.status.tolist() == ["finished", "failed"] and "would fit" in result.reason[1]


def test_a_gpus_own_memory_counts():
    scene = small_scene(sand(0.0003), FLOOR)
    small, large = Room(1e11, 2e9), Room(1e9, 1e11)
    with pytest.raises(InputError, match="on the GPU, which has 2 GB"):
        footprint.refuse_unless_it_fits(scene, census_of(scene), [small])
    footprint.refuse_unless_it_fits(scene, census_of(scene), [small, large])


def test_tables_that_cannot_grow_end_in_plain_words(monkeypatch):
    with tachphys.Simulation(small_scene(), "cpu") as simulation:
        monkeypatch.setattr(arena, "free_bytes", lambda: 5e7)
        with pytest.raises(SimulationError, match=r"contacts need .* GB of memory, and 0\.05 GB is free"):
            simulation._engine._arena.grow({"point": 10**7})


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step\n", {"job/step/memory.max": "max\n", "job/memory.max": "3000\n", "memory.max": "9000\n"}),
        ("5:cpu:/x\n4:memory:/job\n", {"memory/job/memory.limit_in_bytes": "3000\n"}),
    ],
)
def test_the_limit_of_a_container_or_a_batch_job_is_found(groups, files, tmp_path, monkeypatch):
    for name, text in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(free_memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(free_memory, "_OWN_GROUPS", tmp_path / "own")
    assert free_memory._group_limit() == 3000
    assert free_memory.free_bytes() == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_under_ulimit_the_advised_radius_runs():
    program = """if True:
        import re, resource, psutil, tachphys, tachphys.engine.engine
        limit = psutil.Process().memory_info().vms + 2_500_000_000
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        def start(radius):
            sand = {"name": "sand", "kind": "particles", "shape": {"type": "box", "size": [1, 1, 1]}, "radius": radius}
            scene = tachphys.Scene(bodies=[sand], simulation={"duration": 0.001, "fps": 1000})
            return tachphys.run(scene, backend="cpu", threads=1, frames=False)
        try:
            start(0.005)
        except tachphys.InputError as error:
            print(start(0.005 * float(re.search(r"radius (\\S+) times", str(error))[1])).summary["status"])
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "finished\n"
