"""Makes the most of ten minutes on a GPU: python benchmarks/gpu_check.py [--out DIR].

First the main job, then correctness, then speed. The first two run side by side on all the cores, since most of their
time goes to compiling; they also fill the kernel cache for the third, whose runs have the machine to themselves. Every
result is printed and added to DIR/gpu_check.md as it comes, so a run that is cut short loses nothing.

It needs no network, and no package but the project's own and pytest. The exit status is 0 only if the main job and all
checks of correctness ran and passed, and no timed scene failed but for lack of room or time.
"""

import argparse
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from gpu_cases import on_standin, run_case
from harness import ROOT, cores, last_line, machine, positive, run_limited

from tachphys.device.backends import GPU_BACKENDS, find_device

AGREEMENT = 1e-4
"""In metres."""
CHECKED = {
    "cubes:2000": 0.1,
    "box_heap": 0.2,
    "gripper": 0.1,
    "sand_pour": 0.1,
    "stiff_torus_slope": 0.5,
    "torus_pile": 0.2,
    "tip_or_slide*64": 0.3,
    "block_on_slope/barrier": 0.3,
    "cubes:20000": 0.1,
    "grains:100000": 0.04,
    "tetrahedra:50000": 0.02,
}
"""Cases of gpu_cases.py, each with a time that ends before its motion turns chaotic."""
TIMED = {
    "torus_fall": None,
    "cubes:20000": None,
    "grains:100000": 0.1,
    "tetrahedra:500000": None,
    "box_heap*256": 1.0,
    "tip_or_slide*8192": None,
    "sand_pour": 0.2,
    "sand_pour+tiles": 0.2,
    "box_heap": None,
    "gripper": 0.5,
    "stiff_torus_slope": None,
    "cubes:2000": None,
    "stiff_tetrahedra:20000": None,
    "grains:1000000": 0.05,
    "cubes:100000": 0.25,
}
"""The most telling first."""
REHEARSED = {"box_heap": 0.1, "tip_or_slide*64": 0.1}
"""Stands for both lists where the GPU is emulated."""
CHECKS_SHARE, CPU_SHARE = 0.55, 0.35
"""Of the time, for all but speed; and of the rest, for the CPU's runs."""
ONE_TIMING = 45
"""The seconds that one timed run may take."""
BYTES_FOR_A_PROCESS = 2 * 2**30
OVERLAP_MARGIN = 5e-4
"""In metres: by how much a GPU may exceed twice the CPU's overlap, before its result counts as wrong."""
OUT_OF_ROOM = ("stopped after", "no room", "2³⁰ numbers", "out of memory", "out_of_memory", "memoryerror", "(-9)")


class Log:
    """A Markdown table that is whole after every row."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._lock, self._began = folder / "gpu_check.md", threading.Lock(), time.monotonic()
        self._path.write_text("", encoding="utf-8")
        self.sound = True

    def line(self, text):
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            print(text, file=file)
            print(text, flush=True)

    def result(self, part, name, sound, words):
        """`sound` is None for what says nothing either way."""
        self.sound &= sound is not False
        verdict = {True: "ok", False: "FAILED", None: ""}[sound]
        self.line(
            f"| {time.monotonic() - self._began:.0f} s | {part} | `{name}` | {verdict} | {words.replace('|', '/')} |"
        )


def command(arguments, output_file, seconds):
    code, output, errors = run_limited([sys.executable, "-u", "-m", *arguments], seconds, cwd=ROOT)
    output_file.write_text(output + errors, encoding="utf-8")
    if code is None:
        return False, f"stopped after {seconds:.0f} s; see {output_file.name}"
    timings = "; ".join(re.findall(r"^Took (.*)\.$", output, re.M))
    return code == 0, timings or last_line(output if code == 0 else errors or output)[:300]


def agreement(case, backend, duration, seconds):
    run = run_case(case, backend, duration, seconds, compare=True)
    if run["status"] != "ok":
        return False, run["status"]
    again = "the same bits twice" if run["repeats"] else "TWO RUNS DIFFER, which means a race"
    return run["repeats"] and run["from_cpu"] <= AGREEMENT, f"{1e6 * run['from_cpu']:.2g} µm from the CPU; {again}"


def warm_up(case, backend, seconds):
    """One frame compiles the kernel that a timed run will need."""
    return None, run_case(case, backend, 0.01, seconds)["status"]


def jobs(backend, folder, checked, timed):
    """Each is a part, a name, and a function of the seconds that it may take. They start in this order."""
    on = ["--backend", backend]
    for name in ("compare torus_fall --vary torus.friction=inf,0", "run meshes/pawn.stl"):
        arguments = ["tachphys", *name.split(), *on, "--out", folder / name.split()[0], "--overwrite"]
        yield "main job", name, partial(command, arguments, folder / f"{name.split()[0]}.txt")
    yield (
        "correctness",
        "the trial of auto",
        partial(command, ["tachphys.engine.gpu_trial_program", backend], folder / "trial.txt"),
    )
    for case, duration in checked.items():
        yield "correctness", case, partial(agreement, case, backend, duration)
    for model in ("portable", "impulse"):
        arguments = ["tachphys", "validate", "--quick", "--contact", model, *on]
        yield "correctness", f"validate --quick --contact {model}", partial(command, arguments, folder / f"{model}.txt")
    if backend == "cuda":
        arguments = [
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "tests/cuda/test_executors.py",
            "-k",
            "batch or checkpoint",
        ]
        yield "correctness", "batches and checkpoints", partial(command, [*arguments, *on], folder / "tests.txt")
    for case in timed:
        for each in (backend, "cpu") if case not in checked else ():
            yield "compiling", f"{case} on {each}", partial(warm_up, case, each)


def run_side_by_side(log, work, workers, deadline):
    def one(job):
        part, name, run = job
        if (seconds := deadline - time.monotonic()) > 1:
            sound, words = run(seconds)
        else:
            sound, words = None if part == "compiling" else False, "not started, for lack of time"
        if part != "compiling" or words != "ok":
            log.result(part, name, sound, words)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(one, work))


def time_cases(log, timed, backend, deadline, on_gpu=None):
    """Returns the runs that ended. Given the GPU's, it sets these beside them."""
    runs = {}
    for case, duration in timed.items():
        if (seconds := min(deadline - time.monotonic(), ONE_TIMING)) < 5:
            break
        run = run_case(case, backend, duration, seconds)
        if run["status"] != "ok":
            too_large = any(words in run["status"].lower() for words in OUT_OF_ROOM)
            log.result("speed", f"{case} on {backend}", None if too_large else False, run["status"])
            continue
        runs[case], sound = run, True
        words = f"{run['seconds']:.3g} s for {run['steps']:,} steps, overlap {1e3 * run['overlap']:.2g} mm"
        if on_gpu:
            sound = on_gpu[case]["overlap"] <= 2 * run["overlap"] + OVERLAP_MARGIN
            words += f"; the GPU is {run['seconds'] / on_gpu[case]['seconds']:.3g} times as fast"
            words += ", but overlaps far more" * (not sound)
        log.result("speed", f"{case} on {backend}", sound, words)
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backend", choices=GPU_BACKENDS, help="by default the first that has a device")
    parser.add_argument("--budget", type=positive, default=570, help="seconds in all")
    parser.add_argument("--out", type=Path, default=os.environ.get("OUT", "runs/gpu_check"), help="a folder")
    options = parser.parse_args()
    began, folder = time.monotonic(), options.out.absolute()
    devices = [find_device(name) for name in ([options.backend] if options.backend else GPU_BACKENDS)]
    if not (device := next((each for each in devices if each.works), None)):
        print(*(f"{each.name}: {each.detail}" for each in devices), "There is no GPU to check.", sep="\n")
        return 1
    emulated = device.software or on_standin()
    checked, timed = (REHEARSED, REHEARSED) if emulated else (CHECKED, TIMED)

    log = Log(folder)
    log.line(f"{device.name} on {device.detail}; {machine()}.")
    if emulated:
        log.line("This GPU is emulated, so this is a rehearsal: small scenes only, whose times mean nothing.")
    log.line("\n| At | Part | What | Verdict | Result |\n| --- | --- | --- | --- | --- |")
    workers = max(min(cores(), device.memory // BYTES_FOR_A_PROCESS), 1)
    run_side_by_side(log, jobs(device.name, folder, checked, timed), workers, began + CHECKS_SHARE * options.budget)
    end = began + options.budget
    on_gpu = time_cases(log, timed, device.name, end - CPU_SHARE * (end - time.monotonic()))
    time_cases(log, {case: timed[case] for case in on_gpu}, "cpu", end, on_gpu)
    log.line(f"\n{'All is sound' if log.sound else 'Something FAILED'}, after {time.monotonic() - began:.0f} s.")
    return int(not log.sound)


if __name__ == "__main__":
    sys.exit(main())
