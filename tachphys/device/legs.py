"""Kernels that a host can launch in any order, with the same result.

The stages are cut into *legs*, each one kernel. The device keeps its place in the control flow. Every kernel starts by
following that from where it stands, and does its work only if it arrives at its own leg.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

from tachphys.device.kernels import Context, memory_of, run_serially, watch_loops
from tachphys.device.language import FEW_THREADS, ArrayKernel, CompileTimeObject, Ref, func, ti
from tachphys.device.memory import Memory, set_slot, slot
from tachphys.device.orders import Tally, Turn, flatten, successors
from tachphys.device.route import VISITS
from tachphys.device.stages import Each, Kernel, Once, Stages, evaluate

_MANY_THREADS = 2**17
"""A loop of constant length needs no task before it to work out its length."""


@dataclass(frozen=True)
class Leg:
    stages: Stages
    """With no control flow, but for that inside a serial `Kernel`."""
    rare: bool = False


def _cut_into_legs(stages: Stages, rare: bool = False) -> Any:
    """A `Once` with no loop after it is left out of the legs: the next kernel does it on its way."""
    cut: list[Any] = []
    for flat, group in itertools.groupby(stages, lambda stage: isinstance(stage, Each | Once)):
        run: list[Any] = list(group)
        if flat:
            end = max((k + 1 for k, stage in enumerate(run) if isinstance(stage, Each)), default=0)
            cut += [Leg(tuple(run[:end]), rare)] * (end > 0) + run[end:]
            continue
        for stage in run:
            if not isinstance(stage, Kernel):
                cut.append(replace(stage, body=_cut_into_legs(stage.body, rare)))
            elif stage.serial:
                cut.append(Leg((stage,), rare or stage.rare))
            else:
                cut += _cut_into_legs(stage.body, rare or stage.rare)
    return tuple(cut)


class Journey:
    """Stages as orders, among which the legs are numbered. The first and the last leg lie outside every loop."""

    def __init__(self, stages: Stages) -> None:
        cut = _cut_into_legs(stages)
        cut = (Leg(()),) * (not isinstance(cut[0], Leg)) + cut + (Leg(()),) * (not isinstance(cut[-1], Leg))
        self.orders = flatten(cut)
        self.places = [k for k, order in enumerate(self.orders) if isinstance(order, Leg)]
        self.legs: list[Leg] = [self.orders[k] for k in self.places]

    def legs_ahead(self, place: int) -> list[int]:
        """Those that can come next."""
        reached, edge = {place}, [place]
        while edge:
            if (here := edge.pop()) not in self.places:
                edge += [there for there in successors(self.orders, here) if there not in reached]
                reached.update(edge)
        return [leg for leg, there in enumerate(self.places) if there in reached]


class _Approach(CompileTimeObject):
    """A leg, and the orders that can lead to it."""

    def __init__(self, journey: Journey, leg: int) -> None:
        self.orders, self.leg, self.place = journey.orders, leg, journey.places[leg]
        self.is_last = leg == len(journey.legs) - 1
        others = [k for k in range(len(self.orders)) if k not in journey.places]
        self.on_the_way = [k for k in others if leg in journey.legs_ahead(k)]


@func
def _note_visit(m: Memory, leg: Ref) -> None:
    route = m.route[0]
    if route.running:
        last = m.visit[(route.visits + VISITS - 1) % VISITS]
        if route.visits > 0 and last.leg == leg:
            last.runs += 1
        else:
            visit = m.visit[route.visits % VISITS]
            visit.leg, visit.runs = leg, 1
            route.visits += 1


@func
def _approach(m: Memory, way: Ref) -> None:
    route = m.route[0]
    route.running = 0
    if m.world.stopped == 0:
        if ti.static(way.leg == 0):
            route.place = 0
            route.visits = 0
        place, moved = route.place, True
        while moved:
            moved = False
            for k in ti.static(way.on_the_way):
                if place == k:
                    place, moved = k + 1, True
                    if ti.static(isinstance(way.orders[k], Once)):
                        way.orders[k].work(m)
                    elif ti.static(isinstance(way.orders[k], Tally)):
                        set_slot(route, "turns", way.orders[k].depth, evaluate(m, way.orders[k].count))
                    elif ti.static(isinstance(way.orders[k], Turn)):
                        set_slot(route, "turns", way.orders[k].depth, slot(route, "turns", way.orders[k].depth) - 1)
                        if slot(route, "turns", way.orders[k].depth) < 0:
                            place = way.orders[k].target
                    else:
                        place = ti.select(evaluate(m, way.orders[k].count), k + 1, way.orders[k].target)
        if place == way.place:
            route.running, place = 1, place + 1
        route.place = place
    if ti.static(way.is_last):
        route.over = route.running | m.world.stopped | (route.place > way.place)
        route.step = m.world.step


def spread_leg(context: Context, journey: Journey, number: int) -> ArrayKernel:
    """For one world, whose loops are spread over the device."""
    way, stages = _Approach(journey, number), journey.legs[number].stages
    # Mesa's software driver loses work when a group's lanes leave nested loops at different times.
    lanes = 1 if context.software else 64
    threads = [FEW_THREADS if context.few_threads or getattr(s, "brief", False) else _MANY_THREADS for s in stages]

    def leg(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        m = memory_of(context, reals, ints)
        _approach(m, way)
        _note_visit(m, way.leg)
        for k in ti.static(range(len(stages))):
            if ti.static(isinstance(stages[k], Each)):
                ti.loop_config(block_dim=lanes)
                for thread in range(ti.static(threads[k])):
                    if m.route[0].running and m.world.stopped == 0:
                        i, count = thread, evaluate(m, stages[k].count)
                        while i < count:
                            stages[k].work(m, i)
                            i += ti.static(threads[k])
                        watch_loops(context, m)
            elif m.route[0].running and m.world.stopped == 0:
                run_serially(m, ti.static(stages[k : k + 1]))
                watch_loops(context, m)

    return ArrayKernel(leg, loops=sum(isinstance(stage, Each) for stage in stages))


def batched_leg(context: Context, journey: Journey, number: int) -> ArrayKernel:
    """For many worlds, each on one thread and at a place of its own."""
    way, stages, world_count = _Approach(journey, number), journey.legs[number].stages, context.schema.world_count
    lanes, threads = (1, FEW_THREADS) if context.software or context.on_cpu else (32, _MANY_THREADS // 2)

    def leg(reals: Any, ints: Any):  # type: ignore[no-untyped-def]
        ti.loop_config(block_dim=lanes)
        for thread in range(threads):
            world = thread
            while world < ints[world_count]:
                m = memory_of(context, reals, ints, world)
                _approach(m, way)
                if m.route[0].running:
                    run_serially(m, stages)
                    watch_loops(context, m)
                world += threads

    return ArrayKernel(leg, loops=1)
