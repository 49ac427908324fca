"""Scene files: reading them, overriding keys, writing them back, and the shipped ones."""

import math
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tachphys import Body, InputError, Scene, TachphysWarning
from tachphys.scene import Friction, reading
from tachphys.scene.advice import warn_about
from tachphys.scene.overrides import parse_value
from tachphys.scene.shipped import copy_shipped, describe, shipped_scenes
from tachphys.scene.writing import scene_tables, tables_as_toml, with_overrides

TEXT = """# Café
[simulation]
duration = 1

[[body]]
name = "gelée"
kind = "soft"
shape = { type = "box", size = [1, 2, 3] }
young = 1e5
density = 500
friction = 0.5
rotation = [0, 10, 0]
pin = [{ min = [-1, -1, -2], max = [1, 1, 0], body = "belt" }]

[[body]]
name = "belt"
kind = "fixed"
shape = { type = "plane" }
friction = { static = inf, kinetic = 0.25 }
motion = [{ time = 1, position = [1, 0, 0] }, { time = 2, surface_velocity = [1, 0, 0] }]
oscillation = { amplitude = [0, 0, 0.001], frequency = 10 }
"""


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my scène.toml"
    path.write_text(TEXT, encoding="utf-8")
    return path


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace('"soft"', '"Soft"').replace(" = ", "\t=\t").encode(),
    ],
    ids=["bom", "utf-16", "cp1252", "crlf", "cr", "case-and-tabs"],
)
def test_a_file_saved_another_way_reads_the_same(file, data):
    clean = Scene.load(file)
    file.write_bytes(data)
    assert Scene.load(file) == clean
    assert clean.bodies[0].name == "gelée"


@pytest.mark.parametrize("padding", [0, 3000], ids=["short", "long"])
@pytest.mark.parametrize("name", ["é", "30°", "5 µm", "Würfel", "ñ", "Ø20 – €", "œ", "åäö", "m²", "à 45° ±2 µ"])
def test_a_few_letters_beyond_ascii_survive_each_encoding(file, name, padding, recwarn):
    text = "# plain words\n" * padding + TEXT.replace("Café", "").replace("gelée", name)
    for encoding in ("utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"):
        file.write_bytes(("\ufeff" * ("16" in encoding) + text).encode(encoding))
        assert Scene.load(file).bodies[0].name == name
    assert not [warning for warning in recwarn if warning.category is TachphysWarning]
    file.write_bytes(text.encode("cp1252"))
    with pytest.warns(TachphysWarning, match=r"scène\.toml is not UTF-8.* read as Windows-1252"):
        assert Scene.load(file).bodies[0].name == name


@pytest.mark.parametrize(("encoding", "taken"), [("cp1251", "Windows-1252"), ("shift_jis", "ISO-8859-1")])
def test_a_comment_in_another_encoding_is_warned_of(file, encoding, taken):
    file.write_bytes(
        ("# куб №" if encoding == "cp1251" else "# 箱、床").encode(encoding) + TEXT.replace("é", "e").encode()
    )
    with pytest.warns(TachphysWarning, match=taken):
        assert Scene.load(file).bodies[0].density == 500


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mass = .25", "before its point: write 0.25"),
        ("position = [0, -.5, 0]", "write -0.5"),
        ("mass = 2.", "after its point: write 2.0"),
        ("mass = 2.e3", "write 2.0e3"),
        ("mass = 0,25 # in kg", "not a comma: write 0.25"),
        ("friction = { static = 0,6, kinetic = 0,4 }", "write 0.6"),
        ("position = [0, 0, 0,25]", "point for decimals"),
        ('mass = "0,25"', "point for decimals"),
        ("mass = 12,500", "between thousands"),
        ("mass = 12 500", "between thousands"),
        ("mass = 05", "spare zero"),
        ("mass = 2 kg", "unit kg"),
        ("mass = 1e3g", "unit g"),
        ("density = 7800 kg/m^3", "unit kg/m^3"),
        ("rotation = [0, 30°, 0]", "unit °"),
        ('mass = "2 kg"', "Leave out the unit"),
        ("friction = Inf", "Write inf"),
        ("friction = infinity", "Write inf"),
        ("self_contact = False", "true or false"),
        ("mass = 1/3", "Arithmetic"),
        ("mass = 2 * 10^5", "Arithmetic"),
        ("position = [0, −1, 0]", "minus sign"),
        ("position = (0, 0, 1)", "square brackets"),
        ("position = 0, 0, 1", "square brackets"),
        ("position = [0 0 1]", "commas between"),
        ("mass: 2", "= instead of :"),
        ("mass = 2 // heavy", "comment"),
        ("units = mm", 'write "mm"'),
        ('units = "mm', "Close the quotes"),
        ('name = "again"', "set already"),
        (r'mesh = "parts\lid.stl"', "Write paths with /"),
        (r'mesh = "C:\Users\me\lid.stl"', "Write paths with /"),
        (r"mesh = parts\lid.stl", "Write paths with /"),
    ],
)
def test_a_slip_in_typing_is_named(file, line, cause):
    text = '[simulation]\nduration = 1\n[[body]]\nname = "a"\nkind = "rigid"\nshape = { type = "sphere", radius = 1 }\n'
    file.write_text(text + line, encoding="utf-8")
    with pytest.raises(InputError) as caught:
        Scene.load(file)
    assert cause in str(caught.value)


def test_backslashes_that_toml_takes_for_escapes(file):
    file.write_text(TEXT.replace('shape = { type = "plane" }', r'mesh = "parts\new\table.obj"'), encoding="utf-8")
    with pytest.raises(InputError, match=r"parts\\new\\table\.obj.*Write paths with /"):
        Scene.load(file)
    (file.parent / "parts/new").mkdir(parents=True)
    (file.parent / "parts/new/table.obj").touch()
    assert Scene.load(file).bodies[1].mesh == file.parent / "parts/new/table.obj"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"simulation\.duration: is required"),
        (TEXT.replace("duration = 1", "duration = "), "not valid TOML.*line 3"),
        (TEXT.replace('"soft"', "“soft”"), "curly quotes"),
        (TEXT.replace("[[body]]", "[body]"), r"\[\[body\]\]"),
        (TEXT.replace("[[body]]", "[[bodies]]"), "Did you mean 'body'"),
        (TEXT.replace("[simulation]", ""), r"duration: .*under \[simulation\]"),
        (TEXT.replace("density = 500", "density = nan"), r"gelée\.density: .*nan"),
        (TEXT.replace('shape = { type = "plane" }', 'mesh = "gone.obj"'), r"belt\.mesh: no such file"),
        ("body = 3\n[simulation]\nduration = 1", "body: must be a list"),
        ("body = [3]\n[simulation]\nduration = 1", "body number 1: must be a table"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("\0\1\2", "not a text file"),
    ],
    ids=lambda value: value[-24:].strip().replace("\0", ""),
)
def test_a_bad_file_is_named(file, text, message):
    file.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message) as caught:
        Scene.load(file)
    assert str(caught.value).startswith(str(file))


def test_a_missing_file_and_a_misspelt_name(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml: no such file"):
        Scene.load(tmp_path / "absent.toml")
    with pytest.raises(InputError, match="Did you mean 'mesh_rigid'"):
        Scene.load("mesh_rigi")


def test_a_file_over_the_limit_is_refused_unparsed(file):
    with file.open("r+b") as large:
        large.truncate(reading.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 64 MiB"):
        Scene.load(file)


@pytest.mark.parametrize("spelling", ["parts/a.obj", "parts\\a.obj"])
def test_a_mesh_is_relative_to_the_scene_file(file, spelling):
    (file.parent / "parts").mkdir()
    (file.parent / "parts/a.obj").touch()
    file.write_text(TEXT.replace('shape = { type = "plane" }', f"mesh = '{spelling}'"), encoding="utf-8")
    assert Scene.load(file).bodies[1].mesh == file.parent / "parts/a.obj"


def test_overrides_reach_every_depth(file):
    overrides = {
        "simulation.dt": 1e-3,
        "simulation.gravity.x": 2,
        "solver.optimizer": "lbfgs",
        "gelée.position.z": 0.3,
        "gelée.shape.size.1": 5,
        "gelée.friction.static": 0.7,
        "gelée.damping.mass": 3,
        "belt.rotation.y": 30,
        "belt.motion.1.time": 4,
        "belt.motion.2.time": 5,
    }
    scene = Scene.load(file, overrides)
    jelly, belt = scene.bodies
    assert (scene.simulation.dt, scene.simulation.gravity, scene.solver.optimizer) == (1e-3, (2, 0, -9.81), "lbfgs")
    assert (jelly.position, jelly.shape.size) == ((0, 0, 0.3), (1, 5, 3))
    assert jelly.friction == Friction(static=0.7, kinetic=0.5)
    assert (jelly.damping.mass, jelly.damping.stiffness) == (3, 0)
    assert [key.time for key in belt.motion] == [1, 4, 5]
    assert with_overrides(Scene.load(file), overrides) == scene


def test_an_override_replaces_the_keys_that_it_excludes(file):
    overrides = {"gelée.mass": 2, "gelée.orientation": [0, 1, 0, 0], "gelée.kind": "rigid"}
    body = Scene.load(file, overrides).bodies[0]
    assert (body.kind, body.mass, body.rotation, body.young, body.pin) == ("rigid", 2, None, None, ())


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("belts.friction", "Did you mean 'belt'"),
        ("belt.frition.static", "Did you mean 'friction'"),
        ("simulation.durration", "Did you mean 'duration'"),
        ("belt.position.w", "no such part"),
        ("belt.motion.7.time", "no such part"),
        ("gelée.young.x", "has no part"),
        ("gelée.orientation.w", "has rotation instead"),
        ("duration", "Name a table and a key"),
    ],
)
def test_a_bad_override_is_refused(file, key, message):
    with pytest.raises(InputError, match=message):
        Scene.load(file, {key: 1})


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-3", 1e-3), ("inf", math.inf), ("[1, 2]", [1, 2]), ("{a = 1}", {"a": 1}), ("rigid", "rigid"), ('"1"', "1")],
)
def test_a_value_is_toml_or_a_bare_word(text, value):
    assert parse_value(text) == value


def test_a_written_scene_reads_back_equal_and_shows_defaults(file):
    scene = Scene.load(file)
    file.write_text(tables_as_toml(scene_tables(scene)), encoding="utf-8")
    assert Scene.load(file) == with_overrides(scene, {"belt.rotation": [0, 0, 0]})
    written = tomllib.loads(file.read_text(encoding="utf-8"))
    assert (written["simulation"]["fps"], written["body"][0]["poisson"]) == (60, 0.3)
    assert "poisson" not in written["body"][1]


@settings(derandomize=True, max_examples=50, database=None, deadline=None)
@given(
    st.text(st.characters(exclude_categories=("Cc", "Cs"), exclude_characters="."), max_size=8),
    st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False),  # Taichi makes the process flush those
)
def test_any_name_and_number_survive_writing(name, number):
    body = Body(name=f"x{name}", kind="fixed", shape={"type": "plane"}, rotation=[number] * 3)
    text = tables_as_toml(scene_tables(Scene(bodies=[body], simulation={"duration": 1})))
    assert Body(**tomllib.loads(text)["body"][0]) == body


def test_a_frame_rate_that_hides_an_oscillation_is_warned_of(file, recwarn):
    warn_about(Scene.load(file))
    assert not recwarn
    with pytest.warns(TachphysWarning, match=r"belt\.oscillation: at 60 fps .* 60 Hz"):
        warn_about(Scene.load(file, {"belt.oscillation.frequency": 60}))


@pytest.mark.parametrize("name", shipped_scenes())
def test_a_shipped_scene_is_described_and_its_copy_is_the_same(name, tmp_path):
    assert describe(shipped_scenes()[name])
    copied, original = Scene.load(copy_shipped(name, tmp_path)[-1]), Scene.load(name)
    assert copied.simulation == original.simulation
    for copy, body in zip(copied.bodies, original.bodies, strict=True):
        assert copy.model_copy(update={"mesh": body.mesh}) == body
        if body.mesh:
            assert copy.mesh.is_relative_to(tmp_path)
            assert copy.mesh.read_bytes() == body.mesh.read_bytes()


def test_a_copy_never_replaces_an_edited_file(tmp_path):
    (tmp_path / "mesh_rigid.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        copy_shipped("mesh_rigid", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
