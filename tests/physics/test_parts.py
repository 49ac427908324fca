"""Bodies of many parts, centres of mass, inertia tensors and pairs, against closed forms."""

import numpy as np
import pytest
import rigs
from physics.compounds import Stage, box_corners, brick, compound, hull, sphere
from rigs import G, acceleration, ball, below, box, close, drift, energy, floor
from scipy.spatial.transform import Rotation

import tachphys
from tachphys.validation.bodies import block, grain

pytestmark = pytest.mark.slow

SLAB = box("slab", (1, 1, 0.05), (0, 0, -0.025))
ON_SLAB = [SLAB, floor(position=(0, 0, -0.05))], [{"bodies": ["slab", "floor"], "friction": 5}]
SUPPORTS = {"plane": ([floor()], []), "fixed box": ([SLAB | {"kind": "fixed"}], []), "rigid box": ON_SLAB}
TABLE = [brick((0.4, 0.3, 0.02), (0, 0, 0.11))]
TABLE += [brick((0.02, 0.02, 0.1), (x, y, 0.05)) for x in (-0.15, 0.15) for y in (-0.1, 0.1)]
OTHER_SOLVERS = [
    pytest.param(settings, marks=pytest.mark.long, id=next(iter(settings.values())))
    for settings in ({"integrator": "backward-euler"}, {"contact": "barrier"})
]
SOLVERS = [pytest.param({"contact": name}, id=name) for name in ("portable", "impulse")] + OTHER_SOLVERS
BOUNCING = {"fps": 240, "step_scale": 0.25}
"""Backward Euler's error in flight, and an implicit bounce off a loose slab, are of first order in the step."""


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


@pytest.mark.parametrize("support", SUPPORTS)
def test_each_part_drags_with_its_own_friction_and_its_share_of_the_load(stage, support, contact):
    parts = [brick((0.1, 0.1, 0.01), (x, 0, 0), friction=mu) for x, mu in ((-0.05, 0.2), (0.05, 0.6))]
    bodies, pairs = SUPPORTS[support]
    result = stage.run([compound("a", parts, (0, 0, 0.005), velocity=[1, 0, 0]), *bodies], 0.2, pairs, contact=contact)
    # The pressure is linear, and friction's moment moves a share 3 μ h / L of the load to the front half.
    close(-acceleration(result, "a", 0.03, 0.2)[0], G * 0.4 / (1 - 0.4 * 1.5 * 0.005 * 2 / 0.4), 2e-3)


@pytest.mark.parametrize("support", SUPPORTS)
def test_four_tiles_spin_down_as_one_square_does(stage, support):
    tiles = [brick((0.05, 0.05, 0.02), (x, y, 0)) for x in (-0.025, 0.025) for y in (-0.025, 0.025)]
    bodies, pairs = SUPPORTS[support]
    spinner = compound("a", tiles, (0, 0, 0.01), friction=0.3, angular_velocity=[0, 0, 20])
    spin = stage.run([spinner, *bodies], 0.2, pairs).body("a").angular_velocity[:, 2]
    mean_radius = 0.1 * (2**0.5 + np.arcsinh(1)) / 6
    close((spin[2] - spin[10]) * 60 / 8, 0.3 * G * mean_radius / (0.1**2 / 6), 5e-3)


def test_a_table_s_legs_share_its_weight_as_elastic_ones_would(stage):
    with stage.simulation([compound("table", TABLE, mass=4, centre_of_mass=[0.05, 0.02, 0.1]), floor()]) as simulation:
        for _ in range(10):
            simulation.step()
        contacts = simulation.contacts()
    for x, y in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        on_leg = (contacts.point[:, 0] * x > 0) & (contacts.point[:, 1] * y > 0)
        close(contacts.force[on_leg, 2].sum(), G * (1 + x * 0.05 / 0.15 + y * 0.02 / 0.1), 5e-3)


@pytest.mark.parametrize("support", ["plane", "rigid box"])
@pytest.mark.parametrize("settings", SOLVERS)
def test_a_table_that_lands_on_four_legs_bounces_straight_up(stage, support, settings):
    bodies, pairs = SUPPORTS[support]
    legs = [TABLE[0], *(leg | {"restitution": 0.6} for leg in TABLE[1:])]
    heavy = [body | {"density": 1e7} if body["kind"] == "rigid" else body for body in bodies]
    table = stage.run([compound("a", legs, (0, 0, 0.2)), *heavy], 0.4, pairs, **BOUNCING, **settings).body("a")
    close(table.position[60:, 2].max() - (table.position[0, 2] - 0.2), 0.2 * 0.6**2, 0.02)
    below(np.abs(table.angular_velocity).max(), 0.01)


@pytest.mark.parametrize("kind", ["fixed", "rigid"])
@pytest.mark.parametrize("tile", ["box", "hull"])
def test_nothing_catches_on_the_seams_between_parts(stage, kind, tile, contact):
    size = (0.3, 0.8, 0.05)
    one = brick(size) if tile == "box" else hull(stage.folder / "tile.obj", box_corners(size))
    ground = compound("ground", [one | {"position": (x, 0, 0)} for x in (-0.3, 0, 0.3)], (0, 0, 0.025), kind)
    halves = [brick((0.03, 0.06, 0.06), (x, 0, 0)) for x in (-0.015, 0.015)]
    shapes = [[brick(0.06)], [sphere(0.03)], [hull(stage.folder / "cube.obj", box_corners(0.06))], halves]
    sliders = [
        compound(f"slider {k}", parts, (-0.3, 0.15 * k - 0.2, 0.08), velocity=[1, 0, 0], friction=0)
        for k, parts in enumerate(shapes)
    ]
    result = stage.run([*sliders, ground, floor(friction=1)], 0.6, contact=contact)
    below(np.abs(result.all_bodies.velocity[:, :4] - [1, 0, 0]).max(), 1e-3)


def test_a_seam_underneath_a_body_slides_over_posts(stage):
    plate = compound("a", [brick((0.2, 0.2, 0.02), (x, 0, 0)) for x in (-0.1, 0.1)], (0, 0, 0.05), velocity=[0.3, 0, 0])
    posts = [brick((0.02, 0.02, 0.04), (x, y, 0.02)) for x in (-0.08, 0.06, 0.17) for y in (-0.05, 0.05)]
    result = stage.run([plate, compound("posts", posts, kind="fixed", friction=0)], 0.35)
    below(np.abs(result.body("a").velocity - [0.3, 0, 0]).max(), 1e-4)


@pytest.mark.parametrize("angle", [0.5, 3])
def test_a_ball_with_a_low_centre_of_mass_rocks_with_its_period_and_keeps_its_swing(stage, angle):
    radius, low, moment = 0.05, 0.02, 8e-4
    keys = {"centre_of_mass": [0, 0, -low], "mass": 1, "inertia": [moment] * 3, "rotation": [angle, 0, 0]}
    result = stage.run([ball("a", radius, (0, 0, radius), friction=1, **keys), floor()], 3, fps=240)
    spin = result.body("a").angular_velocity[:, 0]
    k = np.flatnonzero((spin[:-1] > 0) & (spin[1:] <= 0))
    period = np.diff(k + spin[k] / (spin[k] - spin[k + 1])).mean() / 240
    close(period, 2 * np.pi * np.sqrt((moment + (radius - low) ** 2) / (G * low)), 1e-3)
    close(spin[-200:].max(), spin[:200].max(), 2e-3)


@pytest.mark.parametrize("share", [0.97, 1.03])
def test_a_box_tips_when_its_centre_of_mass_passes_over_its_edge(stage, share):
    leaning = box("a", (0.1, 0.1, 0.2), (0, 0, 0.1), centre_of_mass=[0.02, 0, 0.05], friction=2)
    result = stage.run([leaning, floor()], 1.5, slope=np.degrees(np.arctan(share * 0.03 / 0.15)))
    assert (rigs.tilt(result, "a")[-1] > 30) if share > 1 else (drift(result, "a", 0) < 1e-5)


def test_a_body_with_a_full_tensor_and_no_shape_spins_steadily_about_a_principal_axis(stage):
    axes = Rotation.from_rotvec([0.3, 0.5, -0.8]).as_matrix()
    tensor, spin = axes @ np.diag([2e-15, 3e-15, 4e-15]) @ axes.T, 5 * axes[:, 2]
    bare = compound("bare", [], (0, 0, 0.1), mass=1e-9, inertia=tensor, angular_velocity=spin)
    others = [box("box", 0.1, (0, 0, 0.06), rotation=[10, 0, 0]), floor()]
    result = stage.run([*others, bare], 0.5)
    below(np.abs(result.body("bare").angular_velocity - spin).max(), 1e-3)
    close(result.body("bare").position[-1, 2], 0.1 - G * 0.5**2 / 2, 1e-5)
    below(np.abs(result.body("box").position - stage.run(others, 0.5).body("box").position).max(), 1e-6)


@pytest.mark.parametrize("ground", ["box", "hull"])
def test_a_hull_tumbles_as_it_does_on_a_plane(stage, ground):
    random = np.random.default_rng(1)
    stone = hull(stage.folder / "stone.obj", random.normal(size=(12, 3)) * 0.03)
    size, thrown = (3, 3, 0.1), compound("a", [stone], (0, 0, 0.15), angular_velocity=[3, 5, 0])
    slab = brick(size) if ground == "box" else hull(stage.folder / "slab.obj", box_corners(size))
    result = stage.run([thrown, compound("ground", [slab], (0, 0, -0.05), "fixed")], 1.5)
    below(np.abs(result.body("a").position - stage.run([thrown, floor()], 1.5).body("a").position).max(), 1e-3)
    below(np.diff(energy(result)).max(), 1e-4 * energy(result)[0])


@pytest.mark.parametrize("roughness", [0, 2e-5])
def test_a_twisted_stack_of_hulls_stands_on_a_slope(stage, roughness):
    cube = hull(stage.folder / "cube.obj", box_corners(0.06) + np.random.default_rng(2).normal(size=(8, 3)) * roughness)
    stack = [compound(f"h{k}", [cube], (0, 0, 0.0301 + 0.0602 * k), rotation=[0, 0, 20 * k]) for k in range(4)]
    result = stage.run([*stack, floor()], 2, slope=5)
    below(drift(result, "h3", 1), 1e-6)
    close(result.body("h3").position[-1, 2], 0.21, 1e-3)


@pytest.mark.parametrize("settings", SOLVERS)
def test_a_pair_comes_before_a_part_and_a_part_before_its_body(stage, settings):
    def sled(name, y, **keys):
        return compound(name, [brick((0.1, 0.1, 0.02), **keys)], (0, y, 0.01), friction=0.1)

    copies = sled("copy", 0.6) | {"repeat": {"count": [1, 3, 1], "spacing": [0, 0.2, 0]}}
    bodies = [sled("body", 0), sled("part", 0.2, friction=0.2), sled("pair", 0.4, friction=0.2), copies, floor()]
    given = [(["floor", "pair"], 0.3), (["copy", "floor"], 0.4), (["copy[1]", "floor"], 0.5)]
    result = stage.run(bodies, 0.5, [{"bodies": ends, "friction": mu} for ends, mu in given], slope=35, **settings)
    for name, mu in {"body": 0.1, "part": 0.2, "pair": 0.3, "copy[0]": 0.4, "copy[1]": 0.5, "copy[2]": 0.4}.items():
        expected = G * (np.sin(np.radians(35)) - mu * np.cos(np.radians(35)))
        close(acceleration(result, name, 0.1, 0.5)[0], expected, 0.01)


@pytest.mark.parametrize("settings", SOLVERS)
def test_a_pair_has_its_own_restitution_and_rolling_friction(stage, settings):
    bodies = [ball(name, 0.05, (0, y, 0.25), restitution=0.9) for name, y in (("dull", 0), ("lively", 1))]
    bodies += [ball("roller", 0.05, (0, 2, 0.05), velocity=[1, 0, 0], angular_velocity=[0, 20, 0]), floor()]
    pairs = [
        {"bodies": ["dull", "floor"], "restitution": 0.5},
        {"bodies": ["roller", "floor"], "rolling_friction": 5e-3},
    ]
    result = stage.run(bodies, 0.45, pairs, **BOUNCING, **settings)
    share = 0.1 if settings == {"contact": "barrier"} else 0.02  # the barrier's balls have facets
    for name, restitution in (("dull", 0.5), ("lively", 0.9)):
        close(result.body(name).position[55:, 2].max() - 0.05, 0.2 * restitution**2, share)
    if settings != {"contact": "barrier"}:
        close(-acceleration(result, "roller", 0.1, 0.45)[0], G * 0.1 / 1.4, share)


def test_set_friction_leaves_a_pair_and_a_part_s_own_alone(stage):
    parts = {"body": brick(0.1), "part": brick(0.1, friction=0.9), "pair": brick(0.1)}
    bodies = [compound(name, [part], (0, k, 0.05), friction=0.9) for k, (name, part) in enumerate(parts.items())]
    with stage.simulation([*bodies, floor()], [{"bodies": ["pair", "floor"], "friction": 0.9}], slope=20) as simulation:
        for name in parts:
            simulation.body(name).set_friction(0)
        simulation.step()
        assert [simulation.body(name).velocity[0] > 0.01 for name in parts] == [True, False, False]


def test_copies_pass_through_each_other_and_not_through_the_floor(stage):
    copies = box("a", 0.1, (0, 0, 0.05), repeat={"count": [1, 1, 3], "spacing": [0, 0, 0.11]})
    result = stage.run([copies, floor()], 0.5, [{"bodies": ["a", "a"], "collide": False}])
    below(np.abs(result.all_bodies.position[-1, :3, 2] - 0.05).max(), 1e-4)


def test_a_sweep_of_a_pair_s_friction_gives_each_variant_its_own(stage):
    described = stage.scene(
        [box("a", 0.1, (0, 0, 0.05)), floor()], 0.5, [{"bodies": ["a", "floor"], "friction": 1}], slope=20
    )
    values = np.array([0.0, 0.1, 0.2, 0.5])
    swept = tachphys.sweep(described, {"pair.0.friction": values}, **rigs.OPTIONS)
    rate = G * np.maximum(np.sin(np.radians(20)) - values * np.cos(np.radians(20)), 0)
    np.testing.assert_allclose(swept.body("a").velocity[:, 0], rate * 0.5, atol=1e-3)


@pytest.mark.long
@pytest.mark.parametrize("settings", [pytest.param({}, id="explicit"), *OTHER_SOLVERS])
def test_soft_bodies_and_grains_rest_on_parts_and_cross_their_seams(stage, settings):
    convex = hull(stage.folder / "tile.obj", box_corners((0.2, 0.2, 0.04)))
    tiles = [brick((0.04, 0.2, 0.2), rotation=(0, 90, 0)), convex, {"mesh": convex["mesh"]}]
    parts = [tile | {"position": (x, 0.3 * k, 0), "friction": 0} for k, tile in enumerate(tiles) for x in (0, 0.2)]
    parts.append({"shape": {"type": "cylinder", "radius": 0.1, "height": 0.04}, "position": (0, 0.9, 0)})
    grounds, movers, keys = [], [], {"velocity": [0.5, 0, 0]}
    for x, kind in enumerate(("fixed", "rigid")):
        grounds.append(compound(kind, parts, (x, 0, 0.0201), kind))
        movers.append(block(f"still on {kind}", "soft", 0.04, (x, 0.9, 0.0602), 0.04))
        for k in range(3):
            movers.append(block(f"soft {k} on {kind}", "soft", 0.04, (x + 0.03, 0.3 * k - 0.04, 0.0602), 0.04, **keys))
            if settings != {"contact": "barrier"}:
                movers.append(grain(f"grain {k} on {kind}", 0.02, (x + 0.03, 0.3 * k + 0.04, 0.0602), **keys))
    pairs = [{"bodies": ["rigid", "floor"], "friction": 1}]
    result = stage.run([*movers, *grounds, floor()], 0.3, pairs, **settings)
    for mover in movers:
        close(result.body(mover["name"]).position[-1, 2], 0.06, 0.01)
        below(abs(result.body(mover["name"]).velocity[-1, 0] - mover.get("velocity", [0])[0]), 0.01)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["soft", "particles"])
def test_a_pair_sets_the_friction_of_soft_bodies_and_grains(kind):
    def slider(name, y):
        if kind == "soft":
            return block(name, kind, (0.1, 0.1, 0.02), (0, y, 0.01), 0.05, friction=0.1)
        return grain(name, 0.01, (0, y, 0.01), friction=0.1)

    pairs = [{"bodies": ["paired", "floor"], "friction": 0.3}]
    result = rigs.run([slider("plain", 0), slider("paired", 1), floor()], 0.5, pairs=pairs, slope=25)
    for name, mu in (("plain", 0.1), ("paired", 0.3)):
        close(acceleration(result, name, 0.2, 0.5)[0], G * (np.sin(np.radians(25)) - mu * np.cos(np.radians(25))), 0.01)
