"""Compares simulated tosses of two hinged boxes with recorded ones: python benchmarks/elbow_tosses.py TOSSES.npz.

The recordings are from ContactNets (DAIRLab/dair_pll), and are not part of this project. Each toss starts from its
second sample and runs for 0.8 s. The miss is the horizontal distance between the simulated and the real first box.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from harness import print_table
from scipy.spatial.transform import Rotation

import tachphys

BOX = {"kind": "rigid", "shape": {"type": "box", "size": [0.1, 0.05, 0.05]}, "mass": 0.37, "inertia": [0.0006167] * 3}
HINGE, AXIS, SECOND_CENTRE = np.array([-0.035, 0.06, 0]), np.array([0.0, 1, 0]), np.array([0.035, 0, 0])
"""The first two are in the first box's axes, and the last is from the hinge, in the second's."""
FRICTION, HINGE_FRICTION = 0.2, 0.003


def boxes(states):
    """The positions, quaternions, velocities and spins of both boxes, from (n, 15) of the recording.

    A state is the first box's quaternion and position, the angle, its own spin, its velocity, and the rate.
    """
    first = Rotation.from_quat(states[:, :4], scalar_first=True)
    second = first * Rotation.from_rotvec(states[:, 7:8] * AXIS)
    arm, lever, spin = first.apply(HINGE), second.apply(SECOND_CENTRE), first.apply(states[:, 8:11])
    second_spin = spin + states[:, 14:] * first.apply(AXIS)
    carried = states[:, 11:14] + np.cross(spin, arm) + np.cross(second_spin, lever)
    return [
        (states[:, 4:7], first.as_quat(scalar_first=True), states[:, 11:14], spin),
        (states[:, 4:7] + arm + lever, second.as_quat(scalar_first=True), carried, second_spin),
    ]


def scene(state, restitution, contact):
    first = Rotation.from_quat(state[:4], scalar_first=True)
    hinge, axis = state[4:7] + first.apply(HINGE), first.apply(AXIS)
    bodies = [
        BOX | {"name": name, "position": x[0], "orientation": q[0], "velocity": v[0], "angular_velocity": w[0]}
        for name, (x, q, v, w) in zip(("first", "second"), boxes(state[None]), strict=True)
    ]
    table = {
        "name": "table",
        "kind": "fixed",
        "shape": {"type": "plane"},
        "friction": FRICTION,
        "restitution": restitution,
    }
    joint = {"name": "elbow", "type": "hinge", "parent": "first", "child": "second", "friction": HINGE_FRICTION}
    settings = {"duration": 0.8, "fps": 20, "contact": contact}
    return tachphys.Scene(
        simulation=settings, bodies=[*bodies, table], joints=[joint | {"anchor": hinge, "axis": axis}]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="tosses.npz")
    parser.add_argument("--restitution", type=float, nargs="+", default=[0.0, 0.1, 0.2, 0.3])
    parser.add_argument("--contact", default="portable")
    options = parser.parse_args()
    tosses, rows = np.load(options.data)["states"], []
    for restitution in options.restitution:
        began = time.perf_counter()
        with warnings.catch_warnings(record=True, action="always") as caught:
            scenes = (scene(toss[1], restitution, options.contact) for toss in tosses)
            ends = [tachphys.run(each, frames=False, backend="cpu").body("first").position[-1] for each in scenes]
        misses = 1000 * np.linalg.norm(np.subtract(ends, tosses[:, -1, 4:7])[:, :2], axis=1)
        figures = [f"{value:.0f} mm" for value in np.percentile(misses, [50, 25, 75])]
        rows.append([restitution, len(tosses), *figures, len(caught), f"{time.perf_counter() - began:.0f} s"])
    print_table(["Restitution", "Tosses", "Median miss", "25%", "75%", "Warnings", "Time"], rows)


if __name__ == "__main__":
    main()
