"""Loads a program's units, compiles those that are not on disk, and launches its driver."""

import ctypes
import functools
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from tachphys.device.arena import Arena
from tachphys.device.kernel_cache import usable_cache
from tachphys.device.kernels import Context, Kernels
from tachphys.device.language import cpu_threads, host_address
from tachphys.device.native.compiling import compiled
from tachphys.device.native.machine_code import Loaded, loaded
from tachphys.device.native.store import Store
from tachphys.device.native.units import Recipe, units_of
from tachphys.device.pool import PoolSize
from tachphys.device.progress import compiling
from tachphys.device.threads import on_threads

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
        self._launching, self._compiling = threading.Lock(), threading.Lock()
        self._callback = _Callback(self._reached)
        self._failure: BaseException | None = None
        self._table = (ctypes.c_void_p * (len(self._units) + 1))(ctypes.cast(self._callback, ctypes.c_void_p))

    def compile(self, arena: Arena) -> None:
        with self._compiling:
            self._load(self._unloaded(0))

    def _unloaded(self, group: int) -> list[int]:
        return [k for k, unit in enumerate(self._units) if unit.group == group and k not in self._loaded]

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
                for number, read, code in compiled(self._recipe, missing):
                    if self._store:
                        self._store.keep(self._units[number], read, code)
                    self._link(number, code)
                    note_one()
        self.compile_seconds += time.perf_counter() - began

    def _link(self, number: int, code: bytes) -> None:
        self._table[number + 1] = loaded(code).address(self._units[number].name)
        self._loaded[number] = loaded(code)

    def _reached(self, number: int) -> None:
        """Called from the driver, on any of its threads, at a unit that was put off. It must not raise."""
        with self._compiling:
            if number not in self._loaded and not self._failure:
                group, self._pool_size.disturbed = self._units[number].group, True
                try:
                    self._load(self._unloaded(group))
                except BaseException as failure:
                    self._failure = failure
                    with self._arena.editing(self._recipe.schema.single) as worlds:
                        worlds.stopped[:] = 1

    def __call__(self, arena: Arena, steps: int) -> None:
        with self._launching:
            if self._unloaded(0):
                self.compile(arena)
            self._arena, self._failure = weakref.proxy(arena), None
            self._launch(arena, arena.hand_over())
            if self._failure:
                raise self._failure

    def _launch(self, arena: Arena, arrays: list[Any]) -> None:
        """The threads' work holds on to the arrays, which a second Ctrl-C could otherwise free under it."""
        driver, name = self._loaded[len(self._units) - 1], "driver" if self._recipe.pooled else "each_world"
        entry = (_Unit if self._recipe.pooled else _EachWorld)(driver.address(name))
        call = functools.partial(entry, *map(host_address, arrays), self._table)
        if self._recipe.pooled:
            with self._pool_size.measuring(arena) as size:
                on_threads(size, lambda worker, kept=arrays: call(0, 0, worker, size))  # type: ignore[misc]
            return
        threads = min(cpu_threads(), arena.worlds)
        run = -(-arena.worlds // (threads * _RUNS_FOR_A_THREAD))
        starts = iter(range(0, arena.worlds, run))

        def take_worlds(thread: int, kept: list[Any] = arrays) -> None:
            for start in starts:
                call(start, min(start + run, arena.worlds))

        on_threads(threads, take_worlds)
