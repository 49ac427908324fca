"""Replays tosses of a real cube (ContactNets: Pfrommer, Halm and Posa, 2020), with its published parameters."""

from pathlib import Path

import numpy as np
import rigs

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "cube_tosses" / "tosses.csv"
SIDE = 0.1048
CUBE = {"mass": 0.37, "inertia": [0.00081] * 3, "friction": 0.18, "restitution": 0.125}
SPACING = 3.0
"""Between tosses that share a scene, in metres. Several times the length of a toss."""


def read_tosses(path=DATA):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def resting_places(tosses, contact, side=SIDE, **keys):
    """(tosses, 2) in cube sides. All are thrown in one scene, far apart. `keys` replace those of CUBE."""

    def columns(names):
        return np.column_stack([tosses[name] for name in names.split()])

    rows, places = np.divmod(np.arange(len(tosses)), int(np.ceil(np.sqrt(len(tosses)))))
    offsets = SPACING * np.column_stack([rows, places, np.zeros(len(tosses))])
    turns = columns("qw qx qy qz")
    states = {
        "position": columns("x y z") + offsets,
        "orientation": turns / np.linalg.norm(turns, axis=1, keepdims=True),
        "velocity": columns("vx vy vz"),
        "angular_velocity": columns("wx wy wz"),
    }
    cubes = [
        rigs.box(f"toss{k}", side, **CUBE | keys, **{key: values[k].tolist() for key, values in states.items()})
        for k in range(len(tosses))
    ]
    ends = rigs.run([*cubes, rigs.floor()], 1.0, contact=contact).all_bodies.position[-1, :-1] - offsets
    return ends[:, :2] / SIDE


def misses(tosses, contact, **keys):
    """How far from the real cube each comes to rest, in cube sides."""
    real = np.column_stack([tosses["end_x"], tosses["end_y"]]) / SIDE
    return np.linalg.norm(resting_places(tosses, contact, **keys) - real, axis=1)
