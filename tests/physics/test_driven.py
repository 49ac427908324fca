"""Fixed bodies that move, and what they drag along."""

import numpy as np
import pytest
from rigs import G, below, box, close, cube, drift, floor, rod, run, simulation, slab


def belt(**keys):
    return box("belt", (4, 1, 0.1), (0, 0, -0.05), "fixed", **keys)


@pytest.mark.small
@pytest.mark.parametrize("carrier", [belt, lambda **keys: floor("belt", **keys)], ids=["box", "plane"])
def test_a_box_reaches_a_belts_speed_when_coulomb_says(carrier, contact):
    result = run([cube(friction=0.4), carrier(surface_velocity=[0.6, 0.8, 0])], 0.4, fps=500, contact=contact)
    speed = result.body("cube").velocity @ [0.6, 0.8, 0]
    close(result.time[np.argmax(speed > 0.9999)], 1 / (0.4 * G), 0.02)
    assert not np.ptp(result.body("belt").position, axis=0).any()


def test_a_belt_drags_a_soft_body_too():
    result = run([slab(friction=0.4), floor(surface_velocity=[1, 0, 0])], 0.5)
    close(result.body("slab").velocity[12, 0], 0.4 * G * 0.2, 0.02)
    close(result.body("slab").velocity[-1, 0], 1, 1e-3)


@pytest.mark.parametrize("share", [0.8, 1.5])
def test_a_shaken_box_slips_only_past_the_friction_limit(share, contact):
    frequency = 5
    amplitude = share * 0.5 * G / (2 * np.pi * frequency) ** 2
    shaker = belt(oscillation={"amplitude": [amplitude, 0, 0], "frequency": frequency, "phase": 90})
    slip = drift(run([cube(), shaker], 1, contact=contact), "cube", 0, relative_to="belt")
    assert slip < 1e-6 if share < 1 else slip > 0.2 * amplitude


def test_a_turntable_carries_its_load_round(contact):
    table = rod("table", "cylinder", 0.5, 0.02, (0, 0, -0.01), "fixed", motion=[{"time": 5, "rotation": [0, 0, 720]}])
    result = run([cube(position=(0.3, 0, 0.05)), table], 5, contact=contact)
    path = result.body("cube").position[60:]
    below(np.ptp(np.linalg.norm(path[:, :2], axis=1)), 1e-5)
    close(result.body("cube").angular_velocity[-1, 2], np.radians(720 / 5), 1e-3)


def test_a_lift_adds_its_acceleration_to_the_weight(contact):
    lift = floor(oscillation={"amplitude": [0, 0, 0.05], "frequency": 1, "phase": -90})
    result = run([cube(position=(0, 0, 0)), lift], 1, contact=contact)
    middle = result.time[2:] - 1 / 120
    np.testing.assert_allclose(
        result.body("cube").force[2:, 2], G + 0.05 * 4 * np.pi**2 * np.cos(2 * np.pi * middle), atol=0.03
    )


@pytest.mark.parametrize("load", [cube(), slab()], ids=["rigid", "soft"])
def test_move_to_drags_by_friction(load):
    with simulation([load, belt()]) as sim:
        for frame in range(1, 61):
            sim.body("belt").move_to(position=(0.5 * (frame / 60) ** 2, 0, -0.05))
            sim.step()
        np.testing.assert_allclose(sim.body("belt").position, [0.5, 0, -0.05], atol=1e-9)
        close(sim.body(load["name"]).position[0], 0.5, 0.01)
