"""Fixed bodies that abut or overlap act as one surface, and a real step still stops things."""

import numpy as np
import pytest
from rigs import ball, below, box, close, floor, rod, run
from solids import write_box

from tachphys.validation.bodies import grain

slow = pytest.mark.slow
MOVERS = {
    "box": lambda at, **keys: box("it", 0.04, (at[0], at[1], at[2] + 0.02), **keys),
    "ball": lambda at, **keys: ball("it", 0.02, (at[0], at[1], at[2] + 0.02), **keys),
    "can": lambda at, **keys: rod("it", "cylinder", 0.02, 0.03, (at[0], at[1], at[2] + 0.015), **keys),
    "grain": lambda at, **keys: grain("it", 0.01, (at[0], at[1], at[2] + 0.011), **keys),
    "soft": lambda at, **keys: box(
        "it", 0.04, (at[0], at[1], at[2] + 0.02), "soft", young=3e5, resolution=0.02, **keys
    ),
}


def slab(name, start, end, top=0.0, **keys):
    return box(name, (end - start, 0.6, 0.05), ((start + end) / 2, 0, top - 0.025), "fixed", **keys)


def mesh_slab(folder, name, start, end):
    write_box(folder / f"{name}.obj", (end - start, 0.6, 0.05))
    return {
        "name": name,
        "kind": "fixed",
        "mesh": str(folder / f"{name}.obj"),
        "position": [(start + end) / 2, 0, -0.025],
    }


def grounds(kind, folder):
    return {
        "abutting": lambda: [slab("a", -0.7, 0), slab("b", 0, 0.9)],
        "overlapping": lambda: [slab("a", -0.7, 0.013), slab("b", 0, 0.9)],
        "meshes": lambda: [mesh_slab(folder, "a", -0.7, 0), mesh_slab(folder, "b", 0, 0.9)],
        "sunk in a plane": lambda: [floor(), slab("b", 0, 0.9)],
        "tiles": lambda: [
            box(
                "t",
                (0.3, 0.3, 0.05),
                (-0.15, -0.15, -0.025),
                "fixed",
                repeat={"count": [4, 2, 1], "spacing": [0.3, 0.3, 0]},
            )
        ],
    }[kind]()


GROUNDS = ["abutting", "overlapping", "sunk in a plane", "tiles", "meshes"]


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("mover", [pytest.param(name, marks=[slow] * (name != "box")) for name in MOVERS])
def test_nothing_is_slowed_by_sliding_over_a_seam(mover, ground, tmp_path):
    sliding = MOVERS[mover]((-0.06, -0.01, 0), velocity=[0.8, 0.1, 0], friction=0)
    result = run([sliding, *grounds(ground, tmp_path)], 0.15)
    below(np.abs(result.body("it").velocity[-1] - [0.8, 0.1, 0]).max(), 0.004)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("mover", ["box", *(pytest.param(name, marks=slow) for name in ("ball", "can", "grain"))])
def test_nothing_is_slowed_by_landing_at_a_seam(mover, ground, tmp_path):
    for short in (-0.01, 0.0003, 0.002, 0.006, 0.018, 0.021):
        landing = MOVERS[mover]((-0.1 - short, -0.005, 0.08), velocity=[2.5, 0, -2], friction=0)
        result = run([landing, *grounds(ground, tmp_path)], 0.1, gravity=[0, 0, 0])
        below(np.abs(result.body("it").velocity[-1] - [2.5, 0, 0]).max(), 0.01)


@pytest.mark.parametrize("mover", ["box", pytest.param("soft", marks=slow)])
@pytest.mark.parametrize("height", [1e-4, 5e-3])
def test_a_real_step_still_stops_things(mover, height):
    sliding = MOVERS[mover]((-0.025, 0, 0), velocity=[0.05, 0, 0], friction=0)
    result = run([sliding, slab("a", -0.7, 0), slab("b", 0, 0.9, height)], 0.25)
    below(result.body("it").position[:, 0].max(), -0.019)


@slow
@pytest.mark.parametrize("drop", [3e-5, 3e-4])
def test_a_soft_block_gains_no_energy_down_a_step(drop):
    sliding = MOVERS["soft"]((-0.025, 0, 0), velocity=[0.1, 0, 0], friction=0)
    it = run([sliding, slab("a", -0.7, 0), slab("b", 0, 0.9, -drop)], 0.6).body("it")
    assert it.position[-1, 0] > 0.025
    below((it.kinetic + it.potential + it.elastic).max() - it.kinetic[0] - it.potential[0], 1e-3 * it.kinetic[0])


def test_a_box_bounces_flat_off_a_seam(contact):
    falling = MOVERS["box"]((0.007, 0, 0.1), restitution=0.6)
    it = run([falling, slab("a", -0.7, 0), slab("b", 0, 0.9)], 0.25, fps=200, contact=contact).body("it")
    close(it.position[30:, 2].max() - 0.02, 0.036, 0.01)
    below(np.abs(it.angular_velocity).max(), 0.05)


@slow
def test_a_soft_block_passes_from_one_belt_to_the_next():
    belts = [slab(name, *ends, surface_velocity=[0.3, 0, 0]) for name, ends in (("a", (-0.7, 0)), ("b", (0, 0.9)))]
    result = run([MOVERS["soft"]((-0.04, 0, 0), velocity=[0.3, 0, 0]), *belts], 0.3)
    below(np.abs(result.body("it").velocity[:, 0] - 0.3).max(), 0.003)


@slow
@pytest.mark.parametrize("mover", ["box", "ball", "soft"])
@pytest.mark.parametrize("degrees", [-4, 4])
def test_a_kink_between_two_boxes_takes_what_one_in_a_single_mesh_does(mover, degrees, tmp_path):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    centre = (0.2 * cosine + 0.025 * sine, 0, 0.2 * sine - 0.025 * cosine)
    ramp = box("b", (0.4, 0.6, 0.05), centre, "fixed", rotation=[0, -degrees, 0])
    points = [f"v {x} {y} {z}" for x, z in ((-0.7, 0), (0, 0), (0.4 * cosine, 0.4 * sine)) for y in (-0.3, 0.3)]
    (tmp_path / "kink.obj").write_text("\n".join([*points, "f 1 3 4 2", "f 3 5 6 4", ""]))
    whole = {"name": "a", "kind": "fixed", "mesh": str(tmp_path / "kink.obj")}
    sliding = MOVERS[mover]((-0.03, 0, 0), velocity=[1, 0, 0], friction=0)
    ends = [run([sliding, *ground], 0.15).body("it") for ground in ([slab("a", -0.7, 0), ramp], [whole])]
    close(ends[0].velocity[-1, 0], ends[1].velocity[-1, 0], 0.01)
