"""Mechanisms that carry a part, and the longer steps that they take while it stays put."""

import numpy as np
import pytest
import rigs
from mechanisms import jaws, joint, run
from rigs import G, below, box, close


def hand(share, wrist):
    """Geared jaws that hold a cube, on a palm that the joint `wrist` moves."""
    bodies, joints = jaws(share, geared=True, height=0.04)
    palm = box("palm", 0.1, (0, 0, 0.1), mass=1)
    return [*bodies, palm], [*(each | {"parent": "palm"} for each in joints), wrist]


def slip(result):
    """(frames, 3): how far the part has moved in the palm's axes."""
    apart = rigs.rotations(result, "palm").inv().apply(result.body("part").position - result.body("palm").position)
    return apart - apart[0]


@pytest.mark.parametrize("speed", [0.03, 0.2])
def test_a_jolt_after_calm_frames_is_taken_in_base_steps(speed):
    lift = joint("lift", "slider", "palm", axis=[0, 0, 1], motor={"position": [[0.5, 0], [1.5, speed]]})
    result = run(*hand(2, lift), 1)
    dt = result.summary["dt"]
    # Friction speeds the part up at (2 − 1) g. Symplectic Euler misses its slip by half a step at the hand's speed.
    assert -slip(result)[-1, 2] == pytest.approx(speed**2 / (2 * G), abs=0.6 * speed * dt)
    assert result.summary["steps"] < 0.5 / dt


@pytest.mark.parametrize("axis", [[0, 0, 1], [0, 1, 0]])
def test_a_part_that_is_swung_round_stays_in_the_fingers(axis):
    waist = joint("waist", "hinge", "palm", [0.2, 0.1, 0.1], axis=axis, motor={"velocity": [[0, 0], [1, 2]]})
    below(np.abs(slip(run(*hand(4, waist), 4, fps=10))).max(), 1e-5)


def test_a_turn_that_is_less_than_rounding_in_each_step_adds_up():
    arm = box("arm", (0.2, 0.02, 0.02), (0.1, 0, 0), rotation=[20, 50, 70])
    result = run([arm], [joint("pin", "hinge", "arm", [0, 0, 0], motor={"velocity": 1e-5})], 10, fps=2)
    close(result.joint("pin").position[-1], 1e-4, 1e-2)
