"""Runs many scenes to their ends as independent worlds."""

import contextlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.engine.building import build_if_they_fit
from tachphys.errors import TachphysError, TachphysWarning
from tachphys.results.history import BodyHistory, frame_rows
from tachphys.results.joint_history import joint_rows
from tachphys.results.summary import describe_joints
from tachphys.scene import Scene
from tachphys.scene.advice import warn_about
from tachphys.simulation.gathering import Gatherer, Reading
from tachphys.simulation.options import read_device_options

if TYPE_CHECKING:
    from tachphys.device.runtime import Runtime
    from tachphys.engine.backend_choice import Demand
    from tachphys.engine.batch import Member, Outcomes

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Finished:
    """How one scene ended. It can be pickled."""

    first_rows: Floats
    last_rows: Floats
    """(bodies, len(COLUMNS)): the first frame and the last."""
    time: float
    """Of the last frame, in seconds."""
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    steps: int
    unconverged_steps: int
    max_penetration: float
    """The deepest overlap in any frame, in metres."""
    warnings: tuple[str, ...]
    uprightness: Floats
    """(bodies,): the least `turns.z_alignment` of any frame with the first. A body may tumble and end upright."""
    joints: dict[str, str]
    """The child of each joint, by the joint's name."""
    joint_rows: Floats
    """(joints, len(JOINT_COLUMNS)) in the last frame."""
    fates: Floats
    """(bodies, len(FATE_COLUMNS))."""
    values: Floats
    """Of the readings that were asked for."""

    @property
    def first(self) -> BodyHistory:
        return BodyHistory.from_rows(self.first_rows)

    @property
    def last(self) -> BodyHistory:
        return BodyHistory.from_rows(self.last_rows)


class _Runs:
    """The scenes of one call, and what has become of each."""

    def __init__(
        self, scenes: Sequence[Scene], device: "Runtime", progress: Progress | None, readings: Sequence[Reading]
    ) -> None:
        from tachphys.engine.batch import Planner

        self._readings = readings
        self._scenes, self._device, self._progress, self._planner = scenes, device, progress, Planner(device)
        self._last_frames = np.array([scene.last_frame for scene in scenes], int)
        self._frames_done = np.zeros(len(scenes), int)
        self._said: list[list[str]] = [[] for _ in scenes]
        self.endings: dict[int, Finished | TachphysError] = {}

    def run(self) -> None:
        waiting: dict[Hashable, dict[int, Member]] = defaultdict(dict)
        with warnings.catch_warnings(record=True, action="always", category=TachphysWarning) as caught:
            for number, scene in enumerate(self._scenes):
                try:
                    warn_about(scene)
                    member = self._planner.prepare(scene)
                except TachphysError as error:
                    self._end(number, error)
                    continue
                finally:
                    self._said[number] += [str(each.message) for each in caught if each.category is TachphysWarning]
                    caught.clear()
                self._said[number] += member.notes
                group = waiting[member.kind]
                group[number] = member
                if len(group) >= member.most_worlds:
                    self._run_group(waiting.pop(member.kind))
            for group in waiting.values():
                self._run_group(group)
        self._report()

    def _run_group(self, group: dict[int, "Member"]) -> None:
        from tachphys.device.arena import NoRoomError
        from tachphys.engine.batch import run_batch
        from tachphys.engine.worlds import CrowdedError, CutShortError

        numbers, members = list(group), list(group.values())
        if 1 < len(group) < members[0].fewest_worlds:
            for number, member in group.items():
                self._run_group({number: member})
            return
        said: list[list[str]] = [[] for _ in members]
        places, gatherer = np.array(numbers), Gatherer(self._readings)

        def note_frames(frames: Ints) -> None:
            self._frames_done[places] = np.maximum(self._frames_done[places], frames)
            self._report()

        try:
            outcomes = run_batch(
                members, self._device, lambda world, text: said[world].append(text), note_frames, gatherer.watch
            )
        except NoRoomError as error:
            if len(group) == 1:
                self._end(numbers[0], error)
            else:
                for half in (numbers[: len(group) // 2], numbers[len(group) // 2 :]):
                    self._run_group({number: group[number] for number in half})
            return
        first, last = (
            frame_rows(seen.states()).reshape(*seen.speed.shape, -1) for seen in (outcomes.first, outcomes.last)
        )
        arrays = first, last, joint_rows(outcomes.last.joints), gatherer.fates(), gatherer.values()
        for world, (number, member) in enumerate(group.items()):
            if len(group) > 1 and isinstance(outcomes.failures.get(world), CrowdedError | CutShortError):
                self._run_group({number: member})
            elif world in outcomes.failures:
                self._end(number, outcomes.failures[world])
            else:
                self._said[number] += said[world]
                self._end(number, self._finished(outcomes, world, number, member, [each[world] for each in arrays]))

    def _finished(
        self,
        outcomes: "Outcomes",
        world: int,
        number: int,
        member: "Member",
        arrays: Sequence[Floats],
    ) -> Finished:
        first, last, joints, fates, values = arrays
        bodies = member.setup.variant.layout.bodies
        return Finished(
            first,
            last,
            outcomes.last.time.item(world),
            tuple([body.name for body in bodies]),
            tuple([body.kind for body in bodies]),
            outcomes.steps.item(world),
            outcomes.unconverged_steps.item(world),
            outcomes.deepest.item(world),
            tuple(dict.fromkeys(self._said[number])),
            outcomes.uprightness[world],
            {joint["name"]: joint["child"] for joint in describe_joints(self._scenes[number])},
            joints,
            fates,
            values,
        )

    def _end(self, number: int, ending: Finished | TachphysError) -> None:
        self.endings[number], self._frames_done[number] = ending, self._last_frames[number]

    def _report(self) -> None:
        if self._progress:
            self._progress(int(self._frames_done.sum()), int(self._last_frames.sum()))


def demands_of(examples: Sequence[Scene], runs: int) -> list["Demand"]:
    """What so many runs like these ask of a backend. A scene that cannot run asks nothing; its run will report it."""
    from tachphys.engine.backend_choice import Demand
    from tachphys.engine.layout import Layout
    from tachphys.engine.variant import Variant

    demands, meshes = [], dict[object, Any]()
    for scene in examples:
        with contextlib.suppress(TachphysError), warnings.catch_warnings(action="ignore", category=TachphysWarning):
            demands.append(Demand.of(Variant(scene, Layout(build_if_they_fit(scene, known=meshes), scene))))
    # Runs of one size share their batches, so they are one demand.
    alike: dict[Hashable, list[Demand]] = defaultdict(list)
    for demand in demands:
        alike[demand.size, demand.implicit].append(demand)
    return [
        replace(max(group, key=lambda each: each.steps), runs=runs * len(group) / len(examples))
        for group in alike.values()
    ]


def batch_size(scene: Scene, backend: str = "cpu", precision: str = "single") -> int:
    """How many variants of a scene to run at once: what fits the device's memory, or 1 if they must run in turn."""
    backend, precision, _ = read_device_options(backend, precision, None)
    from tachphys.device.runtime import Runtime
    from tachphys.engine.batch import Planner

    planner = Planner(Runtime(backend, precision, 1))
    try:
        with warnings.catch_warnings(action="ignore", category=TachphysWarning):
            return planner.prepare(scene).most_worlds
    except TachphysError:  # its run will report it
        return 1


def run_together(
    scenes: Sequence[Scene],
    *,
    backend: str = "cpu",
    precision: str = "single",
    threads: int | None = None,
    progress: Progress | None = None,
    readings: Sequence[Reading] = (),
) -> list[Finished | TachphysError]:
    """Each scene's ending, or the error that stopped that scene alone. A backend that cannot start is raised.

    `progress(done, total)` is called as frames are taken, counted over all scenes. It cancels the runs by raising.
    """
    options = read_device_options(backend, precision, threads)
    from tachphys.device import runtime

    def user() -> None:
        """Stands for this call among the runtime's users."""

    try:
        runs = _Runs(scenes, runtime.acquire(user, *options), progress, readings)
        runs.run()
    finally:
        runtime.release(user)
    return [runs.endings[number] for number in range(len(scenes))]
