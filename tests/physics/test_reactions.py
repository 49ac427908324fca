"""The forces that an engineer reads: contact force, torque, pin force and peak force."""

import numpy as np
import pytest
from rigs import G, ball, below, box, close, cube, floor, run, simulation, slab

STATIC = {"integrator": "quasi-static", "dt": 0.1, "fps": 10}


@pytest.mark.small
def test_weights_fourteen_orders_apart_are_each_read_to_a_hundredth_of_a_percent(contact):
    masses, bodies = [3e-9, 2e-4, 7.0, 4e5], []
    for k, mass in enumerate(masses):
        bodies += [box(f"weight{k}", 0.1, (k + 0.03, 0, 0.05), mass=mass), box(f"pad{k}", 0.4, (k, 0, -0.2), "fixed")]
    result = run(bodies, 0.1, fps=20, contact=contact)
    for k, mass in enumerate(masses):
        pad = result.body(f"pad{k}")
        close(pad.force[-1, 2], -mass * G, 1e-4)
        close(pad.torque[-1, 1], 0.03 * mass * G, 1e-3)
        close(pad.peak_force[-1], mass * G, 1e-3)


@pytest.mark.slow
def test_a_plate_feels_all_of_a_squeeze_that_dwarfs_the_weight():
    rubber = box("rubber", 0.02, (0, 0, 0.01), "soft", resolution=0.01, young=2e7, poisson=0.3, friction=0)
    plate = box("plate", (0.1, 0.1, 0.01), (0.01, 0, 0.025), "fixed")
    plate["motion"] = [{"time": 0.1, "position": [0.01, 0, 0.02498]}]
    with simulation([rubber, plate, floor()], **STATIC) as live:
        live.step()
        contacts, force = live.contacts(), live.body("plate").force[2]
        close(force, 2e7 * 1e-3 * 0.02**2, 0.01)
        close(force, -contacts.force[contacts.body_b == 1, 2].sum(), 1e-4)
        close(live.body("plate").torque[1], 0.01 * force, 1e-3)


@pytest.mark.parametrize("integrator", ["symplectic", pytest.param("tr-bdf2", marks=pytest.mark.slow)])
def test_torque_is_the_change_of_angular_momentum_and_the_floor_feels_its_opposite(integrator):
    thrown = ball("ball", 0.05, (0, 0, 0.06), velocity=[1, 0, -1], restitution=0.5, rolling_friction=1e-3, mass=2)
    result = run([thrown, floor()], 0.5, fps=100, integrator=integrator)
    moving, ground = result.body("ball"), result.body("floor")
    gained = 0.4 * 2 * 0.05**2 * moving.angular_velocity[-1, 1]
    close(moving.torque[:, 1].sum() / 100, gained, 1e-3)
    # About the floor's origin, gravity and the floor make up the ball's whole change.
    orbit = 2 * np.cross(moving.position, moving.velocity)[:, 1]
    by_gravity = np.trapezoid(2 * G * moving.position[:, 0], result.time)
    close(-ground.torque[:, 1].sum() / 100, gained + orbit[-1] - orbit[0] - by_gravity, 0.02)


def test_the_peak_of_a_rigid_landing_is_its_impulse_over_a_step():
    falling = cube(position=(0, 0, 0.05), velocity=[0, 0, -2], mass=3)
    result = run([falling, floor()], 0.1, fps=10, dt=1e-3)
    for name in ("cube", "floor"):
        close(result.body(name).peak_force[1], 3 * (2 / 1e-3 + G), 1e-3)
    close(result.body("cube").force[1, 2], 3 * (2 / 0.1 + G), 1e-3)


def test_friction_spins_a_soft_body_down_by_the_torque_that_is_reported():
    spinning = slab(angular_velocity=[0, 0, 3], velocity=[1, 0, 0], resolution=0.05, young=1e6, friction=0.2)
    body = run([spinning, floor()], 0.2, fps=10).body("slab")
    inertia = 2 * body.kinetic[0] / 9 - 2 / 9  # of its lumped masses, from the energy that it starts with
    close(body.torque[:, 2].sum() / 10, inertia * (body.angular_velocity[-1, 2] - 3), 0.01)


@pytest.mark.parametrize(
    "integrator", ["symplectic", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tr-bdf2", "newmark"))]
)
def test_pins_carry_the_weight_and_the_inertia_of_what_hangs_on_a_rising_hook(integrator):
    pin = {"min": [-1, -1, 0.049], "max": [1, 1, 1], "body": "hook"}
    hanging = box("bar", (0.05, 0.05, 0.1), (0, 0, 1), "soft", young=1e6, resolution=0.025, mass=0.5, pin=[pin])
    hook = floor("hook", motion=[{"time": 0.02}, {"time": 1.02, "position": [0, 0, 0.2]}])
    result = run([hanging, hook], 0.1, fps=50, integrator=integrator)
    bar = result.body("bar")
    close(bar.pin_force[:, 2].sum() / 50, 0.5 * (G * 0.1 + bar.velocity[-1, 2]), 2e-3)
    below(np.abs(bar.pin_force + result.body("hook").pin_force).max(), 1e-5)
    assert not bar.force.any()


@pytest.mark.slow
def test_the_barrier_gives_a_small_support_the_moment_of_a_load_off_its_centre():
    plate, post = box("plate", (0.4, 0.4, 0.02), (0.03, 0, 0.01), mass=2), box("post", 0.1, (0, 0, -0.05), "fixed")
    close(run([plate, post], 0.2, contact="barrier").body("post").torque[-1, 1], 0.03 * 2 * G, 0.01)
