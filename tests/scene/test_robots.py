"""What a robot's file becomes. Poses, speeds and inertias are checked against MuJoCo's own reading of the file."""

import math
import pickle
import shutil
import subprocess
import sys
import tomllib
import warnings

import numpy as np
import pytest
from robot_files import ARM, BALL, BAR, LIMIT, LINKAGE, TETRAHEDRON, inertial, joint, shape, urdf, written
from scipy.spatial.transform import Rotation

from tachphys import InputError, Scene
from tachphys.model.robot_copies import copy_robots
from tachphys.scene import Robot
from tachphys.scene.advice import warn_about
from tachphys.scene.robots import compiling
from tachphys.scene.shipped import shipped_scenes
from tachphys.scene.writing import scene_tables, tables_as_toml, with_overrides

mujoco = pytest.importorskip("mujoco")


@pytest.fixture
def load(tmp_path):
    def scene(text, **keys):
        file = written(tmp_path, f"robot{len(list(tmp_path.iterdir()))}.xml", text)
        return Scene(simulation={"duration": 1}, robots=[{"name": "r", "file": file, **keys}])

    return scene


def named(tables):
    return {table.name.removeprefix("r/"): table for table in tables}


def said(scene):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_about(scene)
    return "\n".join(str(each.message) for each in caught)


def pairs(scene):
    return {frozenset(name.removeprefix("r/") for name in pair.bodies): pair for pair in scene.expanded_pairs()}


def turn(table):
    return Rotation.from_quat(table.quaternion, scalar_first=True)


def as_mujoco_has_it(text, scene):
    """With its hinges and sliders where the scene starts them."""
    text = text.replace('<robot name="test">', '<robot name="test"><mujoco><compiler fusestatic="false"/></mujoco>')
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    for name, each in named(scene.expanded_joints()).items():
        if each.type in ("hinge", "slider"):
            data.joint(name).qpos = each.start_position * each.unit
    mujoco.mj_forward(model, data)
    return model, data


@pytest.mark.parametrize(
    ("text", "pose"), [(ARM, {"shoulder": 30, "elbow.1": -200}), (LINKAGE, "home")], ids=["urdf", "mjcf"]
)
def test_links_lie_move_and_weigh_as_in_mujoco(load, text, pose):
    base, shift = Rotation.from_euler("xyz", [10, 20, 30], degrees=True), np.array([1, 2, 3])
    scene = load(text, pose=pose, position=shift, rotation=[10, 20, 30])
    model, data = as_mujoco_has_it(text, scene)
    bodies, joints = named(scene.expanded_bodies()), named(scene.expanded_joints())
    for k in range(1, model.nbody):
        body, theirs, motion = bodies[model.body(k).name], data.body(k), np.zeros(6)
        assert body.position == pytest.approx(base.apply(theirs.xpos.copy()) + shift, abs=1e-9)
        assert turn(body).as_matrix() == pytest.approx(base.as_matrix() @ theirs.xmat.reshape(3, 3), abs=1e-9)
        if body.kind == "rigid" and model.body_mass[k]:
            axes = base.as_matrix() @ theirs.ximat.reshape(3, 3)
            assert body.mass == pytest.approx(model.body_mass[k])
            assert body.centre_of_mass == pytest.approx(model.body_ipos[k])
            inertia = turn(body).as_matrix() @ body.inertia @ turn(body).as_matrix().T
            assert inertia == pytest.approx(axes * model.body_inertia[k] @ axes.T, abs=1e-8)
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, k, motion, 0)
            expected = base.apply(motion.reshape(2, 3))
            assert np.array([body.angular_velocity, body.velocity]) == pytest.approx(expected, abs=1e-9)
    for k in range(model.njnt):
        ours = joints[model.joint(k).name]
        assert ours.type == "slider" or ours.anchor == pytest.approx(
            base.apply(data.xanchor[k].copy()) + shift, abs=1e-9
        )
        assert ours.type == "ball" or ours.axis == pytest.approx(base.apply(data.xaxis[k].copy()), abs=1e-9)


def test_a_urdf_gives_bodies_joints_and_looks(load):
    scene = load(ARM, pose={"shoulder": 90}, motors={"shoulder": {"position": 90}, "elbow.1": {"force": 1}})
    bodies, joints = named(scene.expanded_bodies()), named(scene.expanded_joints())
    assert {name: body.kind for name, body in bodies.items() if body.kind != "rigid"} == {"base": "fixed"}
    assert list(bodies) == ["base", "upper", "fore.1", "flange", "finger"]
    assert [each.type for each in joints.values()] == ["hinge", "hinge", "weld", "slider"]
    assert joints["shoulder"].limits == pytest.approx((-math.degrees(2), math.degrees(2)))
    assert (joints["shoulder"].motor.max_force, joints["elbow.1"].motor.max_force) == (30, None)
    assert joints["slide"].mimic.ratio == pytest.approx(0.02 * math.pi / 180)
    assert joints["slide"].start_position == pytest.approx(0.01 + 0.02 * math.pi / 2)
    assert [visual.colour for visual in bodies["upper"].visuals] == [(1, 0, 0, 1)]
    assert bodies["upper"].friction is None
    assert 0 < bodies["flange"].mass < 1e-3 * bodies["finger"].mass
    assert "no mass" in said(scene)
    assert load(ARM, base="free").expanded_bodies()[0].kind == "rigid"


def test_an_mjcf_gives_loops_tendons_and_actuators(load):
    scene = load(LINKAGE, pose="home", controls={"drive": [[0, 0], [1, 1]]})
    joints, others = named(scene.expanded_joints()), named(scene.transmissions())
    assert (joints["crank"].start_position, joints["crank"].spring.rest) == pytest.approx((10, 40))
    assert (joints["pin"].type, joints["lift"].child, joints["tilt"].parent) == ("ball", "r/lift_link", "r/lift_link")
    assert (others["equality1"].terms, others["equality1"].length) == ((("r/left", 1), ("r/right", 2)), 0.02)
    assert (others["span"].stiffness, others["span"].rest) == pytest.approx((3, 0))
    assert (others["drive"].terms, others["drive"].control) == ((("r/crank", 0.1),), ((0, 0), (1, 1)))
    grip = others["grip"]
    assert (grip.control, grip.gain, grip.stiffness, grip.damping, grip.force_range) == (0.03, 20, 20, 1, (-0.5, 0.5))
    gimbal = named(with_overrides(scene, {"simulation.gravity": [0, 2, -4]}).expanded_bodies())["gimbal"]
    assert gimbal.force == pytest.approx(np.array([0, -1, 2]) * gimbal.mass)
    driven = load(LINKAGE, motors={"crank": {"velocity": 1}})
    assert "drive" not in named(driven.transmissions())
    assert "take the place of these actuators" in said(driven)


@pytest.mark.parametrize("crank", [50, 170, -100, 370])
def test_a_pose_closes_its_loop_on_the_branch_that_was_drawn(load, crank):
    scene = load(LINKAGE, pose={"crank": crank})
    bodies = named(scene.expanded_bodies())
    knee, pivot = (np.array(bodies[name].position) for name in ("coupler", "rocker"))
    end = knee + turn(bodies["coupler"]).apply([0.25, 0, 0.08])
    assert end == pytest.approx(pivot + turn(bodies["rocker"]).apply([0, -0.03, 0.18]), abs=1e-9)
    assert np.cross(end - knee, end - pivot)[1] < 0
    assert named(scene.expanded_joints())["crank"].start_position == pytest.approx(crank)


def test_filters_and_friction_follow_mujoco(load):
    text = """<mujoco><worldbody><geom name="ground" type="plane" size="1 1 1" friction="0.3"/>
    <body name="a" pos="0 0 1"><freejoint/><geom size="0.1" friction="0.9"/>
      <body name="b" pos="0 0 0.3"><joint/><geom size="0.1" friction="0.2" priority="1"/>
        <body name="c" pos="0 0 0.3"><geom size="0.1"/>
          <body name="d" pos="0 0 -0.55"><joint/><geom size="0.1"/></body></body></body></body>
    <body name="e" pos="1 0 1"><joint/><geom name="e" size="0.1" contype="2" conaffinity="2"/></body>
    <body name="post" pos="2 0 1"><geom name="post" size="0.1"/>
      <body name="lid" pos="0 0 0.2"><joint/><geom size="0.1"/></body></body>
    </worldbody><contact><exclude body1="a" body2="lid"/><pair geom1="e" geom2="post" friction="0.1 0.1"/></contact>
    </mujoco>"""
    scene = load(text)
    found = pairs(scene)
    passing = {"-".join(sorted(both)) for both, pair in found.items() if pair.collide is False}
    assert passing == {"a-c", "b-d", "a-d", "a-lid", "e-ground", "e-lid", *(f"{name}-e" for name in "abcd")}
    assert "touch at the zero pose" in said(scene) and "a and d" in said(scene)
    assert found[frozenset(("post", "lid"))].collide
    for both, friction in {("ground", "a"): 0.9, ("ground", "b"): 0.2, ("e", "post"): 0.1}.items():
        assert found[frozenset(both)].friction.static == friction
    assert frozenset(("ground", "a")) not in pairs(with_overrides(scene, {"r/a.friction": 0.5}))


def test_bad_data_is_mended_and_the_unsupported_is_named(load):
    scene = load(
        urdf(
            "<!-- a -- b --><link name='world'/>",
            f'<link name="a">{inertial(moments=(1, 1, 7))}{BAR}</link>',
            f'<link name="b">{inertial(moments=(0, 0, 0))}<sensor:camera/></link>',
            joint("ja", "revolute", "world", "a", '<limit lower="1" upper="2"/><safety_controller/>'),
            joint("jb", "floating", "a", "b"),
            "<transmission/>",
        )
    )
    bodies = named(scene.expanded_bodies())
    assert np.array(bodies["a"].inertia) == pytest.approx(3 * np.eye(3))
    assert list(bodies) == ["world", "a", "b"] and list(named(scene.expanded_joints())) == ["ja"]
    assert scene.expanded_joints()[0].start_position == pytest.approx(math.degrees(1))
    for words in (
        "no real body",
        "inertia of 0",
        "<sensor:camera>",
        "<transmission>",
        "<safety_",
        "beyond their limits",
    ):
        assert words in said(scene)
    text = """<mujoco><option viscosity="1" gravity="0 0 -1"/><worldbody><camera/><site name="s"/>
    <body><joint name="j"/><geom size="0.1"/><site name="t" pos="1 0 0"/></body></worldbody>
    <tendon><spatial name="cord"><site site="s"/><site site="t"/></spatial></tendon>
    <actuator><motor name="thrust" site="t"/><intvelocity name="cruise" joint="j" actrange="0 1"/></actuator>
    <sensor><jointpos joint="j"/></sensor></mujoco>"""
    for words in ("fluid", "gravity", "cameras", "cord", "thrust", "cruise", "sensors"):
        assert words in said(load(text))
    with pytest.raises(InputError, match=r"r\.controls\.thrust: actuators that act on a site are not supported"):
        load(text, controls={"thrust": 1})


def with_mesh(name, scale="0.1 0.1 0.1"):
    mesh = f'<mesh filename="{name}" scale="{scale}"/>'
    link = f'<link name="b">{shape(mesh)}{shape(mesh.replace(scale, "0.2"), tag="visual")}</link>'
    return urdf('<link name="a"/>', link, joint("j", "revolute", "a", "b", LIMIT))


@pytest.mark.parametrize(
    "name",
    [
        "package://bot/meshes/part.obj",
        "package://checkout/meshes/PART.OBJ",
        "package://renamed/meshes/part.obj",
        "package://other/shared.obj",
        "$(find bot)/meshes/part.obj",
        "../meshes/part.obj",
        "..\\meshes\\part.obj",
        "meshes/part.obj",
        "file://{}/checkout/meshes/part.obj",
        "file:///home/someone/bot/meshes/part.obj",
    ],
)
def test_meshes_are_found(tmp_path, name):
    written(tmp_path, "checkout/package.xml", "<package><name>bot</name></package>")
    files = [written(tmp_path, each, TETRAHEDRON) for each in ("checkout/meshes/part.obj", "other/shared.obj")]
    robot = Robot(name="r", file=written(tmp_path, "checkout/urdf/bot.urdf", with_mesh(name.format(tmp_path))))
    link = Scene(simulation={"duration": 1}, robots=[robot]).expanded_bodies()[1]
    assert link.parts[0].mesh.resolve() == link.visuals[0].mesh.resolve() == files["other" in name]
    assert (link.parts[0].scale, link.visuals[0].scale) == ((0.1,) * 3, (0.2,) * 3)
    assert link.parts[0].position == pytest.approx((0, 0, 0.1), abs=1e-9)
    assert link.mass == pytest.approx(1000 * 0.1**3 / 6)


def test_a_hull_that_fills_a_gap_is_warned_of(tmp_path, load):
    shutil.copy(shipped_scenes()["small_arm"].parents[1] / "meshes/bowl.obj", tmp_path)
    for convex in (None, True, False):
        scene = load(with_mesh("bowl.obj", "1"), convex=convex)
        assert ("bowl.obj. Set convex" in said(scene)) == (convex is None)
        assert scene.expanded_bodies()[1].parts[0].convex == (convex is not False)


def test_a_copy_of_an_mjcf_stands_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source = tmp_path / "source"
    for name in ("assets/a/part.obj", "parts/part.obj"):
        written(source, name, TETRAHEDRON)
    written(
        source,
        "parts/tool.xml",
        """<mujoco model="tool"><asset><mesh file="part.obj" scale=".1 .1 .1"/></asset>
        <worldbody><body name="tip"><joint name="j"/><geom type="mesh" mesh="part"/></body></worldbody></mujoco>""",
    )
    written(
        source,
        "parts/assets.xml",
        """<mujocoinclude><compiler meshdir="assets"/><asset><mesh file="a/part.obj"/>
        <mesh name="wedge" vertex="0 0 0 1 0 0 0 1 0 0 0 2"/><model name="tool" file="parts/tool.xml"/>
        <texture name="t" type="2d" file="gone.png"/><material name="m" texture="t" rgba="0 1 0 1"/>
        </asset></mujocoinclude>""",
    )
    file = written(
        source,
        "main.xml",
        """<mujoco><include file="parts/assets.xml"/><worldbody><body name="hand">
        <freejoint/><geom type="mesh" mesh="part" material="m"/><geom type="mesh" mesh="wedge"/>
        <geom type="ellipsoid" size="1 2 3"/><attach model="tool" body="tip" prefix="t."/></body>
        </worldbody></mujoco>""",
    )
    original = Robot(name="r", file=file)
    copy = copy_robots([original._description().document], tmp_path / "kept")[file]
    shutil.rmtree(source)
    scenes = [Scene(simulation={"duration": 1}, robots=[robot]) for robot in (original, Robot(name="r", file=copy))]
    before, after = (scene.expanded_bodies() for scene in scenes)
    assert [body.name for body in after] == ["r/hand", "r/t.tip"]
    assert [(body.mass, body.inertia) for body in after] == [(body.mass, body.inertia) for body in before]
    assert after[1].mass == pytest.approx(1000 * 0.1**3 / 6)
    assert after[0].visuals[0].colour == (0, 1, 0, 1)
    assert all(path.is_file() for body in after for path in body.mesh_files().values())
    assert original._description().document.models == scenes[1].robots[0]._description().document.models


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (with_mesh("package://bot/gone.stl"), {}, "the mesh 'package://bot/gone.stl' of the link 'b' is missing"),
        (urdf('<xacro:include filename="a"/>'), {}, "xacro file"),
        (ARM.replace('lower="-2"', 'lower="${-pi}"'), {}, "xacro file"),
        (ARM[:-20], {}, "not valid XML"),
        ("<sdf/>", {}, "neither URDF"),
        (ARM.replace('<parent link="upper"', '<parent link="uper"'), {}, "'uper', which is missing. Did you mean"),
        (ARM.replace("</robot>", joint("x", "fixed", "base", "finger") + "</robot>"), {}, "'x' closes a loop"),
        ('<mujoco><include file="gone.xml"/></mujoco>', {}, "the included file 'gone.xml' is missing"),
        (LINKAGE.replace("armature", "armour"), {}, "MuJoCo's parser refuses it: .*armour"),
        (ARM, {"pose": {"sholder": 1}}, r"r\.pose\.sholder: .* Did you mean 'shoulder'"),
        (ARM, {"pose": {"shoulder": [1, 2, 3]}}, "must be one number"),
        (ARM, {"pose": {"shoulder": 0, "slide": 0.05}}, "cannot be assembled.* slide and shoulder is out by 40 mm"),
        (ARM, {"motors": {"mount": {"force": 1}}}, r"r\.motors\.mount: .* no hinge or slider"),
        (ARM, {"motors": {"shoulder": {}}}, r"r\.motors\.shoulder: needs a target"),
        (ARM, {"controls": {"shoulder": 1}}, "has no actuators"),
        (ARM, {"links": {"base": {"mass": 1}}}, r"r\.links\.base\.mass: applies only"),
        (LINKAGE, {"controls": {"grp": 1}}, r"r\.controls\.grp: .* Did you mean 'grip'"),
        (LINKAGE, {"pose": "hom"}, "no keyframe called 'hom'"),
        (LINKAGE, {"pose": {"crank": 10, "rock": 60}}, "cannot be assembled.* the loop pin stays open"),
        (LINKAGE, {"base": "free"}, r"r\.base: cannot be free"),
    ],
    ids=range(20),
)
def test_faults_are_named(load, text, keys, message):
    with pytest.raises(InputError, match=message):
        load(text, **keys)


@pytest.mark.parametrize("name", ["pin", "axis", "position"])
def test_an_override_reaches_a_joint_that_is_named_like_a_key(load, name):
    scene = with_overrides(load(ARM.replace('"shoulder"', f'"{name}"')), {f"r/{name}.damping": 0.4})
    assert named(scene.expanded_joints())[name].damping == 0.4


def test_overrides_reach_a_robot_and_it_is_compiled_once(load, monkeypatch):
    arm, linkage = load(ARM, motors={"shoulder": {"force": 1}}), load(LINKAGE, pose="home")
    monkeypatch.setattr(compiling.Compiled, "__init__", None)
    changes = {
        "r.pose.elbow.1": 20,
        "r.position.z": 1,
        "r/shoulder.motor.position": 5,
        "r.motors.shoulder.max_force": 3,
        "r/fore.1.friction": 0.9,
        "r/fore.1.mass": 3,
        "r/elbow.1.damping": 0.4,
    }
    scene = with_overrides(arm, changes)
    bodies, joints = named(scene.expanded_bodies()), named(scene.expanded_joints())
    assert (joints["elbow.1"].start_position, joints["elbow.1"].damping) == pytest.approx((20, 0.4))
    assert (joints["shoulder"].motor.position, joints["shoulder"].motor.max_force) == (5, 3)
    assert (bodies["base"].position, bodies["fore.1"].friction.static) == ((0, 0, 1), 0.9)
    assert bodies["fore.1"].inertia[0][0] == pytest.approx(0.03)
    other = with_overrides(linkage, {"r.pose.tilt": 5, "r.controls.drive": 0.5, "r/crank.spring.stiffness": 2})
    joints = named(other.expanded_joints())
    assert (joints["tilt"].start_position, joints["lift"].start_position) == pytest.approx((5, 0.01))
    assert (joints["crank"].spring.stiffness, joints["crank"].spring.rest) == pytest.approx((2, 40))
    assert [named(other.transmissions())[name].control for name in ("drive", "grip")] == [0.5, 0.03]
    for each in (scene, other):
        again = Scene._from_tables(tomllib.loads(tables_as_toml(scene_tables(each))), "copy")
        assert again == each == pickle.loads(pickle.dumps(each)) and hash(again) == hash(each)
    for key, message in {
        "r/crank.friction": "both called",
        "r/bob.young": "cannot be set",
        "r/x.mass": "no link",
    }.items():
        with pytest.raises(InputError, match=message):
            with_overrides(linkage, {key: 1})


def test_a_changed_file_is_read_again(tmp_path):
    for mass in (1.0, 22.0):
        file = written(tmp_path, "a.urdf", urdf(f'<link name="a">{inertial(mass)}{BALL}</link>'))
        assert Robot(name="r", file=file, base="free")._bodies((0, 0, 0))[0].mass == mass


def test_mujoco_is_imported_only_for_a_robot(tmp_path):
    robot = {"name": "r", "file": str(written(tmp_path, "a.urdf", ARM))}
    code = f"""
import sys, tachphys
tachphys.Scene.load("block_on_slope")
assert "mujoco" not in sys.modules
sys.modules["mujoco"] = None
tachphys.Scene(simulation={{"duration": 1}}, robots=[{robot}])
"""
    assert (
        'pip install ".[robots]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
