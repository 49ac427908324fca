"""Keeps the frames of a run as they come: in a run folder, or in memory."""

import contextlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import TachphysWarning
from tachphys.model.bodies import BuiltBody
from tachphys.model.records import Fields, Frame
from tachphys.results import bodies_csv, vtu
from tachphys.results.folder import OutputFolder
from tachphys.results.history import frame_rows
from tachphys.results.result import Result
from tachphys.results.scene_copy import write_scene_copy
from tachphys.results.stores import FolderStore, MemoryStore
from tachphys.results.summary import encode_summary
from tachphys.results.topology import Topology
from tachphys.scene import Scene

FIGURE, REPORT = "figure.png", "report.html"
MAX_FRAME_BYTES_IN_MEMORY = 2**30
_SUMMARY, _NEXT_SUMMARY = "summary.json", ".summary.json.new"


class FolderRecorder:
    """Streams to a run folder, which can be read at any moment and holds no frame in memory."""

    def __init__(self, out: str | os.PathLike[str], overwrite: bool, frames: bool) -> None:
        """Only checks that the folder is free, so that a run that cannot start leaves an earlier one whole."""
        self.folder = OutputFolder(out, overwrite)
        self.keeps_frames = frames
        self._encoder: vtu.FrameEncoder | None = None
        self._first: Frame | None = None
        self._check_folder([])

    def _check_folder(self, more_names: list[str]) -> None:
        names = [_SUMMARY, "bodies.csv", "scene.toml", *more_names]
        if self.keeps_frames:
            names += [FIGURE, REPORT, "frames.pvd", vtu.frame_name(0)]
            with contextlib.suppress(OSError):  # check() says what is wrong with the folder.
                frames = self.folder.path.glob("frames/" + "[0-9]" * 6 + "*.vtu")
                names += [f"frames/{path.name}" for path in frames if path.stem.isdigit()]
        self.folder.check(names)

    def start(self, scene: Scene, bodies: Sequence[BuiltBody], summary: dict[str, Any]) -> None:
        self._bodies = bodies
        self._rows = bodies_csv.RowFormatter([body.name for body in bodies])
        # The scene's meshes may be those of the run that is being replaced, so they are copied aside first.
        with self.folder.writing(), tempfile.TemporaryDirectory(prefix="tachphys-") as aside:
            write_scene_copy(scene, bodies, Path(aside))
            names = [path.relative_to(aside).as_posix() for path in sorted(Path(aside).rglob("*")) if path.is_file()]
            self._check_folder(names)
            self.folder.start()
            for name in names:
                shutil.move(Path(aside) / name, self.folder.claim(name))
            self.folder.claim(_SUMMARY)
            self.folder.claim(_NEXT_SUMMARY)
            self.write_summary(summary)
            self.folder.claim("bodies.csv").write_bytes(bodies_csv.HEADER)
            if self.keeps_frames:
                self.folder.claim("frames.pvd").write_bytes(vtu.COLLECTION_START + vtu.COLLECTION_END)

    def add(self, frame: Frame, fields: Callable[[], Fields]) -> None:
        # The rows go last: a frame that is in bodies.csv is then whole in frames/ too.
        with self.folder.writing():
            if self.keeps_frames:
                self._add_points(frame, fields())
            with (self.folder.path / "bodies.csv").open("ab") as table:
                table.write(self._rows.lines(frame))
        self._first, self._last = self._first or frame, frame

    def _add_points(self, frame: Frame, fields: Fields) -> None:
        if self._encoder is None:
            self._encoder = vtu.FrameEncoder(Topology.from_bodies(self._bodies), fields.points)
        path = self.folder.claim(vtu.frame_name(frame.index))
        try:
            with path.open("wb") as file:
                file.writelines(self._encoder.encode(fields))
        except OSError:
            path.unlink(missing_ok=True)  # On a full disk, this makes room for the summary to say so.
            raise
        with (self.folder.path / "frames.pvd").open("r+b") as collection:
            collection.seek(-len(vtu.COLLECTION_END), os.SEEK_END)
            collection.write(vtu.collection_entry(frame.index, frame.time) + vtu.COLLECTION_END)

    def write_summary(self, summary: dict[str, Any]) -> None:
        self._summary = summary
        with self.folder.writing():
            (self.folder.path / _NEXT_SUMMARY).write_bytes(encode_summary(summary))
            (self.folder.path / _NEXT_SUMMARY).replace(self.folder.path / _SUMMARY)

    def result(self) -> Result:
        frames = (self._first or self._last, self._last)
        ends = np.array([frame.time for frame in frames]), np.stack([frame_rows(frame) for frame in frames])
        return Result(self._summary, FolderStore(self.folder.path, self._summary, ends))


class MemoryRecorder:
    def __init__(self, frames: bool) -> None:
        self.keeps_frames = frames
        self._times: list[float] = []
        self._rows: list[Floats] = []
        self._frames: list[Fields] = []

    def start(self, scene: Scene, bodies: Sequence[BuiltBody], summary: dict[str, Any]) -> None:
        self._scene, self._summary = scene, summary
        self._topology = Topology.from_bodies(bodies)
        bytes_per_frame = 52 * int(self._topology.point_offsets[-1]) + 8 * len(self._topology.tetrahedra)
        size = bytes_per_frame * (scene.last_frame + 1)
        if self.keeps_frames and size > MAX_FRAME_BYTES_IN_MEMORY:
            self.keeps_frames = False
            warnings.warn(
                f"{scene.source}: the points of every frame would take {size / 2**30:.1f} GiB of memory, so only the "
                "bodies' motion is kept. Give out= to stream the frames to a folder, or pass frames=False.",
                TachphysWarning,
                stacklevel=2,
            )

    def add(self, frame: Frame, fields: Callable[[], Fields]) -> None:
        if self.keeps_frames:
            self._frames.append(fields())
        self._times.append(frame.time)
        self._rows.append(frame_rows(frame))

    def write_summary(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    def result(self) -> Result:
        table = (np.array(self._times), np.stack(self._rows))
        return Result(self._summary, MemoryStore(self._scene, table, self._topology, self._frames))
