"""The record of a run: its frames, its timings, its warnings and how it ended."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tachphys.errors import SimulationError, TachphysWarning
from tachphys.model.bodies import BuiltBody
from tachphys.model.records import Fields, Frame
from tachphys.results import Result
from tachphys.results.interrupts import interrupts_deferred
from tachphys.results.recorders import FIGURE, REPORT, FolderRecorder, MemoryRecorder
from tachphys.results.summary import FORMAT, describe_bodies
from tachphys.scene import Scene

if TYPE_CHECKING:
    from tachphys.engine import Engine

_MAX_WARNINGS = 200


class Recording:
    """With no recorder, it keeps nothing."""

    def __init__(self, recorder: FolderRecorder | MemoryRecorder | None) -> None:
        self._recorder = recorder
        self._started = False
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

    def start(self, scene: Scene, bodies: Sequence[BuiltBody], engine: "Engine") -> None:
        if self._recorder is None:
            return
        with self.stage("output"), interrupts_deferred():
            self._scene, self._engine, self._bodies = scene, engine, describe_bodies(bodies)
            # Until the run ends, the folder says what is true if the process is killed.
            self._recorder.start(scene, bodies, self._summary("interrupted"))
            self._started = True

    def add(self, frame: Frame, fields: Callable[[], Fields]) -> None:
        if self._recorder is None:
            return
        with self.stage("output"), interrupts_deferred():
            self._recorder.add(frame, fields)
            self._deepest = max(self._deepest, float(frame.penetration))

    def finish(self, stopped_by: BaseException | None) -> None:
        """Writes the final summary and, for a run that came to its end, the pictures."""
        if self._recorder is None or not self._started:
            return
        if stopped_by is None:
            self._write_summary("finished")
            if isinstance(self._recorder, FolderRecorder) and self._recorder.keeps_frames:
                with self.stage("output"):
                    self._draw(self._recorder)
                self._write_summary("finished")
            return
        # If the disk is full this fails too, and the first error is the one to report.
        with contextlib.suppress(SimulationError):
            if isinstance(stopped_by, Exception):
                self._write_summary("failed", str(stopped_by) or type(stopped_by).__name__)
            else:
                self._write_summary("interrupted")

    def result(self) -> Result:
        assert self._recorder is not None
        return self._recorder.result()

    def _draw(self, recorder: FolderRecorder) -> None:
        from tachphys.pictures.report import write_report  # These import Matplotlib.
        from tachphys.pictures.strip import write_figure

        rows = [(Path(self._scene.source).stem, recorder.result())]
        with recorder.folder.writing():
            write_figure(rows, recorder.folder.claim(FIGURE))
            write_report(rows, recorder.folder.claim(REPORT))

    def _write_summary(self, status: str, error: str | None = None) -> None:
        assert self._recorder is not None
        with interrupts_deferred():
            self._recorder.write_summary(self._summary(status, error))

    def _summary(self, status: str, error: str | None = None) -> dict[str, Any]:
        engine = self._engine
        return {
            "format": FORMAT,
            "status": status,
            **({"error": error} if error else {}),
            "backend": engine.backend,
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
        }
