"""Cuts a frame into steps that end on keyframes, and are short while a driver is fast and near something.

A timetable follows from the scene and the last frame alone, so a checkpoint holds nothing of it.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.core.tolerances.stepping import (
    KEYFRAME_LEEWAY_OF_LEG,
    KEYFRAME_LEEWAY_OF_STEP,
    MOST_MOTION_SHORTENING,
    MOST_POSES,
    NEAR_STEPS,
    RATES_IN_AN_OCTAVE,
    TOLERATED_LENGTHENING,
    WAKE,
)
from tachphys.device.arena import Arena, Records
from tachphys.engine.driving import Driving, allowed_travel
from tachphys.engine.ensemble import Ensemble, chosen, lengths
from tachphys.engine.layout import Layout
from tachphys.engine.nearness import Reach, carried
from tachphys.engine.observation import Observations
from tachphys.engine.step_control import StepControl

_COUNT_ROUNDING = 1e-4
"""Subtracted before a count of steps is rounded up. Late in a run, the difference of two times is not exact."""


@dataclass(frozen=True)
class Timetable:
    """The steps of a frame, for some worlds with drivers."""

    worlds: Ints
    layout: Layout
    steps: int
    times: Floats
    """When each step begins, and then when the frame ends, and a step after that."""
    lengths: Floats
    """In seconds, from each of `times` to the next."""
    near: Bools
    """(drivers,): False for those that can touch nothing."""


def _even(worlds: Ints, layout: Layout, start: float, dt: float, steps: int, near: Bools | None = None) -> Timetable:
    rows = max(steps, 1) + 1
    near = np.ones(len(layout.motions), bool) if near is None else near
    return Timetable(worlds, layout, steps, start + dt * np.arange(rows + 1), np.full(rows, dt), near)


class Steps:
    """The steps of a frame in every world. Arrays are (worlds,), and lengths are in seconds."""

    def __init__(self, count: Ints, dt: Floats, timetables: list[Timetable]) -> None:
        """`count` and `dt` are for the worlds with no timetable."""
        self.timetables = timetables
        self.count, self.first, self.last, self.longest = count.copy(), dt.copy(), dt.copy(), dt.copy()
        for each in timetables:
            self.count[each.worlds], self.longest[each.worlds] = each.steps, each.lengths.max()
            self.first[each.worlds], self.last[each.worlds] = each.lengths[0], each.lengths[-1]


def _edges(layout: Layout, start: float, end: float, dt: float) -> tuple[Floats, Bools]:
    """The frame's ends and the keyframes between them; and (drivers, edges), whose keyframes they are."""
    keyframes = []
    for d, motion in enumerate(layout.motions.values()):
        starts = motion.legs.starts
        for leg in range(*starts.searchsorted([start, end], "right")):
            shortest = np.diff(starts[leg - 1 : leg + 2]).min()
            keyframes.append((starts[leg], min(KEYFRAME_LEEWAY_OF_STEP * dt, KEYFRAME_LEEWAY_OF_LEG * shortest), d))
    edges, owners = [start], np.zeros((len(layout.motions), len(keyframes) + 2), bool)
    for time, leeway, d in sorted(keyframes):
        if end - time > leeway:
            if time - edges[-1] > leeway:
                edges.append(time)
            owners[d, len(edges) - 1] = True
    return np.array([*edges, end]), owners[:, : len(edges) + 1]


def _rounded_up(rates: Floats) -> Floats:
    return np.asarray(2 ** (np.ceil(RATES_IN_AN_OCTAVE * np.log2(np.maximum(rates, 1e-9))) / RATES_IN_AN_OCTAVE))


def _rounded_down(value: float) -> float:
    """To one digit."""
    unit = 10.0 ** math.floor(math.log10(value))
    return math.floor(value / unit) * unit


class Timetabler:
    def __init__(self, ensemble: Ensemble, arena: Arena, warn: Callable[[int, str], None]) -> None:
        self._ensemble, self._arena, self._warn = ensemble, arena, warn
        self._travel, self._carried = functools.cache(allowed_travel), functools.cache(carried)
        self._warned: set[tuple[int, int]] = set()

    def _groups(self, seen: Observations | None, which: Bools, control: StepControl) -> Iterator[tuple[Ints, int]]:
        """The driven worlds that are alike in layout, time and step, and their frame."""
        ensemble = self._ensemble
        groups: dict[tuple[int, Layout, int], list[int]] = defaultdict(list)
        for w in chosen(which & ensemble.driven):
            groups[seen.index.item(w) if seen else 0, ensemble.variants[w].layout, control.steps.item(w)].append(w)
        return ((np.array(worlds), key[0]) for key, worlds in groups.items())

    def none(self, seen: Observations | None, which: Bools, control: StepControl) -> Steps:
        """For a look at the worlds as they are."""
        ensemble, dt = self._ensemble, control.dt
        timetables = [
            _even(worlds, ensemble.variants[worlds[0]].layout, index / ensemble.fps[worlds[0]], dt[worlds[0]], 0)
            for worlds, index in self._groups(seen, which, control)
        ]
        return Steps(np.zeros(ensemble.count, int), dt, timetables)

    def plan(self, seen: Observations, which: Bools, control: StepControl) -> Steps:
        """No step is longer than `control` has chosen."""
        if not self._ensemble.driven.any():
            return Steps(control.steps, control.dt, [])
        nodes = functools.cache(lambda: self._arena.read_all("node") if len(self._ensemble.clouds) else None)
        timetables = [
            timetable
            for worlds, index in self._groups(seen, which, control)
            for timetable in self._timetables(worlds, index, seen, control, nodes)
        ]
        return Steps(control.steps, control.dt, timetables)

    def _timetables(
        self, worlds: Ints, index: int, seen: Observations, control: StepControl, nodes: Callable[[], Records | None]
    ) -> Iterator[Timetable]:
        ensemble, first = self._ensemble, worlds[0]
        layout, fps, steps = ensemble.variants[first].layout, ensemble.fps[first], control.steps.item(first)
        start, dt, refinement = index / fps, 1 / (fps * steps), control.refinement[worlds, None]
        edges, owners = _edges(layout, start, (index + 1) / fps, dt)
        driving = Driving(ensemble, worlds, (edges[1:] + edges[:-1]) / 2, seen.position[worlds])
        at_most = np.maximum(driving.rate, driving.travel_rate(self._travel(layout).min())).max(1) * refinement
        if not (pressed := (at_most * dt > 1).any(1) | (len(edges) > 2)).all():
            yield _even(worlds[~pressed], layout, start, dt, steps)
        if not pressed.any():
            return

        near, wanted = self._wanted(worlds, seen, driving, edges, dt, Reach(ensemble, worlds, seen, nodes()))
        rates = _rounded_up(wanted.max(1) * refinement) * (not ensemble.step_is_given[first])
        spans, most = np.diff(edges), max(MOST_POSES // len(layout.motions), 1)
        rates *= np.minimum(most / np.maximum((rates * spans).sum(1, keepdims=True), 1), 1)
        rates = np.maximum(rates, 1 / dt)
        for w, d in np.argwhere(pressed[:, None] & (wanted > TOLERATED_LENGTHENING * rates[:, None]).any(2)).tolist():
            self._warn_of_long_steps(worlds.item(w), d, seen)

        kinds, kind_of = np.unique(np.column_stack([near, rates])[pressed], axis=0, return_inverse=True)
        for kind, row in enumerate(kinds):
            alike, (is_near, rate) = worlds[pressed][kind_of.ravel() == kind], np.split(row, [near.shape[1]])
            cuts = np.flatnonzero(owners[is_near > 0].any(0) | (np.arange(len(edges)) % len(spans) == 0))
            spans_kept = np.diff(edges[cuts])
            counts = np.maximum(spans_kept * np.maximum.reduceat(rate, cuts[:-1]), 1)
            counts = np.ceil(counts - _COUNT_ROUNDING).astype(int)
            if len(counts) == 1:
                yield _even(alike, layout, start, 1 / (fps * counts.item()), counts.item(), is_near > 0)
                continue
            each = np.repeat(spans_kept / counts, counts)
            each = np.append(each, each[-1])
            yield Timetable(alike, layout, len(each) - 1, start + np.append(0, each.cumsum()), each, is_near > 0)

    def _wanted(
        self, worlds: Ints, seen: Observations, driving: Driving, edges: Floats, dt: float, reach: Reach
    ) -> tuple[Bools, Floats]:
        """Which drivers are near something (worlds, drivers), and the steps a second that they ask for in each span."""
        layout, top_speed = self._ensemble.variants[worlds[0]].layout, driving.speed.max(2)
        gaps = np.stack([reach.gaps(k, edges, driving.spin[d].any()) for d, k in enumerate(layout.motions)], 1)
        for d, k in enumerate(layout.motions):
            gaps[:, d, self._carried(layout).get(k, [])] = -np.inf
        within = reach.within(gaps - NEAR_STEPS * dt * top_speed[..., None], top_speed)
        velocity = seen.velocity[worlds]
        share = driving.closing_share(velocity, seen.speed[worlds] - lengths(velocity))
        travel = np.where(within, self._travel(layout) / np.maximum(share, 1e-9), np.inf).min(2, keepdims=True)
        approach, near = driving.travel_rate(travel), np.asarray(within.any(2))
        wake = np.minimum(WAKE * np.maximum.accumulate(approach, axis=2), MOST_MOTION_SHORTENING / dt)
        return near, np.maximum(
            np.maximum(approach, wake * ~self._ensemble.step_is_given[worlds[0]]), driving.rate
        ) * near[..., None]

    def _warn_of_long_steps(self, world: int, d: int, seen: Observations) -> None:
        """The text does not depend on the frame, so a run that is resumed does not record it twice."""
        ensemble = self._ensemble
        scene, layout = ensemble.variants[world].scene, ensemble.variants[world].layout
        k, motion = list(layout.motions.items())[d]
        if (world, k) in self._warned:
            return
        self._warned.add((world, k))
        now = seen.time[world]
        times = np.append(
            motion.legs.starts[motion.legs.starts < scene.simulation.duration], now + 0.5 / ensemble.fps[world]
        )
        driving = Driving(ensemble, np.array([world]), times, layout.origin[None])
        rate = max(np.maximum(driving.rate, driving.travel_rate(self._travel(layout).min()))[0, d].max(), 1.0)
        key, remedy = "dt", f"Leave it out, or set it to {_rounded_down(1 / rate):g} or less."
        if not ensemble.step_is_given[world]:
            key, remedy = "fps", f"Raise it to {math.ceil(rate * len(layout.motions) / MOST_POSES):,} or more."
        self._warn(
            world,
            f"{scene.source}: simulation.{key}: the steps are too long for the motion of "
            f'"{layout.bodies[k].name}", so what it touches may move wrongly, or be missed. {remedy}',
        )
