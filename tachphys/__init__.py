"""Will it stick, slide or fall over? Frictional contact on CUDA, Vulkan and the CPU.

What `__all__` lists is the public interface; everything else is private.
"""

import importlib
from typing import TYPE_CHECKING

from tachphys.errors import InputError, SimulationError, TachphysError, TachphysWarning

__version__ = "0.1.0"
__all__ = [
    "Body",
    "InputError",
    "Result",
    "Scene",
    "Simulation",
    "SimulationError",
    "TachphysError",
    "TachphysWarning",
    "clamp",
    "run",
]

if TYPE_CHECKING:
    from tachphys.contact.api import clamp
    from tachphys.results import Result
    from tachphys.scene import Body, Scene
    from tachphys.simulation import Simulation, run
else:
    # Imported on first use, so that --help and scene errors do not wait for Taichi or Matplotlib.
    _MODULES = {
        "Body": "tachphys.scene",
        "Result": "tachphys.results",
        "Scene": "tachphys.scene",
        "Simulation": "tachphys.simulation",
        "clamp": "tachphys.contact.api",
        "run": "tachphys.simulation",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'tachphys' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
