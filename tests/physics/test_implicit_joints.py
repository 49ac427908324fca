"""Joints in implicit steps."""

import mechanisms
import numpy as np
import padded
import pytest
import rigs
from mechanisms import joint, point
from rigs import G, below, box, close
from scipy.special import ellipk

import tachphys

pytestmark = pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
SECOND_ORDER = ["newmark", "tr-bdf2"]
MODELS = ["portable", pytest.param("barrier", marks=pytest.mark.long)]
UP = [0, 0, 1]


def run(bodies, joints, duration, integrator="tr-bdf2", **simulation):
    return padded.run(bodies, joints, duration, integrator=integrator, **simulation)


def energy(result, bodies):
    return sum(result.body(body["name"]).kinetic + result.body(body["name"]).potential for body in bodies)


def pendulum(kind, length, angle):
    bob = box("bob", 0.02, length * np.array([np.sin(angle), 0, -np.cos(angle)]), mass=1)
    pivot = {"parent_anchor": [0, 0, 0]} if kind == "distance" else {"anchor": [0, 0, 0]}
    return [bob], [joint("pivot", kind, "bob", **pivot)]


def weight_on_slider(duration, integrator="tr-bdf2", **keys):
    slider = joint("rail", "slider", "weight", axis=UP, **keys)
    return run([box("weight", 0.1, (0, 0, 0), mass=1)], [slider], duration, integrator).joint("rail")


@pytest.mark.parametrize("contact", MODELS)
@pytest.mark.parametrize(
    ("integrator", "kind"),
    [("newmark", "hinge"), ("tr-bdf2", "distance"), pytest.param("tr-bdf2", "ball", marks=pytest.mark.long)],
)
def test_a_pendulum_keeps_its_period_and_swing(integrator, kind, contact):
    length, angle = 0.1, 1.0
    gyration = length**2 + 0.02**2 / 6 * (kind != "distance")
    period = 4 * np.sqrt(gyration / (G * length)) * ellipk(np.sin(angle / 2) ** 2)
    bodies, joints = pendulum(kind, length, angle)
    result = run(bodies, joints, 10 * period, integrator, contact=contact)
    x = result.body("bob").position[:, 0]
    k = np.flatnonzero((x[:-1] > 0) & (x[1:] <= 0))
    close(np.diff(k + x[k] / (x[k] - x[k + 1])).mean() / 60, period, 1e-3)
    close(np.arccos(-energy(result, bodies)[-1] / (G * length)), angle, 0.01)


@pytest.mark.parametrize("kind", ["hinge", "distance"])
def test_a_quasi_static_pendulum_hangs_straight_down(kind):
    result = run(*pendulum(kind, 0.3, 1.0), 0.02, "quasi-static")
    below(np.abs(result.body("bob").position[-1] - [0, 0, -0.3]).max(), 1e-4)
    close(result.joint("pivot").force[-1, 2], G, 1e-3)


@pytest.mark.parametrize("integrator", SECOND_ORDER)
def test_a_chain_with_a_heavy_end_neither_stretches_nor_gains(integrator):
    bodies, joints = mechanisms.chain(1000)
    result = run(bodies, joints, 0.7, integrator)
    tails, heads = ([point(result, body["name"], [x, 0, 0]) for body in bodies] for x in (-0.05, 0.05))
    below(np.linalg.norm(np.subtract(tails, [0 * heads[0], *heads[:-1]]), axis=2).sum(0).max(), 1e-4)
    below(energy(result, bodies).max() / (100 * G * 0.95), 0.005)


@pytest.mark.parametrize("contact", MODELS)
@pytest.mark.parametrize("integrator", ["tr-bdf2", "backward-euler", "quasi-static"])
def test_a_four_bar_stays_closed_and_its_motor_does_no_net_work(integrator, contact):
    bodies, joints = mechanisms.four_bar(a={"motor": {"velocity": 2 * np.pi}})
    result = run(bodies, joints, 2, integrator, contact=contact)
    _, b, c, d = mechanisms.CORNERS
    ends = point(result, "coupler", [np.linalg.norm(c - b) / 2, -0.01, 0])
    below(np.abs(ends - point(result, "rocker", [np.linalg.norm(c - d) / 2, -0.02, 0])).max(), 1e-5)
    crank = result.joint("a")
    close(crank.position[-1], 4 * np.pi, 1e-4)
    below(abs(crank.effort[-60:].mean()) / np.abs(crank.effort[-60:]).max(), 0.02)


@pytest.mark.parametrize("geared", [False, True])
@pytest.mark.parametrize("integrator", ["tr-bdf2", "quasi-static"])
def test_jaws_hold_a_part_just_above_the_force_that_it_needs(integrator, geared):
    result = run(*mechanisms.jaws(1.05, geared=geared), 1, integrator)
    below(np.abs(result.body("part").position[:, 2]).max(), 1e-7)


@pytest.mark.long
def test_jaws_under_the_barrier_report_the_weight_that_they_hold():
    result = run(*mechanisms.jaws(1.5), 0.2, contact="barrier")
    close(result.body("part").force[-6:, 2].mean(), 0.5 * G, 0.01)


@pytest.mark.parametrize("integrator", SECOND_ORDER)
def test_a_part_falls_through_jaws_that_press_too_little(integrator):
    result = run(*mechanisms.jaws(0.8), 0.3, integrator)
    close(result.body("part").velocity[-1, 2], -0.2 * G * 0.3, 0.005)


@pytest.mark.parametrize("integrator", [*SECOND_ORDER, "quasi-static"])
@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_a_joint_under_its_friction_does_not_move(integrator, kind):
    bodies, (pivot,) = pendulum(kind, 0.2, np.pi / 2)
    result = run(bodies, [pivot | {"friction": 1.02 * 0.2 * G * (1 if kind == "hinge" else 1.5)}], 0.5, integrator)
    below(np.abs(result.joint("pivot").position).max(), 1e-7)
    close(result.joint("pivot").torque[-1, 1], -0.2 * G, 1e-3)


@pytest.mark.parametrize("integrator", SECOND_ORDER)
def test_armature_damping_and_springs_follow_their_closed_forms(integrator):
    close(weight_on_slider(0.3, integrator, armature=3).position[-1], -G / 4 * 0.3**2 / 2, 1e-3)
    close(weight_on_slider(0.1, integrator, damping=5e4).velocity[-1], -G / 5e4, 1e-3)
    sprung = weight_on_slider(0.2, integrator, spring={"stiffness": 1e4})
    below(np.abs(sprung.position * 1e4 / G + 1 - np.cos(100 * np.arange(13) / 60)).max(), 0.04)


@pytest.mark.parametrize("integrator", [*SECOND_ORDER, "backward-euler", "quasi-static"])
def test_limits_and_motors_end_where_they_should(integrator):
    stopped = weight_on_slider(0.3, integrator, limits=[-0.1, 1])
    below(abs(stopped.position[-1] + 0.1) + abs(stopped.velocity[-1]), 1e-6)
    close(stopped.force[1:, 2].mean(), G, 1e-3)  # it starts and ends at rest
    stalled = weight_on_slider(0.3, integrator, limits=[-1, 0.02], motor={"velocity": 0.2, "max_force": 30})
    close(stalled.position[-1], 0.02, 1e-4)
    close(stalled.effort[-1], 30, 1e-4)
    led = weight_on_slider(0.3, integrator, motor={"position": [[0, 0], [0.2, 0.1]]})
    close(led.position[6], 0.05, 1e-4)
    close(led.effort[-1], G, 1e-3)
    servo = weight_on_slider(0.3, integrator, motor={"position": 0.01, "stiffness": 1e4, "damping": 200})
    close(servo.position[-1], 0.01 - G / 1e4, 1e-4)


def test_a_coupling_makes_an_atwood_machine():
    bodies = [box("light", 0.1, (0, 0, 0), mass=1), box("heavy", 0.1, (1, 0, 0), mass=3)]
    rising = joint("rising", "slider", "light", axis=UP, limits=[-1, 0.5])
    joints = [rising, joint("falling", "slider", "heavy", axis=UP, mimic={"joint": "rising", "ratio": -1})]
    close(run(bodies, joints, 0.3).joint("rising").position[-1], G / 2 * 0.3**2 / 2, 1e-3)
    close(run(bodies, joints, 0.02, "quasi-static").joint("rising").position[-1], 0.5, 1e-5)


def test_a_free_mechanism_keeps_its_momenta_and_energy():
    bodies = [
        box("a", (0.2, 0.05, 0.02), (-0.1, 0, 0), velocity=[0, 0.4, 0.2], angular_velocity=[3, 2, -4]),
        box("b", (0.2, 0.01, 0.04), (0.1, 0, 0)),
    ]
    result = run(bodies, [joint("knee", "ball", "b", [0, 0, 0], parent="a")], 1, "newmark", gravity=[0, 0, 0])
    momentum = 0
    for name in "ab":
        body, mass = result.body(name), rigs.described(result, name)["mass"]
        momentum += rigs.spin_momentum(result, name) + mass * np.cross(body.position, body.velocity)
    below(np.abs(momentum - momentum[0]).max() / np.abs(momentum[0]).max(), 2e-4)
    close(energy(result, bodies)[-1], energy(result, bodies)[0], 1e-3)


@pytest.mark.long
@pytest.mark.parametrize("integrator", SECOND_ORDER)
def test_a_pendulum_bounces_off_a_wall(integrator):
    bob, length, angle = rigs.ball("bob", 0.02, (0.3 * np.sin(1), 0, -0.3 * np.cos(1)), mass=1, restitution=0.7), 0.3, 1
    bodies = [bob, box("wall", 0.1, (-0.07, 0, -length), "fixed")]
    result = run(bodies, [joint("pivot", "hinge", "bob", [0, 0, 0])], 0.5, integrator)
    close(energy(result, [bob])[-1] + G * length, 0.7**2 * G * length * (1 - np.cos(angle)), 0.02)


def test_the_barrier_refuses_a_bounce_among_joints():
    bodies, joints = pendulum("hinge", 0.1, 1)
    with pytest.raises(tachphys.InputError, match='a scene with joints cannot bounce, and "bob" has a restitution'):
        run([bodies[0] | {"restitution": 0.5}], joints, 1, contact="barrier")


def test_a_slider_that_lies_in_a_table_is_carried_by_its_joint():
    bodies = [box("slide", 0.1, (0, 0, 0.049), friction=0.5), box("table", (1, 1, 0.1), (0, 0, -0.05), "fixed")]
    with pytest.warns(tachphys.TachphysWarning, match="start overlapping"):
        result = run(bodies, [joint("rail", "slider", "slide", axis=[1, 0, 0], motor={"force": 1})], 0.2)
    close(result.joint("rail").velocity[-1], 0.2, 1e-3)


def test_a_step_that_has_not_converged_says_so():
    scene = padded.scene(*mechanisms.jaws(3, geared=True), 0.02, solver={"iterations": 1}, integrator="newmark")
    with pytest.warns(tachphys.TachphysWarning) as told:
        result = tachphys.run(scene, **rigs.OPTIONS)
    assert any("has not converged" in str(warning.message) for warning in told)
    assert result.summary["unconverged_steps"] > 0


def test_a_restored_mechanism_goes_on_bit_for_bit(tmp_path):
    def finish(simulation):
        for _ in range(5):
            simulation.step()
        return np.concatenate([simulation.body("rocker").position, simulation.joint("c").force]).tobytes()

    bodies, joints = mechanisms.four_bar("ball", a={"motor": {"force": 0.02}, "armature": 1e-4}, d={"friction": 0.002})
    scene = padded.scene(bodies, joints, 1, integrator="tr-bdf2")
    with tachphys.Simulation(scene, **rigs.OPTIONS) as first:
        finish(first)
        first.save(tmp_path / "state")
        expected = finish(first)
    with tachphys.Simulation(scene, **rigs.OPTIONS) as second:
        second.restore(tmp_path / "state")
        assert finish(second) == expected
