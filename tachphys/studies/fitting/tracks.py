"""Simulates pieces of a recording from given starts, many worlds at once, and measures how far they miss it."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.device import runtime
from tachphys.engine.batch import Member, Planner, sharing_arrays
from tachphys.engine.setup import build_worlds
from tachphys.engine.worlds import CrowdedError, CutShortError
from tachphys.errors import TachphysError, TachphysWarning
from tachphys.model import turns
from tachphys.scene import Scene
from tachphys.simulation.options import Progress
from tachphys.studies.batches import Device, VariantEnd, failed
from tachphys.studies.fitting.placing import place

if TYPE_CHECKING:
    from tachphys.engine.observation import Observations

_MOST_KEPT = 2**23
"""Numbers in the frames of one batch."""
_ON_A_FRAME = 1e-3


@dataclass(frozen=True)
class Targets:
    """What the pieces of a recording hold. Shorter ones are padded with NaN."""

    bodies: list[int]
    first_frames: Ints
    """(pieces,): the frame of the scene at which each starts."""
    frames: Floats
    """(pieces, samples): when each sample was taken, in frames since then."""
    poses: Floats
    """(pieces, samples, bodies, 3 or 7): positions, and quaternions if any were recorded."""
    radii: Floats
    """(bodies,): the lengths by which turns count as distances."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of one piece's misses: samples, bodies, and 3 or 6 directions."""
        return self.frames.shape[1], len(self.bodies), min(self.poses.shape[-1], 6)


def _between_frames(kept: Floats, frames: Floats, fps: float) -> Floats:
    """(worlds, samples, bodies, 3 or 7) from the frames `kept`, which hold a velocity and then a pose."""
    frames, worlds = np.nan_to_num(frames), np.arange(len(frames))[:, None]
    if np.abs(frames - np.rint(frames)).max() == 0:
        return kept[worlds, frames.astype(int), :, 3:]
    first = np.maximum(np.ceil(frames) - 1, 0).astype(int)
    a, b, s = kept[worlds, first], kept[worlds, first + 1], (frames - first)[..., None, None]
    b[..., 6:] *= np.where((a[..., 6:] * b[..., 6:]).sum(-1, keepdims=True) < 0, -1, 1)
    poses = np.where(s == 1, b, a + s * (b - a))[..., 3:]
    # Hermite's cubic, which is exact in free flight.
    chord = b[..., 3:6] - a[..., 3:6]
    poses[..., :3] += s * (1 - s) * ((1 - s) * (a[..., :3] / fps - chord) - s * (b[..., :3] / fps - chord))
    return np.asarray(poses)


def on_frames(frames: Floats) -> Floats:
    """Rounded where they are whole but for rounding."""
    return np.where(np.abs(frames - np.rint(frames)) < _ON_A_FRAME, np.rint(frames), frames)


@dataclass(frozen=True)
class Tracking:
    """A `Job`. Each variant is run once for each of its starts, and its `values` are their misses, end to end.

    A miss is the simulated pose less the recorded one. It is NaN where nothing was recorded, and inf in a failed run.
    """

    targets: Targets
    pieces: Sequence[Ints]
    starts: Sequence[Floats]
    """For each variant: the piece (n,) and the start (n, 2, coordinates) of each run."""
    most_worlds: int | None

    def __call__(self, scenes: Mapping[int, Scene], device: Device, progress: Progress | None) -> Iterator[VariantEnd]:
        def user() -> None:
            """Stands for this call among the runtime's users."""

        try:
            runs = _Runs(self, runtime.acquire(user, *device))
            with warnings.catch_warnings(action="ignore", category=TachphysWarning):
                runs.run(scenes, progress)
        finally:
            runtime.release(user)
        return (runs.end(number) for number in scenes)


class _Runs:
    def __init__(self, job: Tracking, device: runtime.Runtime) -> None:
        self._job, self._device = job, device
        self._members: dict[int, Member] = {}
        self._misses: dict[int, Floats] = {}
        self._errors: dict[int, TachphysError] = {}
        self._said: dict[int, dict[str, None]] = defaultdict(dict)

    def end(self, number: int) -> VariantEnd:
        if number not in self._members:
            return failed(self._errors[number])
        reason, values = str(self._errors.get(number, "")), self._misses[number].ravel()
        return VariantEnd("finished", reason, warnings=list(self._said[number]), values=values)

    def run(self, scenes: Mapping[int, Scene], progress: Progress | None) -> None:
        job, planner = self._job, Planner(self._device)
        groups: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        for number, scene in scenes.items():
            try:
                self._members[number] = member = planner.prepare(scene)
            except TachphysError as error:
                self._errors[number] = error
                continue
            self._said[number] = dict.fromkeys(member.notes)
            self._misses[number] = np.full((len(job.pieces[number]), *job.targets.shape), np.inf)
            groups[member.kind] += [(number, run) for run in range(len(job.pieces[number]))]
        room = _MOST_KEPT // (10 * len(job.targets.bodies) * int(np.nanmax(job.targets.frames) + 2))
        done, total = 0, sum(map(len, groups.values()))
        for runs in groups.values():
            like = self._members[runs[0][0]]
            size = max(min(like.most_worlds, job.most_worlds or room, room), 1)
            for part in np.array_split(np.array(runs), -(-len(runs) // size)):
                for some in [part] if len(part) >= like.fewest_worlds else part[:, None]:
                    self._run_batch(some.tolist())
                done += len(part)
                if progress:
                    progress(done, total)

    def _run_batch(self, runs: Sequence[Sequence[int]]) -> None:
        """Each run is the number of its variant, and its place among that one's."""
        job, targets = self._job, self._job.targets
        pieces = np.array([job.pieces[number][run] for number, run in runs])
        starts = np.array([job.starts[number][run] for number, run in runs])
        first, frames = targets.first_frames[pieces], targets.frames[pieces]
        last = first + np.maximum(np.ceil(np.nanmax(frames, 1)), 1).astype(int)
        width, placed = 3 + targets.poses.shape[-1], False
        kept = np.zeros((len(runs), (last - first).max() + 1, len(targets.bodies), width))

        def warn(world: int, message: str) -> None:
            if placed:  # A start that is estimated from noisy samples may well overlap the floor.
                self._said[runs[world][0]][message] = None

        def keep(seen: "Observations") -> None:
            columns = [each[:, targets.bodies] for each in (seen.velocity, seen.position, seen.orientation)]
            kept[np.arange(len(runs)), seen.index - first] = np.concatenate(columns, -1)[..., :width]

        members = [self._members[number] for number, _ in runs]
        worlds = build_worlds([each.setup for each in members], self._device, warn, sharing_arrays(members)[1])
        try:
            place(worlds, targets.bodies, starts, first)
            keep(worlds.start())
            placed = True
            while (going := worlds.alive & (worlds.start().index < last)).any():
                worlds.attempt(going)
                keep(worlds.start())
        finally:
            worlds.arena.release()

        poses, recorded = _between_frames(kept, frames, worlds.ensemble.fps[0]), targets.poses[pieces]
        misses = poses[..., :3] - recorded[..., :3]
        if recorded.shape[-1] > 3:
            turn = turns.turn_between(recorded[..., 3:], poses[..., 3:])
            misses = np.concatenate([misses, turn * targets.radii[:, None]], -1)
        for world, (number, run) in enumerate(runs):
            if (error := worlds.failures.get(world)) is None:
                self._misses[number][run] = misses[world]
            elif len(runs) > 1 and isinstance(error, CrowdedError | CutShortError):
                self._run_batch([(number, run)])
            else:
                self._errors[number] = error
