"""What `auto` takes: a GPU only where it is expected to be clearly faster, and has agreed with the CPU.

The CPU's times below are measured. A GPU's are estimates, from counts of instructions and launches.
"""

import logging
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tachphys.device import runtime
from tachphys.device.backends import GPU_BACKENDS, find_device, probe
from tachphys.device.compiler import compiles_natively
from tachphys.device.teams import Teams
from tachphys.engine import gpu_trial
from tachphys.engine.executors import RESIDENT_THREADS, Size, choose_executor
from tachphys.engine.footprint import Method, Room
from tachphys.engine.variant import Variant
from tachphys.errors import TachphysWarning
from tachphys.model.census import Census

LOG = logging.getLogger("tachphys.backend")
"""Gets each choice and its reason, at the level INFO."""
LEAST_GAIN = 2
GPU_START = 10.0
"""Seconds that a GPU adds to a run, for starting its driver and loading kernels that are already compiled."""

_TETRAHEDRON, _RIGID_BODY, _GRAIN, _STEP = 0.04e-6, 4e-6, 5e-6, 1e-6
"""Seconds of one CPU thread in an explicit step."""
_IMPLICIT_WORK, _IMPLICIT_LAUNCHES = 120, 300
"""An implicit step's work, in explicit steps; and its launches, if all its loops are spread."""
_CPU_EFFICIENCY, _GPU_EFFICIENCY = 0.7, 0.3
"""The share of the threads that are at work."""
_GPU_THREAD = 100
"""How many times as long as a CPU's thread one of a GPU takes."""
_LAUNCH, _VULKAN_LAUNCH = 15e-6, 40e-6
"""In seconds. Under Vulkan the host also waits for an answer after every few."""
_SOFT_LAUNCHES, _CONTACT_LAUNCHES, _VULKAN_CONTACT_LAUNCHES = 4, 55, 400
_UNSPREAD_SHARE = 0.7
"""Of the work of contact, where the solve stays in one team."""
_VULKAN_THREADS = 8192
"""Vulkan does not tell a GPU's size, so a small one is assumed."""


@dataclass(frozen=True)
class Demand:
    """What some runs of one size ask of a backend. It can be pickled."""

    size: Size
    steps: int
    implicit: bool = False
    runs: float = 1
    census: Census | None = None

    @classmethod
    def of(cls, variant: Variant, runs: float = 1) -> "Demand":
        steps = variant.time_step.usual_steps * variant.scene.last_frame
        return cls(Size.of(variant.layout), steps, variant.time_step.scheme.implicit, runs, variant.layout.census)

    @property
    def work(self) -> tuple[float, float]:
        """Seconds of one CPU thread in a step, for elements and for contact."""
        size = self.size
        contact = _STEP + _RIGID_BODY * size.rigid + _GRAIN * size.grains
        factor = _IMPLICIT_WORK if self.implicit else 1
        return factor * _TETRAHEDRON * size.tetrahedra, math.sqrt(factor) * contact


def seconds_on_cpu(demand: Demand) -> float:
    """With all the machine's cores, so that neither --threads nor --workers changes the choice."""
    threads = demand.size.pool or (1 if demand.implicit and not compiles_natively() else demand.runs)
    at_work = max(_CPU_EFFICIENCY * min(threads, runtime.available_threads()), 1)
    return demand.runs * demand.steps * sum(demand.work) / at_work


def seconds_on_gpu(demand: Demand, backend: str) -> float:
    size, executor = demand.size, choose_executor(demand.size, demand.implicit, backend)
    elements, contact = (_GPU_THREAD * seconds for seconds in demand.work)
    threads = RESIDENT_THREADS * find_device(backend).multiprocessors or _VULKAN_THREADS
    spread = 1 / max(_GPU_EFFICIENCY * min(threads, size.longest_loop), 1)
    has_contact, more = size.rigid + size.grains > 0, _IMPLICIT_LAUNCHES * demand.implicit
    if not isinstance(executor, Teams):
        launches = (_VULKAN_CONTACT_LAUNCHES if has_contact else _SOFT_LAUNCHES) + more
        return demand.runs * demand.steps * ((elements + contact) * spread + launches * _VULKAN_LAUNCH)
    in_a_team = 1 / max(_GPU_EFFICIENCY * executor.size, 1)
    batched = math.ceil(demand.runs * executor.size / threads) * (elements + contact) * in_a_team
    if not executor.spreads:
        return demand.steps * batched
    unspread = (0 if executor.tiles else _UNSPREAD_SHARE * contact) + (
        executor.spread_cost > 1
    ) * demand.implicit * elements
    launches = (_CONTACT_LAUNCHES if has_contact else _SOFT_LAUNCHES) + more
    in_turn = demand.runs * ((elements + contact) * spread + unspread * in_a_team + launches * _LAUNCH)
    return demand.steps * (min(in_turn, batched) if executor.spread_cost > 1 else in_turn)


def estimates(demands: Sequence[Demand], backend: str) -> tuple[float, float]:
    """Seconds on the CPU, and on a GPU."""
    return sum(map(seconds_on_cpu, demands)), GPU_START + sum(seconds_on_gpu(each, backend) for each in demands)


def real_gpus() -> list[str]:
    return [name for name in GPU_BACKENDS if find_device(name).works and not find_device(name).software]


def _choose(precision: str, demands: Callable[[], Sequence[Demand]]) -> tuple[str, str]:
    if shared := runtime.backend_in_use():
        return shared, "an open simulation uses it"
    if not (gpus := real_gpus()):
        return "cpu", "there is no GPU here"
    if precision == "double":
        return "cpu", "most GPUs are slow in double precision, or lack it"
    asked, reasons = demands(), []
    for backend in gpus:
        on_cpu, on_gpu = estimates(asked, backend)
        name = f"{find_device(backend).detail} ({backend})"
        times = f"an estimated {on_cpu:,.0f} s on the CPU, against {on_gpu:,.0f} s on {name}"
        if on_cpu < LEAST_GAIN * on_gpu:
            reasons.append(f"{times}, which would have to be {LEAST_GAIN} times as fast")
            continue
        large = [(each.census, Method(each.implicit)) for each in asked if each.census and each.census.is_large]
        if not all(Room.on(backend, precision).holds(*each) for each in large):
            reasons.append(f"the scene does not fit the memory of {name}")
            continue
        if not (verdict := gpu_trial.earlier_verdict(backend)):
            LOG.info("Comparing %s with the CPU. This is done once, and may take a minute.", name)
            verdict = gpu_trial.try_gpu(backend)
        if verdict[0] and probe(backend).works:  # it may be full or busy today
            return backend, times
        reasons.append(f"on {backend} {probe(backend).detail}" if verdict[0] else f"{name} {verdict[1]}")
    return "cpu", reasons[0]


def choose_backend(backend: str, precision: str, demands: Callable[[], Sequence[Demand]]) -> tuple[str, str | None]:
    """The backend to use, and for `auto` the reason. `demands` is called only if the answer depends on it."""
    if backend == "auto":
        backend, reason = _choose(precision, demands)
        LOG.info("Chose the backend %s: %s.", backend, reason)
        return backend, reason
    if backend in GPU_BACKENDS and (verdict := gpu_trial.earlier_verdict(backend)) and not verdict[0]:
        message = (
            f"{find_device(backend).detail} {verdict[1]}. Its results may be wrong; `tachphys doctor` tries it again."
        )
        warnings.warn(message, TachphysWarning, stacklevel=2)
    return backend, None
