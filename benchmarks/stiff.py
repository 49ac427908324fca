"""The torus of peers.py at E = 1e9, under implicit and explicit steps and in other engines: python benchmarks/stiff.py

Errors are against tachphys's explicit steps, which resolve every wave. A tumbling body's path is chaotic, so centres
are compared only until 20 ms after it first lands; the height of its first bounce shows whether impacts are damped.
"""

import argparse
import sys

import numpy as np
from harness import cores, machine, median_run, positive, print_table
from peers import run_entry

ENTRIES = [
    ("tachphys", "symplectic"),
    ("tachphys", "portable"),
    ("mujoco", "fem"),
    ("newton", "semi_implicit_stiff"),
    ("newton", "vbd_alone"),
]
SAMPLE, LANDING = 0.01, np.sqrt(2 * 0.05 / 9.81)
HEADER = ["Engine", "Stepping", "Time ÷ `auto`'s", "Centre's error", "First bounce", "Deepest overlap", "Notes"]


def first_bounce(run):
    """How far the centre rises after it lands."""
    heights = np.array(run["heights"])[round(LANDING / SAMPLE) :]
    rising = np.flatnonzero(np.diff(heights) > 0)
    if not len(rising):
        return 0.0
    top = rising[0] + np.argmax(np.append(np.diff(heights[rising[0] :]) <= 0, True))
    return heights[top] - heights[rising[0]]


def row_of(entry, run, explicit, auto):
    name = f"{entry[0]} {run.get('version', '')} `{'auto' if entry[1] == 'portable' else entry[1]}`"
    notes = "; ".join([run["status"]] * (run["status"] != "ok") + run.get("notes", []))
    if "centres" not in run or "centres" not in explicit:
        return [name, "", "", "", "", "", notes]
    count = min(int((LANDING + 0.02) / SAMPLE) + 1, len(run["centres"]), len(explicit["centres"]))
    error = np.linalg.norm(np.subtract(run["centres"][:count], explicit["centres"][:count]), axis=1).max()
    finished = run["status"] == "ok" and auto["status"] == "ok"
    times = [f"{run['seconds']:.2f} s", f"{run['seconds'] / auto['seconds']:.1f}"] if finished else ["", ""]
    return [name, *times, *(f"{1000 * length:.2g} mm" for length in (error, first_bounce(run), run["overlap"])), notes]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=positive, default=1, help="runs of each; the median is reported")
    parser.add_argument("--threads", type=positive, default=cores(), help="for tachphys; by default all cores")
    parser.add_argument("--peer-python", default=sys.executable, metavar="PATH", help="a Python that has the peers")
    parser.add_argument("--engines", nargs="+", choices=["mujoco", "newton"], default=[], help="leave out the other")
    parser.add_argument("--cap", type=positive, default=300, help="seconds of stepping after which a run is given up")
    parser.add_argument("--quick", action="store_true", help="a tiny scene, only to see that everything runs")
    options = parser.parse_args()
    entries = [entry for entry in ENTRIES if entry[0] in ("tachphys", *(options.engines or ("mujoco", "newton")))]
    rounds = [
        [run_entry("stiff_torus", *entry, options.threads, options) for entry in entries]
        for _ in range(options.repeats)
    ]
    runs = [median_run(each) for each in zip(*rounds, strict=True)]
    print_table(HEADER, [row_of(entry, run, *runs[:2]) for entry, run in zip(entries, runs, strict=True)])
    print(f"{machine()}. Runs of each: {options.repeats} (median).")
    return int(any(run["status"] != "ok" for run in runs[:2]))


if __name__ == "__main__":
    sys.exit(main())
