"""Compares a few frames on a GPU with the CPU's, once for each GPU, driver and version.

The trial has a process of its own, since a bad driver can crash one, and a process has only one backend at a time.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from tachphys.device.backends import find_device
from tachphys.device.compiler import compiler
from tachphys.version import __version__

_SECONDS = 600
DISAGREES = 3
"""The program's exit status."""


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
    command = [sys.executable, "-m", f"{__name__}_program", backend]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return False, f"did not finish a trial within {_SECONDS} s"
    ended = trial.returncode in (0, DISAGREES)
    said = ((trial.stdout if ended else trial.stderr).strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    if not ended:
        return False, f"failed a trial: {said}"
    words = f"{'disagrees' if trial.returncode else 'agrees'} with the CPU: {said}"
    with contextlib.suppress(OSError):
        _record(backend).parent.mkdir(parents=True, exist_ok=True)
        _record(backend).write_text(words, encoding="utf-8")
    return trial.returncode == 0, words
