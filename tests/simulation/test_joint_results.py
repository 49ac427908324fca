"""Joints as a user meets them: in results, folders, live handles, sweeps and studies."""

import math
import shutil

import numpy as np
import pytest
from front_end import read_rows, read_summary
from viewing import command, pixels

import tachphys
from tachphys import Body, InputError, Result, Scene, Simulation, SweepResult
from tachphys.pictures.recording import Recording
from tachphys.viewer.steering import Steering

G, MASS, PUSH = 9.81, 2.0, 6.0
BLOCK = {"kind": "rigid", "shape": {"type": "box", "size": [0.1, 0.1, 0.1]}, "mass": MASS}
INERTIA = MASS * 0.1**2 / 6
JAW = '=left/jaw, "1"'


def bench(**simulation):
    """A block that a force pushes along a rail, a wheel, a welded pair in flight and a loose block."""
    return Scene(
        simulation={"duration": 0.2, "fps": 50, **simulation},
        bodies=[
            BLOCK | {"name": name, "position": [0, y, 1]}
            for name, y in (("finger", 0), ("wheel", 1), ("head", 2), ("tail", 2.3), ("loose", 3))
        ],
        joints=[
            {"name": JAW, "type": "slider", "child": "finger", "axis": [1, 0, 0], "motor": {"force": PUSH}},
            {"name": "axle", "type": "hinge", "child": "wheel", "axis": [0, 0, 1], "armature": INERTIA},
            {"name": "glue", "type": "weld", "parent": "head", "child": "tail"},
        ],
    )


def stop_at(frame):
    def progress(now, last):
        if now >= frame:
            raise KeyboardInterrupt

    return progress


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tachphys.run(bench(), tmp_path_factory.mktemp("bench") / "run", backend="cpu").folder


def test_a_result_holds_the_joints_in_memory_and_in_its_folder(folder):
    result = tachphys.run(bench(), backend="cpu")
    jaw = result.joint(JAW)
    np.testing.assert_allclose(jaw.position, PUSH / MASS * result.time**2 / 2, atol=1e-6)
    np.testing.assert_allclose(jaw.velocity, PUSH / MASS * result.time, atol=1e-5)
    np.testing.assert_allclose(jaw.effort[1:], PUSH, rtol=1e-4)
    np.testing.assert_allclose(jaw.force[1:], [[PUSH, 0, MASS * G]] * 10, atol=2e-3)
    np.testing.assert_equal(Result.load(folder).joint(JAW).table(), jaw.table())
    rows = read_rows(folder / "joints.csv")
    assert ",".join(rows[0]) == "time,joint,position,velocity,effort,fx,fy,fz,tx,ty,tz"
    assert [row["joint"] for row in rows] == ["'" + JAW, "axle", "glue"] * 11
    assert Result.load(folder).scene.joints == bench().joints
    with pytest.raises(InputError, match=r"No joint is called 'axel'. Did you mean 'axle'"):
        result.joint("axel")


def test_the_pictures_plot_and_list_them(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Motor effort" in page and "force 6 N" in page and JAW not in page and "=left/jaw, &quot;1&quot;" in page
    assert pixels(folder / "figure.png").shape[1] == 2100


def test_a_stopped_run_resumes_to_the_same_table(folder, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        tachphys.run(bench(), tmp_path / "cut", backend="cpu", frames=False, progress=stop_at(4))
    with (tmp_path / "cut" / "joints.csv").open("ab") as table:  # What a kill in the next frame leaves.
        table.write(b"0.1,axle,0.0")
    assert len(Result.load(tmp_path / "cut").joint("axle").position) == 5
    edited = shutil.copytree(tmp_path / "cut", tmp_path / "edited")
    scene = (edited / "scene.toml").read_text(encoding="utf-8")
    (edited / "scene.toml").write_text(scene.replace("force = 6.0", "force = 7.0"), encoding="utf-8")
    with pytest.raises(InputError, match=r"has changed since .* in the joint"):
        tachphys.resume(edited)
    (edited / "joints.csv").write_bytes(b"")
    with pytest.raises(InputError, match=r"joints.csv is missing, or has changed"):
        tachphys.resume(edited)
    tachphys.resume(tmp_path / "cut")
    assert (tmp_path / "cut" / "joints.csv").read_bytes() == (folder / "joints.csv").read_bytes()


def test_a_motor_is_set_in_degrees_and_in_the_simulations_time(tmp_path):
    with Simulation(bench(), "cpu", tmp_path / "run", frames=False) as sim:
        axle = sim.joint("axle")
        for _ in range(2):
            sim.step()
        axle.set_motor(position=[[0.04, 0], [0.12, 90]], max_force=100)
        sim.save(tmp_path / "saved.npz")
        for _ in range(2):
            sim.step()
        assert axle.position == pytest.approx(math.pi / 4, abs=1e-4)
        with pytest.raises(InputError, match=r"axle.motor.velocity: cannot be given together with force"):
            axle.set_motor(force=1, velocity=1)
        with pytest.raises(InputError, match=r"glue.motor: applies only to a hinge"):
            sim.joint("glue").set_motor(force=1)
        with pytest.raises(InputError, match="No actuator is called 'arm/grip'"):
            sim.set_control("arm/grip", 1)
    assert read_summary(tmp_path / "run")["steered"]
    with Simulation(bench(), "cpu") as again:
        again.restore(tmp_path / "saved.npz")
        for _ in range(2):
            again.step()
        assert again.joint("axle").position == axle.position


def test_a_free_mechanism_is_moved_whole():
    quarter = [math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
    with Simulation(bench(), "cpu") as sim:
        head, tail = sim.body("head"), sim.body("tail")
        sim.step()
        head.set_state([5, 5, 5], quarter, [0, 0, 2], [0, 0, 0])
        np.testing.assert_allclose([tail.position, tail.velocity], [[4.7, 5, 5], [0, 0, 2]], atol=1e-6)
        for _ in range(5):
            sim.step()
        np.testing.assert_allclose(tail.position, [4.7, 5, 5 + 2 * 0.1 - G * 0.1**2 / 2], atol=1e-5)
        np.testing.assert_allclose(tail.orientation, quarter, atol=1e-6)


def test_a_mechanism_that_is_held_in_place_takes_only_velocities():
    with Simulation(bench(), "cpu") as sim:
        wheel, axle = sim.body("wheel"), sim.joint("axle")
        sim.step()
        with pytest.raises(InputError, match=r"wheel.set_state: cannot give it a new pose, as the joint 'axle'"):
            wheel.set_state(position=[0, 0, 2])
        wheel.set_state(wheel.position, wheel.orientation, [1, 0, 0], [0, 0, 3])
        assert axle.velocity == pytest.approx(3)
        for _ in range(5):
            sim.step()
        assert (axle.velocity, axle.position) == pytest.approx((3, 0.3), rel=1e-4)  # The armature was spun up too.
        np.testing.assert_allclose(wheel.position, [0, 1, 1], atol=1e-6)


def test_a_sweep_keeps_each_joints_last_reading(tmp_path):
    vary = {f"{JAW}.motor.force": [2, 4, "much"], "finger.mass": [1, 2]}
    with pytest.raises(KeyboardInterrupt):
        tachphys.sweep(bench(), vary, tmp_path, backend="cpu", batch=2, progress=stop_at(2))
    result = tachphys.resume(tmp_path)
    expected = np.outer([2, 4, np.nan], [1, 1 / 2]) * 0.2**2 / 2
    np.testing.assert_allclose(result.joint(JAW).position, expected, rtol=1e-4)
    alone = tachphys.run(Scene.load(tmp_path, {f"{JAW}.motor.force": 4, "finger.mass": 1}), backend="cpu")
    assert result.joint(JAW).force[1, 0].tolist() == alone.joint(JAW).force[-1].tolist()
    assert [result.body(name).outcome[0, 0] for name in ("finger", "head", "tail")] == ["jointed", "slid", "jointed"]
    np.testing.assert_equal(SweepResult.load(tmp_path).table(), result.table())
    rows = read_rows(tmp_path / "sweep.csv")
    assert list(rows[0])[2:] == list(result.table())[2:] and len(rows) == 6 * 5
    assert [row["joint"] for row in rows[:5]] == ["'" + JAW, "axle", "", "glue", ""]
    assert float(rows[0]["joint_effort"]) == pytest.approx(2, rel=1e-4)


def test_compare_and_converge_give_joints_their_rows(folder, tmp_path):
    vary = ("--vary", "axle.motor.force=0.01,0.02")
    command("compare", folder, *vary, "--out", tmp_path / "both", "--backend", "cpu", "--no-frames")
    rows = [row for row in read_rows(tmp_path / "both" / "compare.csv") if row["joint"] == "axle"]
    expected = [torque / (2 * INERTIA) * 0.2 for torque in (0.01, 0.02)]
    assert [float(row["joint_velocity"]) for row in rows] == pytest.approx(expected, rel=1e-4)
    command("converge", folder, "--out", tmp_path / "study", "--backend", "cpu", "--no-frames")
    rows = [row for row in read_rows(tmp_path / "study" / "converge.csv") if row["body"] == "'" + JAW]
    assert {row["quantity"]: row["settled"] for row in rows} == dict.fromkeys(
        ("position", "velocity", "effort"), "true"
    )


def test_bodies_with_no_shape_are_left_out_of_pictures(tmp_path):
    unseen = {"kind": "rigid", "parts": [], "mass": 1, "inertia": [0.01] * 3}
    scene = bench().model_copy(update={"bodies": tuple(Body(name=body.name, **unseen) for body in bench().bodies)})
    stage = Recording(tachphys.run(scene, tmp_path, backend="cpu")).stage
    assert not stage.actors and (tmp_path / "report.html").exists()


def test_the_live_view_turns_a_motor_until_it_is_reset():
    with Steering(bench(), "cpu", "single", None) as steering:
        (dial,) = steering.dials
        assert dial.scale == (-12, 12, 0.1)
        dial.turn(steering.simulation, -3)
        steering.step()
        assert steering.simulation.joint(JAW).effort == pytest.approx(-3, rel=1e-4)
        steering.reset()
        assert dial.at(0) == PUSH


@pytest.mark.long
def test_an_actuator_takes_a_control_in_its_files_units(tmp_path):
    pytest.importorskip("mujoco")
    (tmp_path / "cart.xml").write_text(
        '<mujoco><worldbody><body name="cart" pos="0 9 1"><joint name="rail.x" type="slide" axis="1 0 0"/>'
        '<geom type="box" size=".05 .05 .05" mass="2"/></body></worldbody>'
        '<actuator><motor name="push.x" joint="rail.x" gear="10" ctrlrange="-1 1"/></actuator></mujoco>'
    )
    scene = Scene(**dict(bench()) | {"robots": [{"name": "bot", "file": tmp_path / "cart.xml"}]})
    with Steering(scene, "cpu", "single", None) as steering:
        sim, dial = steering.simulation, steering.dials[-1]
        assert (dial.label, dial.scale) == ("bot/push.x", (-1, 1, 0.01))
        sim.set_control("bot/push.x", [[0, 0.3], [1, 0.3]])
        sim.step()
        assert sim.joint("bot/rail.x").effort == pytest.approx(3, rel=1e-4)
        dial.turn(sim, -5)
        sim.step()
        assert sim.joint("bot/rail.x").effort == pytest.approx(-10, rel=1e-4)
