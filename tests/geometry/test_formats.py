"""Each format gives the shape that its file describes, however the file was saved."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from mesh_samples import BRICK, COMMENT_MARKS, CUBE, QUADS, TETRAHEDRA, TEXTS, TRIANGLES, load_text, obj, rows

from tachphys.errors import InputError, TachphysWarning
from tachphys.geometry.formats import holds_a_mesh, self_contained
from tachphys.geometry.mesh_file import load_mesh, original_surface

MANIFEST = Path(__file__).parents[3] / "shared" / "data" / "meshes" / "manifest.tsv"


def assert_brick(file):
    assert file.properties.volume == pytest.approx(6)
    assert file.properties.centre == pytest.approx([0.5, 1, 1.5])
    assert file.mesh.closed


def bounds(file):
    return np.array([file.mesh.points.min(axis=0), file.mesh.points.max(axis=0)])


def test_every_format_gives_the_brick_with_nothing_to_repair(bricks, tmp_path):
    for name, data in bricks.items():
        file = load_text(tmp_path, name, data)
        assert_brick(file)
        assert file.mesh.repairs == (), name


def resaved(name):
    text = TEXTS[name]
    first, rest = text.split("\n", 1)
    comment = COMMENT_MARKS.get(Path(name).suffix, "# {}").format("pièce 1, vertex 2")
    lines = rest.splitlines(keepends=True)
    yield text.replace("\n", "\r\n").encode()
    yield text.replace("\n", "\r").encode()
    yield text.encode("utf-8-sig")
    yield text.encode("utf-16")
    yield text.replace("\n", "\n\n").encode()
    yield text.replace("\n", "  \n").encode()
    yield text.rstrip().encode()
    yield text.encode() + b"\0" * 7
    yield text.encode() + b"\x1a"
    yield (first + "\n" + "".join(f"{line}{comment}\n" for line in lines)).encode("latin-1")
    if not name.endswith(".bdf"):  # whose columns have fixed widths
        yield text.replace(" ", "\t").encode()
        yield text.replace(" ", "   ").encode()
        yield text.replace("\n", "\n  ").encode()


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("name", TEXTS)
def test_text_saved_another_way_gives_the_same_arrays(name, tmp_path):
    clean = load_text(tmp_path, name, TEXTS[name]).mesh
    for data in resaved(name):
        mesh = load_text(tmp_path, f"ma pièce {name.upper()}", data).mesh
        for array in ("points", "triangles", "tetrahedra"):
            assert np.array_equal(getattr(mesh, array), getattr(clean, array)), data


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("given", ["brick.1.node", "brick.1.ele"])
def test_tetgen(first, given, tmp_path):
    (tmp_path / "brick.1.node").write_text(f"# nodes\n8 3 0 1\n{rows(BRICK, after=' 7', first=first)}")
    (tmp_path / "brick.1.ele").write_text(f"6 4 1\n{rows(TETRAHEDRA + first, after=' -1', first=first)}")
    file = load_mesh(tmp_path / given)
    assert_brick(file)
    assert np.array_equal(file.mesh.points, BRICK)


def test_obj_counts_negative_indices_from_where_each_face_stands(tmp_path):
    faces = "".join("f " + " ".join(f"{k - 8}/-1/1" for k in quad) + "\n" for quad in QUADS)
    text = "".join(
        f"o part\n{rows(points, 'v ', ' 1 0 0')}vt 0.5 0.25\nvn 0 0 1\n{faces}" for points in (BRICK, CUBE + 5)
    )
    assert load_text(tmp_path, "two.obj", text).properties.volume == pytest.approx(7)


def test_the_original_surface_keeps_vertices_polygons_and_texture_coordinates(tmp_path):
    (tmp_path / "a.obj").write_text(
        "v 9 9 9\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0.1 0.2\nvt 0.3 0.4\n"
        "f 2/1 3/2 4/2/1 \\\n 5/1\nf 2//1 4//1 3//1\n"
    )
    surface = original_surface(tmp_path / "a.obj")
    assert surface.points[0].tolist() == [9, 9, 9]
    assert surface.face_sizes.tolist() == [4, 3]
    assert surface.face_vertices.tolist() == [1, 2, 3, 4, 1, 3, 2]
    assert surface.uvs[:, 0].tolist() == [0.1, 0.3, 0.3, 0.1, 0, 0, 0]


def test_gltf_places_instances_and_keeps_texture_coordinates(tmp_path):
    visual = trimesh.visual.TextureVisuals(uv=CUBE[:, :2] / 4)
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.Trimesh(CUBE, TRIANGLES, visual=visual, process=False), geom_name="cube")
    scene.graph.update("mirrored", matrix=[[-2, 0, 0, 9], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], geometry="cube")
    for name, data in trimesh.exchange.gltf.export_gltf(scene).items():
        (tmp_path / name).write_bytes(data)
    file = load_mesh(tmp_path / "model.gltf")
    assert (file.properties.volume, file.mesh.repairs) == (pytest.approx(3), ())
    assert bounds(file).tolist() == [[0, 0, 0], [9, 1, 1]]
    surface = original_surface(tmp_path / "model.gltf")
    assert surface.uvs == pytest.approx(CUBE[surface.face_vertices % 8, :2] / 4)

    tree = json.loads((tmp_path / "model.gltf").read_text())
    with pytest.raises(InputError, match="draco"):
        load_text(tmp_path, "b.gltf", json.dumps(tree | {"extensionsRequired": ["KHR_draco_mesh_compression"]}))


def test_abaqus_moves_then_turns_each_instance(tmp_path):
    (tmp_path / "part.inp").write_text(TEXTS["brick.inp"])
    text = (
        "*INCLUDE, INPUT=part.inp\n*Assembly\n*Instance, name=one, part=a\n*End Instance\n"
        "*Instance, name=two,\n part=A\n10., 0., 0.\n0., 0., 0., 0., 0., 1., 90.\n*End Instance\n"
        "*Node\n1, 99., 99., 99.\n*End Assembly\n*Step\n*Node Output\nU\n*Element Output\nS\n*End Step\n"
    )
    file = load_text(tmp_path, "job.inp", text)
    assert file.properties.volume == pytest.approx(12)
    assert bounds(file) == pytest.approx(np.array([[-2, 0, 0], [1, 11, 3]]))


def test_abaqus_reads_nodes_from_another_file_in_a_local_system(tmp_path):
    (tmp_path / "nodes.txt").write_text(rows(BRICK, first=1, separator=","))
    text = "*System\n5,0,0, 5,1,0\n*Node, input=nodes.txt, nset=all\n*Element, type=C3D8\n1,1,2,3,4,5,6,7,8\n"
    assert bounds(load_text(tmp_path, "job.inp", text)) == pytest.approx(np.array([[3, 0, 0], [5, 1, 3]]))


def test_nastran_fields_and_coordinate_systems(tmp_path):
    text = (
        "CORD2C,5,,1.,1.,1.,1.,1.,2.,+\n+,2.,1.,1.\n"
        "GRID,1,5,0.,0.,0.\n"
        "GRID\t2\t5\t20.-1\t0.\t0.\n"
        f"GRID*   {3:>16}{5:>16}{'3.0D+00':>16}{'90.':>16}*A\n*A      {'0.':>16}\n"
        "grid           4              1.      1.    .5+1\n"
        "CTETRA,1,1,1,2,3,4\n"
    )
    points = load_text(tmp_path, "a.nas", text).mesh.points
    assert points == pytest.approx(np.array([[1, 1, 1], [3, 1, 1], [1, 4, 1], [1, 1, 5]]))


def test_vtu_keeps_every_piece_and_reads_raw_appended_data(tmp_path):
    pieces, payload = "", b""
    for points in (BRICK, CUBE + 5):
        arrays = []
        for kind, name, values in [
            ("Float64", "Points", points[[0, 1, 3, 2, 4, 5, 7, 6]].astype(">f8")),
            ("Int32", "connectivity", np.arange(8).astype(">i4")),
            ("Int32", "offsets", np.array([8], ">i4")),
            ("UInt8", "types", np.array([11], "u1")),
        ]:
            arrays.append(f'<DataArray type="{kind}" Name="{name}" format="appended" offset="{len(payload)}  "/>')
            payload += values.nbytes.to_bytes(4, "big") + values.tobytes()
        pieces += '<Piece NumberOfPoints="8" NumberOfCells="1"><Points>{}</Points><Cells>{}{}{}</Cells></Piece>'.format(
            *arrays
        )
    head = f'<VTKFile type="UnstructuredGrid" byte_order="BigEndian"><UnstructuredGrid>{pieces}</UnstructuredGrid>'
    data = f'{head}<AppendedData encoding="raw">_'.encode() + payload + b"\n</AppendedData></VTKFile>"
    assert load_text(tmp_path, "a.vtu", data).properties.volume == pytest.approx(7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", rows(BRICK, after=" 0 0 1")),
        ("a.csv", "id,Z,y,x\n" + rows(BRICK[:, ::-1], first=1, separator=",")),
        ("a.csv", '"x";"y";"z"\n' + rows(BRICK, separator=";")),
        ("a.csv", "Scan 3\nname,,x,y,z\n" + rows(BRICK, '"a, b",,', separator=",")),
        ("a.obj", rows(BRICK, "v ")),
        ("a.off", "OFF 8 0 0\n" + rows(BRICK)),
    ],
)
def test_point_clouds(name, text, tmp_path):
    file = load_text(tmp_path, name, text)
    assert np.array_equal(file.mesh.points, BRICK)
    assert file.solid is None


def test_text_that_is_not_unicode_is_warned_of_and_its_names_are_kept(tmp_path):
    (tmp_path / "pièce.inp").write_text(TEXTS["brick.inp"])
    with pytest.warns(TachphysWarning, match=r"job\.inp is not UTF-8.* Windows-1252"):
        assert_brick(load_text(tmp_path, "job.inp", "*Include, input=pièce.inp\n".encode("cp1252")))


@pytest.mark.parametrize(
    ("original", "suffix"),
    [("brick.inp", ".msh"), ("brick.inp", ".dat"), ("brick.bdf", ".dat"), ("brick.bdf", ".inp"), ("brick.vtu", ".vtk")],
)
def test_a_suffix_that_programs_share_goes_by_the_content(original, suffix, tmp_path):
    assert_brick(load_text(tmp_path, "a" + suffix, TEXTS[original]))


def test_a_copy_of_a_deck_under_another_suffix_has_its_includes(tmp_path):
    (tmp_path / "bulk.blk").write_text(TEXTS["brick.bdf"].replace("BEGIN BULK", "").replace("ENDDATA", ""))
    (tmp_path / "job.dat").write_text("SOL 101\nCEND\nBEGIN BULK\nINCLUDE 'bulk.blk'\nENDDATA\n")
    copy = self_contained(tmp_path / "job.dat")[".dat"]
    (tmp_path / "bulk.blk").unlink()
    assert_brick(load_text(tmp_path, "copy.dat", copy))


def test_a_scene_saved_as_txt_is_no_mesh(tmp_path):
    (tmp_path / "scene.toml.txt").write_text("[simulation]\nduration = 1\n", encoding="utf-16")
    (tmp_path / "points.txt").write_text(rows(BRICK))
    assert [holds_a_mesh(tmp_path / name) for name in ("scene.toml.txt", "points.txt")] == [False, True]


@pytest.mark.parametrize(
    ("name", "old", "new", "repair"),
    [
        ("brick.inp", "4,\n5, 6, 7, 8\n", "4, 5, 6,\n7, 8, 0\n", "surplus nodes of 1 element"),
        ("brick.inp", "4,\n5, 6, 7, 8\n", "4, 5, 6, 7, 8, 1, 2,\n", "surplus nodes of 1 element"),
        ("brick.inp", "*Element", "*Node, nset=corner\n1, 0, 0, 0\n*Element", None),
        ("brick.obj", "f 1 4", "f 1 7\nf\nf -1\nf 1 4", "2 degenerate faces"),
        ("brick.off", "8 6 0\n" + rows(BRICK), "8 7 0\n" + rows(BRICK) + "2 0 6\n", "1 degenerate face"),
        ("brick.ply", " 9\n", " -nan(ind)\n", None),
        ("brick.ply", " 9\n", " -1.#IND00\n", None),
        ("brick.stl", "solid vertex model\nfacet", "solid part\0\0\0\nfacet", None),
    ],
)
def test_harmless_flaws_are_passed_over(name, old, new, repair, tmp_path):
    assert old in TEXTS[name]
    file = load_text(tmp_path, name, TEXTS[name].replace(old, new, 1))
    assert_brick(file)
    assert [repair in done for done in file.mesh.repairs] == [True] * (repair is not None)


@pytest.mark.parametrize("cut", [False, True], ids=["polygons", "triangles"])
@pytest.mark.parametrize("shift", [0, 1, 2])
@pytest.mark.parametrize("own_vertices", [False, True])
def test_two_sided_faces_count_once(cut, shift, own_vertices, tmp_path):
    angles = np.arange(6) * np.pi / 3
    points = np.array([(np.cos(angle), np.sin(angle), z) for z in (0, 2) for angle in angles])
    fronts = [[5, 4, 3, 2, 1, 0], [6, 7, 8, 9, 10, 11], *([k, (k + 1) % 6, (k + 1) % 6 + 6, k + 6] for k in range(6))]
    faces = fronts + [np.roll(face[::-1], shift) + 12 * own_vertices for face in fronts]
    if cut:
        faces = [[face[0], *face[k : k + 2]] for face in faces for k in range(1, len(face) - 1)]
    file = load_text(tmp_path, "prism.obj", obj(np.vstack([points, points]), faces))
    assert file.mesh.closed
    if own_vertices:  # Two closed pieces, whose overlap is measured.
        assert file.properties.volume == pytest.approx(3 * 3**0.5, rel=1e-3)
    else:
        assert (file.properties.volume, len(file.mesh.triangles)) == (pytest.approx(3 * 3**0.5), 20)


def test_a_two_sided_open_box_keeps_one_side(tmp_path):
    file = load_text(tmp_path, "tray.obj", obj(BRICK, [*QUADS[1:], *QUADS[1:, ::-1]]))
    assert (file.properties.volume, len(file.mesh.triangles), file.mesh.closed) == (pytest.approx(6), 10, False)


_IMAGE = 'Origin="0 -1 0" Spacing="0.5 1 3"'
_AXES = "".join(f'<DataArray type="Float32">{axis}</DataArray>' for axis in ("0 0.2 1", "0 2", "0 3"))
_CORNERS = f'<DataArray type="Float32">{rows(BRICK[[0, 1, 3, 2, 4, 5, 7, 6]])}</DataArray>'
_XML = '<VTKFile type="{0}"><{0} {1}><Piece Extent="{2}">{3}</Piece></{0}></VTKFile>'
_LEGACY = "# vtk DataFile Version 3.0\ngrid\nASCII\nDATASET {}\nDIMENSIONS 3 2 2\n{}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vtk", _LEGACY.format("STRUCTURED_POINTS", "SPACING 0.5 2 3\nORIGIN 0 0 0")),
        (
            "a.vtk",
            _LEGACY.format(
                "RECTILINEAR_GRID",
                "X_COORDINATES 3 float\n0 0.2 1\nY_COORDINATES 2 float\n0 2\nZ_COORDINATES 2 float\n0 3",
            ),
        ),
        ("a.vti", _XML.format("ImageData", _IMAGE, "0 2 1 3 0 1", "")),
        ("a.vtr", _XML.format("RectilinearGrid", "", "0 2 0 1 0 1", f"<Coordinates>{_AXES}</Coordinates>")),
        ("a.vts", _XML.format("StructuredGrid", "", "0 1 0 1 0 1", f"<Points>{_CORNERS}</Points>")),
    ],
    ids=["points", "rectilinear", "vti", "vtr", "vts"],
)
def test_structured_grids(name, text, tmp_path):
    file = load_text(tmp_path, name, text)
    assert_brick(file)
    assert file.mesh.repairs == ()


@pytest.mark.skipif(not MANIFEST.exists(), reason="other people's meshes are not in ../shared/data")
def test_other_peoples_files_have_their_true_volumes():
    refused = {"hex_lz4.vtu": "LZ4", "torus_ipc_dialect.msh": "MeshFormat", "cube_bullet_dialect.vtk": "header"}
    for row in csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t"):
        path = MANIFEST.with_name(row["file"])
        if path.name in refused:
            with pytest.raises(InputError, match=refused[path.name]):
                load_mesh(path)
            continue
        tolerance = 0.02 if row["kind"] == "open surface" else 0.015 if "Curved" in row["notes"] else 0.005
        assert load_mesh(path).properties.volume == pytest.approx(float(row["volume"]), rel=tolerance), path.name
