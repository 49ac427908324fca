"""Tests and times this machine's GPU backends within ten minutes: python benchmarks/gpu_check.py.

Needs `pip install ".[test]"`. Each backend that works runs the small physics tests, and then scenes under all three
contact models. A scene starts small, and grows while it fits the device and the time, up to a million tetrahedra, a
million grains or 100,000 rigid bodies. The exit status is 0 only if there is such a backend, its tests passed in time,
every scene ran at its first size, and no larger one failed except for lack of room or time.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from harness import ROOT, cores, last_line, machine, positive, print_table, run_limited
from workloads import run_workload

from tachphys.device.backends import probe

SCENES = [
    ("tetrahedra", "portable", 10_000),
    ("grains", "portable", 10_000),
    ("cubes", "impulse", 1_000),
    ("cubes", "portable", 1_000),
    ("tetrahedra", "barrier", 2_000),
    ("cubes", "barrier", 20),
]
"""A workload, a contact model, and the first size, which the CPU also runs as a reference."""
LARGEST = {"tetrahedra": 1_000_000, "grains": 1_000_000, "cubes": 100_000}
TINY = {"tetrahedra": (40, 0.02), "cubes": (10, 0.07), "grains": (40, 0.035)}
"""A size, and the seconds that it needs to reach the floor."""
ROUND_SIZES = [digit * 10**power for power in range(1, 7) for digit in (1, 2, 5)]
TESTS_SHARE = 0.45
"""Of the time. What the tests leave goes to the scenes."""
OVERLAP_MARGIN = 5e-4
"""In metres: by how much a backend may exceed twice the CPU's overlap, before its result counts as wrong."""
OUT_OF_ROOM = ("stopped after", "no room", "2³⁰ numbers", "out of memory", "out_of_memory", "memoryerror", "(-9)")
GPU_BACKENDS = ("cuda", "vulkan")
HEADER = ["Scene", "Contact", "Backend", "Steps", "Stepping", "Speed ÷ the CPU's", "Deepest overlap"]


def run_tests(backend, seconds, selection):
    """Whether they passed, and pytest's last word. Most of their time goes to compiling, so workers share them."""
    command = [sys.executable, "-m", "pytest", "tests/physics", "-m", "small", "--backend", backend, "-q", "--tb=line"]
    command += ["-k", selection] if selection else ["-n", min(cores(), 8)]
    code, output, errors = run_limited(command, seconds, cwd=ROOT)
    if code != 0:
        print(output[-4000:], errors[-2000:], sep="\n", file=sys.stderr)
    return code == 0, f"not finished after {seconds:.0f} s" if code is None else last_line(output or errors)


@dataclass
class Ladder:
    """One scene on one backend, at ever larger sizes."""

    name: str
    contact: str
    backend: str
    first: int
    largest: int
    duration: float | None
    runs: dict = field(default_factory=dict)
    """By size."""

    def run(self, size, seconds):
        print(f"{size:,} {self.name}, {self.contact}, {self.backend}", file=sys.stderr, flush=True)
        began = time.monotonic()
        run = run_workload(self.name, size, self.backend, None, max(seconds, 0.1), self.contact, self.duration)
        self.runs[size] = run | {"wall": time.monotonic() - began - run.get("compile_seconds", 0)}

    def next_size(self, seconds):
        """At most ten times the last, below any that failed, and likely to end in time. None if there is none."""
        sound = [size for size, run in self.runs.items() if run["status"] == "ok"]
        if not sound:
            return None
        size, ceiling = max(sound), min([self.largest + 1, *self.runs.keys() - sound])
        start_up = self.runs[self.first]["wall"] - self.runs[self.first]["seconds"]
        growing = max(self.runs[size]["wall"] - start_up, self.runs[size]["seconds"], 1e-3)
        affordable = size * min(10, (0.7 * seconds - start_up) / growing)
        return max((each for each in ROUND_SIZES if size < each <= affordable and each < ceiling), default=None)


def climb(ladders, deadline):
    """First sizes mostly compile, so a machine with many cores warms its cache with all of them at once."""
    if (workers := cores() // 4) > 1:
        with ThreadPoolExecutor(workers) as pool:
            halfway = (time.monotonic() + deadline) / 2
            list(pool.map(lambda ladder: ladder.run(ladder.first, halfway - time.monotonic()), ladders))
    for done, ladder in enumerate(ladders):
        ladder.run(ladder.first, (deadline - time.monotonic()) * min(1, 4 / (len(ladders) - done)))
    climbing = list(ladders)
    while climbing:
        ladder, seconds = climbing[0], (deadline - time.monotonic()) * min(1, 2 / len(climbing))
        climbing = climbing[1:]
        if size := ladder.next_size(seconds):
            ladder.run(size, seconds)
            climbing.append(ladder)


def pace(run):
    return run["count"] * run["steps"] / run["seconds"]


def judged_rows(ladder, on_cpu):
    """Each run's row and whether it is sound. Speed is for one item and step, against the CPU at the first size."""
    reference = on_cpu.runs[on_cpu.first]
    for size, run in sorted(ladder.runs.items()):
        row = [f"{run.get('count', size):,} {ladder.name}", f"`{ladder.contact}`", ladder.backend]
        if run["status"] != "ok":
            too_large = size > ladder.first and any(words in run["status"].lower() for words in OUT_OF_ROOM)
            yield [*row, "", "too large: " * too_large + run["status"]], too_large
            continue
        gain, sound = "", True
        if reference["status"] == "ok":
            gain = f"{pace(run) / pace(reference):.3g}"
            sound = run["overlap"] <= 2 * reference["overlap"] + OVERLAP_MARGIN
        overlap = f"{1000 * run['overlap']:.2g} mm" + ": WRONG, far more than on the CPU" * (not sound)
        yield [*row, run["steps"], f"{run['seconds']:.2f} s", gain, overlap], sound


def time_scenes(backends, tiny, deadline):
    """Prints a table, and returns whether all ran soundly."""
    groups = []
    for name, contact, first in SCENES:
        first, duration = TINY[name] if tiny else (first, None)
        largest = first if tiny else LARGEST[name]
        sizes = {"cpu": first} | dict.fromkeys(backends, largest)
        groups.append([Ladder(name, contact, backend, first, size, duration) for backend, size in sizes.items()])
    climb([ladder for group in groups for ladder in group], deadline)
    judged = [each for group in groups for ladder in group for each in judged_rows(ladder, group[0])]
    print_table(HEADER, [row for row, _ in judged])
    return all(sound for _, sound in judged)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", choices=(*GPU_BACKENDS, "cpu"), help="only this one")
    parser.add_argument("--budget", type=positive, default=570, help="seconds in all")
    parser.add_argument("--quick", action="store_true", help="one test, and tiny scenes")
    options = parser.parse_args()
    began = time.monotonic()

    print(f"Machine: {machine()}")
    statuses = [probe(name) for name in ([options.backend] if options.backend else GPU_BACKENDS)]
    for status in statuses:
        print(f"{status.name}: {status.detail if status.works else 'does not work: ' + status.detail}", flush=True)
    working = [status.name for status in statuses if status.works]
    if not working:
        print("No GPU backend works here, so there is nothing to check.")
        return 1
    emulated = [status.name for status in statuses if status.works and status.software]
    if emulated:
        print("A software driver runs on the CPU. It shows that the kernels are right, and nothing about their speed.")
    # A software driver cannot take large scenes, so it is used only where there is no real GPU.
    real = [name for name in working if name not in emulated]
    backends = real or emulated

    verdicts = {}
    for done, backend in enumerate(backends):
        allowed = (began + TESTS_SHARE * options.budget - time.monotonic()) / (len(backends) - done)
        verdicts[backend] = run_tests(backend, max(allowed, 0.1), "stick and grain" if options.quick else None)
    print_table(["Backend", "Small physics tests"], [[name, words] for name, (_, words) in verdicts.items()])

    sound = time_scenes(backends, options.quick or not real, began + options.budget)
    print(f"{time.monotonic() - began:.0f} s in all.")
    return int(not (sound and all(passed for passed, _ in verdicts.values())))


if __name__ == "__main__":
    sys.exit(main())
