"""Joints, pairs and robots in scene files and in overrides."""

import math
import tomllib

import pytest

from tachphys import InputError, Scene
from tachphys.scene.overrides import apply_overrides
from tachphys.scene.writing import scene_tables, tables_as_toml, with_overrides
from tachphys.studies.template import Template

BALL = {"kind": "rigid", "shape": {"type": "sphere", "radius": 0.1}}
SCENE = Scene(
    simulation={"duration": 1},
    bodies=[{"name": "palm", **BALL}, {"name": "pair", "position": [1, 0, 0], **BALL}],
    joints=[
        {"name": "wrist", "type": "ball", "child": "palm", "limits": [0, 30], "spring": {"stiffness": 2}},
        {
            "name": "jaw",
            "type": "slider",
            "parent": "palm",
            "child": "pair",
            "axis": [1, 0, 0],
            "motor": {"position": [[0, 0], [1, 0.1]], "stiffness": 50, "damping": 1, "max_force": math.inf},
        },
    ],
)


def written_and_read(scene):
    return Scene._from_tables(tomllib.loads(tables_as_toml(scene_tables(scene))), "scene")


def jaw_with(overrides):
    scene = with_overrides(SCENE, overrides)
    assert written_and_read(scene) == scene
    return scene.joints[1]


def test_overrides_reach_a_joint_by_name():
    assert jaw_with({}) == SCENE.joints[1]
    assert jaw_with({"jaw.motor.position.1.1": 0.3}).motor.position == ((0, 0), (1, 0.3))
    assert jaw_with({"jaw.limits.1": 0.2}).limits == (-math.inf, 0.2)
    assert jaw_with({"jaw.spring.stiffness": 3}).spring.stiffness == 3
    assert jaw_with({"jaw.type": "weld"}).motor is None


def test_a_motors_new_target_replaces_its_old_one():
    motor = jaw_with({"jaw.motor.force": [[0, 0], [2, 12]]}).motor
    assert (motor.force, motor.position, motor.stiffness, motor.max_force) == (((0, 0), (2, 12)), None, None, math.inf)


def test_a_body_may_be_called_pair():
    assert with_overrides(SCENE, {"pair.position.x": 2}).bodies[1].position == (2, 0, 0)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"jav.friction": 1}, "no body or joint is called 'jav'. Did you mean 'jaw'"),
        ({"jaw.moter.force": 1}, "jaw.moter: unknown key. Did you mean 'motor'"),
        ({"jaw.motor.force": 1, "jaw.motor.velocity": 1}, "one target"),
        ({"jaw.anchor.z": 1}, "jaw.anchor: cannot be set in part"),
        ({"pair.0.friction": 1}, "pair.0: no such pair. The scene has none"),
    ],
)
def test_a_bad_override_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        with_overrides(SCENE, overrides)


def test_names_from_a_robots_file_keep_their_dots():
    tables = {
        "simulation": {},
        "solver": {},
        "robot": [{"name": "arm", "motors": {"j.1": {"position": 3}}, "controls": {"a": [[0, 1]], "a.0": 2}}],
    }
    overrides = {
        "arm.motors.j.1.force": 5,
        "arm/j.2.motor.velocity": 6,
        "arm.pose.j.1": 7,
        "arm.controls.a.0": 8,
        "arm.controls.a.0.1": 9,
    }
    apply_overrides(tables, overrides)
    assert tomllib.loads(tables_as_toml(tables))["robot"] == [
        {
            "name": "arm",
            "motors": {"j.1": {"force": 5}, "j.2": {"velocity": 6}},
            "controls": {"a": [[0, 9]], "a.0": 8},
            "pose": {"j.1": 7},
        }
    ]


def test_a_sweeps_scenes_are_those_of_its_overrides(tmp_path):
    changes = [{"jaw.motor.force": force, "palm.mass": mass} for force in (1, 2) for mass in (3, 4)]
    assert Template.of(SCENE).scenes(changes, tmp_path) == [with_overrides(SCENE, each) for each in changes]
