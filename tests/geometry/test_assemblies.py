"""glTF, COLLADA, 3MF and STEP: parts come out where the file puts them, in the unit that it states."""

import base64
import contextlib
import io
import json
import math
import sys
import zipfile

import numpy as np
import pytest
from mesh_samples import CUBE, QUADS, TRIANGLES, load_text, rows

from tachphys import Body, InputError, Scene, TachphysWarning
from tachphys.geometry.formats import self_contained
from tachphys.geometry.mesh_file import load_mesh
from tachphys.model.bodies import build_bodies
from tachphys.model.drop_scene import drop_scene

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]


def assert_box(file, low, high, volume=None):
    points = file.mesh.points
    assert np.array([points.min(axis=0), points.max(axis=0)]) == pytest.approx(np.array([low, high]), 1e-5, 1e-7)
    assert file.properties.volume == pytest.approx(volume or np.prod(np.subtract(high, low)), rel=1e-5)
    assert (file.mesh.closed, file.mesh.repairs) == (True, ())


def gltf(nodes, *arrays, mesh=(), primitive=(), attributes=(), **more):
    """The unit cube as mesh 0 and node 0 as the scene. `arrays` become accessors 2, 3 and so on."""
    tree = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes, "accessors": [], "bufferViews": []}
    data = b""
    for k, array in enumerate([CUBE.astype("<f4"), TRIANGLES.reshape(-1, 1).astype("<u2"), *arrays]):
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[array.shape[1]]
        component = {"f": 5126, "H": 5123, "B": 5121}[array.dtype.char]
        tree["accessors"].append({"bufferView": k, "componentType": component, "count": len(array), "type": kind})
        tree["bufferViews"].append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
        data += array.tobytes()
    tree["buffers"] = [{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}]
    tree["meshes"] = [{"primitives": [{"attributes": {"POSITION": 0, **dict(attributes)}, "indices": 1}]} | dict(mesh)]
    tree["meshes"][0]["primitives"][0].update(primitive)
    return tree | more


def load_gltf(folder, tree):
    return load_text(folder, "a.gltf", json.dumps(tree))


def test_gltf_nodes_nest_whatever_they_are_called_or_hold(tmp_path):
    nodes = [
        {"name": "world", "scale": [2, 2, 2], "children": [1]},
        {"name": "world", "camera": 0, "translation": [5, 0, 0], "rotation": QUARTER_TURN, "children": [2]},
        {"mesh": 0, "camera": 0, "scale": [3, 1, 1]},
        {"mesh": 0, "name": "in no scene"},
    ]
    assert_box(load_gltf(tmp_path, gltf(nodes, images=[{"uri": "absent.png"}])), [8, 0, 0], [10, 6, 2])


def test_gltf_joints_alone_place_a_skinned_mesh(tmp_path):
    nodes = [
        {"scale": [0.5] * 3, "children": [1, 2]},
        {"mesh": 0, "skin": 0, "translation": [9, 9, 9]},
        {"children": [3]},
        {"translation": [0, 0, 10]},
    ]
    joints = np.tile(np.array([0, 1, 0, 0], "u1"), (8, 1))
    weights = np.array([[1 - z / 2, z / 2, 0, 0] for z in CUBE[:, 2]], "<f4")
    unbinding = np.array([np.diag([2, 2, 2, 1])] * 2, "<f4")
    unbinding[1, 3, 2] = -2  # By columns. The second joint was bound 1 m up, and now stands 5 m up.
    skins = [{"joints": [2, 3], "inverseBindMatrices": 4}]
    tree = gltf(
        nodes, joints, weights, unbinding.reshape(2, 16), attributes={"JOINTS_0": 2, "WEIGHTS_0": 3}, skins=skins
    )
    assert_box(load_gltf(tmp_path, tree), [0, 0, 0], [1, 1, 3])


@pytest.mark.parametrize(("node", "height"), [({}, 2), ({"weights": [0.25]}, 1.5), ({"weights": [0]}, 1)])
def test_gltf_morphs_by_the_weights_of_the_node_or_else_the_mesh(node, height, tmp_path):
    top, lift = np.arange(4, 8, dtype="<u2")[:, None], np.array([[0, 0, 2]] * 4, "<f4")
    tree = gltf([{"mesh": 0} | node], top, lift, mesh={"weights": [0.5]}, primitive={"targets": [{"POSITION": 4}]})
    sparse = {"count": 4, "indices": {"bufferView": 2, "componentType": 5123}, "values": {"bufferView": 3}}
    tree["accessors"].append({"componentType": 5126, "count": 8, "type": "VEC3", "sparse": sparse})
    assert_box(load_gltf(tmp_path, tree), [0, 0, 0], [1, 1, height])


def test_gltf_fans_strips_and_instances(tmp_path):
    sides = np.array([4, 0, 5, 1, 6, 2, 7, 3, 4, 0])
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 5}}}
    lists = [corners.astype("<u2")[:, None] for corners in (QUADS[0], QUADS[1], sides)]
    tree = gltf([{"mesh": 0, "extensions": instancing}], *lists, np.array([[0, 0, 0], [3, 0, 0]], "<f4"))
    tree["meshes"][0]["primitives"] = [
        {"attributes": {"POSITION": 0}, "indices": k, "mode": mode} for k, mode in [(2, 6), (3, 6), (4, 5), (1, 1)]
    ]
    file = load_gltf(tmp_path, tree)
    assert (file.properties.volume, file.mesh.closed, file.mesh.points[:, 0].max()) == (pytest.approx(2), True, 4)
    assert not any("reversed" in repair for repair in file.mesh.repairs)


def test_gltf_interleaved_normalised_positions_in_a_companion(tmp_path):
    tree = gltf([{"mesh": 0}], np.column_stack([CUBE * 255, np.full(8, 7)]).astype("u1"), attributes={"POSITION": 2})
    tree["accessors"][2] |= {"type": "VEC3", "normalized": True}
    tree["bufferViews"][2]["byteStride"] = 4
    (tmp_path / "a b.bin").write_bytes(base64.b64decode(tree["buffers"][0]["uri"].partition(",")[2]))
    tree["buffers"][0]["uri"] = "a%20b.bin"
    assert_box(load_gltf(tmp_path, tree), [0, 0, 0], [1, 1, 1])
    copy = self_contained(tmp_path / "a.gltf")[".gltf"]
    (tmp_path / "a b.bin").unlink()
    assert_box(load_text(tmp_path, "copy.gltf", copy), [0, 0, 0], [1, 1, 1])


def test_gltf_nodes_in_a_circle_are_refused(tmp_path):
    with pytest.raises(InputError, match="contain each other"):
        load_gltf(tmp_path, gltf([{"children": [1]}, {"mesh": 0, "children": [0]}]))


def collada(asset="", nodes='<node><instance_geometry url="#cube"/></node>'):
    """A 1 × 2 × 3 brick, with a material that is missing, as so many are."""
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1"><asset>{asset}</asset>
<library_materials><material id="paint"><instance_effect url="#absent"/></material></library_materials>
<library_geometries><geometry id="cube"><mesh><source id="p">
<float_array id="a" count="32">{rows(CUBE * [1, 2, 3], after=" 9")}</float_array><technique_common>
<accessor source="#a" count="8" stride="4"><param name="X"/><param name="Y"/><param name="Z"/><param/></accessor>
</technique_common></source><vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<polylist count="3"><input semantic="VERTEX" source="#v" offset="0"/><vcount>4 4 4</vcount><p>{rows(QUADS[:3])}</p>
</polylist><triangles count="6"><input semantic="VERTEX" source="#v" offset="0"/><p>{rows(TRIANGLES[6:])}</p>
</triangles></mesh></geometry></library_geometries>
<library_nodes><node id="part"><scale>-1 1 1</scale><instance_geometry url="#cube"/></node></library_nodes>
<library_visual_scenes><visual_scene id="s">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def test_collada_places_instances_in_its_unit(tmp_path):
    nodes = '<node><translate>10 0 0</translate><rotate>0 0 2 90</rotate><instance_node url="#part"/></node>'
    file = load_text(tmp_path, "a.dae", collada('<unit name="inch" meter="0.0254"/>', nodes))
    assert_box(file, np.array([8, -1, 0]) * 0.0254, np.array([10, 0, 3]) * 0.0254)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3.0", "NaN", "NaN"),
        ("<asset>", '<asset><unit meter="0,01"/>', "decimals"),
        ("<node><instance_geometry", "<node><instance_controller", "skin"),
        ('<node><instance_geometry url="#cube"', '<node><instance_geometry url="#gone"', "gone"),
        ("</COLLADA>", "", "truncated"),
    ],
)
def test_collada_faults_are_named(old, new, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_text(tmp_path, "a.dae", collada().replace(old, new, 1))


def three_mf(unit="", item='<item objectid="1"/>'):
    """Object 1 is a 10 × 20 × 30 brick; object 2 holds it, and its mirror image further along x."""
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in CUBE * [10, 20, 30])
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in TRIANGLES)
    model = f"""<model {unit} xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02"><resources>
<object id="1" type="model"><mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh></object>
<object id="2" type="model"><components><component objectid="1"/>
<component objectid="1" transform="-1 0 0 0 1 0 0 0 1 50 0 0"/></components></object>
</resources><build>{item}</build></model>"""
    package = "http://schemas.openxmlformats.org/package/2006"
    types = f"""<Types xmlns="{package}/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>"""
    relations = f"""<Relationships xmlns="{package}/relationships"><Relationship Target="/3D/3dmodel.model" Id="r"
Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>"""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in {"[Content_Types].xml": types, "_rels/.rels": relations, "3D/3dmodel.model": model}.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize(("unit", "metres"), [("", 1e-3), ('unit="inch"', 0.0254), ('unit="centimeter"', 0.01)])
def test_3mf_places_components_in_its_unit(unit, metres, tmp_path):
    file = load_text(tmp_path, "a.3mf", three_mf(unit, '<item objectid="2" transform="0 1 0 -1 0 0 0 0 1 0 0 5"/>'))
    assert_box(file, np.array([-20, 0, 5]) * metres, np.array([0, 50, 35]) * metres, 12_000 * metres**3)


def test_3mf_faults_are_named(tmp_path):
    for data, cause in [(three_mf()[:900], "truncated"), (three_mf('unit="furlong"'), "(?i)unit")]:
        with pytest.raises(InputError, match=cause):
            load_text(tmp_path, "a.3mf", data)


def step(unit="SI_UNIT(.MILLI.,.METRE.)"):
    """A cylinder of radius 10 that stands from z = 0 to 30."""
    ends = "".join(
        f"#{n}0=CARTESIAN_POINT('',(0.,0.,{z}.));#{n}1=AXIS2_PLACEMENT_3D('',#{n}0,#1,#2);#{n}2=CIRCLE('',#{n}1,10.);\n"
        f"#{n}3=CARTESIAN_POINT('',(10.,0.,{z}.));#{n}4=VERTEX_POINT('',#{n}3);#{n}5=EDGE_CURVE('',#{n}4,#{n}4,#{n}2,.T.);\n"
        f"#{n}6=ORIENTED_EDGE('',*,*,#{n}5,.T.);#{n}7=EDGE_LOOP('',(#{n}6));#{n}8=PLANE('',#{n}1);\n"
        f"#{n}00=FACE_BOUND('',#{n}7,.{up}.);#{n}01=FACE_BOUND('',#{n}7,.{down}.);"
        f"#{n}9=ADVANCED_FACE('',(#{n}00),#{n}8,.{up}.);\n"
        for n, z, up, down in [(1, 0, "F", "T"), (2, 30, "T", "F")]
    )
    return f"""ISO-10303-21;
HEADER;FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));ENDSEC;
DATA;
#1=DIRECTION('',(0.,0.,1.));#2=DIRECTION('',(1.,0.,0.));
{ends}#30=CYLINDRICAL_SURFACE('',#11,10.);#31=ADVANCED_FACE('',(#101,#201),#30,.T.);
#32=CLOSED_SHELL('',(#19,#29,#31));#33=MANIFOLD_SOLID_BREP('',#32);
#34=(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.));#35=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#34);
#36=DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);
#40=({unit if "INCH" in unit else "LENGTH_UNIT()NAMED_UNIT(*)" + unit});
#41=(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.));#42=(NAMED_UNIT(*)SI_UNIT($,.STERADIAN.)SOLID_ANGLE_UNIT());
#43=(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT((#40,#41,#42))REPRESENTATION_CONTEXT('',''));
#44=ADVANCED_BREP_SHAPE_REPRESENTATION('',(#33),#43);
#50=APPLICATION_CONTEXT('');#51=PRODUCT_CONTEXT('',#50,'mechanical');#52=PRODUCT('a','a','',(#51));
#53=PRODUCT_DEFINITION_FORMATION('','',#52);#54=PRODUCT_DEFINITION_CONTEXT('part definition',#50,'design');
#55=PRODUCT_DEFINITION('','',#53,#54);#56=PRODUCT_DEFINITION_SHAPE('','',#55);
#57=SHAPE_DEFINITION_REPRESENTATION(#56,#44);
ENDSEC;
END-ISO-10303-21;
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "metres"),
    [("SI_UNIT(.MILLI.,.METRE.)", 1e-3), ("CONVERSION_BASED_UNIT('INCH',#35)LENGTH_UNIT()NAMED_UNIT(#36)", 0.0254)],
    ids=["mm", "inch"],
)
def test_step_is_cut_finely_in_its_unit(unit, metres, tmp_path, capfd):
    file = load_text(tmp_path, "a.STP", step(unit))
    assert file.properties.volume == pytest.approx(math.pi * 3000 * metres**3, rel=0.005)
    assert file.properties.centre / metres == pytest.approx([0, 0, 15], abs=0.01)
    assert (file.mesh.closed, file.mesh.repairs, file.conventions.up) == (True, (), "z")
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_damaged_step_file_is_refused(tmp_path):
    for text, cause in [(step()[:900], "truncated"), (step().replace("(10.,0.,30.)", "(10.,,x)"), "damaged")]:
        with pytest.raises(InputError, match=cause):
            load_text(tmp_path, "a.step", text)


def test_step_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    with pytest.raises(InputError, match=r"tachphys\[step\]"):
        load_text(tmp_path, "a.step", step())


def built_size(path, **keys):
    body = Body(name="part", kind="rigid", mesh=path, **keys)
    return np.ptp(build_bodies(Scene(bodies=[body], simulation={"duration": 1}))[0].mesh.points, axis=0)


@pytest.mark.parametrize(
    ("axis", "keys", "size"),
    [("Z", {}, [1, 2, 3]), ("Y", {}, [1, 3, 2]), ("X", {}, [2, 3, 1]), ("Y", {"up": "z"}, [1, 2, 3])],
)
def test_a_body_stands_as_its_file_says(axis, keys, size, tmp_path):
    (tmp_path / "a.dae").write_text(collada(f'<unit meter="0.1"/><up_axis>{axis}_UP</up_axis>'))
    assert built_size(tmp_path / "a.dae", **keys) == pytest.approx(np.array(size) / 10)


def test_a_stated_unit_is_not_applied_twice(tmp_path):
    (tmp_path / "a.3mf").write_bytes(three_mf())
    with pytest.warns(TachphysWarning, match="units is not used"):
        assert built_size(tmp_path / "a.3mf", units="mm") == pytest.approx([0.01, 0.02, 0.03])


@pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
@pytest.mark.parametrize(
    ("name", "text", "units"),
    [
        ("a.gltf", json.dumps(gltf([{"mesh": 0, "scale": [8, 1, 1]}])), "m"),
        ("a.dae", collada('<unit meter="4"/>'), "m"),
        ("a.csv", "x [cm],y [cm],z [cm]\n" + rows(CUBE, separator=","), "cm"),
    ],
    ids=["gltf", "dae", "csv"],
)
def test_a_dropped_file_keeps_the_unit_that_it_states(name, text, units, tmp_path):
    (tmp_path / name).write_text(text)
    assert drop_scene(tmp_path / name).bodies[0].units == units


@pytest.mark.parametrize("name", ["a.dae", "a.3mf", "a.gltf"])
def test_a_truncated_assembly_is_refused_or_whole(name, tmp_path):
    data = {"a.dae": collada().encode(), "a.3mf": three_mf(), "a.gltf": json.dumps(gltf([{"mesh": 0}])).encode()}[name]
    volume = load_text(tmp_path, name, data).properties.volume
    for length in range(1, len(data), len(data) // 20):
        (tmp_path / name).write_bytes(data[:length])
        with contextlib.suppress(InputError):
            assert load_mesh(tmp_path / name).properties.volume == volume
