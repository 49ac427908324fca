"""Loads a program's units, compiles those that are not on disk, and launches its driver."""

import ctypes
import threading
import time
import weakref
from collections.abc import Sequence

from tachphys.device.arena import Arena
from tachphys.device.kernel_cache import usable_cache
from tachphys.device.kernels import Context, Kernels
from tachphys.device.language import cpu_threads, host_address
from tachphys.device.native.compiling import compiled
from tachphys.device.native.machine_code import Loaded
from tachphys.device.native.store import Store
from tachphys.device.native.units import Recipe, units_of
from tachphys.device.pool import PoolSize
from tachphys.device.progress import compiling
from tachphys.device.threads import available_threads, on_threads

_Unit, _EachWorld = (ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int32] * count) for count in (4, 2))
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int32)
_RUNS_FOR_A_THREAD = 8
"""A batch's worlds are dealt to threads in consecutive runs, since neighbours share cache lines."""


class NativeProgram(Kernels):
    """For one world, or for a batch if it is not pooled."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(Context(recipe.schema, recipe.features))
        self._recipe, self._units, self._pool_size = recipe, units_of(recipe), PoolSize()
        self._store = Store(cache, recipe) if (cache := usable_cache()) else None
        self._loaded: dict[int, Loaded] = {}
        self._lock, self._callback = threading.Lock(), _Callback(self._reached)
        self._failure: BaseException | None = None
        self._table = (ctypes.c_void_p * (len(self._units) + 1))(ctypes.cast(self._callback, ctypes.c_void_p))

    def compile(self, arena: Arena) -> None:
        self._load([k for k, unit in enumerate(self._units) if not unit.group and k not in self._loaded])

    def _load(self, numbers: Sequence[int]) -> None:
        began, missing = time.perf_counter(), []
        for number in numbers:
            if self._store and (code := self._store.fetch(self._units[number])):
                self._link(number, code)
            else:
                missing.append(number)
        if missing:
            missing.sort(key=lambda number: -self._units[number].cost)
            with compiling(len(missing)) as note_one:
                for number, read, code in compiled(self._recipe, missing, available_threads()):
                    if self._store:
                        self._store.keep(self._units[number], read, code)
                    self._link(number, code)
                    note_one()
        self.compile_seconds += time.perf_counter() - began

    def _link(self, number: int, code: bytes) -> None:
        self._loaded[number] = loaded = Loaded(code)
        self._table[number + 1] = loaded.address(self._units[number].name)

    def _reached(self, number: int) -> None:
        """Called from the driver, on any of its threads, at a unit that was put off. It must not raise."""
        with self._lock:
            if number not in self._loaded and not self._failure:
                group, self._pool_size.disturbed = self._units[number].group, True
                try:
                    self._load([k for k, unit in enumerate(self._units) if unit.group == group])
                except BaseException as failure:
                    self._failure = failure
                    with self._arena.editing(self._recipe.schema.single) as worlds:
                        worlds.stopped[:] = 1

    def __call__(self, arena: Arena, steps: int) -> None:
        if len(self._units) - 1 not in self._loaded:
            self.compile(arena)
        self._arena = weakref.proxy(arena)
        arguments = *map(host_address, arena.hand_over()), self._table
        driver = self._loaded[len(self._units) - 1]
        if self._recipe.pooled:
            serve = _Unit(driver.address("driver"))
            with self._pool_size.measuring(arena) as size:
                on_threads(size, lambda worker: serve(*arguments, 0, 0, worker, size))
        else:
            each_world, threads = _EachWorld(driver.address("each_world")), min(cpu_threads(), arena.worlds)
            run = -(-arena.worlds // (threads * _RUNS_FOR_A_THREAD))
            starts = iter(range(0, arena.worlds, run))

            def take_worlds(thread: int) -> None:
                for start in starts:
                    each_world(*arguments, start, min(start + run, arena.worlds))

            on_threads(threads, take_worlds)
        if failure := self._failure:
            self._failure = None
            raise failure
