"""Times reading and repairing a damaged surface in each surface format: python benchmarks/mesh_loading.py.

The surface is a torus with a tenth of its faces reversed, a seam of duplicate vertices and a hole. Each file is
loaded in a fresh process, which reports its time and peak memory, and its volume is checked against 2 π² R r².
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from tachphys.geometry.mesh_file import load_mesh

MAJOR, MINOR = 1.0, 0.4
FORMATS = {
    "binary.stl": {},
    "text.stl": {"file_type": "stl_ascii"},
    "text.obj": {"include_normals": True},
    "binary.ply": {},
    "text.ply": {"encoding": "ascii"},
    "text.off": {},
    "binary.glb": {},
}
MOST_SECONDS, MOST_MEGABYTES = 15, 2000


def damaged_torus(triangles: int) -> trimesh.Trimesh:
    side = round((triangles / 2) ** 0.5)
    u, v = np.meshgrid(*[np.linspace(0, 2 * np.pi, side + 1)] * 2, indexing="ij")
    reach = MAJOR + MINOR * np.cos(v)
    points = np.stack([reach * np.cos(u), reach * np.sin(u), MINOR * np.sin(v)], axis=2).reshape(-1, 3)
    first = np.arange(len(points)).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1, 1)
    faces = (first + np.array([[0, side + 1, side + 2], [0, side + 2, 1]])).reshape(-1, 3)
    dice = np.random.default_rng(0)
    faces = np.where(dice.random((len(faces), 1)) < 0.1, faces[:, ::-1], faces)
    return trimesh.Trimesh(points, dice.permutation(faces[10:]), process=False)


def measure(path: Path) -> None:
    start = time.perf_counter()
    volume = load_mesh(path).properties.volume
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([seconds, peak, volume]))


def in_fresh_process(*arguments: object) -> str:
    return subprocess.run(
        [sys.executable, __file__, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, nargs="+", default=[250_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        damaged_torus(options.triangles[0]).export(options.write, **FORMATS[options.write.name])
        return 0
    if options.measure:
        measure(options.measure)
        return 0

    failed = False
    print(f"{'file':<12}{'triangles':>11}{'seconds':>9}{'s/million':>11}{'peak MB':>9}{'volume error':>14}")
    for name in options.formats:
        for triangles in options.triangles:
            with tempfile.TemporaryDirectory() as folder:
                # Written elsewhere too, since a child inherits its parent's peak memory.
                in_fresh_process("--write", Path(folder, name), "--triangles", triangles)
                seconds, peak, volume = json.loads(in_fresh_process("--measure", Path(folder, name)))
            per_million = 1e6 * seconds / triangles
            error = volume / (2 * np.pi**2 * MAJOR * MINOR**2) - 1
            print(
                f"{name:<12}{triangles:>11,}{seconds:>9.2f}{per_million:>11.2f}{peak:>9.0f}{error:>14.1e}",
                flush=True,
            )
            failed |= abs(error) > 0.005 or (triangles <= 10**6 and (seconds > MOST_SECONDS or peak > MOST_MEGABYTES))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
