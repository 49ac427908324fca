"""Checks random scenes against the laws of mechanics: python benchmarks/laws.py [--scenes N] [--first SEED].

tests/random_scenes.py has the scenes, laws and limits. A line is printed for each scene that breaks one, or warns.
"""

import argparse
import sys
from collections import defaultdict

from harness import ROOT, positive, print_table

ROTA = ("rigid",) * 6 + ("mixed", "mixed", "grains", "soft")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=positive, default=2000)
    parser.add_argument("--first", type=int, default=0)
    options, found = parser.parse_args(), defaultdict(list)
    sys.path.insert(0, str(ROOT / "tests"))
    import random_scenes

    for seed in range(options.first, options.first + options.scenes):
        scene = random_scenes.RandomScene(ROTA[seed % len(ROTA)], seed)
        errors = random_scenes.measure(scene)
        for law, pair in errors.items():
            found[law].append(pair)
        if (broken := random_scenes.broken(errors)) or scene.warnings:
            print(scene.family, seed, f"{scene.size:.3g} m", broken, *scene.warnings[:1], flush=True)
    rows = [
        [law, len(pairs), sum(not error < limit for error, limit in pairs), f"{max(pairs)[0]:.2g}", pairs[0][1]]
        for law, pairs in found.items()
    ]
    print_table(["Law", "Scenes", "Broken in", "Worst", "Limit"], rows)


if __name__ == "__main__":
    main()
