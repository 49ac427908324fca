"""Will it stick, slide or fall over? Bodies on a plane, against Coulomb's law."""

import numpy as np
import pytest
from rigs import (
    G,
    acceleration,
    ball,
    below,
    box,
    close,
    coulomb,
    cube,
    drift,
    floor,
    on_slope,
    rod,
    run,
    slab,
    tilt,
)

PLACES = [
    pytest.param({"tilt": "gravity"}, id="tilted gravity", marks=pytest.mark.small),
    pytest.param({"tilt": "plane", "heading": 37}, id="tilted plane"),
    pytest.param({"tilt": "plane", "heading": 200, "away": 10}, id="tilted plane, 10 m out"),
    pytest.param({"tilt": "gravity", "heading": 113, "away": 10}, id="tilted gravity, 10 m out"),
]


def assert_slides(moving, place, share, degrees=30, friction=0.3, **settings):
    bodies, gravity, downhill = on_slope([moving], degrees, **place)
    result = run(bodies, 1.5, gravity=gravity, **settings)
    measured = acceleration(result, moving["name"])
    close(measured @ downhill, coulomb(degrees, friction), share)
    below(np.degrees(np.linalg.norm(np.cross(measured, downhill)) / np.linalg.norm(measured)), 0.05)
    return result


def assert_sticks(moving, place, limit, degrees=20, **settings):
    bodies, gravity, _ = on_slope([moving], degrees, **place)
    result = run(bodies, 7, gravity=gravity, **settings)
    below(drift(result, moving["name"], 2), limit)
    return result


@pytest.mark.parametrize("place", PLACES)
def test_a_cube_sticks(place, contact):
    assert_sticks(cube(friction=0.5), place, 1e-6, contact=contact)


@pytest.mark.parametrize("place", PLACES)
def test_a_cube_slides(place, contact):
    below(assert_slides(cube(friction=0.3), place, 1e-3, contact=contact).summary["max_penetration"], 1e-4)


@pytest.mark.parametrize("place", [place.values[0] for place in PLACES[:3]])
def test_a_slab_sticks(place):
    assert_sticks(slab(friction=0.5), place, 1e-6)


@pytest.mark.parametrize("place", PLACES)
def test_a_slab_slides(place):
    below(assert_slides(slab(friction=0.3), place, 1e-3).summary["max_penetration"], 1e-6)


def test_a_stiff_slab_sticks_far_from_the_origin():
    assert_sticks(slab(friction=0.5, young=1e8, damping=None), {"tilt": "plane", "heading": 200, "away": 10}, 1e-5)


def test_a_stiff_slab_slides_far_from_the_origin():
    assert_slides(slab(friction=0.3, young=1e8, damping=None), {"tilt": "plane", "heading": 200, "away": 10}, 5e-3)


@pytest.mark.parametrize("size", [0.004, 3.0])
def test_the_laws_hold_at_other_sizes(size, contact):
    place = {"tilt": "plane", "heading": 61, "away": 3}
    assert_sticks(box("cube", size, (0, 0, size / 2), friction=0.8, density=7800), place, 1e-6, 35, contact=contact)
    assert_slides(box("cube", size, (0, 0, size / 2), friction=0.15), place, 1e-3, 12, 0.15, contact=contact)


@pytest.mark.parametrize("heading", [0, 29])
def test_the_threshold_is_the_friction_angle(heading, contact):
    degrees, place = np.degrees(np.arctan(0.5)), {"tilt": "plane"}
    assert_sticks(cube(friction=0.51, rotation=[0, 0, heading]), place, 1e-6, degrees, contact=contact)
    assert_slides(cube(friction=0.49, rotation=[0, 0, heading]), place, 1e-2, degrees, 0.49, contact=contact)


@pytest.mark.parametrize("heading", [0, 29])
def test_static_friction_holds_what_kinetic_friction_lets_go(heading, contact):
    keys, place = {"friction": {"static": 0.6, "kinetic": 0.3}, "rotation": [0, 0, heading]}, {"tilt": "plane"}
    assert_sticks(cube(**keys), place, 1e-6, 25, contact=contact)
    assert_sticks(cube(**keys), place, 1e-6, 30.5, contact=contact)
    assert_slides(cube(velocity=[0.1, 0, 0], **keys), place, 1e-3, 25, contact=contact)
    assert_slides(cube(**keys), place, 1e-3, 31.5, contact=contact)


def test_a_slab_has_static_and_kinetic_friction_too():
    keys = {"friction": {"static": 0.9, "kinetic": 0.2}}
    assert_sticks(slab(**keys), {"tilt": "gravity"}, 1e-6, 15)
    assert_slides(slab(velocity=[0.1, 0, 0], **keys), {"tilt": "gravity"}, 1e-3, 15, 0.2)


@pytest.mark.parametrize(
    ("rule", "a", "b", "combined"),
    [
        ("geometric", 0.1, 0.4, 0.2),
        ("average", 0.1, 0.4, 0.25),
        ("min", 0.1, 0.4, 0.1),
        ("max", 0.1, 0.4, 0.4),
        ("product", 0.5, 0.4, 0.2),
        ("geometric", 0, np.inf, 0),
        ("product", np.inf, 0, 0),
        ("min", np.inf, 0.3, 0.3),
        ("product", None, 0.3, 0.3),
        ("product", None, None, 0.5),
    ],
)
def test_coefficients_combine(rule, a, b, combined):
    result = run([cube(friction=a), floor(friction=b)], 1.5, slope=30, friction_combine=rule)
    close(acceleration(result, "cube")[0], coulomb(30, combined), 1e-3)


@pytest.mark.small
def test_a_tall_box_slides_upright_or_topples(contact):
    def standing(friction):
        tall = box("box", (0.1, 0.1, 0.3), (0, 0, 0.15), friction=friction)
        return run([tall, floor()], 1.5, slope=30, contact=contact)

    slippery, rough = standing(0.2), standing(0.8)
    below(tilt(slippery, "box").max(), 0.01)
    close(acceleration(slippery, "box")[0], coulomb(30, 0.2), 1e-3)
    assert tilt(rough, "box")[-1] > 80
    below(rough.summary["max_penetration"], 1e-4)


@pytest.mark.parametrize("heading", [0, 22, 50])
def test_a_cylinder_tips_at_the_same_angle_whichever_way_it_faces(heading, contact):
    limit = np.degrees(np.arctan(0.03 / 0.1))
    for degrees, falls in ((limit - 0.3, False), (limit + 0.3, True)):
        standing = rod("can", "cylinder", 0.03, 0.2, (0, 0, 0.1), friction=0.9, rotation=[0, 0, heading])
        result = run([standing, floor()], 2, slope=degrees, contact=contact)
        assert tilt(result, "can").max() > 45 if falls else tilt(result, "can").max() < 0.01


@pytest.mark.small
def test_a_sphere_rolls_down_at_five_sevenths(contact):
    result = run([ball("ball", 0.05, (0, 0, 0.05)), floor()], 1.5, slope=20, contact=contact)
    close(acceleration(result, "ball")[0], 5 / 7 * G * np.sin(np.radians(20)), 5e-3)


@pytest.mark.parametrize("friction", [0.3, np.inf])
def test_a_launched_sphere_ends_rolling_at_five_sevenths(friction, contact):
    result = run([ball("ball", 0.05, (0, 0, 0.05), velocity=[2, 0, 0], friction=friction), floor()], 1, contact=contact)
    close(result.body("ball").velocity[-1, 0], 2 * 5 / 7, 5e-3)
    close(result.body("ball").angular_velocity[-1, 1], 2 * 5 / 7 / 0.05, 5e-3)


@pytest.mark.parametrize("dt", [0.004, 0.001, 0.00025])
@pytest.mark.parametrize("heading", [0, 33])
def test_a_launched_box_stops_where_coulomb_says(dt, heading, contact):
    way = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0])
    flat = box("box", (0.2, 0.15, 0.05), (0, 0, 0.025), velocity=list(2 * way), friction=0.3)
    path = run([flat, floor()], 1, dt=dt, contact=contact).body("box").position
    below(np.linalg.norm(path[-1] - path[0] - way * 2**2 / (2 * 0.3 * G)) / 0.68, 0.01)
    below(path[:, 2].max() - 0.025, 1e-4)
