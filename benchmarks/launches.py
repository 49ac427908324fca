"""Counts what a step asks of CUDA's driver: python benchmarks/launches.py --standin DIR [CASE ...].

The counts are those of a stand-in for the driver, which executes the kernels' PTX on the CPU, as a GPU of 132
multiprocessors. They are averages over a run that records its frames. A wait is a synchronisation or a download. The
longest thread is the sum, over a step's launches, of the most instructions that any thread executed.
"""

import argparse
import os
import sys
from pathlib import Path

from gpu_cases import run_case
from harness import markdown_table

CASES = {
    "torus_fall": None,
    "box_heap/impulse": None,
    "box_heap/portable": None,
    "box_heap*256": 0.4,
    "gripper": None,
    "sand_pour": None,
    "sand_pour+tiles": 0.25,
    "stiff_torus_slope": None,
    "block_on_slope/barrier": None,
    **dict.fromkeys(("cubes:2000", "cubes:20000"), 0.3),
    "grains:4000+tiles": 0.1,
    **dict.fromkeys(("particles:10000", "particles:10000+tiles", "particles:100000"), 0.1),
    **dict.fromkeys(("tetrahedra:50000", "tetrahedra:500000"), None),
}
"""With the seconds to simulate, if not all. The stand-in takes minutes over each of the large ones."""
HEADER = ["Case", "Simulated", "Steps", "Launches a step", "Waits a step", "Longest thread a step", "Longest launch"]


def row(case, run):
    if run["status"] != "ok":
        return [f"`{case}`", run["status"]]
    counts = (f"{run['launches']:.3g}", f"{run['syncs'] + run['to_host']:.2g}")
    instructions = (f"{run[name] / 1e3:,.0f}k" for name in ("longest_threads", "longest_launch"))
    return [f"`{case}`", f"{run['simulated']:g} s", f"{run['steps']:,}", *counts, *instructions]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", help=f"as in gpu_cases.py; by default {', '.join(CASES)}")
    parser.add_argument("--standin", type=Path, default=os.environ.get("CUDA_STANDIN"), help="its folder")
    parser.add_argument("--seconds", type=float, help="to simulate, instead of each case's own")
    parser.add_argument("--ptx", type=Path, help="keep the kernels in this folder, and have ptxas report on them there")
    options = parser.parse_args()
    if not options.standin or not (options.standin / "run").is_file():
        parser.error("give the folder of the CUDA stand-in as --standin, or in CUDA_STANDIN")
    standin = [sys.executable, options.standin / "run", "--multiprocessors", 132]
    standin += ["--ptx", options.ptx, "--arch", "sm_90"] * bool(options.ptx)
    print(markdown_table(HEADER, []), flush=True)
    failed = False
    for case in options.cases or CASES:
        run = run_case(case, "cuda", options.seconds or CASES.get(case), before=[*standin, "--"])
        failed |= run["status"] != "ok"
        print(markdown_table(HEADER, [row(case, run)]).splitlines()[-1], flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
