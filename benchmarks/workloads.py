"""Scenes of any size, for scaling.py and gpu_check.py. As a program it runs one, and prints one line of JSON.

A larger scene is wider, never deeper, so that each body meets the same loads. Contact starts in the first frames.
"""

import argparse
import json
import math
import sys

from harness import measure

FLOOR = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}}


def _footprint(count):
    """The most nearly square grid of exactly so many."""
    rows = max(k for k in range(1, math.isqrt(count) + 1) if count % k == 0)
    return rows, count // rows


def cubes(count):
    """Columns of ten that land on each other, under sequential impulses."""
    body = {"kind": "rigid", "shape": {"type": "box", "size": [0.1] * 3}, "position": [0, 0, 0.07]}
    repeat = {"count": [*_footprint(count // 10), 10], "spacing": [0.12] * 3}
    return body | {"rotation": [2, -1, 2], "repeat": repeat}, {"duration": 0.5, "contact": "impulse", "dt": 1 / 240}


def grains(count):
    """A loose bed that settles, to about ten grains deep."""
    side = 0.01 * (count / 10) ** 0.5
    body = {"kind": "grains", "shape": {"type": "box", "size": [side, side, 0.12]}, "position": [0, 0, 0.06]}
    keys = {"radius": [0.0045, 0.0055], "count": count, "restitution": 0.2, "rolling_friction": 5e-4}
    return body | keys, {"duration": 0.3}


def particles(count):
    """A bed ten particles deep that settles."""
    radius = 0.005
    size = [2.2 * radius * (along + 0.25) for along in (*_footprint(count // 10), 10)]
    body = {"kind": "particles", "shape": {"type": "box", "size": size}, "radius": radius}
    return body | {"position": [0, 0, size[2] / 2]}, {"duration": 0.3}


def tori(count):
    """Soft ones that land in stacks of three."""
    shape = {"type": "torus", "major_radius": 0.06, "minor_radius": 0.025}
    body = {"kind": "soft", "shape": shape, "resolution": 0.02, "young": 1e5, "poisson": 0.4, "rotation": [5, 3, 0]}
    repeat = {"count": [*_footprint(count // 3), 3], "spacing": [0.2, 0.2, 0.06]}
    return body | {"position": [0, 0, 0.04], "repeat": repeat}, {"duration": 0.5}


def tetrahedra(count):
    """A soft cube of at least so many, which lands on the floor."""
    side = 0.01 * 2 * math.ceil((count / 5) ** (1 / 3) / 2)
    body = {"kind": "soft", "shape": {"type": "box", "size": [side] * 3}, "resolution": 0.01000001, "young": 1e5}
    return body | {"position": [0, 0, side / 2 + 0.001]}, {"duration": 0.05, "dt": 2e-4}


def stiff_tetrahedra(count):
    """The same cube at 1 GPa, which takes implicit steps."""
    body, simulation = tetrahedra(count)
    return body | {"young": 1e9}, simulation | {"dt": 1 / 240}


WORKLOADS = {workload.__name__: workload for workload in (cubes, grains, particles, tori, tetrahedra, stiff_tetrahedra)}


def run_workload(name, count, backend="cpu", threads=None, seconds=None, contact=None, duration=None):
    """In a process of its own, so that the peak memory is its own."""
    more = ["--threads", threads] * bool(threads) + ["--contact", contact] * bool(contact)
    more += ["--duration", duration] * bool(duration)
    return measure([sys.executable, __file__, name, count, backend, *more], seconds)


def _peak_bytes():
    if sys.platform == "win32":
        return math.nan
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main():
    import tachphys  # Not in the parent, whose memory a child's peak would start from.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("count", type=int)
    parser.add_argument("backend")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--contact", help="instead of the workload's own model")
    parser.add_argument("--duration", type=float, help="instead of its own, in seconds")
    options = parser.parse_args()
    body, simulation = WORKLOADS[options.name](options.count)
    simulation |= {key: getattr(options, key) for key in ("contact", "duration") if getattr(options, key)}
    scene = tachphys.Scene(simulation=simulation, bodies=[{"name": options.name, **body}, FLOOR])
    result = tachphys.run(scene, backend=options.backend, threads=options.threads, frames=False)
    summary, moving = result.summary, result.summary["bodies"][:-1]
    counted = dict.fromkeys(("grains", "particles"), moving[0]["nodes"]) | dict.fromkeys(
        ("tetrahedra", "stiff_tetrahedra"), moving[0]["tetrahedra"]
    )
    figures = {
        "status": "ok" if result.body("floor").force.any() else "nothing touched the floor",
        "count": counted.get(options.name, len(moving)),
        "simulated": simulation["duration"],
        "steps": summary["steps"],
        "seconds": summary["seconds"]["step"],
        "compile_seconds": summary["seconds"]["compile"],
        "overlap": summary["max_penetration"],
        "peak_bytes": _peak_bytes(),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
