"""Finds what the calls of one parallel loop share, by running stages on one thread with a note beside every access.

A stand-in for a GPU runs each thread to its next barrier, so it cannot show a `+=` that should be atomic. This can: it
reports every column that two calls of a loop touch, unless both only read it or both use atomic operations.
"""

import contextlib
import functools
import sys
from dataclasses import replace
from unittest import mock

import numpy as np

from tachphys.device import memory
from tachphys.device.executors import Serial, program
from tachphys.device.language import Place, formula, func, let, ti
from tachphys.device.stages import Each, EachTeam, Once, evaluate
from tachphys.device.teams import join_loops, new_team
from tachphys.engine import Engine, setup
from tachphys.engine.compact_tables import schema_for
from tachphys.engine.frame import frame_stages
from tachphys.model.bodies import build_bodies

READ, WRITE, ATOMIC, NOTHING = range(4)
CLASHES = ("same value", "different values", "read and written", "read and atomic", "written and atomic")
SEVERAL = -2
ADDRESSES, SITES = 2**23, 2**16


class Detector:
    def __init__(self):
        # For each address: the loop that last touched it, the call that did so in each way, and the value written.
        self.shadow = ti.field(ti.i32, (2, ADDRESSES, 5))
        self.now = ti.field(ti.i32, 2)  # the number of the loop, and the call
        self.ways, self.found = ti.field(ti.i32, SITES), ti.field(ti.i32, (SITES, len(CLASHES)))
        self.sites, self.loop = [], None
        shadow, now, ways, found = self.shadow, self.now, self.ways, self.found

        @ti.real_func
        def note(site: ti.i32, kind: ti.i32, start: ti.i32, width: ti.i32, value: ti.i32):
            way, me = ways[site], now[1]
            for address in range(start, ti.select(way == NOTHING, start, start + width)):
                if shadow[kind, address, 3] != now[0]:
                    shadow[kind, address, 3] = now[0]
                    for k in range(3):
                        shadow[kind, address, k] = -1
                for other in range(3):
                    if shadow[kind, address, other] != -1 and shadow[kind, address, other] != me:
                        if way != other:
                            found[site, way + other + 1] = 1
                        elif way == WRITE:
                            found[site, ti.cast(value != shadow[kind, address, 4], ti.i32)] = 1
                first = shadow[kind, address, way]
                shadow[kind, address, way] = ti.select(first == -1 or first == me, me, SEVERAL)
                if way == WRITE:
                    shadow[kind, address, 4] = value

        self._note = note

    def _site(self, way, label, where, value=0):
        self.sites.append([way, label, self.loop])
        self._note(len(self.sites) - 1, *where, value)
        return self.sites[-1]

    def _watched(self, place, row, name, first, width):
        """A use of a column counts as a read, until it turns out to be the target of a store or an atomic operation."""
        if self.loop is None:
            return place
        table = next(key for key, each in row._memory._schema.tables.items() if each is row._table)
        kind, label = int(row._table.columns[name].whole), f"{table}.{name}"
        where = kind, let(row._starts[kind] + row._table.offsets[name] + first), width
        place.site, assign = self._site(READ, label, where), place._assign

        def noted_assign(value):
            assign(value)
            place.site[0] = NOTHING
            bits = sum(each if kind else ti.bit_cast(each, ti.i32) for each in place._slots)
            self._site(WRITE, label, where, bits)

        def noted_augassign(value, operator):
            Place._augassign(place, value, operator)
            place.site[0] = READ

        place._assign, place._augassign = noted_assign, noted_augassign
        return place

    @contextlib.contextmanager
    def attached(self):
        column, slot = memory.Row.__getattr__, memory.slot

        def watched_column(row, name):
            if name in row._table.stand_ins:  # it reads or names other columns, which are watched
                return column(row, name)
            return self._watched(column(row, name), row, name, 0, row._table.columns[name].width)

        @functools.wraps(slot)
        def watched_slot(row, name, k):
            if name in row._table.stand_ins:
                return slot(row, name, k)
            return self._watched(Place([slot(row, name, k := let(k))], ()), row, name, k, 1)

        def atomic(operation):
            @functools.wraps(operation)
            def noted(target, value):
                if hasattr(target, "site"):
                    target.site[0] = ATOMIC
                return operation(target, value)

            return noted

        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.object(memory.Row, "__getattr__", watched_column))
            for name, module in list(sys.modules.items()):
                if name.startswith("tachphys.") and vars(module).get("slot") is slot:
                    stack.enter_context(mock.patch.object(module, "slot", watched_slot))
            for name in ("atomic_add", "atomic_sub", "atomic_max", "atomic_min", "atomic_or"):
                stack.enter_context(mock.patch.object(ti, name, atomic(getattr(ti, name))))
            yield

    def watch(self, stages):
        """The stages as a GPU joins them, with each call of a loop, or each team, told apart."""
        watched, now = [], self.now

        @func
        def next_loop(m):
            now[0] += 1

        for stage in join_loops(stages):
            if isinstance(stage, Each | EachTeam):
                watched += [Once(next_loop), Each(stage.count, self._one_call(stage))]
            else:
                watched.append(replace(stage, body=self.watch(stage.body)) if hasattr(stage, "body") else stage)
        return tuple(watched)

    def _one_call(self, stage):
        now = self.now

        @formula
        def call(m, i):
            self.loop = stage.work.__name__
            evaluate(m, stage.count)  # every thread of a GPU may ask again
            stage.work(m, *[new_team(1, 0)] * isinstance(stage, EachTeam), i)
            self.loop = None

        @func
        def work(m, i):
            now[1] = i
            call(m, i)

        return work

    def before_launch(self):
        self.ways.from_numpy(np.pad([site[0] for site in self.sites], (0, SITES - len(self.sites))).astype(np.int32))

    def clashes(self):
        """{(column, clash): the loops in which it happened}"""
        clashes = {}
        for site, clash in zip(*self.found.to_numpy().nonzero(), strict=True):
            clashes.setdefault((self.sites[site][1], CLASHES[clash]), set()).add(self.sites[site][2])
        return clashes


def shared_columns(scene, executor, frames, stages=frame_stages):
    """The clashes in some frames of a scene, with the solver and the loops that a GPU's `executor` would use."""
    detectors, choose_features = [], setup.choose_features

    def watched_program(has, *_):
        detectors.append(detector := Detector())
        kernels = program(Serial(), detector.watch(stages(has)), schema_for(has), has)
        compile_kernel = kernels._compile

        def compile_and_list(kernel, arena):
            with detector.attached():
                compile_kernel(kernel, arena)
            detector.before_launch()

        kernels._compile = compile_and_list
        return kernels

    with (
        mock.patch.object(setup, "frame_program", watched_program),
        mock.patch.object(setup, "choose_features", lambda *given: replace(choose_features(*given), lanes=1)),
    ):
        running = Engine(scene, build_bodies(scene), "cpu", threads=1, executor=executor)
    try:
        running.compile()
        for _ in range(frames):
            running.advance()
        assert max(array.shape[0] for array in running._arena.hand_over()) <= ADDRESSES
        return detectors[0].clashes()
    finally:
        running.close()
