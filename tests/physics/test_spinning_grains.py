"""Grains, which spin. `validation/cases/grains.py` has one grain on a plane, and `benchmarks/grains.py` their flow."""

from dataclasses import astuple, replace
from unittest import mock

import numpy as np
import pytest
from rigs import OPTIONS, G, below, box, close, described, floor, run, scene, slab
from scipy.spatial import KDTree
from solids import write_box

import tachphys
from tachphys.device import arena
from tachphys.device.executors import Serial, WorkerPool
from tachphys.device.pool import PoolSize
from tachphys.engine import Engine, setup, world
from tachphys.model.bodies import build_bodies
from tachphys.validation.cases.grains import placed_grain

pytestmark = pytest.mark.slow

RADIUS, WEIGHTLESS = 0.005, {"gravity": [0, 0, 0]}
STEEL = box("steel", 0.05, (0, 1, 0.025), "soft", young=2e11, density=7800, resolution=0.05)


def one(name="grain", radius=RADIUS, position=(0, 0, RADIUS), **keys):
    return placed_grain(radius, **keys) | {"name": name, "position": position}


def sand(size, position, **keys):
    return box("sand", size, position, "grains", **{"radius": [0.0045, 0.0055], "density": 2500} | keys)


def pen(width):
    sides = [((-1, 0), (0, 90)), ((1, 0), (0, -90)), ((0, -1), (-90, 0)), ((0, 1), (90, 0))]
    return [
        floor(f"wall{k}", (x * width / 2, y * width / 2, 0), rotation=[*turn, 0])
        for k, ((x, y), turn) in enumerate(sides)
    ]


def rolls_at_five_sevenths(bodies, height, share=1e-3, **settings):
    result = run([one(position=(0, 0, height + RADIUS)), *bodies], 0.2, slope=20, **settings)
    grain, speed = result.body("grain"), 5 / 7 * G * np.sin(np.radians(20)) * 0.2
    close(np.linalg.norm(grain.velocity[-1]), speed, share)
    close(np.linalg.norm(grain.angular_velocity[-1]), speed / RADIUS, share)
    close(grain.kinetic[-1], 0.7 * described(result, "grain")["mass"] * speed**2, 2 * share)
    return result


def test_a_grain_rolls_across_the_facets_of_a_mesh(tmp_path):
    mesh = write_box(tmp_path / "ground.obj", (0.2, 0.2, 0.1), 8)
    result = rolls_at_five_sevenths([{"name": "ground", "kind": "fixed", "mesh": mesh, "position": [0, 0, -0.05]}], 0)
    grain = result.body("grain")
    close(np.linalg.norm(grain.torque[-1]), RADIUS * np.linalg.norm(grain.force[-1, :2]), 0.01)
    np.testing.assert_allclose(result.body("ground").force, -grain.force, rtol=1e-5, atol=1e-9)


def test_a_belt_gives_a_grain_two_sevenths_of_its_speed():
    grain = run([one(), floor(surface_velocity=[0.35, 0, 0])], 0.2).body("grain")
    close(grain.velocity[-1, 0], 0.1, 1e-4)
    close(grain.angular_velocity[-1, 1], -0.25 / RADIUS, 1e-4)


def test_rolling_friction_brakes_a_twist_and_holds_it():
    result = run([one(angular_velocity=[0, 0, 50], rolling_friction=2e-4), floor()], 0.5, fps=10)
    spin = result.body("grain").angular_velocity[:, 2]
    close(spin[1], 50 - 0.1 * 2e-4 * G / (0.4 * RADIUS**2), 1e-3)
    below(abs(spin[-1]), 1e-4)


@pytest.mark.parametrize(("speed", "slides"), [(0, False), (0.3, True)])
def test_static_friction_holds_a_grain_that_cannot_roll_until_it_is_pushed(speed, slides):
    keys = {"friction": {"static": 0.6, "kinetic": 0.3}, "rolling_friction": 2 * RADIUS, "velocity": [0, 0, 0]}
    tilted = G * np.array([np.sin(np.radians(25)), 0, -np.cos(np.radians(25))])
    grain = run([one(**keys | {"velocity": [speed, 0, 0]}), floor()], 0.2, gravity=tilted.tolist()).body("grain")
    below(abs(grain.velocity[-1, 0] - slides * (speed + 0.2 * (tilted[0] + 0.3 * tilted[2]))), 1e-4)


@pytest.mark.parametrize("friction", [0.05, 1.0])
def test_two_unequal_grains_glance_off_each_other_as_rigid_spheres_do(friction):
    keys = {"restitution": 0.8, "friction": friction}
    bodies = [one("a", 0.003, (-0.02, 0.004, 0), velocity=[0.5, 0, 0], **keys), one("b", position=(0, 0, 0), **keys)]
    result = run(bodies, 0.1, dt=5e-4, **WEIGHTLESS)
    masses = np.array([described(result, name)["mass"] for name in "ab"])
    normal, tangent, reduced = np.array([-(0.75**0.5), 0.5, 0]), np.array([0.5, 0.75**0.5, 0]), 1 / (1 / masses).sum()
    pressed = 1.8 * reduced * 0.5 * 0.75**0.5
    rubbed = min(friction * pressed, 2 / 7 * reduced * 0.25)
    impulse = pressed * normal - rubbed * tangent
    np.testing.assert_allclose(result.body("a").velocity[-1], [0.5, 0, 0] + impulse / masses[0], atol=2e-3)
    np.testing.assert_allclose(result.body("b").velocity[-1], -impulse / masses[1], atol=2e-3)
    for name, mass, radius in zip("ab", masses, (0.003, RADIUS), strict=True):
        close(result.body(name).angular_velocity[-1, 2], -2.5 * rubbed / (mass * radius), 0.01)
        np.testing.assert_allclose(result.body(name).force.sum(0) / 60, impulse * (1 if name == "a" else -1), atol=1e-7)


def test_a_bed_packs_as_in_lammps_and_comes_to_rest(tmp_path):
    """LAMMPS packs these grains to 0.559: see `benchmarks/grains.py box`."""
    random, lattice = np.random.default_rng(0), np.indices((20, 20, 25)).reshape(3, -1).T
    points = 0.0125 * (lattice - [9.5, 9.5, -0.5]) + random.uniform(-7e-4, 7e-4, lattice.shape)
    rows = np.column_stack([points, random.uniform(0.0045, 0.0055, len(points))])
    np.savetxt(tmp_path / "bed.csv", rows, delimiter=",", header="x,y,z,radius", comments="")
    bed = {"name": "sand", "kind": "grains", "mesh": tmp_path / "bed.csv", "density": 2500, "restitution": 0.2}
    result = run([bed, floor(), *pen(0.25)], 0.5, frames=True)
    mass, fields = described(result, "sand")["mass"], result.fields(30)
    below(abs(mass / 2500 / (2 * result.body("sand").position[-1, 2] * 0.25**2) - 0.559), 0.01)
    below(np.sqrt(2 * result.body("sand").kinetic[-1] / mass), 0.01)
    i, j = KDTree(fields.points).query_pairs(0.011, output_type="ndarray").T
    gaps = np.linalg.norm(fields.points[i] - fields.points[j], axis=1) - fields.radius[i] - fields.radius[j]
    below(max(-gaps.min(), result.summary["max_penetration"]), 0.02 * 0.01)
    close(-result.all_bodies.force[-6:, 1:, 2].sum() / 6, mass * G, 0.005)


def test_no_grain_clings_to_a_vertical_wall(tmp_path):
    wall = {"name": "wall", "kind": "fixed", "mesh": write_box(tmp_path / "wall.obj", (0.1, 2, 0.6), 4), "friction": 2}
    thrown = sand((0.05, 0.1, 0.05), (-0.08, 0, 0.4), velocity=[1, 0, 0], rolling_friction=0.002)
    result = run([thrown, wall | {"position": [0, 0, 0.31]}, floor()], 0.8, frames=True, fps=10)
    below(0.1 * described(result, "sand")["mass"] * 10, result.body("wall").force[:, 0].sum())
    below(result.fields(8).points[: described(result, "sand")["nodes"], 2].max(), 0.04)


def mill():
    """Grains and particles fall on a turning table, a belt and each other."""
    turning = [{"time": 1, "position": [-0.04, 0, 0.03], "rotation": [0, 0, 170]}]
    gripping = {"static": 1.4, "kinetic": 0.7}
    return [
        box("table", (0.08, 0.08, 0.01), (-0.04, 0, 0.012), "fixed", motion=turning, friction=gripping),
        sand((0.17, 0.1, 0.05), (0, 0, 0.045), radius=[0.003, 0.004], restitution=0.4, rolling_friction=4e-4),
        box("belt", (0.05, 0.1, 0.01), (0.05, 0, 0.007), "fixed", surface_velocity=[0, 0.1, 0], friction=0.3),
        box("shot", (0.1, 0.06, 0.03), (0, 0, 0.09), "particles", radius=0.0035, density=7800, velocity=[0, 0, -1]),
        floor(),
    ]


def opened(executor, threads=1, **features):
    described, choose = scene(mill()), setup.choose_features
    with mock.patch.object(setup, "choose_features", lambda *given: replace(choose(*given), **features)):
        return Engine(described, build_bodies(described), "cpu", threads=threads, executor=executor)


def outlook(engine, frames):
    seen = [value for _ in range(frames) for value in astuple(engine.advance())]
    return [*seen, *astuple(engine.fields()), *astuple(engine.contacts()), engine.steps]


@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")
@pytest.mark.parametrize(
    "other",
    [
        pytest.param({}, id="retries"),
        pytest.param({"threads": 2}, id="two threads", marks=pytest.mark.long),
        pytest.param({"compact": False}, id="full tables", marks=pytest.mark.long),
    ],
)
def test_retries_checkpoints_threads_and_layouts_give_the_same_bits(other, monkeypatch):
    monkeypatch.setattr(PoolSize, "_review", lambda *_: None)
    engine = opened(WorkerPool())
    expected, state, later = outlook(engine, 5), engine.checkpoint(), outlook(engine, 2)
    engine.close()
    monkeypatch.setattr(arena, "_MANY_NUMBERS", 0)
    monkeypatch.setattr(world, "first_capacities", lambda *_: (50, 20, 20))
    engine = opened(WorkerPool(), **other)
    np.testing.assert_equal(outlook(engine, 5), expected)
    engine.close()
    if "compact" not in other:
        engine = opened(WorkerPool(), **other)
        engine.restore(state)
        np.testing.assert_equal(outlook(engine, 2), later)
        engine.close()


def test_packs_converge_to_what_single_contacts_do():
    heap = sand((0.19, 0.19, 0.03), (0, 0, 0.015), count=900, rolling_friction=5e-4, velocity=[0.1, 0, -0.3])
    settled = tachphys.Scene(simulation={"duration": 1, "fps": 200}, solver={"iterations": 300}, bodies=[heap, floor()])
    ends = []
    for executor in (WorkerPool(), Serial()):
        engine = Engine(settled, build_bodies(settled), "cpu", threads=1, executor=executor)
        ends.append([engine.advance() for _ in range(3)][-1])
        engine.close()
    below(np.abs(ends[0].velocity - ends[1].velocity).max(), 2e-3)
    close(ends[0].kinetic[0], ends[1].kinetic[0], 0.02)


def test_a_variant_in_a_batch_has_the_bits_of_a_lone_run():
    base = scene([sand(0.04, (0, 0, 0.025), restitution=0.3), floor()], 0.1)
    swept = tachphys.sweep(base, {"sand.rolling_friction": [0, 0.001]}, **OPTIONS)
    alone = run([sand(0.04, (0, 0, 0.025), restitution=0.3, rolling_friction=0.001), floor()], 0.1)
    np.testing.assert_array_equal(swept.body("sand").position[1], alone.body("sand").position[-1])


@pytest.mark.long
def test_a_heap_at_rest_stays_at_rest():
    heap = sand((0.1, 0.1, 0.15), (0, 0, 0.075), rolling_friction=0.001)
    result = run([heap, floor(friction=1, rolling_friction=0.002)], 13, frames=True, fps=1)
    below(0.03, result.fields(3).points[:, 2].max())
    below(np.linalg.norm(result.fields(13).points - result.fields(3).points, axis=1).max(), 1e-3 * 0.01)


@pytest.mark.long
@pytest.mark.small
def test_a_few_grains_land_and_are_carried_on_any_backend():
    result = run(
        [sand((0.03, 0.03, 0.03), (0, 0, 0.016), rolling_friction=0.002, restitution=0.2), floor()], 0.2, dt=2e-3
    )
    close(-result.body("floor").force[-1, 2], described(result, "sand")["mass"] * G, 0.1)
    below(result.summary["max_penetration"], 0.02 * 0.01)


@pytest.mark.long
def test_a_grain_rolls_on_a_rigid_plate_and_pushes_it_back():
    plate = box("plate", (0.2, 0.2, 0.01), (0, 0, 0.005), mass=0.002)
    rolls_at_five_sevenths([plate, floor()], 0.01)
    icy = scene([one(position=(0, 0, 0.015), angular_velocity=[0, 40, 0]), plate, floor(friction=0)], 0.2)
    result = tachphys.run(icy, **OPTIONS)
    mass = described(result, "grain")["mass"]
    impulse = 40 * RADIUS / (3.5 / mass + 1 / 0.002)
    close(result.body("grain").velocity[-1, 0], impulse / mass, 1e-3)
    close(result.body("plate").velocity[-1, 0], -impulse / 0.002, 1e-3)


@pytest.mark.long
@pytest.mark.parametrize("tray", [slab(), box("slab", (0.2, 0.2, 0.05), (0, 0, 0.025))], ids=["soft", "rigid"])
def test_grains_weigh_on_what_they_lie_on(tray):
    result = run([sand((0.06, 0.06, 0.04), (0, 0, 0.072), rolling_friction=0.002), tray, floor()], 0.5, frames=True)
    below(0.053, result.fields(30).points[: described(result, "sand")["nodes"], 2].min())
    close(result.body("sand").force[-6:, 2].mean(), described(result, "sand")["mass"] * G, 0.02)
    close(-result.body("floor").force[-6:, 2].mean(), (described(result, "sand")["mass"] + 2) * G, 0.01)


@pytest.mark.long
def test_grains_press_a_sprung_tray_down_by_their_weight():
    tray = box("tray", (0.2, 0.2, 0.01), (0, 0, -0.005), mass=0.05)
    spring = {"name": "spring", "type": "slider", "child": "tray", "axis": [0, 0, 1], "damping": 10}
    bodies = [sand((0.06, 0.06, 0.03), (0, 0, 0.016), rolling_friction=0.002), tray]
    sprung = tachphys.Scene(
        simulation={"duration": 0.6}, bodies=bodies, joints=[spring | {"spring": {"stiffness": 300}}]
    )
    result = tachphys.run(sprung, **OPTIONS)
    close(-300 * result.joint("spring").position[-1], (described(result, "sand")["mass"] + 0.05) * G, 0.01)


@pytest.mark.long
def test_grains_roll_bounce_and_rest_beside_a_body_that_needs_implicit_steps():
    assert rolls_at_five_sevenths([STEEL, floor()], 0, 5e-3).summary["integrator"] == "tr-bdf2"
    thrown = one(position=(0, 0, 0.055), velocity=[1, 0, 0], restitution=0.6)
    close(run([thrown, STEEL, floor()], 0.15).body("grain").velocity[-1, 0], 5 / 7, 5e-3)
    result = run([sand((0.04, 0.04, 0.03), (0, 1, 0.066), rolling_friction=0.002), STEEL, floor()], 0.4)
    close(result.body("sand").force[-6:, 2].mean(), described(result, "sand")["mass"] * G, 0.05)
    below(result.summary["max_penetration"], 0.02 * 0.01)
