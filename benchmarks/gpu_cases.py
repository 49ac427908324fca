"""The scenes of launches.py and gpu_check.py. As a program it runs one, and prints one line of JSON.

A case is a shipped scene, `SCENE/barrier` or another contact model, or a workload of workloads.py as `NAME:COUNT`.
`CASE*N` is a batch of N variants, and `CASE+tiles` solves in tiles whatever the size.
"""

import argparse
import ctypes
import json
import os
import re
import sys
import time

from harness import measure
from workloads import FLOOR, WORKLOADS

COUNTERS = ("launches", "syncs", "to_host", "longest_threads")


def on_standin():
    return "STANDIN_ORDER" in os.environ


def run_case(case, backend, duration=None, seconds=None, compare=False, before=()):
    """In a process of its own, started through the command `before` if there is one."""
    more = ["--duration", duration] * bool(duration) + ["--compare"] * compare
    return measure([*before, sys.executable, __file__, case, backend, *more], seconds)


def _scenes(case, duration):
    import tachphys
    from tachphys.engine import executors

    name, count, contact, tiles, worlds = re.fullmatch(
        r"(\w+)(?::(\d+))?(?:/(\w+))?(\+tiles)?(?:\*(\d+))?", case
    ).groups()
    if tiles:
        executors._TILED_LOAD = 0
    given = {key: value for key, value in (("duration", duration), ("contact", contact)) if value}
    variants = [given | ({"slope": 5 * k / int(worlds)} if worlds else {}) for k in range(int(worlds or 1))]
    if not count:
        return [tachphys.Scene.load(name, {f"simulation.{key}": each[key] for key in each}) for each in variants]
    body, simulation = WORKLOADS[name](int(count))
    return [tachphys.Scene(simulation=simulation | each, bodies=[{"name": name, **body}, FLOOR]) for each in variants]


class _Counts:
    """What the stand-in has counted since the first frame."""

    def __init__(self):
        from tachphys.device.language import ArrayKernel

        self._count, launch = ctypes.CDLL("libcuda.so.1").standinCount, ArrayKernel.__call__
        self._count.restype, self.first, self.longest_launch = ctypes.c_uint64, None, 0

        def counted(kernel, *arrays):
            before = self._count(b"longest_threads")
            answer = launch(kernel, *arrays)
            self.longest_launch = max(self.longest_launch, self._count(b"longest_threads") - before)
            return answer

        ArrayKernel.__call__ = counted

    def now(self):
        return {name: self._count(name.encode()) for name in COUNTERS}

    def per_step(self, steps):
        counts = {name: (count - self.first[name]) / steps for name, count in self.now().items()}
        return counts | {"longest_launch": self.longest_launch}


def _run(scenes, backend, counts=None, points=False):
    """The figures, and the last positions. Frames are recorded only for counting, and for `points`."""
    import numpy as np

    import tachphys
    from tachphys.simulation.batch import run_together

    marks = []

    def progress(*_):
        marks.append(time.perf_counter())
        if counts and counts.first is None:
            counts.first = counts.now()

    if len(scenes) > 1:
        endings = run_together(scenes, backend=backend, progress=progress)
        steps, overlap = max(end.steps for end in endings), max(end.max_penetration for end in endings)
        seconds, positions = marks[-1] - marks[0], np.array([end.last.position for end in endings])
    else:
        result = tachphys.run(scenes[0], backend=backend, frames=bool(counts) or points, progress=progress)
        steps, overlap = result.summary["steps"], result.summary["max_penetration"]
        seconds, positions = result.summary["seconds"]["step"], result.all_bodies.position[-1]
        positions = result.fields(len(result.time) - 1).points if points else positions
    figures = {"status": "ok", "simulated": scenes[0].simulation.duration, "steps": steps, "seconds": seconds}
    return figures | {"overlap": overlap} | (counts.per_step(steps) if counts else {}), positions


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case")
    parser.add_argument("backend")
    parser.add_argument("--duration", type=float, help="instead of the scene's own, in seconds")
    parser.add_argument("--compare", action="store_true", help="run it again, and then on the CPU")
    options = parser.parse_args()
    scenes = _scenes(options.case, options.duration)
    counts = _Counts() if on_standin() and options.backend == "cuda" and not options.compare else None
    figures, positions = _run(scenes, options.backend, counts, options.compare)
    if options.compare:
        figures["repeats"] = bool((_run(scenes, options.backend, points=True)[1] == positions).all())
        figures["from_cpu"] = float(abs(_run(scenes, "cpu", points=True)[1] - positions).max())
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
