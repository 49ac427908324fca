"""Times each shipped scene from the start of a process to the end of its first frame: python benchmarks/startup.py.

Each runs once with an empty kernel cache, and again with the cache that this leaves.
"""

import argparse
import os
import sys
import tempfile
import time

from harness import ROOT, chosen, last_line, machine, print_table, run_limited

FIRST_FRAME = """
import sys, time, tachphys
tachphys.Simulation(sys.argv[1], sys.argv[2]).step()
print(time.time(), time.process_time(), flush=True)
"""


def first_frame(scene, backend, cache):
    environment = os.environ | {"TI_OFFLINE_CACHE_FILE_PATH": cache}
    began = time.time()
    code, output, errors = run_limited([sys.executable, "-c", FIRST_FRAME, scene, backend], 600, env=environment)
    if code != 0:
        return [last_line(errors)[:100], ""]
    ended, cpu_seconds = map(float, last_line(output).split())
    return [f"{ended - began:.1f} s", f"{cpu_seconds:.1f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="*", help="shipped scenes; all by default")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"])
    options = parser.parse_args()
    rows = []
    for scene in chosen(parser, options.scenes, sorted(path.stem for path in (ROOT / "scenes").glob("*.toml"))):
        print(scene, file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as cache:
            rows.append(
                [f"`{scene}`", *(cell for _ in range(2) for cell in first_frame(scene, options.backend, cache))]
            )
    print(machine())
    print_table(["Scene", "Cold", "CPU time", "Warm", "CPU time"], rows)


if __name__ == "__main__":
    main()
