"""The step follows what drives the scene, and costs nothing where that is slow, far or at rest."""

import itertools
import math
import warnings

import numpy as np
import pytest
from rigs import OPTIONS, G, ball, below, box, close, cube, floor, run, scene, simulation, slab

import tachphys
from tachphys.simulation.batch import run_together
from tachphys.validation.bodies import WEIGHTLESS, grain

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::tachphys.TachphysWarning")]
IMPLICIT = [{"integrator": "newmark"}, {"integrator": "tr-bdf2"}, {"contact": "barrier"}]
SETTINGS = pytest.mark.parametrize("settings", [{}, {"contact": "impulse"}, *IMPLICIT], ids=str)


def blade(spin, length, **keys):
    turning = [{"time": 1, "rotation": [0, 0, math.degrees(spin)]}]
    return box("blade", (length, length / 200, length / 5), (0, 0, 0), "fixed", **{"motion": turning} | keys)


def tapping(start, height, time):
    moves = [{"time": start + k * time, "position": [0, 0, height * (k == 1)]} for k in range(3)]
    return floor(motion=moves)


def hop(result, name="cube"):
    """The height that its energy at the end would give it."""
    body = result.body(name)
    return body.position[-1, 2] - body.position[0, 2] + body.velocity[-1, 2] ** 2 / (2 * G)


@pytest.mark.parametrize(
    ("make", "spin", "length"), [(ball, 700, 0.4), (ball, 40, 6), (ball, 3000, 0.02), (grain, 500, 1)]
)
def test_a_blade_flings_what_it_meets(make, spin, length):
    """With no friction the ball slides out along the blade as x'' = ω² x, with its centre a distance d before it."""
    radius, start, bearing, sweep = length / 60, length / 8, 0.9, 1.5
    place = start * np.array([math.cos(bearing), math.sin(bearing), 0])
    bodies = [make("ball", radius, place, friction=0), blade(spin, length)]
    result = run(bodies, (bearing + sweep) / spin, fps=spin / (bearing + sweep), **WEIGHTLESS)
    d = radius + length / 400
    x, angle = math.sqrt(start**2 - d**2), sweep + math.asin(d / start)
    along, outwards = x * math.cosh(angle) + d * math.sinh(angle), x * math.sinh(angle) + d * math.cosh(angle)
    close(np.linalg.norm(result.body("ball").velocity[-1]), spin * math.hypot(along, outwards - d), 0.02)


@SETTINGS
def test_a_brief_keyframe_throws_a_box(settings):
    close(hop(run([cube(), tapping(0.04321, 0.0006, 0.0004)], 0.1, **settings)), 0.0006 + 1.5**2 / (2 * G), 0.03)


@pytest.mark.parametrize(("start", "time"), [(0.05, 1e-5), (0.05 - 1e-4, 2e-4), (0.0333333, 3e-3)])
@pytest.mark.parametrize("dt", [None, 5e-4])
def test_steps_end_on_keyframes_wherever_they_fall(start, time, dt):
    close(hop(run([cube(), tapping(start, time, time)], 0.1, dt=dt)), time + 1 / (2 * G), 0.005)


def test_a_jolt_is_resolved_for_a_soft_body():
    """While the wave has not come back, a bar on a floor that moves at v feels ρ c v for each unit of area."""
    bar = box("bar", (0.02, 0.02, 0.4), (0, 0, 0.2), "soft", young=1e6, poisson=0, resolution=0.01, friction=0)
    bodies = [bar | {"damping": {"stiffness": 0}}, tapping(0.0013, 0.0005, 0.005)]
    result = run(bodies, 0.01, fps=100, **WEIGHTLESS)
    close(result.body("bar").velocity[-1, 2], math.sqrt(1e6 / 1000) * 0.0005 / 0.4, 0.02)
    assert result.summary["steps"] > 200


def point_on_a_feeder(across, up, frequency, friction, cycles, keyframes=20_000):
    """How far a point mass gets, from 20,000 steps in each period of a sine that is straight between keyframes."""
    dt, keys = 1 / (20_000 * frequency), np.arange(cycles * keyframes + 1) / keyframes
    path = np.interp(np.arange(20_000 * cycles + 1) / 20_000, keys, np.sin(2 * np.pi * keys))
    x = z = u = w = 0.0
    for before, phase in itertools.pairwise(path.tolist()):
        w -= G * dt
        push = max((up * phase - z) / dt - w, 0.0)
        slip = across * (phase - before) / dt - u
        u, w = u + max(-friction * push, min(slip, friction * push)), w + push
        x, z = x + u * dt, z + w * dt
    return x


def feeder(frequency, lift, angle, friction):
    up = lift * G / (2 * math.pi * frequency) ** 2
    shaking = {"amplitude": [up / math.tan(math.radians(angle)), 0, up], "frequency": frequency}
    return [box("part", (0.02, 0.012, 0.003), (0, 0, 0.0015)), floor(friction=friction, oscillation=shaking)]


@pytest.mark.parametrize(
    ("keys", "settings"),
    [
        ((50, 2.1, 15, 0.5), {}),
        ((120, 1.3, 30, 0.35), {"contact": "impulse"}),
        ((30, 0.5, 10, 0.3), {}),
        ((60, 1.81, 30, 0.4), {"integrator": "tr-bdf2"}),
    ],
)
def test_a_feeder_has_the_speed_of_a_point_mass(keys, settings):
    bodies, (frequency, _, _, friction) = feeder(*keys), keys
    across, _, up = bodies[1]["oscillation"]["amplitude"]
    result = run(bodies, 6 / frequency, fps=4 * frequency, **settings)
    close(result.body("part").position[-1, 0], point_on_a_feeder(across, up, frequency, friction, 6), 0.03)


def test_a_feeder_of_keyframes_is_followed_too():
    part, track = feeder(50, 1.4, 25, 0.5)
    across, _, up = track.pop("oscillation")["amplitude"]
    phases = np.sin(2 * np.pi * np.arange(1, 1201) / 200)
    track["motion"] = [{"time": (k + 1) / 10_000, "position": [across * s, 0, up * s]} for k, s in enumerate(phases)]
    result = run([part, track], 0.12, fps=50)
    close(result.body("part").position[-1, 0], point_on_a_feeder(across, up, 50, 0.5, 6, 200), 0.03)
    assert result.summary["steps"] > 3 * len(phases)


@pytest.mark.parametrize("settings", [{}, {"integrator": "newmark"}], ids=str)
def test_a_driver_that_is_slow_far_or_at_rest_costs_no_steps(settings):
    def steps(*drivers):
        return run([cube(), floor(), *drivers], 0.2, fps=100, **settings).summary["steps"]

    far = {"position": [20, 0, 1]}
    hum = {"amplitude": [0, 0, 1e-3], "frequency": 45}
    alone = steps(blade(0, 1, motion=[]) | far)
    assert steps(blade(600, 1) | far, blade(0, 1, motion=[], oscillation=hum) | far | {"name": "shaker"}) == alone
    overhead = {"position": [0, 0, 0.21]}
    assert steps(blade(1, 1) | overhead) == alone
    late = [{"time": 0.19}, {"time": 0.2, "rotation": [0, 0, 30]}]
    assert alone < steps(blade(0, 1, motion=late) | overhead) < alone + 400


def test_a_far_driver_reports_its_true_velocity():
    result = run([cube(), floor(), blade(5000, 0.1) | {"position": [50, 0, 1]}], 0.05)
    np.testing.assert_allclose(result.body("blade").angular_velocity[:, 2], 5000, rtol=1e-5)


def test_a_body_that_falls_from_afar_is_still_met():
    paddle = box("paddle", (0.02, 0.5, 3), (0, 0, 0), "fixed", oscillation={"amplitude": [0.1, 0, 0], "frequency": 25})
    result = run([ball("ball", 0.02, (0.05, 0, 6), velocity=[0, 0, -40], friction=0), paddle], 0.2, fps=120)
    # Whatever the phase, it is thrown off at no more than the paddle's top speed, on the side where it fell.
    assert 0 < abs(result.body("ball").velocity[-1, 0]) < 1.03 * 0.1 * 2 * math.pi * 25


@pytest.mark.parametrize("load", [cube(), slab()], ids=["rigid", "soft"])
def test_uneven_steps_leave_the_forces_alone(load):
    jerks = [{"time": 0.8 + k / 97, "position": [1e-4 * k * k, 0, -0.002]} for k in range(10)]
    neighbour = floor("neighbour", (0, 0, -0.002), motion=jerks)
    body = run([load, floor(), neighbour], 1).body(load["name"])
    weight = body.force[47, 2]
    np.testing.assert_allclose(body.force[48:, 2], weight, rtol=0.01)
    np.testing.assert_allclose(body.peak_force[48:], weight, rtol=0.02)


def test_a_box_on_a_barrier_stays_put_when_the_steps_shorten():
    starting = [{"time": 0.0504}, {"time": 0.15, "rotation": [0, 0, 3600]}]
    bodies = [cube(), floor(), blade(0, 0.3, motion=starting) | {"position": [0, 0, 0.15]}]
    below(np.ptp(run(bodies, 0.06, fps=300, contact="barrier").body("cube").position[5:, 2]), 5e-5)


def test_a_step_that_is_too_long_for_a_driver_gets_one_warning():
    bodies = [ball("ball", 0.02, (0.1, 0.2, 0)), blade(300, 1)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        run(bodies, 0.05, dt=1e-3, **WEIGHTLESS)
    (warning,) = (str(each.message) for each in caught if 'too long for the motion of "blade"' in str(each.message))
    run(bodies, 0.05, dt=float(warning.split()[-3]), **WEIGHTLESS)
    run([bodies[0] | {"position": [30, 0, 0]}, bodies[1]], 0.05, dt=1e-3, **WEIGHTLESS)


def test_step_scale_shortens_every_step():
    bodies = feeder(50, 2.1, 15, 0.5)
    for described in (bodies, [cube(), floor()], [slab(), floor()]):
        whole, half = (run(described, 0.04, fps=200, step_scale=scale).summary["steps"] for scale in (1, 0.5))
        close(half, 2 * whole, 0.02)


def test_a_batch_and_a_checkpoint_keep_the_bits():
    def variant(friction, height):
        return scene([cube(position=(0, 0, height), friction=friction), tapping(0.0333, 0.004, 0.0009)], 0.1)

    scenes = [variant(0.2, 0.05), variant(0.7, 0.05), variant(0.2, 0.056), variant(0.2, 9)]
    with warnings.catch_warnings(action="ignore"):
        endings = run_together(scenes, **OPTIONS)
    for described, ending in zip(scenes, endings, strict=True):
        alone = tachphys.run(described, frames=False, **OPTIONS)
        assert ending.steps == alone.summary["steps"]
        np.testing.assert_array_equal(ending.last.position, alone.all_bodies.position[-1])
    bodies = [cube(), tapping(0.033, 0.004, 0.0009)]
    with simulation(bodies) as first, simulation(bodies) as second:
        first.step()
        first.step()
        second._engine.restore(first._engine.checkpoint())
        for _ in range(3):
            np.testing.assert_array_equal(first._engine.advance().position, second._engine.advance().position)
