"""Rolling friction under implicit steps, against the closed forms for a body that rolls without slipping."""

from dataclasses import astuple

import numpy as np
import pytest
import trimesh
from rigs import OPTIONS, G, acceleration, ball, below, box, close, drift, floor, rod, run, scene

from tachphys.engine import Engine
from tachphys.errors import InputError
from tachphys.model.bodies import build_bodies

pytestmark = pytest.mark.slow

DYNAMIC = ["backward-euler", "newmark", "tr-bdf2"]
INERTIA = {"ball": 1.4, "cylinder": 1.5}
"""1 + I / mR²."""
ROLLERS = [("ball", 0.05, 0.002), ("ball", 0.004, 0.0004), ("cylinder", 0.05, 0.004), ("cylinder", 0.4, 0.01)]
STIFF = box("stiff", 0.1, (0, 5, 0.05), "soft", young=1e10, resolution=0.1)


def roller(shape, radius, lever, speed=0.0, **keys):
    keys |= {"rolling_friction": lever, "velocity": [speed, 0, 0], "angular_velocity": [0, speed / radius, 0]}
    if shape == "ball":
        return ball("roller", radius, (0, 0, radius), **keys)
    return rod("roller", shape, radius, 3 * radius, (0, 0, radius), rotation=[90, 0, 0], **keys)


def slope_of(share, radius, lever):
    """In degrees: that whose tangent is a share of the steepest that holds."""
    return np.degrees(np.arctan(share * lever / radius))


def pull_down(degrees, radius, lever):
    return G * (np.sin(np.radians(degrees)) - lever / radius * np.cos(np.radians(degrees)))


def check_stopping(shape, radius, lever, others=(), **settings):
    """It is launched so that it stops after a second."""
    slowing = G * lever / radius / INERTIA[shape]
    result = run([roller(shape, radius, lever, slowing), *others, floor()], 1.5, **settings)
    close(acceleration(result, "roller", 0.1, 0.9)[0], -slowing, 5e-3)
    close(result.body("roller").position[-1, 0], slowing / 2, 0.01)
    assert result.summary["unconverged_steps"] == 0
    return result


def check_slopes(shape, radius, lever, others=(), **settings):
    bodies = [roller(shape, radius, lever), *others, floor()]
    below(drift(run(bodies, 1, slope=slope_of(0.97, radius, lever), **settings), "roller", 0), 1e-6)
    steep = slope_of(1.5, radius, lever)
    rolled = run(bodies, 1, slope=steep, **settings)
    close(acceleration(rolled, "roller", 0.1, 1)[0], pull_down(steep, radius, lever) / INERTIA[shape], 5e-3)


@pytest.mark.parametrize("integrator", DYNAMIC)
@pytest.mark.parametrize(("shape", "radius", "lever"), ROLLERS)
def test_a_roller_slows_and_stops(shape, radius, lever, integrator):
    below(drift(check_stopping(shape, radius, lever, integrator=integrator), "roller", 1.1), 1e-6)


@pytest.mark.parametrize("integrator", DYNAMIC)
@pytest.mark.parametrize(("shape", "radius", "lever"), ROLLERS)
def test_a_roller_holds_on_a_gentle_slope_and_rolls_down_a_steep_one(shape, radius, lever, integrator):
    check_slopes(shape, radius, lever, integrator=integrator)


@pytest.mark.parametrize(("shape", "radius", "lever"), ROLLERS)
def test_a_quasi_static_roller_holds_only_on_a_gentle_slope(shape, radius, lever):
    def on(share):
        slope = slope_of(share, radius, lever)
        return run([roller(shape, radius, lever), floor()], 0.5, slope=slope, integrator="quasi-static")

    below(drift(on(0.97), "roller", 0), 1e-6)
    with pytest.raises(InputError, match='nothing holds or damps "roller"'):
        on(2)


@pytest.mark.parametrize(("shape", "radius", "lever"), ROLLERS[::2])
def test_a_far_stiff_body_leaves_rolling_friction_on(shape, radius, lever):
    assert check_stopping(shape, radius, lever, [STIFF]).summary["integrator"] == "tr-bdf2"
    check_slopes(shape, radius, lever, [STIFF])


def test_a_ball_that_spins_on_the_spot_slows_and_a_turntable_takes_it_along():
    radius, lever, spin = 0.05, 0.001, 6.0
    rate = 2.5 * G * lever / radius**2
    top = ball("top", radius, (0, 0, radius), rolling_friction=lever)
    slowed = run([top | {"angular_velocity": [0, 0, spin]}, floor()], 1, integrator="newmark")
    expected = np.maximum(spin - rate * slowed.time, 0)
    below(np.abs(slowed.body("top").angular_velocity[:, 2] - expected).max(), 1e-3 * spin)
    turning = [{"time": k / 4, "rotation": [0, 0, np.degrees(spin * k / 4)]} for k in range(1, 6)]
    taken = run([top, floor(motion=turning)], 1, integrator="newmark")
    below(np.abs(taken.body("top").angular_velocity[:, 2] - (spin - expected)).max(), 1e-3 * spin)


def test_a_ball_that_stops_on_a_free_plank_leaves_both_with_their_common_momentum():
    plank = box("plank", (1, 0.3, 0.02), (0, 0, -0.01), mass=3, friction=0.5)
    bodies = [roller("ball", 0.05, 0.004, 0.4, mass=1, friction=0.5), plank, floor(position=(0, 0, -0.02), friction=0)]
    result = run(bodies, 1, integrator="newmark")
    for name in ("roller", "plank"):
        close(result.body(name).velocity[-1, 0], 0.1, 1e-3)


@pytest.mark.parametrize("integrator", ["backward-euler", "newmark"])
@pytest.mark.parametrize(("radius", "lever"), [(0.05, 0.002), (0.2, 0.012)])
def test_a_finely_faceted_cylinder_under_the_barrier(radius, lever, integrator, tmp_path):
    """The closed forms are for a round body, and the losses at facets fall as they get finer."""
    trimesh.creation.cylinder(radius, 3 * radius, sections=300).export(tmp_path / "drum.obj")

    def on(slope, duration, speed=0.0):
        drum = roller("cylinder", radius, lever, speed, mesh=str(tmp_path / "drum.obj"))
        del drum["shape"]
        return run([drum, floor()], duration, slope=slope, contact="barrier", integrator=integrator)

    slowing, steep = G * lever / radius / 1.5, slope_of(2, radius, lever)
    stopped = on(0, 1.3, slowing)
    close(acceleration(stopped, "roller", 0.1, 0.9)[0], -slowing, 0.02)
    close(stopped.body("roller").position[-1, 0], slowing / 2, 0.02)
    below(drift(on(slope_of(0.9, radius, lever), 1), "roller", 0.2), 0.8 * 2e-4)  # it slips and turns at under 0.1 mm/s
    close(acceleration(on(steep, 0.8), "roller", 0.1, 0.8)[0], pull_down(steep, radius, lever) / 1.5, 0.02)


@pytest.mark.parametrize(("radius", "lever"), [(0.05, 0.001), (0.2, 0.01)])
def test_an_upright_cylinder_on_ice_stops_spinning_under_the_barrier(radius, lever):
    rate = 2 * G * lever / radius**2
    top = rod("top", "cylinder", radius, radius, (0, 0, radius / 2), angular_velocity=[0, 0, rate / 2])
    result = run([top, floor(friction=0, rolling_friction=lever)], 0.8, contact="barrier")
    expected = rate * np.maximum(0.5 - result.time, 0)
    below(np.abs(result.body("top").angular_velocity[:, 2] - expected).max(), 0.01 * rate / 2)


@pytest.mark.parametrize("contact", ["portable", "barrier"])
def test_rolling_goes_on_from_a_checkpoint_bit_for_bit(contact):
    described = scene([roller("ball", 0.05, 0.01, 0.3), floor()], slope=5, integrator="newmark", contact=contact)
    first, second = (Engine(described, build_bodies(described), precision="single", **OPTIONS) for _ in range(2))
    for _ in range(10):
        first.advance()
    second.restore(first.checkpoint())
    for _ in range(30):
        np.testing.assert_equal(astuple(second.advance()), astuple(first.advance()))
    below(abs(second.frame.velocity[0, 0]), 2e-4)
    first.close()
    second.close()


@pytest.mark.small
def test_a_ball_slows_on_any_backend():
    result = run([roller("ball", 0.05, 0.004, 0.3), floor()], 0.1, integrator="backward-euler", dt=0.01, fps=50)
    close(acceleration(result, "roller", 0, 0.1)[0], -G * 0.004 / 0.05 / 1.4, 5e-3)
