"""What makes many rigid bodies quick changes no law: packs, kept contact points, and the limits on sweeps."""

import math
from dataclasses import replace

import numpy as np
import pytest
from rigs import OPTIONS, G, below, box, close, floor, run

import tachphys
from tachphys.engine import setup


def cubes(name, count, spacing, position=(0, 0, 0.05), **keys):
    return box(name, 0.1, position, repeat={"count": count, "spacing": spacing}, **keys)


def test_small_islands_get_the_same_bits_in_packs(contact, monkeypatch):
    if OPTIONS["backend"] != "cpu":
        pytest.skip("only the CPU has packs")
    bodies = [
        cubes("plain", [7, 6, 3], [0.4, 0.4, 0.115], (0, 0, 0.07), rotation=[6, 4, 10], velocity=[0.3, 0, 0]),
        cubes("rubber", [2, 2, 2], [0.4, 0.4, 0.115], (-3, 0, 0.07), rotation=[3, 7, 0], friction=3),
        floor(),
    ]
    described = tachphys.Scene(
        simulation={"duration": 0.25, "contact": contact}, solver={"iterations": 30}, bodies=bodies
    )
    choose, chosen, ends = setup.choose_features, [], []
    for packs in (True, False):

        def features(*given, packs=packs):
            chosen.append(choose(*given).packs)
            return replace(choose(*given), packs=packs)

        monkeypatch.setattr(setup, "choose_features", features)
        ends.append(tachphys.run(described, frames=False, backend="cpu").all_bodies.position[-1])
    assert all(chosen)
    np.testing.assert_array_equal(*ends)
    below(ends[0][:-1, 2].max(), 0.27)


def wall(**keys):
    """Two layers of bricks, each upper one on four lower ones: one island of 113."""
    spacing = [0.104, 0.104, 1]
    upper = cubes("upper", [7, 7, 1], spacing, (0.052, 0.052, 0.15), friction=1, **keys)
    return [cubes("lower", [8, 8, 1], spacing, friction=0.3, **keys), upper, floor(friction=0.3)]


@pytest.mark.parametrize("slope", [15, 22])
def test_a_crowd_that_moves_as_one_sticks_and_slides_as_a_block_does(slope, contact):
    result, angle = run(wall(), 0.6, slope=slope, contact=contact), math.radians(slope)
    positions = result.all_bodies.position[:, :-1]
    if math.tan(angle) < 0.3:
        below(np.abs(positions - positions[0]).max(), 1e-5)
    else:
        rate = 2 * np.polyfit(result.time, positions[..., 0].mean(1), 2)[0]
        close(rate, G * (math.sin(angle) - 0.3 * math.cos(angle)), 2e-3)
        below(np.abs(positions - positions[0])[..., 2].max(), 5e-5)


def test_a_body_that_creeps_off_a_crowd_falls_when_its_centre_passes_the_edge():
    """It moves so slowly that its points are kept for many steps."""
    edge, speed, start = 7 * 0.104 + 0.05, 0.02, 0.006
    puck = box("puck", (0.04, 0.04, 0.02), (edge - start, -0.025, 0.11), friction=0, velocity=[speed, 0, 0])
    result = run([puck, *wall()], 0.7, fps=20)
    height = result.body("puck").position[:, 2]
    below(np.abs(height[result.time < start / speed - 0.01] - 0.11).max(), 2e-5)
    assert height[-1] < 0.1


@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")
def test_columns_that_land_with_no_step_given_take_the_usual_steps_and_stand():
    columns = cubes("cube", [5, 4, 10], [0.2, 0.2, 0.12], (0, 0, 0.07), rotation=[2, -1.5, 2])
    result = run([columns, floor()], 1.0, fps=20)
    assert result.summary["steps"] < 1.2 / result.summary["dt"]
    close(result.all_bodies.position[-1, :-1, 2].mean(), 0.5, 2e-3)
