"""The laws of grains, and their speed beside LAMMPS: python benchmarks/grains.py [CASE ...].

All use default settings, and grains of 9 to 11 mm with μ = 0.5 and e = 0.2 unless a table says otherwise. The scenes
are in grain_scenes.py. Times are CPU seconds of stepping on one thread.
"""

import argparse
import sys
import time
import warnings

import grain_scenes as scenes
import numpy as np
from grain_scenes import DENSITY, DIAMETER
from harness import BENCHMARKS, chosen, machine, measure, print_table

import tachphys

THIRTY_DEGREES = {"friction": 0.5, "rolling_friction": 0.06 * DIAMETER}
"""By the case `repose`."""


def _box_in_tachphys():
    scene = tachphys.Scene(simulation={"duration": 0.5, "fps": 20}, bodies=scenes.grain_box())
    radii, width = scenes.box_start()[1:]
    mass, marks = DENSITY * 4 / 3 * np.pi * (radii**3).sum(), []
    result = tachphys.run(scene, backend="cpu", threads=1, progress=lambda *_: marks.append(time.process_time()))
    samples = [scenes.balls(result, k)[0] for k in range(1, 11)]
    return marks[-1] - marks[0], samples, result.fields(10).velocity, radii, mass, width


def box(options):
    _box_in_tachphys()  # which compiles
    seconds, samples, velocity, radii, mass, width = _box_in_tachphys()
    runs = {"tachphys": (seconds, samples, velocity)}
    if options.lammps:
        with scenes.saved_box() as (start, end):
            answer = measure([options.lammps, BENCHMARKS / "grain_box_in_lammps.py", start, end])
            if answer["status"] != "ok":
                sys.exit(f"LAMMPS {answer['status']}")
            with np.load(end) as saved:
                runs[f"LAMMPS {answer['version']}"] = answer["seconds"], saved["samples"], saved["velocity"]
    rows, weights = [], radii**3 / (radii**3).sum()
    for name, (seconds, samples, velocity) in runs.items():
        depths = [100 * scenes.deepest_overlap(points, radii, width) / DIAMETER for points in samples]
        packing, speed = scenes.box_packing(mass, weights @ samples[-1][:, 2], width), weights @ (velocity**2).sum(1)
        overlaps = f"{depths[-1]:.1f}%, {max(depths):.1f}%"
        rows.append([name, f"{seconds:.1f} s", f"{packing:.3f}", overlaps, f"{1000 * speed**0.5:.1f} mm/s"])
    print_table(["`grain_box`", "Time", "Packing", "Overlap at the end, and at worst", "RMS speed at the end"], rows)


def hopper(options):
    rows, flows = [], {}
    for opening, depth in ((7, 20), (7, 45), (10, 20), (14, 26)):
        flows[opening, depth], bulk = scenes.discharge(opening, depth)
        ratio = flows[opening, depth] / scenes.beverloo(opening, bulk)
        rows.append([opening, depth, f"{flows[opening, depth]:.3g} kg/s", f"{ratio:.2f}"])
    print_table(["Opening / d", "Depth / d", "Flow", "Over Beverloo's"], rows)
    openings, found = np.array([(opening, flow) for (opening, _), flow in flows.items()]).T
    print(f"The exponent in D − 1.5 d is {np.polyfit(np.log(openings - 1.5), np.log(found), 1)[0]:.2f}.")


def silo(options):
    rows = [[depth, f"{scenes.floor_load(depth)[0]:.1f}"] for depth in (10, 25, 50, 100)]
    print_table(["Depth / d, in a silo 10 d wide", "The depth whose weight the floor bears"], rows)


def repose(options):
    ratios, rows = (0.05, 0.1, 0.2, 0.4), []
    for friction in (0.3, 0.5):
        heaps = (scenes.poured_heap(friction, ratio * DIAMETER / 2) for ratio in ratios)
        rows.append([friction, *(f"{scenes.repose(*scenes.balls(heap)):.0f}°" for heap in heaps)])
    print_table(["`friction`", *(f"`rolling_friction` = {ratio} r" for ratio in ratios)], rows)


def collapse(options):
    radius, rows = 12 * DIAMETER, []
    column = scenes.settled_column(radius, 3 * radius, **THIRTY_DEGREES)
    for aspect in (0.5, 1, 2, 3):
        with warnings.catch_warnings(action="ignore"):  # of the overlaps that the column has settled with
            spreads = scenes.run_out(column, aspect * radius, **THIRTY_DEGREES) / radius
        rows.append([aspect, f"{scenes.lube(aspect):.2f}", *(f"{spread:.2f}" for spread in spreads)])
    print_table(["Height / radius", "Lube's final radius / radius", "That of 95%", "That of half a layer"], rows)


CASES = {case.__name__: case for case in (box, hopper, silo, repose, collapse)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--lammps", metavar="PYTHON", help="an interpreter that has conda-forge's lammps, for `box`")
    options = parser.parse_args()
    for name in chosen(parser, options.cases, CASES):
        CASES[name](options)
    print(machine())


if __name__ == "__main__":
    main()
