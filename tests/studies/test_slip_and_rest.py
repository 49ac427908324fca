"""How far a body slipped on what carries it, whether it came to rest, and the verdict that follows."""

import math

import pytest
from front_end import FLOOR, read_rows
from viewing import command

from tachphys import Scene
from tachphys.pictures.sources import load_verdicts
from tachphys.studies.batches import run_to_the_end

G = 9.81
pytestmark = pytest.mark.filterwarnings("ignore:.*frames hide an oscillation")


def box(side=0.1, name="box", **keys):
    shape = {"type": "box", "size": [side, side, side / 2]}
    return {"name": name, "kind": "rigid", "shape": shape, "position": [0, 0, side / 4], "friction": 0.5} | keys


def ball(radius=0.02, **keys):
    return box(shape={"type": "sphere", "radius": radius}, position=[0, 0, radius]) | keys


def scene(*bodies, floor=None, **simulation):
    return Scene(bodies=[*bodies, FLOOR | (floor or {})], simulation={"duration": 1, **simulation})


def ends(*scenes):
    found = list(run_to_the_end(dict(enumerate(scenes)), ("cpu", "single", None), None))
    assert [end.reason for end in found] == [""] * len(scenes)
    return found


@pytest.mark.parametrize("fps", [60, 1])
def test_slip_is_the_distance_slid_on_the_floor_or_on_a_belt(fps):
    start = {"motion": [{"time": 0.5, "surface_velocity": [1, 0, 0]}]}
    thrown, dropped_on, riding, tray, turntable = ends(
        scene(box(velocity=[1.2, 1.6, 0]), fps=fps),
        scene(box(), floor={"surface_velocity": [0, 2, 0]}, fps=fps),
        scene(box(), floor=start, fps=fps),
        scene(box(), floor={"oscillation": {"amplitude": [0.05, 0, 0], "frequency": 0.25, "phase": 90}}, fps=fps),
        scene(box(position=[0.2, 0, 0.025]), floor={"motion": [{"time": 1, "rotation": [0, 0, 20]}]}, fps=fps),
    )
    assert [thrown.slip[0], dropped_on.slip[0]] == pytest.approx([2**2 / (2 * 0.5 * G)] * 2, rel=0.01)
    assert (riding.rows[0, -2], tray.rows[0, -2]) == pytest.approx((0.75, 0.05), rel=0.01)
    assert max(riding.slip[0], tray.slip[0]) < 1e-5
    # It takes a moment to get up to the turntable's speed.
    assert turntable.slip[0] == pytest.approx((0.2 * math.radians(20)) ** 2 / (2 * 0.5 * G), rel=0.2)
    verdicts = [end.verdicts[0] for end in (thrown, dropped_on, riding, tray, turntable)]
    assert verdicts == ["slid", "slid", "carried", "carried", "carried"]


@pytest.mark.parametrize("fps", [60, 5])
def test_rolling_and_falling_are_no_slip(fps):
    rolling, skidding, dropped = ends(
        scene(ball(), slope=10, fps=fps),
        scene(ball(friction=0.05), slope=30, fps=fps),
        scene(box(position=[0, 0, 0.3]), fps=fps),
    )
    assert max(rolling.slip[0], dropped.slip[0]) < 1e-5
    # Friction slows the centre by μ g cos θ, and speeds the rim up by 5/2 of that.
    assert skidding.slip[0] == pytest.approx(G * (0.5 - 3.5 * 0.05 * math.sqrt(3) / 2) / 2, rel=0.01)
    assert [end.verdicts[0] for end in (rolling, skidding, dropped)] == ["rolled", "slid", "moved"]


def test_a_feeder_slips_its_parts_along_however_far_apart_the_frames():
    feeder = {"oscillation": {"amplitude": [0.001, 0, 0.0005], "frequency": 20}}
    for end in ends(*(scene(box(0.03), floor=feeder, duration=0.5, fps=fps) for fps in (120, 20, 2))):
        # The tray ends where it began, and never strays from there by more than its amplitude.
        assert end.rows[0, -2] > 0.02 and end.slip[0] == pytest.approx(end.rows[0, -2], abs=0.001)
        assert (end.verdicts[0], end.at_rest[0]) == ("slid", False)


def test_a_stack_rides_a_belt_and_only_the_box_that_slides_has_slipped():
    top = box(0.05, "top", position=[0, 0, 0.0625], friction=0.2)
    belt = {"motion": [{"time": 0.5, "surface_velocity": [0.2, 0, 0]}]}
    riding, thrown = ends(scene(box(), top, floor=belt), scene(box(friction=0.2), top | {"velocity": [0.3, 0, 0]}))
    assert (riding.verdicts, riding.at_rest) == (["carried"] * 2, [True] * 2)
    assert thrown.verdicts == ["stuck", "slid"]
    assert thrown.slip[1] == pytest.approx(0.3**2 / (2 * 0.2 * G), rel=0.02)


@pytest.mark.parametrize("scale", [0.1, 100])
def test_rest_does_not_depend_on_size_and_the_top_of_a_slow_swing_is_none(scale):
    radius, offset, unit = 0.02 * scale, 0.0002 * scale, math.sqrt(scale)
    # A ball whose centre of mass is low rocks with this period, which is 24 times its own unit of time.
    period = 2 * math.pi * math.sqrt((0.4 * radius**2 + (radius - offset) ** 2) / (G * offset))
    inertia = [0.4 * radius**2] * 3
    rocker = ball(radius, mass=1, inertia=inertia, centre_of_mass=[0, 0, -offset], rotation=[0, 10, 0])
    thrown = box(0.1 * scale, velocity=[0.5 * G * 0.2 * unit, 0, 0])  # It stops after 0.2 units.
    at_the_top, stopped, sliding, still = ends(
        scene(rocker, duration=period / 2, fps=200 / period),
        *(scene(thrown, duration=time * unit, fps=60 / unit) for time in (0.25, 0.19)),
        scene(box(0.1 * scale), duration=0.05 * unit, fps=60 / unit, slope=20),
    )
    assert abs(at_the_top.rows[0, 11]) < 0.02 * math.radians(10) * 2 * math.pi / period
    assert [end.at_rest[0] for end in (at_the_top, stopped, sliding, still)] == [False, True, False, True]


def test_a_comparison_says_that_a_bottle_rode_its_belt_and_keeps_its_outcome(tmp_path):
    options = ("--set", "simulation.duration=1", "--backend", "cpu", "--no-frames", "--out", tmp_path)
    said = command("compare", "conveyor", "--vary", "bottle.friction=0.8,0.05", *options).stdout
    rode, slid = read_rows(tmp_path / "compare.csv")
    assert [rode[column] for column in ("outcome", "verdict", "at_rest")] == ["slid", "carried", "true"]
    # The belt has gone 0.48 m, and the bottle has gained μ g all along.
    assert float(rode["slip"]) < 1e-5 and float(slid["slip"]) == pytest.approx(0.48 - 0.05 * G / 2, rel=0.02)
    assert "carried" in said and load_verdicts(tmp_path)[0].outcome == "bottle carried"


@pytest.mark.long
def test_pads_lift_a_part_with_no_slip_or_slide_up_along_it():
    changes = ({"roller.friction": friction, "simulation.duration": 0.7} for friction in (0.8, 0.02))
    lifted, left = ends(*(Scene.load("jaw_gripper", each) for each in changes))
    assert lifted.rows[0, -2] > 0.01 and lifted.slip[0] < 1e-4
    assert left.rows[0, -2] < 1e-3 and left.slip[0] == pytest.approx(left.joint_rows[0, 0], rel=0.05)
    assert [end.verdicts[0] for end in (lifted, left)] == ["carried", "slid"] and lifted.verdicts[-1] == "carried"
