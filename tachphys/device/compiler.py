"""Which package compiles the kernels: Taichi, or its fork Quadrants."""

import importlib.util
import os

from tachphys.errors import InputError

VARIABLE = "TACHPHYS_COMPILER"


def compiler() -> str:
    """The package's name, without importing it."""
    name = os.environ.get(VARIABLE, "").strip().lower() or "taichi"
    if name not in ("taichi", "quadrants"):
        raise InputError(f"{VARIABLE} is {name!r}. Set it to taichi or quadrants, or unset it.")
    if name == "quadrants" and importlib.util.find_spec(name) is None:
        raise InputError(f"{VARIABLE} asks for quadrants, which is not installed. Install the extra of that name.")
    return name
