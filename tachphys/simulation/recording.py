"""The record of a run: its frames, its timings, its warnings, its checkpoints and how it ended."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tachphys.errors import SimulationError, TachphysWarning
from tachphys.model.bodies import BuiltBody
from tachphys.model.records import Fields, Frame
from tachphys.results.checkpoint import Checkpoint, fingerprints
from tachphys.results.folder import OutputFolder
from tachphys.results.interrupts import interrupts_deferred
from tachphys.results.recorders import (
    CHECKPOINT,
    FIGURE,
    REPORT,
    Extent,
    FolderRecorder,
    MemoryRecorder,
    put_tables_in_place,
)
from tachphys.results.stores import FolderStore
from tachphys.results.summary import FORMAT, describe_bodies, describe_joints
from tachphys.scene import Scene
from tachphys.simulation.result import Result

if TYPE_CHECKING:
    from tachphys.engine import Engine

CHECKPOINT_SECONDS = 5.0
_CHECKPOINT_SHARE = 0.02
"""Of the time that a run takes. Checkpoints that are slow to write come less often."""
_MAX_WARNINGS = 200


class Recording:
    """With no recorder, it keeps nothing."""

    def __init__(self, recorder: FolderRecorder | MemoryRecorder | None) -> None:
        self.title = ""
        """Of the pictures, if not the name of the scene's file."""
        self._recorder = recorder
        self._folder = recorder if isinstance(recorder, FolderRecorder) else None
        self._started = self._steered = False
        self._checkpoint_due, self._frames_in_checkpoint = math.inf, 0
        self._seconds = dict.fromkeys(("setup", "compile", "step", "output"), 0.0)
        self._warnings: list[str] = []
        self._deepest = 0.0

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Adds the time that the block takes to summary.json, and the warnings that it gives."""
        began = time.perf_counter()
        try:
            # Catching warnings changes the whole process, which a live simulation on a thread must not do.
            with self._collecting_warnings() if self._recorder else contextlib.nullcontext():
                yield
        finally:
            self._seconds[name] += time.perf_counter() - began

    def count_as_compiling(self, seconds: float) -> None:
        """Moves time that a frame spent on compiling a kernel out of the time for stepping."""
        self._seconds["step"] -= seconds
        self._seconds["compile"] += seconds

    @contextlib.contextmanager
    def _collecting_warnings(self) -> Iterator[None]:
        caught: list[warnings.WarningMessage] = []
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", TachphysWarning)
                yield
        finally:
            for warning in caught:
                if issubclass(warning.category, TachphysWarning):
                    if str(warning.message) in self._warnings or len(self._warnings) == _MAX_WARNINGS:
                        continue
                    self._warnings.append(str(warning.message))
                warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)

    @property
    def keeps_anything(self) -> bool:
        return self._recorder is not None

    @property
    def replaces_a_run(self) -> bool:
        return self._folder is not None and self._folder.folder.holds_a_run

    def start(self, scene: Scene, bodies: Sequence[BuiltBody], engine: "Engine") -> None:
        if self._recorder is None or self._started:
            return
        with self.stage("output"), interrupts_deferred():
            self._scene, self._built, self._engine, self._bodies = scene, bodies, engine, describe_bodies(bodies)
            self._joints = describe_joints(scene)
            # Until the run ends, the folder says what is true if the process is killed.
            self._recorder.start(scene, bodies, self._summary("interrupted"))
            self._started = True

    def discard(self) -> None:
        """Leaves no trace of a run that could not begin."""
        if self._folder and self._started:
            self._folder.folder.discard()
        self._started = False

    def add(self, frame: Frame, fields: Callable[[], Fields]) -> None:
        if self._recorder is None:
            return
        with self.stage("output"), interrupts_deferred():
            self._recorder.add(frame, fields)
            self._deepest = max(self._deepest, float(frame.penetration))
        if frame.index == 0:
            self._checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS
        elif time.monotonic() >= self._checkpoint_due:
            self.checkpoint()

    def checkpoint(self) -> None:
        """The engine must be at the frame that was added last."""
        if self._folder is None or self._folder.extent.frames == self._frames_in_checkpoint:
            return
        began = time.monotonic()
        with self.stage("output"), interrupts_deferred():
            so_far = {"deepest": self._deepest, "seconds": self._seconds, "warnings": self._warnings}
            run = so_far | {"extent": asdict(self._folder.extent)}
            self._folder.write_checkpoint(Checkpoint(self._fingerprints, self._engine.checkpoint(borrowed=True), run))
            self._frames_in_checkpoint = self._folder.extent.frames
        now = time.monotonic()
        self._checkpoint_due = now + max(CHECKPOINT_SECONDS, (now - began) / _CHECKPOINT_SHARE)

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return fingerprints(self._scene, self._built)

    def carry_on(self, run: dict[str, Any], first: Frame, last: Frame) -> None:
        """Takes up what `checkpoint` noted, in place of adding the frames from `first` to `last`."""
        assert self._folder is not None
        self._folder.extent, self._folder.ends = Extent(**run["extent"]), (first, last)
        self._frames_in_checkpoint, self._deepest = self._folder.extent.frames, run["deepest"]
        self._seconds = {name: seconds + run["seconds"][name] for name, seconds in self._seconds.items()}
        self._warnings = list(run["warnings"])
        self._checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS

    def mark_steered(self) -> None:
        """From now on the scene alone does not tell how the run goes."""
        if self._recorder is not None and not self._steered:
            self._steered = True
            self._write_summary("interrupted")

    def finish(self, stopped_by: BaseException | None, between_frames: bool) -> None:
        """Writes the final summary, and the pictures of a run that came to its end or else a last checkpoint."""
        try:
            if self._started and stopped_by is None:
                self._complete()
            elif self._started:
                self._break_off(stopped_by, between_frames)
        finally:
            if self._folder:
                self._folder.folder.close()

    def _complete(self) -> None:
        if self._folder:
            with self.stage("output"):
                put_tables_in_place(self._folder.folder)
        self._write_summary("finished")
        if self._folder is None:
            return
        with self._folder.folder.writing():
            self._folder.folder.delete(CHECKPOINT)
        if self._folder.keeps_frames:
            with self.stage("output"):
                draw_pictures(self._folder.folder)
            self._write_summary("finished")

    def _break_off(self, stopped_by: BaseException | None, between_frames: bool) -> None:
        # If the disk is full these fail too, and the first error is the one to report.
        with interrupts_deferred():
            with contextlib.suppress(SimulationError):
                if between_frames:
                    self.checkpoint()
            with contextlib.suppress(SimulationError):
                if isinstance(stopped_by, Exception):
                    self._write_summary("failed", str(stopped_by) or type(stopped_by).__name__)
                else:
                    self._write_summary("interrupted")

    def result(self) -> Result:
        assert self._recorder is not None
        return Result(*self._recorder.stored())

    def _write_summary(self, status: str, error: str | None = None) -> None:
        assert self._recorder is not None
        with interrupts_deferred():
            self._recorder.write_summary(self._summary(status, error))

    def _summary(self, status: str, error: str | None = None) -> dict[str, Any]:
        engine, regions = self._engine, [{"name": each.name, "remove": each.remove} for each in self._scene.regions]
        return {
            "format": FORMAT,
            "status": status,
            **({"error": error} if error else {}),
            **({"steered": True} if self._steered else {}),
            "title": self.title or Path(self._scene.source).stem,
            "backend": engine.backend,
            **({"backend_reason": engine.backend_reason} if engine.backend_reason else {}),
            "precision": engine.precision,
            "contact": self._scene.simulation.contact,
            "integrator": engine.integrator,
            "dt": float(engine.dt),
            "steps": int(engine.steps),
            "unconverged_steps": int(engine.unconverged_steps),
            "max_penetration": self._deepest,
            "seconds": dict(self._seconds),
            "warnings": list(self._warnings),
            "bodies": self._bodies,
            **({"joints": self._joints} if self._joints else {}),
            **({"regions": regions} if regions else {}),
        }


def draw_pictures(folder: OutputFolder, names: Collection[str] = (FIGURE, REPORT)) -> None:
    from tachphys.pictures.report import write_report  # These import Matplotlib.
    from tachphys.pictures.strip import write_figure

    store = FolderStore(folder.path)
    rows = [(store.summary.get("title", "scene"), Result(store.summary, store))]
    with folder.writing():
        if FIGURE in names:
            write_figure(rows, folder.claim(FIGURE))
        if REPORT in names:
            write_report(rows, folder.claim(REPORT))
