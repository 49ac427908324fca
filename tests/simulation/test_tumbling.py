"""A batch remembers how far each body has turned in any frame, which the outcome of a sweep goes by."""

import math

import pytest
from front_end import CUBE, small_scene

from tachphys.simulation.batch import run_together


def test_a_body_that_turns_full_circle_is_known_to_have_turned():
    spins = [[20 * math.pi, 0, 0], [0, 10 * math.pi / 6, 0], [0, -10 * math.pi, 0]]
    # Turned 90° about x, the cube's own z axis lies along world y, so a spin about y leaves it be.
    turns = [[0, 0, 0], [0, 0, 40], [90, 0, 0]]
    scenes = [
        small_scene(CUBE | {"angular_velocity": spin, "rotation": turn}, fps=100, gravity=[0, 0, 0])
        for spin, turn in zip(spins, turns, strict=True)
    ]
    endings = run_together(scenes, backend="cpu")
    assert [ending.uprightness[0] for ending in endings] == pytest.approx([-1, math.cos(math.pi / 6), 1], abs=1e-3)
