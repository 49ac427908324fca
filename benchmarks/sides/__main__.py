"""Runs one case in one engine, and prints one line of JSON. With --serve, it does so for each line of its input."""

import argparse
import contextlib
import importlib
import time
from importlib.metadata import version

import numpy as np
from harness import answer

from sides.cases import make_case
from sides.figures import figures

_FURTHEST = 20.0
"""In metres. Nothing in these scenes travels so far."""


def run(case, side, cap):
    frames, status = [np.array(side.positions(), float)], "ok"
    done, total = 0, round(case.duration / side.dt)
    seconds = cpu_seconds = 0.0
    while done < total and status == "ok":
        count = min(max(1, round(case.sample / side.dt)), total - done)
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            side.step(count)
        except FloatingPointError as error:
            return {"status": f"failed after {done * side.dt:.2f} s simulated: {error}"}
        seconds += time.perf_counter() - wall
        cpu_seconds += time.process_time() - cpu
        done += count
        frames.append(np.array(side.positions(), float))
        if not (abs(frames[-1]) < _FURTHEST).all():
            return {"status": f"diverged by {done * side.dt:.2f} s simulated"}
        if seconds > cap and done < total:
            status = f"given up after {seconds:.0f} s, with {done * side.dt:.2f} s simulated"
    overlap, notes = figures(case, np.array(frames), side)
    timing = {"seconds": seconds, "cpu_seconds": cpu_seconds}
    if case.soft and len(case.points) == 1:
        centres = case.node_masses @ np.reshape(frames, (len(frames), -1, 3)) / case.node_masses.sum()
        timing |= {"centres": centres.tolist(), "heights": centres[:, 2].tolist()}
    return {"status": status, **timing, "overlap": float(overlap), "notes": notes + side.notes()}


def warm_up(case, side, cap):
    """Some kernels are compiled only when they are first reached, which is not stepping."""
    began = time.perf_counter()
    with contextlib.suppress(FloatingPointError):  # the timed run will report it
        for _ in range(round(case.duration / side.dt)):
            if time.perf_counter() - began < cap:
                side.step(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("case", "engine", "variant"):
        parser.add_argument(name)
    parser.add_argument("--cap", type=float, default=120)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--serve", action="store_true")
    options = parser.parse_args()
    module = importlib.import_module(f"sides.in_{options.engine}")
    case = make_case(options.case, options.quick)
    settings = ({"dt": case.dt} if case.dt else {}) | module.VARIANTS[options.variant]
    if options.engine == "tachphys":
        settings["threads"] = options.threads
        warm_up(case, module.Side(case, settings), options.cap)
    release = {"version": getattr(module, "VERSION", None) or version(options.engine)}
    answer(lambda: run(case, module.Side(case, settings), options.cap) | release, options.serve)


if __name__ == "__main__":
    main()
