"""Cuts a frame into steps that end on keyframes, and are short while a driver is fast and near something.

A timetable follows from the scene and the last frame alone, so a checkpoint holds nothing of it.
"""

import functools
import math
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
from tachphys.engine.cohorts import Cohort, Cohorts, carried
from tachphys.engine.driving import Driving, allowed_travel
from tachphys.engine.ensemble import Ensemble, alike, lengths, total
from tachphys.engine.nearness import Reach
from tachphys.engine.observation import Observations
from tachphys.engine.step_control import StepControl

_COUNT_ROUNDING = 1e-4
"""Subtracted before a count of steps is rounded up. Late in a run, the difference of two times is not exact."""


@dataclass(frozen=True)
class Timetable:
    """The steps of a frame, for some worlds with drivers."""

    cohort: Cohort
    steps: int
    times: Floats
    """For each of the cohort's `index`: when each step begins, and then when the frame ends, and a step after that."""
    lengths: Floats
    """In seconds, from each of `times` to the next."""
    near: Bools
    """(drivers,): False for those that can touch nothing."""


def _even(cohort: Cohort, fps: float, steps: int, dt: float, near: Bools | None = None) -> Timetable:
    rows = max(steps, 1) + 1
    near = np.ones(len(cohort.motions), bool) if near is None else near
    return Timetable(cohort, steps, cohort.index[:, None] / fps + dt * np.arange(rows + 1), np.full(rows, dt), near)


class Steps:
    """The steps of a frame in every world. Arrays are (worlds,), and lengths are in seconds."""

    def __init__(self, count: Ints, dt: Floats, timetables: list[Timetable]) -> None:
        """`count` and `dt` are for the worlds with no timetable."""
        self.timetables = timetables
        self.count, self.first, self.last, self.longest = count.copy(), dt.copy(), dt.copy(), dt.copy()
        for each in timetables:
            worlds = each.cohort.worlds
            self.count[worlds], self.longest[worlds] = each.steps, each.lengths.max()
            self.first[worlds], self.last[worlds] = each.lengths[0], each.lengths[-1]


def _edges(cohort: Cohort, fps: float, dt: float) -> tuple[Floats, Bools]:
    """For each `index`, the frame's ends and the keyframes between them; and (drivers, edges), whose those are."""
    start, end, keyframes = cohort.index[0] / fps, (cohort.index[0] + 1) / fps, []
    for d, motion in enumerate(cohort.motions.values()):
        starts = motion.legs.starts
        for leg in range(*starts.searchsorted([start, end], "right")):
            shortest = np.diff(starts[leg - 1 : leg + 2]).min()
            keyframes.append((starts[leg], min(KEYFRAME_LEEWAY_OF_STEP * dt, KEYFRAME_LEEWAY_OF_LEG * shortest), d))
    edges, owners = [start], np.zeros((len(cohort.motions), len(keyframes) + 2), bool)
    for time, leeway, d in sorted(keyframes):
        if end - time > leeway:
            if time - edges[-1] > leeway:
                edges.append(time)
            owners[d, len(edges) - 1] = True
    times = np.tile([*edges, end], (len(cohort.index), 1))
    times[:, 0], times[:, -1] = cohort.index / fps, (cohort.index + 1) / fps
    return times, owners[:, : len(edges) + 1]


def _counts(steps: Floats) -> Ints:
    return np.asarray(np.ceil(np.maximum(steps, 1) - _COUNT_ROUNDING), int)


def _rounded_up(rates: Floats) -> Floats:
    return np.asarray(2 ** (np.ceil(RATES_IN_AN_OCTAVE * np.log2(np.maximum(rates, 1e-9))) / RATES_IN_AN_OCTAVE))


def _rounded_down(value: float) -> float:
    """To one digit."""
    unit = 10.0 ** math.floor(math.log10(value))
    return math.floor(value / unit) * unit


class Timetabler:
    def __init__(self, ensemble: Ensemble, arena: Arena, warn: Callable[[int, str], None]) -> None:
        self._ensemble, self._arena, self._warn = ensemble, arena, warn
        self.cohorts, self._carried = Cohorts(ensemble), functools.cache(carried)
        self.warned = np.zeros(ensemble.mass.shape, bool)
        """(worlds, bodies): the drivers for which the steps have been called too long."""

    @functools.cached_property
    def _travel(self) -> Floats:
        return self._ensemble.by_layout(allowed_travel)

    def none(self, seen: Observations | None, which: Bools, control: StepControl) -> Steps:
        """For a look at the worlds as they are."""
        ensemble, dt, none = self._ensemble, control.dt, np.zeros(self._ensemble.count, int)
        cohorts = self.cohorts.among(which, seen.index if seen else none, control.steps)
        return Steps(none, dt, [_even(each, ensemble.fps[each.worlds[0]], 0, dt[each.worlds[0]]) for each in cohorts])

    def plan(self, seen: Observations, which: Bools, control: StepControl) -> Steps:
        """No step is longer than `control` has chosen."""
        if not self._ensemble.driven.any():
            return Steps(control.steps, control.dt, [])
        nodes = functools.cache(lambda: self._arena.read_all("node") if len(self._ensemble.clouds) else None)
        timetables = [
            timetable
            for cohort in self.cohorts.among(which, seen.index, control.steps)
            for timetable in self._timetables(cohort, seen, control, nodes)
        ]
        return Steps(control.steps, control.dt, timetables)

    def _timetables(
        self, cohort: Cohort, seen: Observations, control: StepControl, nodes: Callable[[], Records | None]
    ) -> Iterator[Timetable]:
        ensemble, worlds, first = self._ensemble, cohort.worlds, cohort.worlds[0]
        fps, steps = ensemble.fps[first], control.steps.item(first)
        dt, refinement = 1 / (fps * steps), control.refinement[worlds, None]
        edges, owners = _edges(cohort, fps, dt)
        driving = Driving(ensemble, cohort, (edges[:, 1:] + edges[:, :-1]) / 2, seen.position[worlds])
        least_travel = self._travel[worlds].min(1)[:, None, None]
        at_most = np.maximum(driving.rate, driving.travel_rate(least_travel)).max(1) * refinement
        if not (pressed := (at_most * dt > 1).any(1) | (edges.shape[1] > 2)).all():
            yield _even(cohort[~pressed], fps, steps, dt)
        if not pressed.any():
            return

        near, wanted = self._wanted(cohort, seen, driving, edges, dt, Reach(ensemble, cohort, seen, nodes()))
        rates = _rounded_up(wanted.max(1) * refinement) * (not ensemble.step_is_given[first])
        spans, most = np.diff(edges), max(MOST_POSES // len(cohort.motions), 1)
        rates *= np.minimum(most / np.maximum(total(rates * spans)[:, None], 1), 1)
        rates = np.maximum(rates, 1 / dt)
        too_long = pressed[:, None] & (wanted > TOLERATED_LENGTHENING * rates[:, None]).any(2)
        for w, d in np.argwhere(too_long & ~self.warned[worlds[:, None], list(cohort.motions)]).tolist():
            self._warn_of_long_steps(cohort[np.array([w])], d, seen)

        keys = np.column_stack([near, rates if spans.shape[1] > 1 else _counts(spans * rates)])
        for places in (np.flatnonzero(pressed)[each] for each in alike(*keys[pressed].T)):
            kin, is_near, rate = cohort[places], near[places[0]], rates[places[0]]
            edge = edges[places[0] if len(edges) > 1 else 0]
            cuts = np.flatnonzero(owners[is_near].any(0) | (np.arange(len(edge)) % len(rate) == 0))
            spans_kept = np.diff(edge[cuts])
            counts = _counts(spans_kept * np.maximum.reduceat(rate, cuts[:-1]))
            if len(counts) == 1:
                yield _even(kin, fps, counts.item(), 1 / (fps * counts.item()), is_near)
                continue
            each = np.repeat(spans_kept / counts, counts)
            each = np.append(each, each[-1])
            yield Timetable(kin, len(each) - 1, kin.index[:, None] / fps + np.append(0, each.cumsum()), each, is_near)

    def _wanted(
        self, cohort: Cohort, seen: Observations, driving: Driving, edges: Floats, dt: float, reach: Reach
    ) -> tuple[Bools, Floats]:
        """Which drivers are near something (worlds, drivers), and the steps a second that they ask for in each span."""
        worlds, top_speed, turning = cohort.worlds, driving.speed.max(2), driving.spin.max(2) > 0
        gaps = np.stack([reach.gaps(k, edges, turning[:, d]) for d, k in enumerate(cohort.motions)], 1)
        for d, k in enumerate(cohort.motions):
            gaps[:, d, self._carried(cohort.layout).get(k, [])] = -np.inf
        within = reach.within(gaps - NEAR_STEPS * dt * top_speed[..., None], top_speed)
        velocity = seen.velocity[worlds]
        share = driving.closing_share(velocity, seen.speed[worlds] - lengths(velocity))
        travel = np.where(within, self._travel[worlds, None] / np.maximum(share, 1e-9), np.inf).min(2, keepdims=True)
        approach, near = driving.travel_rate(travel), np.asarray(within.any(2))
        wake = np.minimum(WAKE * np.maximum.accumulate(approach, axis=2), MOST_MOTION_SHORTENING / dt)
        return near, np.maximum(
            np.maximum(approach, wake * ~self._ensemble.step_is_given[worlds[0]]), driving.rate
        ) * near[..., None]

    def _warn_of_long_steps(self, lone: Cohort, d: int, seen: Observations) -> None:
        """The text does not depend on the frame, so a run that is resumed does not record it twice."""
        ensemble, world = self._ensemble, lone.worlds.item()
        scene, layout = ensemble.variants[world].scene, ensemble.variants[world].layout
        k, motion = list(lone.motions.items())[d]
        self.warned[world, k] = True
        now = seen.time[world]
        times = np.append(
            motion.legs.starts[motion.legs.starts < scene.simulation.duration], now + 0.5 / ensemble.fps[world]
        )
        driving = Driving(ensemble, lone, times[None], layout.origin[None])
        rate = max(np.maximum(driving.rate, driving.travel_rate(self._travel[world].min()))[0, d].max(), 1.0)
        key, remedy = "dt", f"Leave it out, or set it to {_rounded_down(1 / rate):g} or less."
        if not ensemble.step_is_given[world]:
            key, remedy = "fps", f"Raise it to {math.ceil(rate * len(lone.motions) / MOST_POSES):,} or more."
        self._warn(
            world,
            f"{scene.source}: simulation.{key}: the steps are too long for the motion of "
            f'"{layout.bodies[k].name}", so what it touches may move wrongly, or be missed. {remedy}',
        )
