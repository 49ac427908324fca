"""Times the live view and the pictures: python benchmarks/viewing.py. Exits with 1 if a target is missed."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tachphys
from tachphys.viewer.live import LiveView
from tachphys.viewer.server import serving
from tachphys.viewer.steering import Steering

CORES = 2
# In a process of its own, so that importing Matplotlib counts, as it does in a run.
DRAW = """
import sys, time
from pathlib import Path
from tachphys import Result
began = time.perf_counter()
from tachphys.pictures.report import write_report
from tachphys.pictures.strip import write_figure
folder = Path(sys.argv[1])
rows = [("torus_fall", Result.load(folder))]
write_figure(rows, folder / "figure.png")
write_report(rows, folder / "report.html")
print(time.perf_counter() - began)
"""


def compiled_kernels() -> int:
    from taichi.lang import impl

    return int(impl.get_runtime().get_num_compiled_functions())


def time_tilt_table(contact: str) -> tuple[float, float, int]:
    """Simulated seconds per second, the slowest frame in seconds, and the kernels compiled meanwhile.

    The view is updated after every frame, arrows included. Every slider moves twice a second, and the
    table swings both ways, far enough to throw the block against the rim.
    """
    scene = tachphys.Scene.load("tilt_table", {"simulation.contact": contact})
    with Steering(scene, "cpu", "single", None) as steering, serving("127.0.0.1", 0, lambda _: None) as server:
        view = LiveView(server, steering, print)
        view._looks.arrows.value = True
        random, seconds, farthest, kernels = np.random.default_rng(0), [], 0.0, compiled_kernels()
        for frame in range(300):
            began = time.perf_counter()
            if frame % 15 == 0:
                steering.tilt_target = 35 * np.array([np.sin(frame / 30), np.cos(frame / 30)])
                steering.set_friction(random.uniform(0.4, 0.5), random.uniform(0.2, 0.4))
                steering.set_restitution(random.uniform(0, 0.6))
            steering.step()
            view._show()
            seconds.append(time.perf_counter() - began)
            farthest = max(farthest, float(np.linalg.norm(steering.simulation.body("block").position)))
        assert 0.35 < farthest < 0.7, "the block should have reached the rim and stayed inside it"
        return steering.simulation.time / sum(seconds), max(seconds), compiled_kernels() - kernels


def time_pictures() -> float:
    with tempfile.TemporaryDirectory() as folder:
        tachphys.run("torus_fall", Path(folder) / "run", backend="cpu")
        line = [sys.executable, "-c", DRAW, str(Path(folder) / "run")]
        return statistics.median(float(subprocess.check_output(line)) for _ in range(3))


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    met = []
    for contact in ("impulse", "portable"):
        pace, slowest, kernels = time_tilt_table(contact)
        print(
            f"tilt_table, {contact}: {pace:.1f} × real time (target: 1), slowest frame {1e3 * slowest:.0f} ms, "
            f"{kernels} kernels compiled while sliders moved (target: 0)"
        )
        met += [pace >= 1, kernels == 0]
    seconds = time_pictures()
    print(f"torus_fall: figure.png and report.html take {seconds:.1f} s (target: under 5)")
    sys.exit(0 if all(met) and seconds < 5 else 1)


if __name__ == "__main__":
    main()
