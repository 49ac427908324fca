"""Joints against closed forms, with default settings."""

import numpy as np
import pytest
import rigs
from mechanisms import CORNERS, bar, chain, four_bar, jaws, joint, point, run, scene
from rigs import G, below, box, close
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import tachphys
from tachphys import InputError, TachphysWarning

ORIGIN, WEIGHTLESS = [0, 0, 0], {"gravity": [0, 0, 0]}
ARM = [box("arm", (0.2, 0.02, 0.02), (0.1, 0, 0), mass=1)]
ARM_INERTIA, ARM_TORQUE = (0.2**2 + 0.02**2) / 12 + 0.1**2, G * 0.1
"""About a hinge at its end, and of its weight while it is level."""


def hinged(duration, kind="hinge", simulation=None, **keys):
    result = run(ARM, [joint("pin", kind, "arm", ORIGIN, **keys)], duration, **simulation or {})
    return result.time, result.joint("pin")


def energy(result):
    return (result.all_bodies.kinetic + result.all_bodies.potential).sum(1)


@pytest.mark.parametrize(("length", "degrees"), [(1.0, 60), (0.05, 10), (0.3, 150)])
def test_a_pendulum_keeps_its_period_and_its_swing(length, degrees):
    swing, inertia = np.radians(degrees), (length**2 + (length / 20) ** 2) / 12 + length**2 / 4
    period = 4 * np.sqrt(inertia / (G * length / 2)) * ellipk(np.sin(swing / 2) ** 2)
    centre = length / 2 * np.array([np.sin(swing), 0, -np.cos(swing)])
    rod = box("rod", (length / 20, length / 20, length), centre, rotation=[0, -degrees, 0], mass=1)
    result = run([rod], [joint("pin", "hinge", "rod", ORIGIN)], 10.6 * period, fps=round(60 / period))
    angle = result.joint("pin").position - swing
    k = np.flatnonzero(angle[:-1] * angle[1:] < 0)
    crossings = result.time[k] - angle[k] / (angle[k + 1] - angle[k]) * result.time[1]
    close((crossings[20] - crossings[0]) / 10, period, 1e-3)
    close(4 * crossings[0], period, 1e-3)
    close(np.abs(angle[-45:]).max(), swing, 1e-2)


@pytest.mark.parametrize(("closure", "speed"), [("hinge", 20), ("ball", 90)])
def test_a_four_bar_stays_closed_for_a_hundred_turns(closure, speed):
    result = run(*four_bar(closure, a={"motor": {"velocity": speed, "max_force": 50}}), 201 * np.pi / speed, fps=30)
    _, b, c, d = CORNERS
    ends = (
        point(result, "coupler", (np.hypot(*c - b) / 2, -0.01, 0)),
        point(result, "rocker", (np.hypot(*c - d) / 2, -0.02, 0)),
    )
    below(np.linalg.norm(ends[0] - ends[1], axis=1).max(), 1e-5)
    close(result.joint("a").position[-1], speed * result.time[-1], 1e-5)


@pytest.mark.parametrize("driven", "abcd")
def test_any_joint_of_a_loop_takes_a_motor_and_holds_the_load_by_virtual_work(driven):
    def at(degrees):
        result = run(*four_bar(**{driven: {"motor": {"position": [[0, 0], [0.1, degrees]]}}}), 0.2, fps=20)
        close(result.joint(driven).position[-1], np.radians(degrees), 1e-4)
        return result.all_bodies.potential[-1].sum(), result.joint(driven).effort[-1]

    (low, _), (_, effort), (high, _) = at(1.5), at(2), at(2.5)
    close(effort, (high - low) / np.radians(1), 1e-2)


@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_a_chain_with_a_heavy_end_neither_stretches_nor_gains_energy(kind):
    bodies, joints = chain(1000, kind)
    for k, body in enumerate(bodies):
        body |= {"velocity": [0, 0.03 * (k + 0.5), 0], "angular_velocity": [0, 0, 0.3]} if kind == "ball" else {}
    result = run(bodies, joints, 2)
    heads, tails = ([point(result, f"link{k}", (x, 0, 0)) for k in range(10)] for x in (-0.05, 0.05))
    below(np.linalg.norm(np.subtract(heads, [0 * tails[0], *tails[:-1]]), axis=2).sum(0).max(), 1e-4)
    below(np.ptp(energy(result)) / result.all_bodies.kinetic.sum(1).max(), 5e-3)


def test_a_double_pendulum_follows_lagranges_equations():
    length, inertia = 0.2, (0.2**2 + 0.01**2) / 12

    def rates(time, state):
        (a, b), (da, db), coupling = state[:2], state[2:], length**2 / 2
        masses = [
            [inertia + 1.25 * length**2, coupling * np.cos(a - b)],
            [coupling * np.cos(a - b), inertia + length**2 / 4],
        ]
        loads = np.array([1.5 * np.cos(a), 0.5 * np.cos(b)]) * G * length + coupling * np.sin(a - b) * np.array(
            [-db * db, da * da]
        )
        return [da, db, *np.linalg.solve(masses, loads)]

    bodies = [bar("upper", (0, 0), (0.2, 0), mass=1), bar("lower", (0.2, 0), (0.4, 0), mass=1)]
    # The elbow is given the other way round, so its child is nearer the root.
    result = run(
        bodies,
        [joint("top", "hinge", "upper", ORIGIN), joint("elbow", "hinge", "upper", [0.2, 0, 0], parent="lower")],
        0.8,
    )
    a, b, da, _ = solve_ivp(rates, (0, 0.8), [0] * 4, t_eval=result.time.clip(max=0.8), rtol=1e-10, atol=1e-10).y
    below(np.abs(result.joint("top").position - a).max(), 2e-3)
    below(np.abs(result.joint("elbow").position - (a - b)).max(), 5e-3)
    below(np.abs(result.joint("top").velocity - da).max(), 0.05)


def test_hinged_bodies_in_flight_keep_their_momenta_and_energy():
    spin = np.array([3.0, 8, 5])
    bodies = [
        box(
            name,
            (0.1, 0.05, 0.05),
            place,
            mass=0.4,
            angular_velocity=spin.tolist(),
            velocity=np.cross(spin, place).tolist(),
        )
        for name, place in (("a", (0, 0, 0)), ("b", (0.03, 0.06, 0)))
    ]
    result = run(bodies, [joint("pin", "hinge", "b", [-0.035, 0.06, 0], parent="a")], 3, **WEIGHTLESS)
    inertia, angular = 0.4 / 12 * np.array([0.005, 0.0125, 0.0125]), 0
    for name in "ab":
        body, turn = result.body(name), rigs.rotations(result, name)
        angular += turn.apply(inertia * turn.inv().apply(body.angular_velocity)) + 0.4 * np.cross(
            body.position, body.velocity
        )
    below(np.abs(angular - angular[0]).max() / np.linalg.norm(angular[0]), 1e-3)
    below(np.ptp(energy(result)) / energy(result)[0], 2e-3)
    assert np.ptp(result.joint("pin").position) > 0.5


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"mass": 0.01, "jaw_mass": 0.3, "friction": 1.0},
        {"mass": 2, "friction": 0.3, "geared": True, "height": 0.04},
    ],
)
def test_jaws_hold_just_over_coulombs_force(keys):
    result = run(*jaws(1.05, **keys), 10, fps=5)
    below(np.linalg.norm(result.body("part").position, axis=1).max(), 1e-6)


@pytest.mark.parametrize("share", [1.003, 1.005, 1.01])
def test_a_jaw_holds_a_part_against_a_fixed_one_just_over_coulombs_force(share):
    (part, left, right), (slide, _) = jaws(share, mass=1.2, jaw_mass=0.009, height=0.1)
    anvil = {key: value for key, value in right.items() if key != "mass"} | {"kind": "fixed"}
    result = run([part, left, anvil], [slide], 0.25)
    below(np.linalg.norm(result.body("part").position, axis=1).max(), 1e-5)


@pytest.mark.parametrize("keys", [{}, {"mass": 5, "jaw_mass": 0.005, "geared": True}])
def test_a_part_falls_through_jaws_that_are_too_weak(keys):
    result = run(*jaws(0.8, **keys), 0.3)
    close(-result.body("part").velocity[-1, 2] / result.time[-1], 0.2 * G, 5e-3)
    close(result.joint("l").force[-1, 0], 0.8 * keys.get("mass", 0.5) * G / 1.2, 1e-3)


@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_dry_friction_sticks_and_then_slips(kind):
    _, held = hinged(10, kind, {"fps": 5}, friction=1.02 * ARM_TORQUE)
    below(np.abs(held.position).max(), 1e-9)
    np.testing.assert_allclose([held.force[-1], held.torque[-1]], [[0, 0, G], [0, -ARM_TORQUE, 0]], atol=1e-4)
    time, slipping = hinged(0.05, kind, friction=0.6 * ARM_TORQUE)
    close(slipping.position[-1], 0.4 * ARM_TORQUE / ARM_INERTIA * time[-1] ** 2 / 2, 2e-3)


def test_a_balls_friction_is_the_same_about_every_axis():
    spin = np.array([3.0, -4, 12])
    cube = box("cube", 0.1, ORIGIN, mass=6, angular_velocity=spin.tolist())
    result = run([cube], [joint("socket", "ball", "cube", friction=0.1)], 1.5, fps=10)
    expected = np.outer(np.maximum(1 - 0.1 / 0.01 * result.time / 13, 0), spin)
    np.testing.assert_allclose(result.body("cube").angular_velocity, expected, atol=0.02)


@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_a_limit_stops_and_carries(kind):
    _, pin = hinged(1, kind, limits=[0, 30])
    below(pin.position.max() - np.radians(30), 1e-5)
    close(pin.position[-1], np.radians(30), 1e-5)
    close(-pin.torque[-1, 1], ARM_TORQUE * np.cos(np.radians(30)), 1e-4)


def test_a_spring_with_damping_and_armature_is_a_damped_oscillator():
    time, pin = hinged(1, simulation=WEIGHTLESS, spring={"stiffness": 4, "rest": 10}, damping=0.03, armature=0.01)
    decay = 0.03 / (2 * (ARM_INERTIA + 0.01))
    rate = np.sqrt(4 / (ARM_INERTIA + 0.01) - decay**2)
    expected = 1 - np.exp(-decay * time) * (np.cos(rate * time) + decay / rate * np.sin(rate * time))
    below(np.abs(pin.position / np.radians(10) - expected).max(), 0.015)


def test_a_force_moves_a_slider_on_a_parabola():
    result = run(
        [box("cart", 0.1, ORIGIN, mass=2)], [joint("rail", "slider", "cart", axis=[3, 0, 4], motor={"force": 20})], 1
    )
    acceleration, rail = 20 / 2 - 0.8 * G, result.joint("rail")
    np.testing.assert_allclose(rail.position, acceleration * result.time**2 / 2, atol=2e-5)
    np.testing.assert_allclose(rail.velocity, acceleration * result.time, atol=1e-4)
    np.testing.assert_allclose(rail.effort[1:], 20, rtol=1e-5)


def test_a_position_motor_follows_exactly_while_its_force_allows():
    time, pin = hinged(1.5, motor={"position": [[0.2, 0], [1.2, 90]], "max_force": 20})
    late = np.abs(time - 0.25) > 0.04
    np.testing.assert_allclose(pin.position[late], np.interp(time, [0.2, 1.2], [0, np.pi / 2])[late], atol=1e-5)
    close(-pin.effort[5], ARM_TORQUE, 1e-4)
    _, pin = hinged(1, motor={"position": -45, "max_force": 2})
    assert np.abs(pin.effort).max() <= 2.0001
    close(pin.position.min(), -np.pi / 4, 1e-4)
    close(pin.position[-1], -np.pi / 4, 1e-5)
    _, pin = hinged(0.05, motor={"position": 0, "max_force": ARM_TORQUE / 2})
    close(pin.position[-1], ARM_TORQUE / 2 / ARM_INERTIA * 0.05**2 / 2, 2e-3)


def test_a_stiffness_makes_a_position_motor_a_spring():
    _, pin = hinged(2, motor={"position": 0, "stiffness": 50, "damping": 1})
    close(pin.position[-1], ARM_TORQUE * np.cos(pin.position[-1]) / 50, 1e-4)


def test_a_motor_overcomes_friction_and_stalls_at_a_limit():
    _, pin = hinged(1, simulation=WEIGHTLESS, limits=[-10, 30], friction=0.1, motor={"velocity": 1, "max_force": 3})
    np.testing.assert_allclose([pin.velocity[15], pin.effort[15], pin.effort[-1]], [1, 0.1, 3], rtol=1e-4)
    with pytest.warns(TachphysWarning, match='"pin" has a motor that cannot reach its target, and no max_force'):
        hinged(1, limits=[-10, 30], motor={"velocity": 1})


def test_a_motor_drives_a_loop_against_friction_at_another_joint():
    motor = {"position": 90, "max_force": 1}
    result = run(*four_bar(a={"motor": motor}, d={"friction": 0.01}), 0.3)
    close(result.joint("a").position[-1], np.pi / 2, 1e-4)


def test_a_stroke_that_takes_less_than_a_step_ends_at_its_limit():
    stroke = joint("ram", "slider", "pin", axis=[1, 0, 0], limits=[0, 0.001], motor={"force": 100})
    result = run([box("pin", 0.02, ORIGIN, mass=0.009)], [stroke], 0.02, fps=1000)
    np.testing.assert_allclose(result.joint("ram").position[1:], 0.001, atol=1e-6)


def test_a_rising_force_moves_a_slider_on_a_cubic():
    rail = joint("rail", "slider", "cart", axis=[1, 0, 0], motor={"force": [[0, 0], [1, 10]]})
    result = run([box("cart", 0.1, ORIGIN, mass=2)], [rail], 0.1)
    close(result.joint("rail").position[-1], 5 * 0.1**3 / 6, 2e-3)


@pytest.mark.parametrize("keys", [{"position": 10, "stiffness": 50, "damping": 2}, {"position": 10}])
def test_a_motor_can_be_changed_for_one_with_no_limit(keys):
    given = scene(ARM, [joint("pin", "hinge", "arm", ORIGIN, motor={"force": 0.1})], 1, **WEIGHTLESS)
    with tachphys.Simulation(given, **rigs.OPTIONS) as simulation:
        simulation.step()
        simulation.joint("pin").set_motor(**keys)
        for _ in range(40):
            simulation.step()
        close(simulation.joint("pin").position, np.radians(10), 1e-4)


def test_a_body_is_drawn_in_to_a_rope_that_is_too_short():
    rope = joint("rope", "distance", "bob", parent_anchor=ORIGIN, limits=[-np.inf, -0.05])
    with pytest.warns(TachphysWarning, match="starts outside"):
        result = run([box("bob", 0.02, (0, 0, -0.2))], [rope], 0.1)
    np.testing.assert_allclose(result.body("bob").position[:, 2], -0.15, atol=1e-6)


def test_gears_share_inertia_and_start_at_their_offset():
    bodies = [box("wheel", 0.1, ORIGIN, mass=6), box("rack", 0.1, (0, 1, 0), mass=2)]
    mimic = {"joint": "axle", "ratio": 0.001, "offset": 0.02}  # a millimetre for each degree
    joints = [
        joint("axle", "hinge", "wheel", motor={"force": 0.5}),
        joint("rail", "slider", "rack", axis=[1, 0, 0], mimic=mimic),
    ]
    result = run(bodies, joints, 1)
    radius, angle = np.degrees(0.001), result.joint("axle").position
    np.testing.assert_allclose(angle, 0.5 / (0.01 + 2 * radius**2) * result.time**2 / 2, atol=1e-3)
    np.testing.assert_allclose(result.body("rack").position[:, 0], 0.02 + radius * angle, atol=1e-5)


def test_a_distance_joint_is_a_rod_or_with_limits_a_rope():
    rod = run(
        [box("bob", 0.02, (0.5, 0, 0), mass=1)], [joint("rod", "distance", "bob", parent_anchor=ORIGIN)], 2, fps=120
    )
    below(np.abs(np.linalg.norm(rod.body("bob").position, axis=1) - 0.5).max(), 1e-6)
    close(rod.joint("rod").force[:, 2].max(), 3 * G, 2e-3)
    rope = joint("rope", "distance", "bob", parent_anchor=ORIGIN, limits=[-0.2, 0.3])
    result = run([box("bob", 0.02, (0, 0, -0.2), mass=1)], [rope], 0.5)
    np.testing.assert_allclose(result.joint("rope").position, np.minimum(G * result.time**2 / 2, 0.3), atol=1e-5)


def test_a_weld_reports_the_load_at_its_anchor_on_a_driven_base():
    base = box("base", 0.02, (-0.05, 0, 0), "fixed", oscillation={"amplitude": [0, 0, 0.01], "frequency": 2})
    result = run([*ARM, base], [joint("seam", "weld", "arm", ORIGIN, parent="base")], 1, fps=120)
    np.testing.assert_allclose(result.body("arm").position[:, 2], 0.01 * np.sin(4 * np.pi * result.time), atol=1e-6)
    peak = G + 0.01 * (4 * np.pi) ** 2
    close(result.joint("seam").force[2:, 2].max(), peak, 5e-3)
    close(-result.joint("seam").torque[2:, 1].min(), 0.1 * peak, 5e-3)


def test_a_light_paddle_that_lies_on_the_floor_pushes_a_heavy_block():
    bodies = [box("block", 0.1, (0.06, 0, 0.05), mass=20, friction=0.5), rigs.floor(friction=0.5)]
    bodies.append(box("paddle", (0.01, 0.05, 0.04), (0, 0, 0.02), mass=0.01, friction=1e-9))
    result = run(
        bodies, [joint("ram", "slider", "paddle", axis=[1, 0, 0], motor={"velocity": 0.1, "max_force": 500})], 1
    )
    close(result.joint("ram").effort[-1], 0.5 * 20 * G, 1e-3)
    close(result.body("block").velocity[-1, 0], 0.1, 1e-4)


def test_a_slider_that_grazes_a_table_feels_no_friction_from_it():
    bodies = [box("cart", 0.1, (0, 0, 0.05), velocity=[0.6, 0.8, 0], rotation=[0, 0, 20]), rigs.floor(friction=0.5)]
    close(run(bodies, [joint("rail", "slider", "cart", axis=[3, 4, 0])], 1).joint("rail").velocity[-1], 1, 1e-5)


def test_a_motor_stalls_on_a_fixed_wall_with_its_greatest_force():
    bodies = [box("wall", 0.1, (0.06, 0, 0), "fixed"), box("finger", 0.01, ORIGIN, mass=0.01)]
    motor = {"position": [[0, 0], [0.3, 0.05]], "max_force": 50}
    result = run(bodies, [joint("ram", "slider", "finger", axis=[1, 0, 0], motor=motor)], 0.5)
    close(result.joint("ram").position.max(), 0.005, 1e-3)
    np.testing.assert_allclose(result.body("wall").force[-1], [50, 0, 0], atol=0.01)


def test_a_link_bounces_with_its_restitution():
    bodies = [box("weight", 0.05, (0, 0, 0.525)), rigs.floor(restitution=0.7)]
    height = run(bodies, [joint("guide", "slider", "weight", axis=[0, 0, 1])], 0.7, fps=240).joint("guide").position
    close(height[90:].max() + 0.5, 0.5 * 0.7**2, 1e-3)


def test_a_struck_door_takes_its_share_of_the_impact():
    speed, lever = 2.0, 0.15
    bodies = [
        *ARM,
        box("pellet", 0.005, (lever, 0, 0.03), mass=0.3, velocity=[0, 0, -speed], restitution=0.5, friction=0),
    ]
    result = run(bodies, [joint("pin", "hinge", "arm", ORIGIN)], 0.05, **WEIGHTLESS)
    impulse = 1.5 * speed / (1 / 0.3 + lever**2 / ARM_INERTIA)
    close(result.joint("pin").velocity[-1], impulse * lever / ARM_INERTIA, 0.02)


def test_a_part_on_a_turning_link_does_not_creep():
    bodies = [box("table", (0.4, 0.4, 0.02), (0, 0, -0.01), friction=0.8), box("part", 0.02, (0.15, 0, 0.01))]
    motor = {"velocity": [[0, 0], [1, 4]], "max_force": 10}
    result = run(bodies, [joint("spindle", "hinge", "table", axis=[0, 0, 1], motor=motor)], 4)
    below(np.linalg.norm(result.body("part").position - point(result, "table", (0.15, 0, 0.02)), axis=1).max(), 2e-5)


def test_a_mechanism_that_is_torn_apart_says_so():
    hook = box("hook", 0.01, (0.25, 0, 0), "fixed", motion=[{"time": 1, "position": [0.3, 0, 0]}])
    joints = [joint("pin", "hinge", "arm", ORIGIN), joint("tie", "ball", "arm", [0.2, 0, 0], parent="hook")]
    with pytest.warns(TachphysWarning, match='"tie" cannot be held together'):
        run([*ARM, hook], joints, 0.2)


def test_a_loop_is_assembled_within_its_limits_or_refused():
    with pytest.warns(TachphysWarning, match=r"a\.limits: the joint starts outside"):
        result = run(*four_bar(a={"limits": [40, 50]}), 0.05)
    close(result.joint("a").position[0], np.radians(40), 1e-5)
    with pytest.raises(InputError, match=r"d\.limits: its mechanism cannot be assembled"):
        run(*four_bar(d={"limits": [100, 120]}), 0.05)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"child": "amr"}, "pin.child: no body is called 'amr'. Did you mean 'arm'"),
        ({"parent": "world"}, "Leave it out for the world"),
        ({"child": "post"}, "must be rigid"),
        ({"name": "arm"}, "duplicate name"),
        ({"axis": [0, 0, 0]}, "pin.axis: a hinge needs a direction"),
        ({"limits": [3, 1]}, "pin.limits: must be"),
        ({"motor": {"force": 1, "velocity": 1}}, "one target"),
        ({"motor": {"force": [[1, 0], [0, 1]]}}, "order of time"),
        ({"mimic": {"joint": "nail"}}, "no hinge, slider or distance joint"),
        ({"type": "weld"}, "pin.axis: applies only to"),
    ],
)
def test_a_bad_joint_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        scene(ARM, [joint("pin", "hinge", "arm", ORIGIN) | keys], 1)


def test_a_restored_mechanism_goes_on_bit_for_bit_with_the_motor_that_it_was_given(tmp_path):
    def finish(simulation):
        for _ in range(10):
            simulation.step()
        return np.concatenate([simulation.body("part").position, simulation.joint("l").force])

    given = scene(*jaws(1.2), 1)
    with tachphys.Simulation(given, **rigs.OPTIONS) as first:
        first.step()
        first.joint("l").set_motor(force=[[0, 5], [0.05, 5], [0.1, 1]])
        first.step()
        first.save(tmp_path / "state")
        expected = finish(first)
    with tachphys.Simulation(given, **rigs.OPTIONS) as second:
        second.restore(tmp_path / "state")
        assert finish(second).tobytes() == expected.tobytes()
    assert expected[2] < -1e-3
