"""Records a made-up run of a million grains, and times its figure, report and USD file: grain_pictures.py [COUNT].

Each part runs in a process of its own, whose CPU time and peak memory are printed. Nothing is simulated.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tachphys

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from made_up import made_up

FRAMES, DIAMETER = 12, 0.01


def record(folder, count):
    """A cube of grains, shaken off a lattice, slumps on a floor."""
    side, random = round(count ** (1 / 3)), np.random.default_rng(0)
    lattice = np.indices((side,) * 3).reshape(3, -1).T - [side / 2, side / 2, -0.5]
    np.savetxt(folder / "bed.xyz", DIAMETER * (lattice + random.uniform(-0.04, 0.04, lattice.shape)), "%.6f")
    bed = {"name": "bed", "kind": "grains", "mesh": folder / "bed.xyz", "radius": [0.4 * DIAMETER, 0.46 * DIAMETER]}
    floor = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}
    edge = {"name": "edge", "min": [0.65 * side * DIAMETER, -np.inf, 0], "max": [np.inf] * 3, "remove": True}
    scene = tachphys.Scene(bodies=[bed, floor], regions=[edge], simulation={"duration": 1, "fps": FRAMES - 1})

    def motion(now, starts):
        places = starts * (1 + 0.5 * now) ** np.array([1, 1, -2])
        return places, places * [1, 1, -2] / (2 + now)

    made_up(folder / "run", scene, motion)


def part(name, folder, count):
    from tachphys.pictures import report, strip, usd

    if name == "run":
        record(folder, count)
    elif name == "run.usdc":
        usd.write_usd(tachphys.Result.load(folder / "run"), folder / name)
    else:
        write = strip.write_figure if name == "figure.png" else report.write_report
        write([("", tachphys.Result.load(folder / "run"))], folder / name)
    size = sum(path.stat().st_size for path in [folder / name, *(folder / name).rglob("*")])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{name}: {time.process_time():.0f} s of CPU, {peak:.2f} GB at the peak, {size / 1e6:,.1f} MB", flush=True)


def main(folder, count):
    for name in ("run", "figure.png", "report.html", "run.usdc"):
        process = multiprocessing.Process(target=part, args=(name, folder, count))
        process.start()
        process.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 10**6)
