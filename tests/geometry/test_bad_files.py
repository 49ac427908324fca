"""A bad file gets an InputError that names it and the cause, and never anything else."""

import contextlib
import os
import random
import re

import numpy as np
import pytest
from mesh_samples import BRICK, TEXTS, load_text, obj, rows

from tachphys.errors import InputError
from tachphys.geometry import formats
from tachphys.geometry.cells import signed_volumes
from tachphys.geometry.formats import contents
from tachphys.geometry.mesh_file import load_mesh

HUGE = "4000000000"
# Raise this for a longer campaign.
MUTATIONS = int(os.environ.get("FUZZ_MUTATIONS", "60"))


def refusal(folder, name, data):
    with pytest.raises(InputError) as caught:
        load_text(folder, name, data).require_solid()
    assert name in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("suffix", formats.READERS)
def test_empty_files_and_pointers(suffix, tmp_path):
    assert "empty" in refusal(tmp_path, "a" + suffix, "")
    assert "Git LFS" in refusal(tmp_path, "a" + suffix, "version https://git-lfs.github.com/spec/v1\noid sha256:00\n")
    refusal(tmp_path, "a" + suffix, "Not found\n")


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("brick.obj", "f 1 4", "f 9 4", "out of range"),
        ("brick.obj", "f 1 4", "f 0 4", "out of range"),
        ("brick.obj", "f 1 4", "f -9 4", "out of range"),
        ("brick.obj", "f 1 4", "f 1.5 4", "1.5"),
        ("brick.obj", "1.0 2.0 3.0", "1,0 2,0 3,0", "decimals"),
        ("brick.obj", "1.0 2.0 3.0", "1.0 2.0", "too few"),
        ("brick.off", "4 0 3", "4 -1 3", "out of range"),
        ("brick.off", "8 6 0", f"{HUGE} 6 0", "header claims"),
        ("brick.off", "8 6 0", "8 5 0", "announces 5"),
        ("brick.ply", "vertex 8", f"vertex {HUGE}", "header claims"),
        ("brick.ply", "4 0 3", "4 8 3", "out of range"),
        ("brick22.msh", "1 1 11 12 13 17", "1 1 0 12 13 17", "out of range"),
        ("brick22.msh", "$Nodes\n8", f"$Nodes\n{HUGE}", "header claims"),
        ("brick22.msh", "\n12 1.0", "\n11 1.0", "twice"),
        ("brick41.msh", "3 1 0 8", f"3 1 0 {HUGE}", "header claims"),
        ("brick41.msh", "3 1 4 6", "3 1 29 6", "type 29"),
        ("brick.mesh", "\n1 2 3 7", "\n0 2 3 7", "out of range"),
        ("brick.mesh", "Vertices\n8", f"Vertices\n{HUGE}", "header claims"),
        ("brick.mesh", "Dimension 3", "Dimension 2", "flat"),
        ("brick.vtk", "POINTS 8", f"POINTS {HUGE}", "header claims"),
        ("brick.vtk", "10 10 10 10 10 10", "10 10 10 10 10 42", "type 42"),
        ("brick.vtu", 'Points="8"', f'Points="{HUGE}"', "header claims"),
        ("brick.vtu", "5 6 7<", "5 6 8<", "out of range"),
        ("brick.inp", "7, 8\n", "7, 9\n", "out of range"),
        ("brick.obj", "1.0 2.0 3.0", "1.0 2.0 1.#QNAN0", "NaN"),
        ("brick.obj", "f 1 4", "\0f 1 4", "zero byte or other binary data where text belongs, in line 9"),
        ("brick.inp", "7, 8\n", "7\n2, 1, 2, 3, 4,\n5, 6, 7, 8\n", "element 1 lists 7 nodes"),
        ("brick.inp", "*Element", "1, 5, 5, 5\n*Element", "node 1 is defined twice"),
        ("brick.inp", "C3D8R", "B31", "only those of type 'B31'"),
        ("brick.inp", "*Part, name=A", "/PREP7", "an Ansys deck"),
        ("brick1.msh", "$ENDELM", "", "$ENDELM is missing"),
        ("grid.vtk", "DIMENSIONS 2 2 2", "DIMENSIONS 2 2 3", "12 points"),
        ("grid.vtk", "DIMENSIONS 2 2 2", f"DIMENSIONS 2 2 {HUGE}", "limit"),
        ("grid.vtk", "DIMENSIONS 2 2 2", "FIELD vtkGhostType\nDIMENSIONS 2 2 2", "blanked"),
        ("brick.inp", "*End Part", "*Ngen\n1, 2\n*End Part", "NGEN"),
        ("brick.inp", "*End Part", "*Include, input=../other.inp", "outside its own folder"),
        ("brick.inp", "*End Part", "*Include, input=brick.inp", "include each other"),
        ("brick.bdf", "7       8\n", "7       9\n", "out of range"),
        ("brick.bdf", "GRID    1        ", "GRID    1       7", "coordinate system 7"),
    ],
)
def test_faults_are_named(name, old, new, cause, tmp_path):
    assert old in TEXTS[name]
    assert cause in refusal(tmp_path, name, TEXTS[name].replace(old, new, 1))


@pytest.mark.parametrize("name", TEXTS)
def test_nan(name, tmp_path):
    assert "NaN" in refusal(tmp_path, name, TEXTS[name].replace("3.0", "nan", 1))


def test_other_causes(bricks, tmp_path, monkeypatch):
    assert "unknown format" in refusal(tmp_path, "a.sldprt", "a part")
    assert "a.ele is missing" in refusal(tmp_path, "a.node", "8 3 0 0\n" + rows(BRICK, first=0))
    assert "decimals" in refusal(tmp_path, "a.csv", "1,5;2,5;3,5\n")
    assert "#N/A" in refusal(tmp_path, "a.csv", "1,2,3\n#N/A,2,3\n")
    assert "no faces" in refusal(tmp_path, "a.xyz", rows(BRICK))
    tilted_square = [[0, 0, 0], [1, 0, 0.333333], [1, 1, 0.666667], [0, 1, 0.333333]]
    assert "flat" in refusal(tmp_path, "a.obj", obj(tilted_square, [[0, 1, 2, 3]]))
    assert "flat" in refusal(tmp_path, "a.vtk", TEXTS["brick.vtk"].replace("3.0", "0.0"))
    stl = bricks["binary.stl"]
    assert "header claims" in refusal(tmp_path, "a.stl", stl[:80] + b"\xff\xff\xff\xff" + stl[84:])
    with pytest.raises(InputError, match="does not exist"):
        load_mesh(tmp_path / "absent.stl")
    monkeypatch.setattr(contents, "MAX_FILE_BYTES", 100)
    assert "limit" in refusal(tmp_path, "a.stl", stl)


def test_a_truncated_file_is_refused_or_has_lost_nothing(bricks, tmp_path):
    for name, data in bricks.items():
        for length in range(1, len(data), max(1, len(data) // MUTATIONS)):
            with contextlib.suppress(InputError):
                file = load_text(tmp_path, name, data[:length])
                # OBJ has no counts and no end mark: what is missing shows as holes or as missing faces.
                shows = name.endswith(".obj") and not file.mesh.closed
                assert shows or file.properties.volume == pytest.approx(6), (name, length)


def mutated(data, dice):
    for _ in range(dice.choice([1, 1, 2, 4])):
        start = dice.randrange(len(data))
        end = start + dice.choice([1, 1, 4, 30])
        move = dice.randrange(4)
        if move == 0 and (words := list(re.finditer(rb"[\d.]+", data))):
            start, end = dice.choice(words).span()
            piece = dice.choice(b"0 -1 1 2 7 0.5 nan inf 1e29 1e-320 1e400 2147483648 99999999999999999999 x".split())
        elif move == 1:
            piece = dice.randbytes(end - start)
        else:
            piece = data[start:end] * 2 if move == 2 else b""
        data = data[:start] + piece + data[end:] or b"?"
    return data


@pytest.mark.filterwarnings("error", "ignore::tachphys.TachphysWarning")
def test_fuzzed_files_give_a_sound_mesh_or_a_refusal(bricks, tmp_path, capfd):
    (tmp_path / "pair.ele").write_text("1 4 0\n0 0 1 2 6\n")
    seeds = bricks | {"pair.node": f"8 3 0 0\n{rows(BRICK, first=0)}".encode(), "a.csv": b"x,y,z\n1,2,3\n4,5,6\n"}
    for name, data in seeds.items():
        dice = random.Random(name)
        for _ in range(MUTATIONS):
            try:
                mesh = load_text(tmp_path, name, mutated(data, dice)).mesh
            except InputError as error:
                assert name in str(error)
                continue
            assert np.isfinite(mesh.points).all()
            assert ((mesh.triangles >= 0) & (mesh.triangles < len(mesh.points))).all()
            assert (signed_volumes(mesh.points, mesh.tetrahedra) > 0).all()
    assert capfd.readouterr() == ("", "")
