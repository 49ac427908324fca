"""Robots at work: beside MuJoCo, grasping, and in folders that outlast their files."""

import shutil

import numpy as np
import pytest
from robot_files import ARM, LINKAGE, TETRAHEDRON, shape, written

import tachphys
from tachphys.model.robot_scene import robot_scene

pytest.importorskip("mujoco")
pytestmark = pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")
OPTIONS = {"backend": "cpu", "threads": 1}


@pytest.mark.slow
@pytest.mark.parametrize("text", [ARM, LINKAGE], ids=["urdf", "mjcf"])
@pytest.mark.parametrize("driven", [True, False])
def test_joints_follow_mujoco(tmp_path, text, driven):
    from beside_mujoco import joint_tracks, worst_misses

    file = written(tmp_path, "robot.xml", text)
    _, tracks = joint_tracks(file, driven, pose={"shoulder": 40} if text == ARM else None)
    assert min(np.ptp(theirs) for _, _, theirs, _ in tracks) > 0.005
    degrees, millimetres = worst_misses(tracks)
    assert degrees < 1 and millimetres < 1


@pytest.mark.slow
@pytest.mark.long
def test_the_shipped_arm_lifts_its_cube_only_if_friction_can():
    # The motor's force is shared by two fingers, each of which rubs.
    least = 0.1 * 9.81 / 0.6
    for force, is_lifted in ((6, True), (0.8 * least, False)):
        scene = tachphys.Scene.load("small_arm", {"arm.motors.grip.max_force": force})
        result = tachphys.run(scene, frames=False, **OPTIONS)
        assert (result.body("cube").position[-1, 2] > 0.11) == is_lifted
        assert is_lifted or result.body("cube").position[-1, 2] == pytest.approx(0.015, abs=1e-4)


@pytest.fixture
def packaged(tmp_path):
    """An arm whose looks are in a ROS package."""
    written(tmp_path, "bot/meshes/cap.obj", TETRAHEDRON)
    cap = shape('<mesh filename="package://bot/meshes/cap.obj" scale="0.05 0.05 0.05"/>', tag="visual")
    file = written(tmp_path, "bot/urdf/arm.urdf", ARM.replace('<link name="base">', f'<link name="base">{cap}'))
    robot = {"name": "arm", "file": file, "pose": {"shoulder": 20}, "motors": {"elbow.1": {"velocity": 1}}}
    return tachphys.Scene(simulation={"duration": 0.2}, robots=[robot])


@pytest.mark.slow
def test_a_run_is_resumed_and_repeated_after_its_files_are_gone(tmp_path, packaged):
    def stop(frame, last):
        if frame == 5:
            raise KeyboardInterrupt

    whole = tachphys.run(packaged, frames=False, **OPTIONS)
    with pytest.raises(KeyboardInterrupt):
        tachphys.run(packaged, tmp_path / "run", frames=False, progress=stop, **OPTIONS)
    shutil.rmtree(tmp_path / "bot")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    for again in (tachphys.resume(moved, threads=1), tachphys.run(moved, frames=False, **OPTIONS)):
        assert np.array_equal(
            np.float32(again.body("arm/finger").position), np.float32(whole.body("arm/finger").position)
        )


@pytest.mark.slow
def test_a_sweep_keeps_its_robots(tmp_path, packaged):
    vary = {"arm.pose.shoulder": [10, 20], "arm/elbow.1.motor.velocity": [1, 2]}
    tachphys.sweep(packaged, vary, out=tmp_path / "sweep", plot=False, **OPTIONS)
    shutil.rmtree(tmp_path / "bot")
    variant = tachphys.Scene.load(tmp_path / "sweep", {"arm.pose.shoulder": 10, "arm/elbow.1.motor.velocity": 2})
    alone, swept = tachphys.run(variant, frames=False, **OPTIONS), tachphys.SweepResult.load(tmp_path / "sweep")
    assert alone.joint("arm/elbow.1").position[-1] == pytest.approx(0.4, rel=0.02)
    assert swept.body("arm/finger").position[0, 1] == pytest.approx(alone.body("arm/finger").position[-1], rel=1e-6)


def test_a_file_alone_is_put_over_a_floor_at_its_first_keyframe(tmp_path):
    scene = robot_scene(written(tmp_path, "my linkage.mjcf", LINKAGE))
    assert (scene.robots[0].name, scene.robots[0].pose) == ("my_linkage", "home")
    # The arm's fixed base is a bar from 0.02 m up.
    assert robot_scene(written(tmp_path, "arm.urdf", ARM)).bodies[0].position[2] == pytest.approx(0.02, abs=2e-4)
