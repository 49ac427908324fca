"""A structure is held by a static equilibrium only when it has one."""

import numpy as np
import pytest
import trimesh
from rigs import OPTIONS, G, ball, below, box, close, floor, run

import tachphys


def tower(count, **keys):
    return box("cube", 0.1, (0, 0, 0.05), repeat={"count": [1, 1, count], "spacing": [0.1] * 3}, **keys)


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("share", [0.97, 1.03])
def test_a_tower_topples_just_past_its_angle(count, share):
    result = run([tower(count, friction=1), floor()], 3, slope=share * np.degrees(np.arctan(1 / count)))
    moved = np.linalg.norm(np.diff(result.all_bodies.position[[0, -1], count - 1], axis=0))
    assert moved < 1e-6 if share < 1 else moved > 0.1


@pytest.mark.parametrize("share", [0.99, 1.01])
def test_a_stack_slides_just_past_the_friction_angle(share):
    friction, slope = 0.2, np.arctan(0.2 * share)
    result = run([tower(2, friction=1), floor(friction=friction)], 1, slope=np.degrees(slope), friction_combine="min")
    expected = max(G * (np.sin(slope) - friction * np.cos(slope)), 0)
    below(np.abs(result.all_bodies.velocity[-1, :2, 0] - expected).max(), 0.01 * expected + 1e-5)


def test_a_belt_that_starts_within_a_frame_takes_a_stack_along():
    ramp = [{"time": 0.205, "surface_velocity": [0, 0, 0]}, {"time": 0.405, "surface_velocity": [0.2, 0, 0]}]
    result = run([tower(2), floor(motion=ramp)], 1, fps=1, dt=1 / 480)
    close(result.body("cube[1]").position[-1, 0], 0.2 * (1 - 0.305), 0.005)


@pytest.mark.parametrize("solver", [{}, {"tolerance": 1e-10}], ids=str)
def test_a_ball_on_a_box_spins_once_its_load_no_longer_holds_the_torque(solver):
    radius, lever, torque, lift = 0.05, 0.005, 0.03, 0.8
    spun = ball("ball", radius, (0, 0, 0.15), mass=1, rolling_friction=lever, torque=[0, 0, torque])
    bodies = [spun, box("box", (0.4, 0.4, 0.1), (0, 0, 0.05)), floor()]
    with tachphys.Simulation(
        tachphys.Scene(simulation={"duration": 1, "fps": 10}, solver=solver, bodies=bodies), **OPTIONS
    ) as held:
        for _ in range(3):
            held.step()
        below(abs(held.body("ball").angular_velocity[2]), 1e-3)
        held.body("ball").set_force([0, 0, lift * G])
        held.step()
        close(held.body("ball").angular_velocity[2], 0.1 * (torque - lever * (1 - lift) * G) / (0.4 * radius**2), 0.01)


@pytest.mark.parametrize("mass, dt", [(300, None), (5000, None), (2000, 2e-4)])
def test_a_heavy_block_that_falls_squarely_on_a_light_one_moves_neither_aside(mass, dt, contact):
    bodies = [box("light", 0.2, (0, 0, 0.1), mass=1), box("heavy", 0.2, (0, 0, 0.8), mass=mass), floor()]
    result = run(bodies, 0.6, contact=contact, **({"dt": dt} if dt else {}))
    below(np.abs(result.all_bodies.position[-1, :2] - [[0, 0, 0.1], [0, 0, 0.3]]).max(), 2e-5)


def test_a_heavy_block_that_rams_a_light_one_against_a_wall_stops():
    wall = floor("wall", (0.1, 0, 0), rotation=[0, -90, 0])
    ram = box("heavy", 0.2, (-0.3, 0, 0), mass=2000, velocity=[3, 0, 0])
    result = run([box("light", 0.2, (0, 0, 0), mass=1), ram, wall], 0.3, gravity=[0, 0, 0])
    below(np.abs(result.all_bodies.position[-1, :2] - [[0, 0, 0], [-0.2, 0, 0]]).max(), 1e-4)


def test_a_mesh_with_many_corners_rests_on_all_sides_of_its_base(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    rings = [
        np.column_stack([r * np.cos(angles), r * np.sin(angles), z + 0 * angles])
        for r, z in ((0.05, 0), (0.051, 3e-4), (0.051, 0.02))
    ]
    trimesh.convex.convex_hull(np.concatenate(rings)).export(tmp_path / "puck.stl")
    puck = {"name": "puck", "kind": "rigid", "mesh": str(tmp_path / "puck.stl"), "torque": [0.02, 0.02, 0]}
    result = run([puck, floor()], 0.1, frames=True, fps=10, dt=0.1)
    below(-result.fields(-1).points[:, 2].min(), 1e-6)
