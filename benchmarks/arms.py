"""Times many worlds of the scene `small_arm`, on one thread, beside `mujoco.rollout`: python benchmarks/arms.py.

The worlds differ in the cube's friction and in the grip's force. The time is from the list of values to the last poses,
after a small sweep to warm up. MuJoCo drives the same file with stiff position servos. A way *holds* a cube that ends
within 1 mm of where it was in the fingers once they had closed. Its *creep* is from the last 0.3 s, when all is still.
"""

import argparse
import copy
import itertools
import time
import warnings

import numpy as np
from harness import ROOT, machine, positive, print_table

import tachphys
from tachphys.scene.schedules import knots_of

HELD = 1e-3
SERVOS = {"waist": 100, "shoulder": 200, "elbow": 100, "wrist": 20, "grip": 2000}
"""Their stiffness in MuJoCo, where each is damped critically."""
MUJOCO = {
    "as it comes": (0.002, 0, 0),
    "round cones, `impratio` 10": (0.002, 10, 0),
    "the same at 5 ms": (0.005, 10, 0),
    "the same at 2 ms, with `noslip`": (0.002, 10, 3),
    "the same at 5 ms, with `noslip`": (0.005, 10, 3),
}
"""The step, `impratio` and `noslip_iterations`."""
CLOSED, STILL, END = 1.1, 2.7, 3.0


def grid(count):
    return np.linspace(0.5, 1.0, count), np.linspace(6, 12, count)


def here(frictions, forces, duration):
    """(worlds,): how far the cube ends below a finger."""
    vary = {"cube.friction": frictions, "arm.motors.grip.max_force": forces}
    scene = tachphys.Scene.load("small_arm", {"simulation.duration": duration})
    result = tachphys.sweep(scene, vary, backend="cpu", threads=1)
    return (result.body("arm/left_finger").position - result.body("cube").position)[..., 2].ravel()


def mujoco_model(step, impratio, noslip):
    import mujoco

    spec = mujoco.MjSpec.from_file(str(ROOT / "meshes" / "small_arm.urdf"))
    spec.option.timestep, spec.option.integrator = step, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.noslip_iterations = noslip
    if impratio:
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, impratio
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    spec.add_exclude(bodyname1="world", bodyname2="turret")
    cube = spec.worldbody.add_body(name="cube", pos=[0.25, 0, 0.015])
    cube.add_freejoint()
    cube.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.015] * 3, mass=0.1)
    for name, stiffness in SERVOS.items():
        servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=stiffness, dampratio=1)
        spec.joint(name).armature = 0.1 if name == "grip" else 0.01
    spec.joint("grip_mirror").armature = 0.1
    return spec.compile()


def in_mujoco(frictions, forces, duration, step, *settings):
    import mujoco
    from mujoco import rollout

    scene, model, models = tachphys.Scene.load("small_arm"), mujoco_model(step, *settings), []
    data, whole = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
    joints = {joint.name.removeprefix("arm/"): joint for joint in scene.expanded_joints()}
    times = step * np.arange(round(duration / step))
    targets = [
        np.interp(times, *np.transpose(knots_of(joints[name].motor.position))) * joints[name].unit for name in SERVOS
    ]
    for name in SERVOS:
        data.joint(name).qpos = joints[name].start_position * joints[name].unit
    for friction, force in itertools.product(frictions, forces):
        models.append(copy.copy(model))
        models[-1].geom_friction[:, 0] = friction
        models[-1].actuator_forcelimited[-1], models[-1].actuator_forcerange[-1] = True, (-force, force)
    start = np.empty(mujoco.mj_stateSize(model, whole))
    mujoco.mj_getState(model, data, start, whole)
    states, _ = rollout.rollout(models, data, start[None], np.transpose(targets)[None])
    ends = []
    for state in states[:, -1]:
        mujoco.mj_setState(model, data, state, whole)
        mujoco.mj_kinematics(model, data)
        ends.append(data.body("left_finger").xipos[2] - data.body("cube").xipos[2])
    return np.array(ends)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=positive, default=32, help="values of each key")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tachphys.TachphysWarning)
    ways = {"tachphys": (here,)} | {f"MuJoCo, {name}": (in_mujoco, *each) for name, each in MUJOCO.items()}
    rows, values = [], grid(options.count)
    for name, (way, *settings) in ways.items():
        way(*grid(2), END, *settings)
        began = time.process_time()
        ends = way(*values, END, *settings)
        rate = END * len(ends) / (time.process_time() - began)
        sag = np.abs(ends - way(*values, CLOSED, *settings))
        few = grid(3)
        creep = np.median(np.abs(way(*few, END, *settings) - way(*few, STILL, *settings))) / (END - STILL)
        rows.append([name, f"{rate:.0f}", f"{(sag < HELD).sum()} of {len(sag)}", f"{1e6 * creep:.2g} µm/s"])
    print(machine())
    print_table(["Way", "Simulated seconds in a second", "Held", "Creep"], rows)


if __name__ == "__main__":
    main()
