"""How time and memory grow, what threads gain, and how soon a run starts: python benchmarks/scaling.py [CASE ...].

Each size runs in its own process (the scenes are in workloads.py). Times are of stepping only. Memory is the
process's peak, Python and Taichi included; compiling raises it, so the smaller size runs once first to fill the cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import chosen, cores, last_line, machine, median_run, positive, print_table
from workloads import run_workload

SIZES = {"cubes": (1_000, 10_000), "grains": (100_000, 1_000_000), "tori": (3, 30), "tetrahedra": (50_000, 500_000)}
SIZES |= {"particles": (10_000, 100_000), "stiff_tetrahedra": (20_000, 200_000)}
QUICK_SIZES = {
    "stiff_tetrahedra": (40, 320),
    "cubes": (10, 20),
    "grains": (40, 90),
    "particles": (40, 90),
    "tori": (3, 6),
    "tetrahedra": (40, 320),
}
THREAD_SIZES, QUICK_THREAD_SIZES = {"tetrahedra": 100_000, "grains": 100_000}, {"tetrahedra": 320, "grains": 90}
HEADER = ["Scene", "Simulated", "Steps", "Stepping", "Time ratio", "Peak memory", "Memory ratio", "Deepest overlap"]


def growth_rows(name, options):
    sizes = (QUICK_SIZES if options.quick else SIZES)[name]

    def run(size):
        print(f"{size:,} {name}", file=sys.stderr, flush=True)
        return run_workload(name, size, options.backend, options.threads)

    if not options.quick:
        run(sizes[0])
    rounds = [[run(size) for size in sizes] for _ in range(options.repeats)]
    small, large = (median_run(runs) for runs in zip(*rounds, strict=True))
    for size, each in zip(sizes, (small, large), strict=True):
        if each["status"] != "ok":
            yield [f"{size:,} {name}", each["status"]]
            continue
        compared = each is large and small["status"] == "ok"
        slower, larger = (f"{each[key] / small[key]:.1f}" if compared else "" for key in ("seconds", "peak_bytes"))
        yield [
            f"{each['count']:,} {name}",
            f"{each['simulated']:g} s",
            each["steps"],
            f"{each['seconds']:.2f} s",
            slower,
            f"{each['peak_bytes'] / 1e6:,.0f} MB",
            larger,
            f"{1000 * each['overlap']:.2g} mm",
        ]


def thread_rows(options):
    for name, size in (QUICK_THREAD_SIZES if options.quick else THREAD_SIZES).items():
        print(f"{size:,} {name} on 1 and {options.threads} threads", file=sys.stderr, flush=True)
        rounds = [[run_workload(name, size, "cpu", n) for n in (1, options.threads)] for _ in range(options.repeats)]
        alone, together = (median_run(runs) for runs in zip(*rounds, strict=True))
        if failed := [run["status"] for run in (alone, together) if run["status"] != "ok"]:
            yield [f"{size:,} {name}", failed[0]]
            continue
        times = (f"{run['seconds']:.2f} s" for run in (alone, together))
        yield [f"{alone['count']:,} {name}", *times, f"{alone['seconds'] / together['seconds']:.2f}"]


def time_start(folder, label, options):
    """Runs the command as a user would. Stepping starts as soon as frame 0 is written."""
    out = folder / label
    command = [sys.executable, "-m", "tachphys", "run", "torus_fall", "--quiet", "--out", str(out)]
    command += ["--backend", options.backend, "--threads", str(options.threads)]
    command += ["--set", "simulation.duration=0.1"] * options.quick
    environment = os.environ | {"TI_OFFLINE_CACHE_FILE_PATH": str(folder / "cache")}
    log, began, stepping = folder / f"{label}.log", time.perf_counter(), None
    with log.open("w") as file, subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process:
        while process.poll() is None:
            if stepping is None and (out / "frames" / "000000.vtu").exists():
                stepping = time.perf_counter() - began
            time.sleep(0.02)
    total = time.perf_counter() - began
    if process.returncode:
        return [label, f"failed: {last_line(log.read_text())}"]
    return [label, f"{stepping or total:.1f} s", f"{total:.1f} s"]


def main():
    cases = [*SIZES, "threads", "start"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--repeats", type=positive, default=1, help="runs of each size; the median is reported")
    parser.add_argument("--threads", type=positive, default=cores())
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"])
    parser.add_argument("--quick", action="store_true", help="tiny scenes, only to see that everything runs")
    options = parser.parse_args()
    cases = chosen(parser, options.cases, cases)

    rows = [row for name in cases if name in SIZES for row in growth_rows(name, options)]
    if rows:
        print_table(HEADER, rows)
    if "threads" in cases:
        gains = list(thread_rows(options))
        print_table(["Scene, on the CPU", "One thread", f"{options.threads} threads", "Speed-up"], gains)
        rows += gains
    if "start" in cases:
        with tempfile.TemporaryDirectory() as folder:
            starts = [time_start(Path(folder), label, options) for label in ("cold", "warm")]
        print_table(["`tachphys run torus_fall`, kernel cache", "Starts stepping after", "Ends after"], starts)
        rows += starts
    print(f"{machine()}. Backend {options.backend}; threads: {options.threads}.")
    return int(any(len(row) == 2 for row in rows))  # The row of a failure holds only its name and the reason.


if __name__ == "__main__":
    sys.exit(main())
