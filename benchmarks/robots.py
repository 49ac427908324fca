"""Sets robots beside MuJoCo.

python benchmarks/robots.py follow FILE...   the joints' greatest miss over 1 s without contact, driven and left alone
python benchmarks/robots.py grasp 2f85.xml   a Robotiq 2F-85 lifts a rigid part and a soft one, and holds each for 10 s

The models are not part of this project. In `follow`, MuJoCo takes steps of 0.1 ms, with its limits, dry friction and
equalities made stiff. In `grasp` it has the settings of the gripper's file.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from harness import ROOT, print_table

import tachphys

SIZE, MASS, FRICTION = (0.03, 0.04, 0.04), 0.2, 0.7
HEIGHT, LIFT = 0.175, 0.05
"""Of the gripper's mount above the floor, and how far it rises."""
CLOSE, RAISE, SETTLED, HOLD = (0.0, 0.6), (1.0, 1.5), 2.0, 10.0


def follow(options):
    from beside_mujoco import joint_tracks, worst_misses

    rows = []
    for path in options.files:
        row = ["/".join(path.parts[-2:])]
        for driven in (True, False):
            result, tracks = joint_tracks(path.absolute(), driven, **({"dt": options.dt} if options.dt else {}))
            degrees, millimetres = worst_misses(tracks)
            row += [f"{degrees:.3f}°", f"{millimetres:.3f} mm", result.summary["steps"]]
        print(*row, file=sys.stderr)
        rows.append(row)
    print_table(["Model", "Driven: hinges", "Sliders", "Steps", "Left alone: hinges", "Sliders", "Steps"], rows)


def grasp_scene(path, soft, hold):
    part = {"name": "part", "shape": {"type": "box", "size": SIZE}, "mass": MASS, "friction": FRICTION}
    part |= {"position": [0, 0, SIZE[2] / 2], "kind": "rigid"} | ({"kind": "soft", "young": 1e6} if soft else {})
    robot = {"name": "hand", "file": path, "base": "free", "position": [0, 0, HEIGHT], "rotation": [180, 0, 0]}
    lift = {"name": "lift", "type": "slider", "child": "hand/base_mount", "axis": [0, 0, 1]}
    return tachphys.Scene(
        simulation={"duration": SETTLED + hold, "fps": 50},
        bodies=[part, {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}],
        robots=[robot | {"controls": {"fingers_actuator": [[CLOSE[0], 0], [CLOSE[1], 255]]}}],
        joints=[lift | {"motor": {"position": [[RAISE[0], 0], [RAISE[1], LIFT]]}}],
    )


def grasp_here(path, soft, hold):
    """The part's and a pad's positions (frames, 3), from when the lift has settled."""
    result = tachphys.run(grasp_scene(path, soft, hold), backend="cpu", threads=1, frames=False)
    return [result.body(name).position[result.time >= SETTLED] for name in ("part", "hand/left_pad")]


def grasp_in_mujoco(path, hold, noslip):
    import mujoco

    spec = mujoco.MjSpec.from_file(str(path))
    mount = spec.body("base_mount")
    mount.pos, mount.quat = [0, 0, HEIGHT - mount.pos[2]], [0, 1, 0, 0]
    mount.add_joint(name="lift", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=[0, 0, -1])
    spec.add_actuator(target="lift", trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=1e5, kv=1e3)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1])
    part = spec.worldbody.add_body(name="part", pos=[0, 0, SIZE[2] / 2])
    part.add_freejoint()
    part.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(SIZE, 2), mass=MASS, friction=[FRICTION, 0, 0])
    spec.option.integrator, spec.option.noslip_iterations = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, noslip
    model = spec.compile()
    data, places = mujoco.MjData(model), []
    while data.time < SETTLED + hold:
        data.ctrl = np.interp(data.time, CLOSE, (0, 255)), np.interp(data.time, RAISE, (0, LIFT))
        mujoco.mj_step(model, data)
        if data.time >= SETTLED:
            places.append([data.body(name).xpos.copy() for name in ("part", "left_pad")])
    return np.swapaxes(places, 0, 1)


def grasp(options):
    path, hold, rows = options.file.absolute(), options.hold, []
    for engine, kind, trial in (
        ("tachphys", "rigid", lambda: grasp_here(path, False, hold)),
        ("tachphys", "soft", lambda: grasp_here(path, True, hold)),
        ("MuJoCo", "rigid", lambda: grasp_in_mujoco(path, hold, 0)),
        ("MuJoCo, 10 noslip iterations", "rigid", lambda: grasp_in_mujoco(path, hold, 10)),
    ):
        began = time.process_time()
        part, pad = trial()
        slip = np.linalg.norm((part - pad) - (part - pad)[0], axis=1).max()
        lifted, seconds = part[-1, 2] - SIZE[2] / 2, time.process_time() - began
        rows.append([engine, kind, f"{1e3 * lifted:.1f} mm", f"{1e6 * slip:.3g} µm", f"{seconds:.1f} s"])
        print(*rows[-1], file=sys.stderr)
    print_table(["Engine", "Part", "Lifted", f"Slip in {hold:g} s", "CPU time, with set-up"], rows)


def main():
    sys.path.insert(0, str(ROOT / "tests"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("follow")
    command.add_argument("files", nargs="+", type=Path, metavar="FILE")
    command.add_argument("--dt", type=float, help="the longest step for tachphys, in seconds; by default its own")
    command.set_defaults(work=follow)
    command = commands.add_parser("grasp")
    command.add_argument("file", type=Path, metavar="FILE")
    command.add_argument("--hold", type=float, default=HOLD, help="in seconds")
    command.set_defaults(work=grasp)
    options = parser.parse_args()
    warnings.simplefilter("ignore", tachphys.TachphysWarning)
    options.work(options)


if __name__ == "__main__":
    main()
