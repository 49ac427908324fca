"""tachphys doctor"""

import platform
from collections.abc import Callable
from typing import TYPE_CHECKING

from tachphys.cli.terminal import aligned, say
from tachphys.errors import SimulationError
from tachphys.version import __version__

if TYPE_CHECKING:
    pass

_STEPS = 10_000
_SIZES = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]


def doctor() -> None:
    """Say which backends work here, why others do not, and when auto takes a GPU."""
    from importlib.metadata import version

    from tachphys.device.backends import probe_backends
    from tachphys.device.compiler import compiler

    kernels = f"{compiler().title()} {version(compiler())}"
    versions = f"tachphys {__version__}, {kernels}, Python {platform.python_version()}"
    say(f"{versions}, {platform.system()} {platform.machine()}", "")
    statuses = probe_backends()
    say(*aligned([[status.name, "works" if status.works else "unavailable", status.detail] for status in statuses]))
    if not any(status.works for status in statuses):
        raise SimulationError("No backend works here, so nothing can be simulated. See the reasons above.")
    _show_rule([status.name for status in statuses if status.works])


def _show_rule(working: list[str]) -> None:
    from tachphys.engine import gpu_trial
    from tachphys.engine.backend_choice import GPU_START, LEAST_GAIN, real_gpus

    say(
        "",
        "--backend auto estimates a job's time from its bodies, steps and variants. It takes a GPU if that should be",
        f"{LEAST_GAIN} times as fast as all the CPU's cores, counting {GPU_START:g} s to start, and if it has agreed",
        "with the CPU in a trial. While a simulation is open, it takes that one's backend.",
    )
    gpus = [backend for backend in real_gpus() if backend in working]
    if not gpus:
        say("No GPU works here, so it takes the CPU.")
    for backend in gpus:
        say("", f"Comparing {backend} with the CPU, which may take a minute.")
        agrees, words = gpu_trial.try_gpu(backend)
        say(f"It {words}.")
        say(*_thresholds(backend) if agrees else ["auto will not take it."])


def _thresholds(backend: str) -> list[str]:
    from tachphys.engine.backend_choice import LEAST_GAIN, Demand, estimates
    from tachphys.engine.executors import Size

    jobs: dict[str, Callable[[int], Demand]] = {
        "tetrahedra": lambda count: Demand(Size(count, 0, 0, 0, 2), _STEPS),
        "rigid bodies": lambda count: Demand(Size(0, 0, count, 0, count + 1), _STEPS),
        "particles": lambda count: Demand(Size(0, 0, 0, count, 2), _STEPS),
        "variants of one box": lambda count: Demand(Size(0, 0, 1, 0, 2), _STEPS, runs=count),
    }
    rows = []
    for name, job in jobs.items():
        times = {count: estimates([job(count)], backend) for count in _SIZES}
        first = next((count for count, (on_cpu, on_gpu) in times.items() if on_cpu >= LEAST_GAIN * on_gpu), None)
        rows.append([f"  {name}", f"from about {first:,}" if first else "never"])
    return [f"For {_STEPS:,} explicit steps, auto takes it:", *aligned(rows)]
