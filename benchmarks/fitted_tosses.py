"""Fits to half of some tosses, and scores on the rest: python benchmarks/fitted_tosses.py cube|elbow FILE.

The halves are the even and the odd tosses, and each takes its turn. cube_tosses.py and elbow_tosses.py describe the
recordings and the miss. "Twins" is the distance between two simulations of a toss whose starts differ only by the
recording's noise, which no values of the keys can remove.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import elbow_tosses
import numpy as np
from harness import ROOT, print_table

import tachphys
from tachphys.scene.writing import with_overrides

sys.path.insert(0, str(ROOT / "tests"))
import rigs
import tosses

POSE, TWIST = ("x", "y", "z", "qw", "qx", "qy", "qz"), ("vx", "vy", "vz", "wx", "wy", "wz")


class Cube:
    """Each toss has two samples: its start, and where it came to rest."""

    vary = {  # noqa: RUF012
        "cube.friction": (0.05, 0.5),
        "cube.restitution": (0, 0.6),
        "cube.shape.size": (0.09, 0.11),
        "cube.inertia": (0.0005, 0.0015),
    }
    unit, digits = "sides", 3
    velocity_noise = 0.02
    """In m/s along each axis: about that of the hinged boxes' recording, which is from the same data set."""

    def __init__(self, path):
        self.tosses = tosses.read_tosses(path)
        self.scene = rigs.scene([rigs.box("cube", tosses.SIDE, [0, 0, 0.2], **tosses.CUBE), rigs.floor()])

    def recording(self, some):
        unknown = np.full(len(some), np.nan)
        return {
            "trial": np.tile(some["toss"], 2),
            "time": np.append(np.zeros(len(some)), some["seconds"]),
            **{name: np.append(some[name], some[f"end_{name}"]) for name in POSE},
            **{name: np.append(some[name], unknown) for name in TWIST},
        }

    def _keys(self, overrides):
        keys = {key.removeprefix("cube."): value for key, value in overrides.items()}
        return {"side": keys.pop("shape.size", [tosses.SIDE])[0], **keys}

    def misses(self, some, overrides):
        return tosses.misses(some, "portable", **self._keys(overrides))

    def twins(self, some, overrides):
        others, random = some.copy(), np.random.default_rng(0)
        for name in TWIST[:3]:
            others[name] += self.velocity_noise * random.normal(size=len(some))
        first, second = (tosses.resting_places(each, "portable", **self._keys(overrides)) for each in (some, others))
        return np.linalg.norm(first - second, axis=1)


class Elbow:
    """Each toss has 120 samples of both boxes. Its twin starts from the same recording, three samples later."""

    vary = {  # noqa: RUF012
        "table.friction": (0.05, 0.6),
        "table.restitution": (0, 0.7),
        "table.position.z": (-0.005, 0.005),
        "elbow.friction": (0, 0.02),
    }
    unit, digits = "mm", 1

    def __init__(self, path):
        data = np.load(path)
        self.tosses, self._dt = data["states"], float(data["dt"])
        self.scene = elbow_tosses.scene(np.eye(15)[0] + 0.2 * np.eye(15)[6], 0.3, "portable")

    def recording(self, some):
        samples = some.shape[1] - 1
        rows = np.concatenate([np.hstack(box) for box in elbow_tosses.boxes(some[:, 1:].reshape(-1, 15))])
        return {
            "body": np.repeat(["first", "second"], len(some) * samples),
            "trial": np.tile(np.arange(len(some)).repeat(samples), 2),
            "time": np.tile(self._dt * np.arange(samples), 2 * len(some)),
            **dict(zip(POSE + TWIST, rows.T, strict=True)),
        }

    def _ends(self, some, overrides, sample):
        scenes = (with_overrides(elbow_tosses.scene(toss[sample], 0.3, "portable"), overrides) for toss in some)
        ends = [tachphys.run(each, frames=False, backend="cpu").body("first").position[-1] for each in scenes]
        return 1000 * np.array(ends)[:, :2]

    def misses(self, some, overrides):
        return np.linalg.norm(self._ends(some, overrides, 1) - 1000 * some[:, -1, 4:6], axis=1)

    def twins(self, some, overrides):
        return np.linalg.norm(self._ends(some, overrides, 1) - self._ends(some, overrides, 4), axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("body", choices=["cube", "elbow"])
    parser.add_argument("data", type=Path, help="tosses.csv or tosses.npz")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--out", type=Path, help="keep the fits' folders in this one")
    options = parser.parse_args()
    case = {"cube": Cube, "elbow": Elbow}[options.body](options.data)
    warnings.simplefilter("ignore", tachphys.TachphysWarning)  # Some recorded poses dip into the table.
    halves, fits = {"even": case.tosses[::2], "odd": case.tosses[1::2]}, {}
    for name, some in halves.items():
        began, out = time.process_time(), options.out and options.out / name
        device = {"backend": "cpu", "threads": options.threads}
        fits[name] = fit = tachphys.fit(case.scene, case.recording(some), case.vary, out, overwrite=True, **device)
        print(f"{name}: {fit}, from {fit.summary['runs']:,} runs in {time.process_time() - began:.0f} s of CPU")
    scores = {}
    for (name, some), other in zip(halves.items(), reversed(halves), strict=True):
        misses = [case.misses(some, keys) for keys in ({}, fits[other].overrides, fits[name].overrides)]
        scores[name] = [*misses, case.twins(some, fits[other].overrides)]
    scores["both"] = np.concatenate(list(scores.values()), axis=1)
    rows, random = [], np.random.default_rng(0)
    for name, columns in scores.items():
        count = len(columns[1])
        spread = np.percentile(np.median(random.choice(columns[1], (2000, count)), axis=1), [2.5, 97.5])
        before, after, own, twins, low, high = (f"{x:.{case.digits}f}" for x in (*np.median(columns, axis=1), *spread))
        rows.append([name, count, before, f"{after} ({low} to {high})", own, twins])
    headings = [f"Median miss before ({case.unit})", "Fitted to the other half (95%)", "To the same half", "Twins"]
    print_table(["Scored on", "Tosses", *headings], rows)


if __name__ == "__main__":
    main()
