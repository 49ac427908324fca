"""A tiny scene and helpers for the tests of the Python interface and the commands."""

import csv
import json

from tachphys import Scene

SLIDING_CUBE = """
[simulation]
duration = 0.1
fps = 50
slope = 30

[[body]]
name = "cube"
kind = "rigid"
shape = { type = "box", size = [0.1, 0.1, 0.1] }
position = [0, 0, 0.05]

[[body]]
name = "floor"
kind = "fixed"
shape = { type = "plane" }
friction = 0.3
"""
CUBE = {"name": "cube", "kind": "rigid", "shape": {"type": "box", "size": [0.1, 0.1, 0.1]}, "position": [0, 0, 0.05]}
FLOOR = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}
# The square of this spin overflows single precision in the first step.
RUNAWAY = {"angular_velocity": [1e30, 0, 0]}


def small_scene(*bodies, **simulation):
    return Scene(bodies=list(bodies or (CUBE, FLOOR)), simulation={"duration": 0.1, "fps": 50, **simulation})


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
