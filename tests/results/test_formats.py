"""bodies.csv and the frames, read back by tachphys and by independent readers."""

import csv

import meshio
import numpy as np
import pytest

from tachphys import Scene
from tachphys.model.bodies import build_bodies
from tachphys.model.records import Fields, Frame
from tachphys.results import Topology, bodies_csv, vtu
from tachphys.results.history import frame_rows

NAMES = ["plain", 'a, "b" #c', "=1+1", "-é"]


def random_frame(index):
    random = np.random.default_rng(index)

    def numbers(*shape):
        return random.normal(size=(4, *shape)) * 10.0 ** random.integers(-300, 300, (4, *shape))

    vectors = [numbers(3), numbers(3), numbers(4), numbers(3), numbers(3)]
    return Frame(
        index,
        index / 60,
        *vectors,
        numbers(),
        numbers(),
        numbers(),
        0.0,
        torque=numbers(3),
        pin_force=numbers(3),
        peak_force=numbers(),
    )


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "bodies.csv"
    rows = bodies_csv.RowFormatter(NAMES)
    lines = [rows.lines(frame.time, frame_rows(frame)) for frame in map(random_frame, range(3))]
    path.write_bytes(bodies_csv.HEADER + b"".join(lines))
    return path


def test_digits_round_trip_and_names_stay_text(table):
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    released = "time,body,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz,fx,fy,fz,kinetic,potential,elastic"
    assert ",".join(rows[0]) == f"{released},tx,ty,tz,pin_fx,pin_fy,pin_fz,peak_force"
    assert [row["body"] for row in rows[:4]] == ["plain", 'a, "b" #c', "'=1+1", "'-é"]
    last = random_frame(2)
    assert [float(row["qz"]) for row in rows[8:]] == last.orientation[:, 3].tolist()
    assert [float(row["potential"]) for row in rows[8:]] == last.potential.tolist()
    times, numbers = bodies_csv.read_bodies_csv(table, 4)
    assert times.tolist() == [0, 1 / 60, 2 / 60]
    assert np.array_equal(numbers[2, :, :3], last.position)


@pytest.mark.parametrize("missing_bytes", [1, 5, 700])
def test_a_half_written_frame_is_dropped(table, missing_bytes):
    table.write_bytes(table.read_bytes()[:-missing_bytes])
    assert len(bodies_csv.read_bodies_csv(table, 4)[0]) == 2


def test_a_missing_row_is_noticed(table):
    lines = table.read_bytes().splitlines(keepends=True)
    table.write_bytes(b"".join(lines[:2] + lines[3:]))
    with pytest.raises(ValueError, match="missing or out of order"):
        bodies_csv.read_bodies_csv(table, 4)


def test_a_frame_of_every_kind_of_body_reads_back(tmp_path):
    box = {"type": "box", "size": [1, 1, 1]}
    specs = [
        {"name": "crate", "kind": "rigid", "shape": box},
        {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}},
        {"name": "sand", "kind": "particles", "shape": box, "radius": 0.2},
        {"name": "jelly", "kind": "soft", "shape": box, "young": 1e5, "resolution": 0.5},
    ]
    bodies = build_bodies(Scene(bodies=specs, simulation={"duration": 1}))
    topology = Topology.from_bodies(bodies)
    counts = [len(body.mesh.points) if body.mesh else 0 for body in bodies]
    random = np.random.default_rng(0)
    first, points, velocity = random.normal(size=(3, sum(counts), 3))
    fields = Fields(points, velocity, random.integers(0, 3, sum(counts)), random.random(len(topology.tetrahedra)))
    path = tmp_path / "frame.vtu"
    path.write_bytes(b"".join(vtu.FrameEncoder(topology, first).encode(fields)))

    mesh = meshio.read(path)
    assert np.array_equal(mesh.points, points)
    assert np.array_equal(mesh.point_data["body"], np.repeat(range(4), counts))
    assert np.array_equal(mesh.point_data["displacement"], points - first)
    assert np.array_equal(mesh.point_data["velocity"], velocity)
    assert np.array_equal(mesh.point_data["contact"], fields.contact)
    assert np.array_equal(mesh.cells_dict["triangle"], bodies[0].mesh.triangles)
    assert np.array_equal(mesh.cells_dict["tetra"], bodies[3].mesh.tetrahedra + sum(counts[:3]))
    assert np.array_equal(mesh.cells_dict["vertex"].ravel(), 8 + np.arange(counts[2]))
    assert np.array_equal(mesh.cell_data_dict["von_mises"]["tetra"], fields.von_mises)

    again = vtu.read_topology(path, topology.radii)
    assert np.array_equal(again.point_offsets, topology.point_offsets)
    assert np.array_equal(again.triangle_body, topology.triangle_body)
    assert sorted(again.triangles.tolist()) == sorted(topology.triangles.tolist())
    for name, values in vars(vtu.read_fields(path, again)).items():
        assert np.array_equal(values, getattr(fields, name))
