"""Counts what the host asks of a GPU in each step: python benchmarks/launches.py [CASE ...].

The counts do not depend on the device, so by default the CPU runs the stages in the way that a GPU would.
"""

import argparse
import copy
import dataclasses

from harness import chosen, print_table
from tachphys.device.traffic import TRAFFIC

import tachphys
from tachphys.engine import Engine
from tachphys.engine.layout import Layout
from tachphys.engine.world import choose_launch
from tachphys.errors import InputError
from tachphys.model.bodies import build_bodies

CASES = {
    "one_box": ("tip_or_slide", {}),
    "soft_torus": ("torus_fall", {}),
    "heap_portable": ("box_heap", {"simulation.contact": "portable"}),
    "heap_impulse": ("box_heap", {"simulation.contact": "impulse"}),
    "soft_barrier": ("torus_fall", {"simulation.contact": "barrier"}),
}
HEADER = ["Case", "Decisions", "Steps", "Launches a step", "Loops a step", "Reads a step", "Reads a frame: usual, most"]


def count(case, unattended, options):
    scene = tachphys.Scene.load(*CASES[case])
    bodies = build_bodies(scene)
    launch = choose_launch(Layout(bodies), "vulkan" if options.backend == "vulkan" else "cuda")
    launch = dataclasses.replace(
        launch, unattended=unattended, few_threads=launch.few_threads or options.backend == "cpu"
    )
    engine = Engine(scene, bodies, options.backend, threads=1, launch=launch)
    try:
        if unattended and engine.integrator != "symplectic":
            return None
        engine.compile()
        before, reads = copy.copy(TRAFFIC), []
        for _ in range(round(options.seconds * scene.simulation.fps)):
            so_far = TRAFFIC.reads
            engine.advance()
            reads.append(TRAFFIC.reads - so_far)
    finally:
        engine.close()
    each = [(getattr(TRAFFIC, name) - getattr(before, name)) / engine.steps for name in ("launches", "loops", "reads")]
    return [
        engine.steps,
        *(f"{n:,.{1 if n < 100 else 0}f}" for n in each),
        f"{sorted(reads)[len(reads) // 2]:,}, {max(reads):,}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"])
    parser.add_argument("--seconds", type=float, default=0.4, help="simulated")
    parser.add_argument("--by-host", action="store_true", help="also count with the host deciding every loop")
    options = parser.parse_args()
    rows = []
    for case in chosen(parser, options.cases, CASES):
        try:
            if by_device := count(case, True, options):
                rows.append([f"`{case}`", "device", *by_device])
            if options.by_host or not by_device:
                rows.append([f"`{case}`", "host", *count(case, False, options)])
        except InputError as error:
            rows.append([f"`{case}`", error])
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
