"""Compares simulated tosses of a cube with recorded ones: python benchmarks/cube_tosses.py.

The miss is the horizontal distance between the simulated and the real resting place after 1 s, in cube sides. The
recordings are not part of this project: see tests/tosses.py. Tosses that share a scene also share its step, which
follows the fastest spin among them, so --one-by-one gives slightly different figures.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from harness import ROOT, positive, print_table

from tachphys import TachphysWarning


def main():
    sys.path.insert(0, str(ROOT / "tests"))
    from tosses import DATA, misses, read_tosses

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=DATA, help="tosses.csv")
    parser.add_argument("--one-by-one", action="store_true", help="give each toss a scene of its own")
    parser.add_argument("--first", type=positive, metavar="N", help="only the first N tosses")
    options = parser.parse_args()
    if not options.data.is_file():
        print(f"Skipped: the recorded tosses are not at {options.data}. Name the file with --data.")
        return
    tosses = read_tosses(options.data)[: options.first]
    groups = np.split(tosses, len(tosses) if options.one_by_one else 1)
    warnings.simplefilter("ignore", TachphysWarning)  # Some recorded poses dip into the table.
    rows = []
    for contact in ("portable", "impulse"):
        began = time.perf_counter()
        found = np.concatenate([misses(group, contact) for group in groups])
        figures = [f"{value:.3f}" for value in np.percentile(found, [50, 25, 75, 90])]
        rows.append([f"`{contact}`", len(found), *figures, f"{time.perf_counter() - began:.1f} s"])
    print_table(["Contact", "Tosses", "Median miss", "25%", "75%", "90%", "Time, with set-up"], rows)


if __name__ == "__main__":
    main()
