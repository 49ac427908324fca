"""Rigid bodies on each other, and on fixed bodies of every shape, under both contact models."""

import numpy as np
import pytest
from rigs import (
    OPTIONS,
    G,
    acceleration,
    ball,
    below,
    box,
    close,
    coulomb,
    cube,
    drift,
    energy,
    floor,
    passes,
    peaks,
    rod,
    run,
    tilt,
    torus,
)
from solids import write_box, write_ell, write_sheet

import tachphys
from tachphys.validation.cases.tipping import ROLLERS, rolls


def from_file(name, kind, path, position=(0, 0, 0), **keys):
    return dict(name=name, kind=kind, mesh=path, position=list(position), **keys)


@pytest.fixture(params=["box", "two boxes", "mesh", "open mesh", "cylinder"])
def ground(request, tmp_path):
    """Something flat at z = 0 that is no plane."""
    if request.param == "box":
        return [box("ground", (20, 20, 1), (0, 0, -0.5), "fixed")]
    if request.param == "two boxes":
        return [box("near", (1, 2, 0.1), (0, 0, -0.05), "fixed"), box("far", (6, 2, 0.1), (3.5, 0, -0.05), "fixed")]
    if request.param == "cylinder":
        return [rod("ground", "cylinder", 5, 0.2, (0, 0, -0.1), "fixed")]
    if request.param == "mesh":
        return [from_file("ground", "fixed", write_box(tmp_path / "ground.obj", (8, 1, 0.1), 24), (3, 0.013, -0.05))]
    return [
        from_file(
            "ground", "fixed", write_sheet(tmp_path / "sheet.obj", (8, 1), 30), (3, 0.013, 0), rotation=[180, 0, 0]
        )
    ]


@pytest.mark.parametrize("meshed", [False, True], ids=["box", "mesh"])
@pytest.mark.slow
def test_any_flat_ground_is_as_good_as_a_plane(ground, meshed, contact, tmp_path):
    def block(friction):
        keys = {"friction": friction, "rotation": [0, 0, 20]}
        return (
            from_file("cube", "rigid", write_box(tmp_path / "cube.obj", 0.1), (0, 0, 0.05), **keys)
            if meshed
            else cube(**keys)
        )

    below(drift(run([block(0.5), *ground], 2, slope=20, contact=contact), "cube", 0.5), 1e-6)
    sliding = run([block(0.3), *ground], 1.5, slope=30, contact=contact)
    close(acceleration(sliding, "cube")[0], coulomb(30, 0.3), 1e-3)
    below(np.abs(sliding.body("cube").position[:, 2] - 0.05).max(), 1e-4)


@pytest.mark.parametrize("shape", ROLLERS)
def test_round_shapes_roll_smoothly(ground, shape):
    passes(rolls(shape, ground, 15), "impulse")


def test_a_pyramid_stands(contact):
    places = [(0.105 * (i - (19 - row) / 2), 0, 0.05 + 0.1 * row) for row in range(20) for i in range(20 - row)]
    result = run([*(box(f"c{k}", 0.1, at) for k, at in enumerate(places)), floor()], 5, contact=contact, dt=1 / 240)
    below(drift(result, "c209", 0), 1e-3)
    close(result.body("floor").force[-1, 2], -210 * G, 1e-3)


@pytest.mark.small
@pytest.mark.parametrize("drop", [0, 0.05])
def test_a_light_cube_bears_one_a_hundred_times_heavier(drop, contact):
    result = run([cube(), box("heavy", 0.1, (0, 0, 0.15 + drop), density=1e5), floor()], 2, contact=contact)
    below(result.summary["max_penetration"], 1e-3)
    below(np.abs(result.body("heavy").position[-1] - [0, 0, 0.15]).max(), 1e-3)


def test_concave_meshes_stack_and_nest(tmp_path, contact):
    ell = write_ell(tmp_path / "ell.obj", 0.2)
    stack = [from_file(f"ell{k}", "rigid", ell, (0, 0, 0.2 * k)) for k in range(2)]
    # The cube drops through the notch, which a convex hull would fill.
    result = run([*stack, box("cube", 0.09, (0.15, 0.15, 0.5)), floor()], 1.5, contact=contact)
    below(drift(result, "ell1", 0), 1e-4)
    np.testing.assert_allclose(result.body("cube").position[-1], [0.15, 0.15, 0.045], atol=1e-4)


def test_dominoes_all_fall(contact):
    result = tachphys.run(tachphys.Scene.load("dominoes", {"simulation.contact": contact}), frames=False, **OPTIONS)
    names = [name for name in result.body_names if name != "floor"]
    assert len(names) == 30
    below(45, min(tilt(result, name)[-1] for name in names))


def test_a_collapsing_pile_slides_apart_without_friction(contact):
    def spread(friction):
        pile = [box(f"c{k}", 0.1, (0.04 * k, 0.01 * k, 0.05 + 0.101 * k), friction=friction) for k in range(6)]
        result = run([*pile, floor()], 4, contact=contact)
        return np.ptp(result.all_bodies.position[-1, :6, 0]), result.all_bodies.kinetic[-1].sum()

    assert spread(0.6)[0] < 1
    assert spread(0.6)[1] < 1e-8
    assert spread(0)[0] > 2


@pytest.mark.small
def test_a_fast_thin_plate_does_not_pass_through_a_ball(contact):
    plate = box("plate", (0.001, 0.1, 0.1), (0, 0, 0), "fixed", motion=[{"time": 0.1, "position": [1, 0, 0]}])
    result = run(
        [ball("ball", 0.005, (0.213, 0, 0)), plate], 0.1, dt=0.002, fps=500, gravity=[0, 0, 0], contact=contact
    )
    below(0.0055 - (result.body("ball").position - result.body("plate").position)[:, 0].min(), 1e-5)


def test_a_torus_keeps_its_hole(contact):
    ring = torus("ring", (0, 0, 0), "fixed")
    small = run([ball("ball", 0.055, (0.002, 0, 0.5)), ring], 0.6, contact=contact)
    assert not small.body("ball").force.any()
    large = run([ball("ball", 0.09, (0.002, 0, 0.2)), ring], 2, contact=contact)
    np.testing.assert_allclose(large.body("ball").position[-1], [0, 0, np.sqrt(0.13**2 - 0.1**2)], atol=5e-4)


@pytest.mark.slow
def test_the_chain_holds(contact):
    overrides = {"simulation.contact": contact, "simulation.duration": 10}
    result = tachphys.run(tachphys.Scene.load("chain", overrides), frames=False, **OPTIONS)
    shape = result.scene.bodies[0].shape
    apart = np.linalg.norm(np.diff(result.all_bodies.position, axis=1), axis=2)
    below(apart.max(), 2 * (shape.major_radius - shape.minor_radius) + 1e-3)


def test_overlapping_bodies_are_named_and_eased_apart(contact):
    bodies = [cube(), box("other", 0.1, (0.06, 0, 0.05)), ball("ball", 0.05, (0.5, 0, 0.02)), floor()]
    with pytest.warns(tachphys.TachphysWarning, match='"cube" and "other".*"ball" and "floor"'):
        result = run(bodies, 1, contact=contact)
    below(np.abs(result.all_bodies.velocity).max(), 0.01)  # too slow to rise 10 µm
    close(result.body("other").position[-1, 0] - result.body("cube").position[-1, 0], 0.1, 1e-3)
    close(result.body("ball").position[-1, 2], 0.05, 1e-3)


def test_a_mixed_heap_settles_without_overlap(tmp_path, contact):
    ell, rng = write_ell(tmp_path / "ell.obj", 0.08), np.random.default_rng(1)
    makers = [
        lambda name, at, **keys: box(name, (0.1, 0.07, 0.04), at, **keys),
        lambda name, at, **keys: ball(name, 0.035, at, **keys),
        lambda name, at, **keys: rod(name, "cylinder", 0.035, 0.08, at, **keys),
        lambda name, at, **keys: rod(name, "capsule", 0.02, 0.08, at, **keys),
        lambda name, at, **keys: torus(name, at, major=0.05, minor=0.015, **keys),
        lambda name, at, **keys: from_file(name, "rigid", ell, at, **keys),
    ]
    bodies = [
        makers[k % 6](f"b{k}", (*rng.uniform(-0.02, 0.02, 2), 0.15 + 0.2 * k), rotation=list(rng.uniform(0, 360, 3)))
        for k in range(12)
    ]
    walls = [floor(f"wall{k}", rotation=[0, 55, 90 * k]) for k in range(4)]
    result = run([*bodies, *walls], 3, contact=contact)
    below(result.summary["max_penetration"], 1e-3)
    below((energy(result) - energy(result)[0]).max(), 1e-3)
    # Nothing resists rolling, or spinning about a point of contact, so round bodies may keep a little motion.
    below(result.all_bodies.kinetic[-1].sum() / energy(result)[0], 1e-3)


@pytest.mark.parametrize("density", [100, 1000, 30000])
@pytest.mark.parametrize("restitution", [0.8, 1])
def test_a_ball_bounces_off_loose_bodies_as_off_the_floor(density, restitution, contact):
    plates = [box(f"plate{k}", (0.2, 0.2, 0.02), (0, 0, 0.01 + 0.02 * k), density=density) for k in range(2)]
    dropped = ball("ball", 0.05, (0.02, 0.01, 1.09), restitution=restitution)
    result = run([dropped, *plates, floor()], 2.2, fps=120, contact=contact)
    heights = peaks(result.body("ball").position[:, 2]) - 0.09
    close(heights[0], restitution**2, 0.02)
    close(heights[1], restitution**4, 0.02)
    below((energy(result) / energy(result)[0]).max() - 1, 1e-3)
    below(drift(result, "plate1", 0), 1e-3)


def test_a_bouncing_ball_comes_to_rest_on_a_loose_body():
    result = run([ball("ball", 0.05, (0, 0, 0.35), restitution=0.7), cube(), floor()], 2.5)
    below(np.ptp(result.body("ball").position[120:, 2]), 1e-6)
    close(result.body("ball").position[-1, 2], 0.15, 1e-3)


def test_a_ball_that_strikes_an_overhang_tips_it_and_adds_no_energy():
    table = box("table", (0.4, 0.4, 0.1), (-0.15, 0, -0.05), "fixed")
    plank = box("plank", (0.4, 0.1, 0.02), (0, 0, 0.01))
    result = run([ball("ball", 0.03, (0.17, 0, 0.5), restitution=1), plank, table], 0.45, fps=240)
    below(20, tilt(result, "plank").max())
    below((energy(result) / energy(result)[0]).max() - 1, 0.01)


@pytest.mark.parametrize("ground", [floor(), box("floor", (8, 1, 0.1), (0, 0, -0.05), "fixed")], ids=["plane", "box"])
def test_rolling_friction_slows_and_holds_a_ball(ground, contact):
    radius, lever = 0.05, 0.002
    rolling = ball("ball", radius, (0, 0, radius), velocity=[0.5, 0, 0], angular_velocity=[0, 10, 0])
    result = run([rolling | {"rolling_friction": lever}, ground], 2.5, contact=contact)
    close(acceleration(result, "ball")[0], -G * lever / radius / 1.4, 5e-3)
    below(drift(result, "ball", 2), 1e-6)
    # It holds up to tan θ = lever / radius: 2.29°.
    resting = [ball("ball", radius, (0, 0, radius)), ground | {"rolling_friction": lever}]
    below(drift(run(resting, 1.5, slope=2.2, contact=contact), "ball", 0), 1e-5)
    pull = np.sin(np.radians(4)) - lever / radius * np.cos(np.radians(4))
    close(acceleration(run(resting, 1.5, slope=4, contact=contact), "ball")[0], G * pull / 1.4, 5e-3)


@pytest.mark.parametrize(("count", "radius", "restitution"), [(5, 0.01, 0.3), (10, 0.001, 0.1), (4, 0.05, 0.7)])
def test_a_column_of_bouncing_balls_ends_stacked(count, radius, restitution, contact):
    column = {"count": [1, 1, count], "spacing": [0, 0, 2 * radius]}
    balls = ball("ball", radius, (0, 0, 5 * radius), restitution=restitution, repeat=column)
    bodies = run([balls, floor()], 2, contact=contact).all_bodies
    below(np.abs(bodies.position[-1, :count, 2] / radius - np.arange(1, 2 * count, 2)).max(), 0.01)
    total = (bodies.kinetic + bodies.potential).sum(1)
    below(total.max() / total[0], 1.001)
