"""Tests and times this machine's GPU backends within ten minutes: python benchmarks/gpu_check.py.

Needs `pip install ".[test]"`. Each backend that works runs the small physics tests, and then a few scenes beside the
CPU. The exit status is 0 only if there is such a backend, and all of its tests and scenes ran and passed in time.
"""

import argparse
import sys
import time

from harness import ROOT, cores, last_line, machine, positive, print_table, run_limited
from workloads import run_workload

from tachphys.device.backends import probe

SIZES = {"tetrahedra": 100_000, "cubes": 1_000, "grains": 20_000}
SMALL_SIZES = {"tetrahedra": 320, "cubes": 10, "grains": 90}
TESTS_SHARE = 0.6
"""Of the time. What the tests leave goes to the timings."""
OVERLAP_MARGIN = 5e-4
"""In metres: by how much a backend may exceed twice the CPU's overlap, before its result counts as wrong."""
GPU_BACKENDS = ("cuda", "vulkan")


def run_tests(backend, seconds, selection):
    """Whether they passed, and pytest's last word. Most of their time goes to compiling, so workers share them."""
    command = [sys.executable, "-m", "pytest", "tests/physics", "-m", "small", "--backend", backend, "-q", "--tb=line"]
    command += ["-k", selection] if selection else ["-n", min(cores(), 4)]
    code, output, errors = run_limited(command, seconds, cwd=ROOT)
    if code != 0:
        print(output[-4000:], errors[-2000:], sep="\n", file=sys.stderr)
    return code == 0, f"not finished after {seconds:.0f} s" if code is None else last_line(output or errors)


def time_scenes(sizes, backends, deadline):
    """Rows of a table, and whether all ran soundly. A run may take up to twice its even share of the time left."""
    rows, sound, runs_left = [], True, len(sizes) * len(backends)
    for name, size in sizes.items():
        runs = {}
        for backend in backends:
            allowed = (deadline - time.monotonic()) * min(1, 2 / runs_left)
            runs[backend] = run_workload(name, size, backend, seconds=max(allowed, 0.1))
            runs_left -= 1
        for backend, run in runs.items():
            if run["status"] != "ok":
                rows.append([f"{size:,} {name}", backend, run["status"]])
                sound = False
                continue
            gain = f"{runs['cpu']['seconds'] / run['seconds']:.2f}" if runs["cpu"]["status"] == "ok" else ""
            times = [f"{run[key]:.2f} s" for key in ("seconds", "compile_seconds")]
            overlap = f"{1000 * run['overlap']:.2g} mm"
            if run["overlap"] > 2 * runs["cpu"].get("overlap", run["overlap"]) + OVERLAP_MARGIN:
                overlap, sound = f"{overlap}: WRONG, far more than on the CPU", False
            rows.append([f"{run['count']:,} {name}", backend, *times, gain, overlap])
    return rows, sound


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", choices=GPU_BACKENDS, help="only this one")
    parser.add_argument("--budget", type=positive, default=570, help="seconds in all")
    parser.add_argument("--quick", action="store_true", help="one test and one tiny scene")
    options = parser.parse_args()
    began = time.monotonic()

    print(f"cpu: {machine()}")
    statuses = [probe(name) for name in GPU_BACKENDS if options.backend in (None, name)]
    for status in statuses:
        print(f"{status.name}: {status.detail if status.works else 'does not work: ' + status.detail}", flush=True)
    working = [status.name for status in statuses if status.works]
    if not working:
        print("No GPU backend works here, so there is nothing to check.")
        return 1
    emulated = [status.name for status in statuses if status.works and status.software]
    if emulated:
        print("A software driver runs on the CPU. It shows that the kernels are right, and nothing about their speed.")

    verdicts = {}
    for done, backend in enumerate(working):
        allowed = (began + TESTS_SHARE * options.budget - time.monotonic()) / (len(working) - done)
        verdicts[backend] = run_tests(backend, max(allowed, 0.1), "stick and grain" if options.quick else None)
    print_table(["Backend", "Small physics tests"], [[name, words] for name, (_, words) in verdicts.items()])

    # A software driver cannot take large scenes, so it is timed only where there is no real GPU.
    real = [name for name in working if name not in emulated]
    sizes = {"grains": SMALL_SIZES["grains"]} if options.quick else SIZES if real else SMALL_SIZES
    rows, sound = time_scenes(sizes, ["cpu", *(real or emulated)], began + options.budget)
    print_table(["Scene", "Backend", "Stepping", "Compiling", "Speed ÷ the CPU's", "Deepest overlap"], rows)
    print(f"{time.monotonic() - began:.0f} s in all.")
    return int(not (sound and all(passed for passed, _ in verdicts.values())))


if __name__ == "__main__":
    sys.exit(main())
