"""Starts Taichi's runtime, which belongs to the process and is shared by all open simulations."""

import contextlib
import io
import itertools
import os
import weakref
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tachphys.device.arena import Arena
from tachphys.device.backends import BACKENDS, find_device
from tachphys.device.kernel_cache import sound_cache
from tachphys.device.language import OPTIONS, ArrayKernel, ti
from tachphys.device.mappings import MappingGuard, many_have_leaked
from tachphys.device.schema import Schema, Table, real
from tachphys.device.threads import available_threads as available_threads
from tachphys.device.threads import spread_over_cores
from tachphys.errors import InputError, SimulationError

PRECISIONS = {"single": np.float32, "double": np.float64}


@dataclass(frozen=True)
class Runtime:
    backend: str
    precision: str
    threads: int
    generation: int = field(default=0, compare=False)
    """Counts the starts in this process. Kernels and arrays do not outlive theirs."""

    @property
    def real_type(self) -> type:
        return PRECISIONS[self.precision]

    def __str__(self) -> str:
        return f"backend {self.backend}, {self.precision} precision and {self.threads} threads"


_current: Runtime | None = None
_generations = itertools.count()
_users: weakref.WeakSet[object] = weakref.WeakSet()


def _thread_ids() -> set[int]:
    tasks = Path("/proc/self/task")
    return {int(task.name) for task in tasks.iterdir()} if tasks.is_dir() else set()


def _start(runtime: Runtime) -> None:
    global _current
    device = find_device(runtime.backend)
    if not device.works:
        raise InputError(
            f"The backend {runtime.backend} does not work on this machine: {device.detail}. "
            "Use the backend cpu, or see `tachphys doctor`."
        )
    _current = None
    for variable in ("TI_ARCH", "QD_ARCH"):  # either would override the choice silently
        os.environ.pop(variable, None)
    earlier_threads = _thread_ids()
    try:
        with sound_cache(), contextlib.redirect_stdout(io.StringIO()):
            ti.init(
                arch=getattr(ti, runtime.backend),
                enable_fallback=False,
                default_fp=ti.f32 if runtime.precision == "single" else ti.f64,
                cpu_max_num_threads=runtime.threads,
                **OPTIONS,
                offline_cache_max_size_of_files=2**30,
            )
    except RuntimeError as error:
        raise SimulationError(f"The backend {runtime.backend} failed to start: {error}") from None
    if earlier_threads and runtime.backend == "cpu" and runtime.threads == available_threads():
        spread_over_cores(_thread_ids() - earlier_threads)
    ArrayKernel.guard = MappingGuard() if device.software else None
    _current = replace(runtime, generation=next(_generations))


def has_started() -> bool:
    return _current is not None


def backend_in_use() -> str | None:
    """The backend of the simulations that are open."""
    return _current.backend if _current and _users else None


def acquire(user: object, backend: str, precision: str, threads: int | None) -> Runtime:
    """The runtime with these settings, started if need be. It keeps them until `user` is released or collected."""
    if backend not in BACKENDS:
        raise InputError(f"There is no backend {backend!r}. Choose auto, cuda, vulkan or cpu.")
    if precision not in PRECISIONS:
        raise InputError(f"There is no precision {precision!r}. Choose single or double.")
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads must be 1 or more, not {threads}.")
    shared = _current if _users else None
    wanted = Runtime(backend, precision, threads or (shared.threads if shared else available_threads()))
    if shared and wanted != shared:
        raise InputError(f"An open simulation uses {shared}; one process cannot also use {wanted}. Close it first.")
    if wanted != _current or (not shared and find_device(wanted.backend).software and many_have_leaked()):
        _start(wanted)
    _users.add(user)
    assert _current is not None
    return _current


def release(user: object) -> None:
    _users.discard(user)


def self_test(backend: str) -> None:
    """Run a kernel on a backend, and raise if it gives the wrong answer."""
    _start(Runtime(backend, "single", 1))
    arena = Arena(Schema(trial=Table(state=True, values=real(3))), {}, np.float32)
    arena.write("trial", values=[1, 2, 3])
    if arena.read("trial").values.tolist() != [[1, 2, 3]]:
        raise SimulationError("a kernel gave the wrong answer")
