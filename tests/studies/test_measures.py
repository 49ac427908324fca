"""Measures and conditions: how they are read, and what a batch gathers for them."""

import math

import numpy as np
import pytest

import tachphys
from tachphys import InputError, Scene
from tachphys.studies.batches import measuring
from tachphys.studies.measures import Condition, Measure, read_measures

DEVICE = ("cpu", "single", None)


def ends(scenes, *texts):
    return list(measuring(read_measures(texts, scenes[0]))(dict(enumerate(scenes)), DEVICE, None))


def named(*names, **keys):
    box = {"kind": "rigid", "shape": {"type": "box", "size": [1, 1, 1]}}
    return Scene(simulation={"duration": 1}, bodies=[{"name": name, **box, **keys} for name in names])


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("box.z", ("body", "box", "z", "")),
        (" mean ( box.fz ) ", ("body", "box", "fz", "mean")),
        ("max(max(a).x)", ("body", "max(a)", "x", "max")),
        ("max(a).x", ("body", "max(a)", "x", "")),
        ("cafe\u0301.moved", ("body", "café", "moved", "")),
        ("box.tilt", ("body", "box", "tilt", "max")),
    ],
)
def test_a_measure_is_a_name_and_a_column(text, reading):
    assert tuple(vars(Measure.parse(text, named("box", "max(a)", "café")).reading).values()) == reading


def test_copies_joints_and_a_robots_names():
    assert Measure.parse("block[1].x", Scene.load("vibrating_feeder")).reading.name == "block[1]"
    assert Measure.parse("max(drive.effort)", Scene.load("four_bar")).reading.kind == "joint"


def test_the_longest_name_is_taken(tmp_path):
    pytest.importorskip("mujoco")
    link = '<body name="{0}" pos="0 0 {1}"><joint name="{2}"/><geom size="0.1"/></body>'
    links = link.format("wrist", 1, "wrist") + link.format("wrist.x", 2, "roll.1")
    (tmp_path / "arm.xml").write_text(f"<mujoco><worldbody>{links}</worldbody></mujoco>")
    scene = Scene(simulation={"duration": 1}, robots=[{"name": "arm", "file": tmp_path / "arm.xml"}])
    texts = ("arm/wrist.x", "arm/wrist.x.x", "arm/roll.1.fx", "arm/wrist.fx", "arm/wrist.joint_fx", "arm/wrist.effort")
    assert [tuple(vars(each.reading).values())[:3] for each in read_measures(texts, scene)] == [
        ("body", "arm/wrist", "x"),
        ("body", "arm/wrist.x", "x"),
        ("joint", "arm/roll.1", "fx"),
        ("body", "arm/wrist", "fx"),
        ("joint", "arm/wrist", "fx"),
        ("joint", "arm/wrist", "effort"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bx.z", "Did you mean 'box'. The names are box, floor"),
        ("box.height", "It has x, y, z, .* moved, tilt, slip, outcome"),
        ("box", "needs a column after it. It has x, y"),
        ("floor.outcome", "floor has no column 'outcome'"),
        ("median(box.z)", "no function 'median'"),
        ("max(box.outcome)", "has no max"),
        ("box.z + 1", "no column 'z . 1'"),
        ("", "The names are box, floor"),
        (3, "is text"),
    ],
)
def test_a_bad_measure_is_told_what_exists(text, message):
    with pytest.raises(InputError, match=message):
        Measure.parse(text, Scene.load("tip_or_slide"))


def test_no_text_is_run_as_code(tmp_path):
    code, scene = f"open({str(tmp_path / 'made')!r}, 'w')", Scene.load("tip_or_slide")
    for text in (f"{code}==1", f"max({code})>1", f"box.z<{code}", f"{code}.name==1"):
        with pytest.raises(InputError):
            Condition.parse(text, scene)
    assert not list(tmp_path.iterdir())


def test_conditions():
    scene = named("box", "a<b")
    cases = [
        ("box.outcome==toppled", "toppled", True),
        ('box.outcome != "Toppled"', "toppled", False),
        ("box.at_rest==true", "false", False),
        ("max(box.z) > -1e-3", 0.0, True),
        ("a<b.x<2", 2.0, False),
        ("box.z<1", math.nan, None),
        ("box.outcome!=slid", "", None),
    ]
    assert [Condition.parse(text, scene).holds(value) for text, value, _ in cases] == [case[2] for case in cases]
    for text, message in [
        ("box.z<=1", "one of == != < >"),
        ("box.z=1", "one of == != < >"),
        ("box.z", "one of == != < >"),
        ("box.z<5mm", "SI units"),
        ("box.z<nan", "is a number"),
        ("box.outcome==fell", "stuck, slid, toppled"),
        ("box.outcome<slid", "by == or !="),
    ]:
        with pytest.raises(InputError, match=message):
            Condition.parse(text, scene)


def test_each_world_has_the_measures_of_its_own_run():
    changes = [{"simulation.slope": 35, "simulation.duration": 0.8}, {"box.friction": 0.2, "simulation.duration": 0.3}]
    scenes = [Scene.load("tip_or_slide", each) for each in changes]
    texts = ("box.x", "max(box.z)", "min(box.wy)", "mean(floor.fz)", "mean(box.moved)", "box.outcome", "box.tilt")
    for scene, end, outcome in zip(scenes, ends(scenes, *texts), ("toppled", "slid"), strict=True):
        run = tachphys.run(scene, backend="cpu", frames=False)
        box, floor = run.body("box"), run.body("floor")
        moved = np.linalg.norm(box.position - box.position[0], axis=1)
        numbers = [box.position[-1, 0], box.position[:, 2].max(), box.angular_velocity[:, 1].min()]
        numbers += [floor.force[:, 2].mean(), moved.mean()]
        assert list(end.measures.values())[:5] == pytest.approx(numbers, rel=1e-12)
        assert end.measures["box.outcome"] == outcome
        assert end.measures["box.tilt"] == pytest.approx(end.rows[0, -1], abs=1e-9)
