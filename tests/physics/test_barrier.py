"""The barrier model: nothing ever intersects, by ipctk's test, and friction creeps by the documented amount."""

import ipctk
import numpy as np
import pytest
from rigs import acceleration, ball, box, close, coulomb, cube, drift, floor, on_slope, run, slab, torus

from tachphys.errors import InputError, SimulationError

pytestmark = pytest.mark.slow

BARRIER = {"contact": "barrier", "dt": 0.01, "fps": 100}


def assert_apart(result):
    triangles = result.topology.triangles
    for frame in range(1, len(result.time)):
        points = result.fields(frame).points
        assert not ipctk.has_intersections(ipctk.CollisionMesh(points, ipctk.edges(triangles), triangles), points)


@pytest.mark.parametrize("young", [1e5, 1e7])
@pytest.mark.parametrize("integrator", ["auto", "backward-euler"])
def test_a_ball_at_50_metres_a_second_stays_on_its_side_of_a_thin_plate(integrator, young):
    thrown = ball("ball", 0.05, (0.01, 0.02, 0.3), "soft", young=young, velocity=[0, 0, -50], resolution=0.03)
    plate = box("plate", (2, 2, 0.001), (0, 0, 0), "fixed")
    result = run([thrown, plate], 0.04, frames=True, integrator=integrator, **BARRIER)
    assert_apart(result)
    assert min(result.fields(frame).points[:-8, 2].min() for frame in range(5)) > 0.0005


def test_soft_rigid_and_driven_bodies_never_intersect():
    bodies = [
        torus("ring", (0, 0, 0.06), "soft", young=1e5, resolution=0.04, rotation=[10, 0, 0]),
        box("strip", (0.01, 0.05, 0.3), (0.02, 0, 0.3), "soft", young=2e4, resolution=0.025, rotation=[0, 8, 0]),
        box("brick", (0.08, 0.05, 0.04), (-0.09, 0.01, 0.2), rotation=[20, 30, 40], velocity=[0, 0, -2]),
        box("die", 0.04, (-0.1, 0, 0.3), rotation=[40, 10, 0], angular_velocity=[5, 9, 0]),
        box(
            "paddle",
            (0.01, 0.4, 0.1),
            (0.2, 0, 0.052),
            "fixed",
            motion=[{"time": 0.5, "position": [0.1, 0, 0.052], "rotation": [0, 0, 20]}],
        ),
        box("table", (2, 2, 0.01), (0, 0, -0.005), "fixed"),
    ]
    result = run(bodies, 0.5, frames=True, contact="barrier")
    assert_apart(result)
    assert result.summary["unconverged_steps"] == 0
    assert result.body("ring").position[-1, 0] < -0.02


@pytest.mark.parametrize("moving", [cube, slab, lambda **keys: slab(young=1e9, **keys)])
def test_it_slides_by_coulombs_law_and_creeps_by_its_own(moving):
    name, creep_speed = moving()["name"], 1e-4 if moving is cube else 2.5e-5
    bodies, gravity, downhill = on_slope([moving(friction=0.3)], 30)
    close(acceleration(run(bodies, 1.5, gravity=gravity, **BARRIER), name) @ downhill, coulomb(30, 0.3), 0.01)
    bodies, gravity, _ = on_slope([moving(friction=0.5)], 20)
    expected = creep_speed * (1 - np.sqrt(1 - np.tan(np.radians(20)) / 0.5))
    close(drift(run(bodies, 2, gravity=gravity, **BARRIER), name, 1), expected, 0.02)


@pytest.mark.small
def test_a_small_slab_slides_over_a_box_on_any_backend():
    bodies = [slab(resolution=0.1, young=1e6, friction=0.3), box("table", (1, 1, 0.1), (0.3, 0.05, -0.05), "fixed")]
    result = run(bodies, 0.08, slope=30, frames=True, **BARRIER)
    close(acceleration(result, "slab", 0.04, 0.08)[0], coulomb(30, 0.3), 0.01)
    assert_apart(result)


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (floor(position=(0, 0, 0.001)), "floor"),
        (box("post", (0.01, 0.01, 1), (0.03, 0.04, 0), "fixed"), "post"),
        (box("vault", 1, (0, 0, 0), "fixed"), "vault"),
        (box("twin", 0.1, (0.14, 0, 0), "soft", young=1e5, resolution=0.05), "twin"),
    ],
)
def test_bodies_that_start_intersecting_are_named(other, named):
    with pytest.raises(InputError, match=f'"slab" and "{named}" start'):
        run([slab(resolution=0.05), other], 0.1, **BARRIER)


def test_a_rigid_body_with_no_room_is_reported():
    press = floor("press", (0, 0, 0.11), rotation=[180, 0, 0], motion=[{"time": 0.1, "position": [0, 0, 0.05]}])
    with pytest.raises(SimulationError, match='"cube" has no room'):
        run([cube(), floor(), press], 0.1, **BARRIER)
