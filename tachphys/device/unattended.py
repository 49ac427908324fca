"""Runs a frame on a GPU with no decision by the host, which would have to wait for the device to make one.

The host launches as many legs as it expects the frame to need, and only then looks whether the frame is over.
"""

import weakref
from collections.abc import Callable, Hashable

import numpy as np

from tachphys.arrays import Ints
from tachphys.device.arena import Arena, Records
from tachphys.device.kernels import Context
from tachphys.device.language import ArrayKernel
from tachphys.device.launcher import Kernels
from tachphys.device.legs import Journey, batched_leg, spread_leg
from tachphys.device.route import VISITS
from tachphys.device.schema import Schema
from tachphys.device.stages import Stages
from tachphys.device.timetable import Timetable, fit_timetable

_MOST_SPARE_LAPS = 64
"""Each time that a frame turns out not to be over, more laps are launched before the next look, up to these."""


class _Unattended(Kernels):
    """The row `world` must count `step` up to the steps that are asked for."""

    def __init__(
        self, stages: Stages, context: Context, kernel: Callable[[Context, Journey, int], ArrayKernel]
    ) -> None:
        super().__init__(context)
        self._journey = journey = Journey(stages)
        self._legs = [kernel(context, journey, number) for number in range(len(journey.legs))]
        self._usual += [kernel for kernel, leg in zip(self._legs, journey.legs, strict=True) if not leg.rare]
        self._timetables: weakref.WeakKeyDictionary[Arena, Timetable] = weakref.WeakKeyDictionary()

    def __call__(self, arena: Arena, steps: int) -> None:
        self.compile(arena)
        (first, *middle, last), arrays = self._legs, arena.arrays
        timetable = self._timetables.get(arena, Timetable(np.ones(len(middle), int)))
        laps, spare_laps = timetable.laps(steps), 1
        first(*arrays)
        while True:
            for leg in timetable.legs(laps):
                if middle[leg].is_compiled:
                    middle[leg](*arrays)
            last(*arrays)
            route = arena.read_all("route")[:, 0]
            timetable, behind = self._learn(arena, route) or timetable, route[route.over == 0]
            if not len(behind.place):
                break
            if self._compile_awaited(arena, behind.place):
                laps = 1  # the next leg may well be missing too
            else:
                spare_laps = min(2 * spare_laps, _MOST_SPARE_LAPS)
                laps = max(timetable.laps(steps - int(behind.step.min())), spare_laps)
        if steps:
            self._timetables[arena] = timetable

    def _compile_awaited(self, arena: Arena, places: Ints) -> bool:
        """Returns whether any world was waiting for a rare leg."""
        waited = False
        for place in np.unique(places).tolist():
            needed = [self._legs[leg] for leg in self._journey.legs_ahead(place)]
            if not any(kernel.is_compiled for kernel in needed):
                waited = True
                for kernel in needed:
                    self._compile(kernel, arena)
        return waited

    def _learn(self, arena: Arena, route: Records) -> Timetable | None:
        """A better timetable, from what the frame has run so far."""
        return None


class UnattendedProgram(_Unattended):
    """Stages made ready to run on any arena of one world."""

    def __init__(self, stages: Stages, schema: Schema, features: Hashable, software: bool, few_threads: bool) -> None:
        super().__init__(stages, Context(schema, features, software, few_threads), spread_leg)
        self._costs = np.array([2 + len(leg.stages) for leg in self._journey.legs[1:-1]], int)

    def __call__(self, arena: Arena, steps: int) -> None:
        assert arena.worlds == 1 and arena.capacities["visit"] == VISITS
        super().__call__(arena, steps)

    def _learn(self, arena: Arena, route: Records) -> Timetable | None:
        count = route.visits.item()
        visits = arena.read("visit")[np.arange(max(count - VISITS, 0), count) % VISITS]
        inside = visits[(visits.leg > 0) & (visits.leg <= len(self._costs))]
        if not len(inside.leg):
            return None
        steps_seen = max(route.step.item(), 1) * len(visits.leg) / count
        return fit_timetable(inside.leg - 1, inside.runs, self._costs, steps_seen)


class UnattendedBatch(_Unattended):
    """Stages made ready to run on every world of an arena. They should take one step in a lap."""

    def __init__(self, stages: Stages, schema: Schema, features: Hashable, software: bool) -> None:
        super().__init__(stages, Context(schema, features, software, few_threads=False), batched_leg)
