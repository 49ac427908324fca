"""Will it stick, slide or fall over? Frictional contact on CUDA, Vulkan and the CPU.

What `__all__` lists is the public interface; everything else is private.
"""

import importlib
from typing import TYPE_CHECKING

from tachphys.errors import InputError, SimulationError, TachphysError, TachphysWarning
from tachphys.version import __version__ as __version__

__all__ = [
    "Batch",
    "Body",
    "FindResult",
    "FitResult",
    "InputError",
    "Result",
    "Scene",
    "Simulation",
    "SimulationError",
    "SweepResult",
    "TachphysError",
    "TachphysWarning",
    "clamp",
    "find",
    "fit",
    "resume",
    "run",
    "sweep",
]

if TYPE_CHECKING:
    from tachphys.constraints.contact.api import clamp
    from tachphys.scene import Body, Scene
    from tachphys.simulation import Result, Simulation, run
    from tachphys.studies.finding.answer import FindResult
    from tachphys.studies.finding.finding import find
    from tachphys.studies.fitting.course import fit
    from tachphys.studies.fitting.result import FitResult
    from tachphys.studies.resuming import resume
    from tachphys.studies.steered.batch import Batch
    from tachphys.studies.sweep_result import SweepResult
    from tachphys.studies.sweeping import sweep
else:
    # Imported on first use, so that --help and scene errors do not wait for Taichi or Matplotlib.
    _MODULES = {
        "Batch": "tachphys.studies.steered.batch",
        "Body": "tachphys.scene",
        "FindResult": "tachphys.studies.finding.answer",
        "FitResult": "tachphys.studies.fitting.result",
        "Result": "tachphys.simulation",
        "Scene": "tachphys.scene",
        "Simulation": "tachphys.simulation",
        "SweepResult": "tachphys.studies.sweep_result",
        "clamp": "tachphys.constraints.contact.api",
        "find": "tachphys.studies.finding.finding",
        "fit": "tachphys.studies.fitting.course",
        "resume": "tachphys.studies.resuming",
        "run": "tachphys.simulation",
        "sweep": "tachphys.studies.sweeping",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'tachphys' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
