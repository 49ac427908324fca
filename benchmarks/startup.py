"""Times each shipped scene from the start of a process to the end of its first frame: python benchmarks/startup.py.

Each runs once with an empty kernel cache, and again with the cache that this leaves. With --beside, another checkout
runs its own copy of each scene in turn with this one.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, chosen, last_line, machine, positive, print_table, run_limited

FIRST_FRAME = """
import sys, time, tachphys
assert tachphys.__file__.startswith(sys.argv[3]), f"{tachphys.__file__} is not in the checkout"
tachphys.Simulation(sys.argv[1], sys.argv[2]).step()
print(time.time(), flush=True)
"""
CACHES = ("TI_OFFLINE_CACHE_FILE_PATH", "QD_OFFLINE_CACHE_FILE_PATH")


def first_frame(checkout, scene, cache, options):
    """In seconds. Raises RuntimeError if the scene does not run."""
    environment = os.environ | dict.fromkeys(CACHES, cache) | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", FIRST_FRAME, scene, options.backend, f"{checkout}{os.sep}"]
    began = time.time()
    code, output, errors = run_limited(command, 600, env=environment, cwd=checkout)
    if code != 0:
        raise RuntimeError(last_line(errors)[:100])
    return float(last_line(output)) - began


def cold_and_warm(checkout, scene, options):
    with tempfile.TemporaryDirectory() as cache:
        cold = first_frame(checkout, scene, cache, options)
        return cold, statistics.median(first_frame(checkout, scene, cache, options) for _ in range(options.warm_runs))


def cells_of(scene, options):
    ours = cold_and_warm(ROOT, scene, options)
    if not options.beside or not (options.beside / "scenes" / f"{scene}.toml").exists():
        return [f"{seconds:.1f} s" for seconds in ours]
    theirs = cold_and_warm(options.beside, scene, options)
    ratios = [f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True)]
    return [*(f"{seconds:.1f} s" for seconds in (*ours, *theirs)), *ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="*", help="shipped scenes; all by default")
    parser.add_argument("--beside", type=lambda path: Path(path).resolve(), metavar="DIR", help="another checkout")
    parser.add_argument("--warm-runs", type=positive, default=1, help="the median is reported")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"])
    options = parser.parse_args()
    if options.beside and not (options.beside / "tachphys").is_dir():
        parser.error(f"--beside: {options.beside} is not a checkout of tachphys")
    rows, failed = [], False
    for scene in chosen(parser, options.scenes, sorted(path.stem for path in (ROOT / "scenes").glob("*.toml"))):
        try:
            rows.append([f"`{scene}`", *cells_of(scene, options)])
        except RuntimeError as error:
            rows.append([f"`{scene}`", str(error)])
            failed = True
        print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    print(machine())
    beside = ["Cold there", "Warm there", "Cold ÷ there", "Warm ÷ there"] * bool(options.beside)
    print_table(["Scene", "Cold", "Warm", *beside], rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
