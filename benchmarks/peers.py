"""Times tachphys beside MuJoCo, PyBullet and Newton: python benchmarks/peers.py [CASE ...].

Each case is set against the fastest peer whose result is sound, with the best settings found for it; better ones may
exist. Every run has its own process, and only stepping is timed. The peers run on one CPU thread, as they come;
tachphys runs on all cores, and again on one.
Install them with `pip install ".[peers]"`, or put them and SciPy in another environment and give --peer-python.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from harness import BENCHMARKS, ROOT, chosen, cores, machine, measure, median_run, positive, print_table

# For each case, who runs it: an engine of sides/ and one of its variants. The first is the one that ratios refer to.
ENTRIES = {
    "soft_torus": [("tachphys", "portable"), ("tachphys", "self_contact"), ("newton", "semi_implicit")],
    "rigid_pile": [("tachphys", "impulse"), ("mujoco", "default")],
    "rigid_heap": [("tachphys", "impulse"), ("pybullet", "maximal")],
    "pyramid": [("tachphys", "impulse"), ("mujoco", "default")],
    "soft_pile": [("tachphys", "portable"), ("mujoco", "fem"), ("pybullet", "fem"), ("newton", "vbd")],
}
SETUP_SECONDS = 600
HEADER = [
    *("Case", "Engine", "Threads", "Stepping", "CPU time", "Time ÷ tachphys's", "÷ its time on one thread"),
    *("Deepest overlap", "Notes"),
]


def run_entry(case, engine, variant, options, threads=None):
    python = sys.executable if engine == "tachphys" else options.peer_python
    command = [python, "-m", "sides", case, engine, variant, "--cap", options.cap, "--threads"]
    command.append(threads or options.threads)
    paths = [str(BENCHMARKS), str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    print(f"{case}: {engine} {variant}", file=sys.stderr, flush=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    return measure(command + ["--quick"] * options.quick, options.cap + SETUP_SECONDS, env=environment)


def run_case(case, options):
    """By engine, variant and threads. The entries take turns, so that a change in the machine's load falls on all."""
    runs = {
        (engine, variant, threads): []
        for engine, variant in ENTRIES[case]
        if not options.engines or engine in options.engines
        for threads in ((options.threads, 1) if engine == "tachphys" else (1,))
    }
    for _ in range(options.repeats):
        for (engine, variant, threads), earlier in runs.items():
            if all(run["status"] == "ok" for run in earlier):
                earlier.append(run_entry(case, engine, variant, options, threads))
    results = {entry: median_run(each) for entry, each in runs.items()}
    ours = results.get((*ENTRIES[case][0], options.threads), {})
    if "heights" in ours:
        ours["notes"].append(step_error(ours, run_entry(case, "tachphys", "eighth_step", options)))
    return results


def step_error(run, reference):
    if reference["status"] != "ok":
        return f"at an eighth of the step: {reference['status']}"
    error = max(abs(a - b) for a, b in zip(run["heights"], reference["heights"], strict=False))
    return f"centre's height within {1000 * error:.2g} mm of a run at an eighth of the step"


def rows_of(case, results, options):
    bases = [results.get((*ENTRIES[case][0], threads), {}) for threads in (options.threads, 1)]
    for (engine, variant, threads), run in results.items():
        row = [f"`{case}`", f"{engine} {run.get('version', '')} `{variant}`", threads]
        notes = "; ".join([run["status"]] * (run["status"] != "ok") + run.get("notes", []))
        overlap = f"{1000 * run['overlap']:.2g} mm" if "overlap" in run else ""
        if run["status"] != "ok":
            yield [*row, "", "", "", "", overlap, notes]
            continue
        ratios = [f"{run['seconds'] / base['seconds']:.2f}" if base.get("status") == "ok" else "" for base in bases]
        yield [*row, f"{run['seconds']:.2f} s", f"{run['cpu_seconds']:.2f} s", *ratios, overlap, notes]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(ENTRIES))
    parser.add_argument("--repeats", type=positive, default=5, help="runs of each; the median is reported")
    parser.add_argument("--threads", type=positive, default=cores(), help="for tachphys; by default all cores")
    parser.add_argument("--peer-python", default=sys.executable, metavar="PATH", help="a Python that has the peers")
    parser.add_argument("--engines", nargs="+", choices=["tachphys", "mujoco", "pybullet", "newton"], help="only these")
    parser.add_argument("--cap", type=positive, default=120, help="seconds of stepping after which a run is given up")
    parser.add_argument("--quick", action="store_true", help="tiny scenes, only to see that everything runs")
    options = parser.parse_args()
    cases = chosen(parser, options.cases, ENTRIES)
    if not (found := shutil.which(options.peer_python)):
        parser.error(f"--peer-python: {options.peer_python} is not a program")
    options.peer_python = Path(found).absolute()

    results = {case: run_case(case, options) for case in cases}
    print_table(HEADER, [row for case in cases for row in rows_of(case, results[case], options)])
    print(f"{machine()}. Runs of each: {options.repeats} (median).")
    print("Overlap: of cubes at the end; of soft bodies, with the floor or each other, over all samples.")
    if options.quick:
        print("These are --quick scenes: the times mean nothing.")
    ours = [run for runs in results.values() for (engine, *_), run in runs.items() if engine == "tachphys"]
    return int(any(run["status"] != "ok" for run in ours))


if __name__ == "__main__":
    sys.exit(main())
