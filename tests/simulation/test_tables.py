"""`table()` gives the columns of the CSV files, in the form that pandas takes."""

import csv

import numpy as np
import pytest
from rigs import OPTIONS, G, cube, floor, scene, simulation

import tachphys


def assert_same(table, rows):
    for name, column in table.items():
        assert column.shape == (len(rows),)
        cells = [row[name] for row in rows]
        if column.dtype.kind in "fi":
            cells = [float(cell or "nan") for cell in cells]
        np.testing.assert_array_equal(column, cells, name)


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_body_has_its_rows_of_bodies_csv(tmp_path):
    result = tachphys.run(scene([cube(), floor()], 0.1, slope=40), tmp_path, frames=False, **OPTIONS)
    rows = [row for row in read(tmp_path / "bodies.csv") if row["body"] == "cube"]
    for each in (result, tachphys.Result.load(tmp_path)):
        table = each.body("cube").table()
        assert list(table) == [name for name in rows[0] if name != "body"]
        assert_same(table, rows)


@pytest.mark.slow
def test_a_sweep_has_the_rows_of_sweep_csv(tmp_path):
    described = scene([cube(repeat={"count": [2, 1, 1], "spacing": [1, 0, 0]}), floor()], 0.05)
    vary = {"cube.force.x": [0, 8.5, 1e14], "simulation.contact": ["portable", "impulse"]}
    result = tachphys.sweep(described, vary, out=tmp_path, **OPTIONS)
    rows = read(tmp_path / "sweep.csv")
    assert {row["status"] for row in rows} == {"finished", "failed"}
    for table in (result.table(), tachphys.SweepResult.load(tmp_path).table()):
        assert list(table) == list(rows[0])
        assert table["cube.force.x"].dtype == float
        assert_same(table, rows)


def test_contacts_have_a_row_each():
    with simulation([cube(), floor()]) as sim:
        assert {column.shape for column in sim.contacts().table().values()} == {(0,)}
        sim.step()
        table = sim.contacts().table()
    assert list(table) == ["body_a", "body_b", "x", "y", "z", "nx", "ny", "nz", "fx", "fy", "fz", "stuck"]
    assert table["fz"].sum() == pytest.approx(G, rel=1e-3)
    np.testing.assert_allclose(np.column_stack([table["z"], table["nz"] - 1, table["body_b"] - 1]), 0, atol=1e-5)
