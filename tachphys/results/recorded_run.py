"""A recorded run."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import InputError
from tachphys.model.records import Fields, RegionStates
from tachphys.results.history import BodyHistory, TimedHistory
from tachphys.results.joint_history import JOINT_COLUMNS, JointHistory, TimedJointHistory
from tachphys.results.paged_table import frames_at_once
from tachphys.results.region_history import RegionHistory
from tachphys.results.stores import FolderStore, MemoryStore
from tachphys.results.topology import Topology
from tachphys.scene import Scene
from tachphys.scene.names import Names


class RecordedRun:
    """The data of a run, in memory or in a folder. The public `Result` is one of these that can also draw itself."""

    def __init__(self, summary: dict[str, Any], store: FolderStore | MemoryStore) -> None:
        self.summary = summary
        """What summary.json holds."""
        self._store = store

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Reads a run folder, whether the run finished or not."""
        path = Path(folder)
        if not path.is_dir():
            raise InputError(f"{path}: no such folder. Give a folder that a run wrote.")
        if not (path / "summary.json").exists():
            inner = sorted(path.glob("*/summary.json"))
            remedy = f"Give one of the runs inside it, such as {inner[0].parent}." if inner else "Check the path."
            if (path / "sweep.json").exists():
                remedy = f"It holds a sweep: see sweep.csv, or run one variant with 'tachphys run {path} --set ...'."
            raise InputError(f"{path} is not a run folder: it has no summary.json. {remedy}")
        store = FolderStore(path).preloaded()
        return cls(store.summary, store)

    @property
    def folder(self) -> Path | None:
        """The run folder, or None for a run that was kept in memory."""
        return self._store.folder if isinstance(self._store, FolderStore) else None

    @property
    def scene(self) -> Scene:
        return self._store.scene

    @property
    def time(self) -> Floats:
        """(frames,), in seconds."""
        return self._store.times.copy()

    @property
    def body_names(self) -> list[str]:
        """In scene order, with each `repeat` expanded."""
        return [body["name"] for body in self.summary["bodies"]]

    def body(self, name: str) -> TimedHistory:
        """One body's position, velocity, orientation, angular velocity, contact force and energies in every frame."""
        rows = self._store.table[1][:, self._names.index(name)].copy()
        return TimedHistory(**vars(BodyHistory.from_rows(rows)), time=self.time)

    @property
    def joint_names(self) -> list[str]:
        """In scene order."""
        return [joint["name"] for joint in self._joints]

    def joint(self, name: str) -> TimedJointHistory:
        """One joint's position, velocity, effort, force and torque in every frame. Angles are in radians."""
        index = Names(self.joint_names, "joint").index(name)
        rows = self._store.joint_table[:, index].copy()
        return TimedJointHistory(**vars(JointHistory.from_rows(rows)), time=self.time)

    @property
    def region_names(self) -> list[str]:
        """In scene order."""
        return [region["name"] for region in self.summary.get("regions", ())]

    def region(self, name: str) -> RegionHistory:
        """The count and mass inside one region in every frame, and the mass that it has removed by then."""
        index = Names(self.region_names, "region").index(name)
        rows = self._store.region_table[:, index].copy()
        return RegionHistory(**vars(RegionStates.from_rows(rows)), time=self.time)

    @property
    def _joints(self) -> list[dict[str, Any]]:
        """The name, type, parent and child of each."""
        return list(self.summary.get("joints", ()))

    def _joints_at(self, frame: int) -> Floats:
        """(joints, len(JOINT_COLUMNS))."""
        if not self._joints:
            return np.empty((0, len(JOINT_COLUMNS)))
        frame %= len(self._store.times)
        return np.asarray(self._store.joint_rows(frame, frame + 1)[0])

    def _joint_blocks(self) -> Iterator[Floats]:
        """(frames, joints, len(JOINT_COLUMNS)), a few frames at a time. None, if there are no joints."""
        if self._joints:
            count = frames_at_once(len(self._joints))
            for start in range(0, len(self._store.times), count):
                yield self._store.joint_rows(start, start + count)

    @property
    def all_bodies(self) -> BodyHistory:
        """Like `body`, with the body as a second axis: position is (frames, bodies, 3). Read-only, and not copied."""
        rows = self._store.table[1].view()
        rows.flags.writeable = False
        return BodyHistory.from_rows(rows)

    @property
    def _ends(self) -> tuple[Floats, BodyHistory]:
        """Like `time` and `all_bodies` with only the first and the last frame, which is cheap after a long run."""
        times, rows = self._store.ends or [part[[0, -1]] for part in self._store.table]
        return times, BodyHistory.from_rows(rows)

    def _at(self, frame: int) -> BodyHistory:
        """Like `all_bodies` in one frame, so that the body is the first axis."""
        frame %= len(self._store.times)
        return BodyHistory.from_rows(self._store.rows(frame, frame + 1)[0])

    def _blocks(self) -> Iterator[BodyHistory]:
        """Like `all_bodies`, a few frames at a time, so that a long run takes no more memory than a short one."""
        count = frames_at_once(len(self.summary["bodies"]))
        for start in range(0, len(self._store.times), count):
            yield BodyHistory.from_rows(self._store.rows(start, start + count))

    @property
    def has_frames(self) -> bool:
        """Whether the points of the bodies were recorded too."""
        return self._store.has_frames

    def fields(self, frame: int) -> Fields:
        """The points of all bodies in one frame. A negative number counts from the end."""
        self._require_frames()
        frames = len(self._store.times)
        if not -frames <= frame < frames:
            raise InputError(f"There is no frame {frame}: this run has frames 0 to {frames - 1}.")
        return self._store.fields(int(frame) % frames)

    @property
    def topology(self) -> Topology:
        """Which body each point of `fields` belongs to, and how the points join up."""
        self._require_frames()
        return self._store.topology

    def _require_frames(self) -> None:
        if not self.has_frames:
            if self.folder and not self.folder.is_dir():
                raise InputError(f"{self.folder} was renamed, moved or deleted. Put it back, or open it anew.")
            raise InputError(
                f"{self.folder or 'This run'} has no frames. Run it again without --no-frames (or frames=False)."
            )

    @cached_property
    def _names(self) -> Names:
        return Names(self.body_names)

    def __repr__(self) -> str:
        place = f"in {self.folder}" if self.folder else "in memory"
        return f"<{type(self).__name__} of {len(self.summary['bodies'])} bodies, {self.summary['status']}, {place}>"
