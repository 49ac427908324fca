"""Times tachphys beside other engines: python benchmarks/peers.py [CASE ...].

Each case is set against the fastest peers, with the best settings found for them; better ones may exist. Every entry
has its own process, and only stepping is timed, except in the sweep. tachphys first takes an untimed run.
Install the peers with `pip install ".[peers]"`, or put them and SciPy in another environment and give --peer-python.
"""

import argparse
import contextlib
import shutil
import sys
from pathlib import Path

from harness import BENCHMARKS, Server, chosen, environment, machine, measure, median_run, positive, print_table

ENGINES = {
    **{"tachphys": "tachphys", "box3d": "Box3D", "rapier": "Rapier", "physx": "PhysX"},
    **{"mujoco": "MuJoCo", "pybullet": "PyBullet", "newton": "Newton"},
}
_OURS = [("tachphys", "impulse", 1), ("tachphys", "impulse", 2), ("tachphys", "portable", 1)]
_RIGID = [("box3d", "hard", 1), ("rapier", "fresh", 1), ("physx", "tgs_4", 1)]
_SOFT = [("tachphys", "portable", 1), ("tachphys", "portable", 2)]
ENTRIES = {
    "rigid_pile": [*_OURS, ("tachphys", "no_dt", 1), *_RIGID],
    "pyramid": [*_OURS, *_RIGID],
    "rigid_heap": [*_OURS, *_RIGID],
    "soft_torus": [*_SOFT, ("tachphys", "self_contact", 1), ("newton", "semi_implicit", 1)],
    "soft_pile": [*_SOFT, ("mujoco", "fem", 1)],
    "sweep": [(*way, threads) for way in (("tachphys", "batched"), ("mujoco", "rollout")) for threads in (1, 2)],
}
"""For each case, who runs it: an engine of sides/, one of its variants, and the threads. Ratios refer to the first."""
SLOW_ENTRIES = {"soft_pile": [("pybullet", "fem", 1), ("newton", "vbd", 1)]}
SETUP_SECONDS = 600
HEADER = ["Case", "Engine", "Threads", "Time", "CPU time", "Time ÷ the first row's", "Deepest overlap", "Notes"]


def command_of(case, engine, variant, threads, options):
    python = sys.executable if engine == "tachphys" else options.peer_python
    if case == "sweep":
        way, count = variant if engine == "tachphys" else engine, 4 if options.quick else 32
        return [python, BENCHMARKS / "sweep.py", way, "--here", "--threads", threads, "--count", count]
    command = [python, "-m", "sides", case, engine, variant, "--cap", options.cap, "--threads", threads]
    return command + ["--quick"] * options.quick


def run_entry(case, engine, variant, threads, options):
    print(f"{case}: {engine} {variant}", file=sys.stderr, flush=True)
    command = command_of(case, engine, variant, threads, options)
    return measure(command, 2 * options.cap + SETUP_SECONDS, env=environment())


def run_case(case, options):
    """By entry. The entries take turns, so that a change in the machine's load falls on all."""
    entries = ENTRIES[case] + SLOW_ENTRIES.get(case, []) * options.slow
    runs = {entry: [] for entry in entries if entry[0] in options.engines and entry[2] <= options.threads}
    with contextlib.ExitStack() as stack:
        servers = {entry: Server(command_of(case, *entry, options), 2 * options.cap + SETUP_SECONDS) for entry in runs}
        for server in servers.values():
            stack.callback(server.close)
        for turn in range(options.repeats):
            print(f"{case}: {turn + 1} of {options.repeats}", file=sys.stderr, flush=True)
            for entry, earlier in runs.items():
                if all(run["status"] == "ok" for run in earlier):
                    earlier.append(servers[entry].measure())
    results = {entry: median_run(each) for entry, each in runs.items()}
    if options.slow and "heights" in (ours := results.get(entries[0], {})):
        ours["notes"].append(step_error(ours, run_entry(case, "tachphys", "eighth_step", options.threads, options)))
    return results


def step_error(run, reference):
    if reference["status"] != "ok":
        return f"at an eighth of the step: {reference['status']}"
    error = max(abs(a - b) for a, b in zip(run["heights"], reference["heights"], strict=False))
    return f"centre's height within {1000 * error:.2g} mm of a run at an eighth of the step"


def notes_on(entry, results, seconds):
    (engine, variant, threads), run = entry, results[entry]
    notes = [run["status"]] * (run["status"] != "ok") + run.get("notes", [])
    if "wrong" in run:
        notes.append(f"{run['wrong'][0]} wrong outcomes")
    if threads > 1 and entry in seconds:
        ours = next((other for other in seconds if other[0] == "tachphys" and other[2] == threads), entry)
        if ours != entry:
            return [f"{seconds[entry] / seconds[ours]:.2f} times as long as tachphys on {threads}", *notes]
        if alone := seconds.get((engine, variant, 1)):
            return [f"{alone / seconds[entry]:.2f} times as fast as on one"]
    return notes


def rows_of(case, results):
    seconds = {entry: run["seconds"] for entry, run in results.items() if run["status"] == "ok"}
    first = seconds.get(ENTRIES[case][0])
    for entry, run in results.items():
        (engine, variant, threads), times = entry, [""] * 3
        if entry in seconds:
            ratio = f"{run['seconds'] / first:.2f}" if first else ""
            times = [f"{run['seconds']:.2f} s", f"{run['cpu_seconds']:.2f} s", ratio]
        name = f"{ENGINES[engine]} {run.get('version', '')} `{variant}`"
        overlap = f"{round(1000 * run['overlap'], 4):.2g} mm" if "overlap" in run else ""
        yield [f"`{case}`", name, threads, *times, overlap, "; ".join(notes_on(entry, results, seconds))]


def add_options(parser):
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each entry; the median is reported")
    parser.add_argument("--threads", type=int, choices=[1, 2], default=2, help="1 leaves out the entries with two")
    parser.add_argument("--peer-python", default=sys.executable, metavar="PATH", help="a Python that has the peers")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES), help="only these")
    parser.add_argument("--cap", type=positive, default=120, help="seconds of stepping after which a run is given up")
    parser.add_argument("--slow", action="store_true", help="add the slow peers of soft_pile, and soft_torus's error")
    parser.add_argument("--quick", action="store_true", help="tiny scenes, only to see that everything runs")


def read_options(parser):
    options = parser.parse_args()
    if not (found := shutil.which(options.peer_python)):
        parser.error(f"--peer-python: {options.peer_python} is not a program")
    options.peer_python = Path(found).absolute()
    return options


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(ENTRIES))
    add_options(parser)
    options = read_options(parser)
    results = {case: run_case(case, options) for case in chosen(parser, options.cases, ENTRIES)}
    print_table(HEADER, [row for case, runs in results.items() for row in rows_of(case, runs)])
    print(f"{machine()}. Runs of each: {options.repeats} (median).")
    print("Overlap: of cubes at the end; of soft bodies, with the floor or each other, over all samples.")
    if options.quick:
        print("These are --quick scenes: the times mean nothing.")
    ours = [run for runs in results.values() for (engine, *_), run in runs.items() if engine == "tachphys"]
    return int(any(run["status"] != "ok" for run in ours))


if __name__ == "__main__":
    sys.exit(main())
