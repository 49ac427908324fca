"""What compiles the kernels: Taichi, or its fork Quadrants."""

import importlib.util
import os
import sys

from tachphys.errors import InputError

VARIABLE = "TACHPHYS_COMPILER"
_PACKAGES = {"taichi": "taichi", "taichi-jit": "taichi", "quadrants": "quadrants"}


def _choice() -> str:
    name = os.environ.get(VARIABLE, "").strip().lower() or "taichi"
    if name not in _PACKAGES:
        raise InputError(f"{VARIABLE} is {name!r}. Set it to taichi or quadrants, or to taichi-jit, or unset it.")
    return name


def compiler() -> str:
    """The package's name, without importing it."""
    name = _PACKAGES[_choice()]
    if name == "quadrants" and importlib.util.find_spec(name) is None:
        raise InputError(f"{VARIABLE} asks for quadrants, which is not installed. Install the extra of that name.")
    return name


def compiles_natively() -> bool:
    """Whether the CPU's machine code is made by `native`. That starts Python, and has been tested only on Linux."""
    from tachphys.device.source import IMPORTED_SOURCE

    can_start_python = bool(sys.executable and IMPORTED_SOURCE) and not getattr(sys, "frozen", False)
    return _choice() == "taichi" and sys.platform == "linux" and can_start_python
