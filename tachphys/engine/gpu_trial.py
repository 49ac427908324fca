"""Compares a few frames on a GPU with the CPU's, once for each GPU, driver and version. It is also a program.

The trial has a process of its own, since a bad driver can crash one, and a process has only one backend at a time.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats
from tachphys.device.backends import find_device
from tachphys.device.compiler import compiler
from tachphys.version import __version__

TOLERANCE = 1e-4
"""In metres, for every point."""
_FORCE_TOLERANCE = 0.02
_FRAMES, _SECONDS = 3, 600
_DISAGREES = 3
"""The program's exit status."""


def _run(backend: str) -> tuple[Floats, Floats]:
    """Every kind of body slides down a slope. Returns their points, and the force on the floor.

    There are enough cubes to be solved in tiles, for which a GPU's teams must see each other's work.
    """
    from tachphys.engine.engine import Engine
    from tachphys.model.bodies import build_bodies
    from tachphys.scene import Scene

    def cube(name: str, kind: str, y: float, side: float, **keys: object) -> dict[str, object]:
        shape = {"type": "box", "size": [side] * 3}
        return {"name": name, "kind": kind, "shape": shape, "position": [0, y, side / 2], "friction": 0.2, **keys}

    bodies = [
        cube("soft", "soft", -0.2, 0.1, young=1e5, resolution=0.02),
        cube("grains", "particles", -0.4, 0.05, radius=0.005),
        cube("rigid", "rigid", 0.0, 0.02, repeat={"count": [24, 24, 2], "spacing": [0.03, 0.03, 0.02]}),
        {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}},
    ]
    scene = Scene(simulation={"duration": 1, "slope": 15, "fps": 100}, bodies=bodies)
    engine = Engine(scene, build_bodies(scene), backend)
    try:
        frames = [engine.advance() for _ in range(_FRAMES)]
        return engine.fields().points, frames[-1].force[-1]
    finally:
        engine.close()


def _main(backend: str) -> int:
    (points, force), (expected_points, expected_force) = _run(backend), _run("cpu")
    apart = np.abs(points - expected_points).max()
    share = np.linalg.norm(force - expected_force) / np.linalg.norm(expected_force)
    print(f"points differ by {1e3 * apart:.2g} mm, and forces by {100 * share:.2g}%")
    return 0 if apart <= TOLERANCE and share <= _FORCE_TOLERANCE else _DISAGREES


def _record(backend: str) -> Path:
    device = find_device(backend)
    identity = repr((device.detail, device.driver_version, __version__, compiler()))
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser(), "tachphys")
    return folder / f"{backend}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.txt"


def earlier_verdict(backend: str) -> tuple[bool, str] | None:
    """Whether the GPU agreed with the CPU, and in which words. None if it has not been tried."""
    with contextlib.suppress(OSError, UnicodeError):
        words = _record(backend).read_text(encoding="utf-8")
        if words.startswith(("agrees ", "disagrees ")):
            return words.startswith("agrees"), words
    return None


def try_gpu(backend: str) -> tuple[bool, str]:
    """As `earlier_verdict`, afresh. A trial that could not end is not remembered: the GPU may only have been busy."""
    command = [sys.executable, "-m", __name__, backend]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return False, f"did not finish a trial within {_SECONDS} s"
    ended = trial.returncode in (0, _DISAGREES)
    said = ((trial.stdout if ended else trial.stderr).strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    if not ended:
        return False, f"failed a trial: {said}"
    words = f"{'disagrees' if trial.returncode else 'agrees'} with the CPU: {said}"
    with contextlib.suppress(OSError):
        _record(backend).parent.mkdir(parents=True, exist_ok=True)
        _record(backend).write_text(words, encoding="utf-8")
    return trial.returncode == 0, words


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
