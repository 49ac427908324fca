"""Runs the search for a threshold in rounds of worlds, and keeps it in a folder that can be resumed."""

import contextlib
import os
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tachphys.errors import InputError, SimulationError, TachphysWarning
from tachphys.results.interrupts import interrupts_deferred
from tachphys.scene import Scene
from tachphys.scene.names import plain
from tachphys.simulation.options import Progress, read_device_options
from tachphys.studies.batches import Device, measuring
from tachphys.studies.errors import NoResultError
from tachphys.studies.finding import showing
from tachphys.studies.finding.answer import FORMAT, PLAN, SUMMARY, FindResult, describe, failures, sides
from tachphys.studies.finding.question import Question, read_range, read_tolerance
from tachphys.studies.finding.search import Search, Trial
from tachphys.studies.grid import Grid
from tachphys.studies.rounds import Rounds, begin_rounds, resume_rounds
from tachphys.studies.sharing import Sharing
from tachphys.studies.study_folder import CHECKPOINT, StudyFolder
from tachphys.studies.template import Template


def find(
    scene: Scene | str | os.PathLike[str],
    vary: Mapping[str, Sequence[float] | str],
    until: str,
    out: str | os.PathLike[str] | None = None,
    *,
    tolerance: float | None = None,
    backend: str = "auto",
    precision: str = "single",
    threads: int | None = None,
    overwrite: bool = False,
    frames: bool = True,
    batch: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> FindResult:
    """Finds the value of a key at which a condition changes. It warns if that is never, or more than once.

    Args:
        scene: a Scene, or what `Scene.load` takes.
        vary: one key and its range, such as {"simulation.slope": (0, 45)} or {"simulation.slope": "0:45"}.
        until: the condition, such as "box.outcome==toppled" or "max(box.z)>0.2".
        out: a folder for find.json and the runs either side. Without one, only the answer is kept.
        tolerance: the widest bracket, in the key's unit. None is 0.02% of the range, or 0.1% of the value if less.
        backend, precision, threads, overwrite, frames: as for `run`.
        batch, workers, scheduler: as for `sweep`.
        progress: called as `progress(done, runs)`, where the number of runs is an estimate until the end.
    """
    device, sharing = read_device_options(backend, precision, threads), Sharing(batch, workers, scheduler)
    folder = None if out is None else StudyFolder(out, overwrite, SUMMARY)
    return start_find(Template.of(scene), vary, until, tolerance, folder, device, sharing, frames, progress)


def start_find(
    template: Template,
    vary: Mapping[str, Sequence[float] | str],
    until: str,
    tolerance: float | None,
    folder: StudyFolder | None,
    device: Device,
    sharing: Sharing,
    frames: bool,
    progress: Progress | None,
) -> FindResult:
    key, low, high = read_range(vary)
    summary: dict[str, Any] = {"format": FORMAT, "status": "interrupted", "key": key, "value": None, "bracket": None}
    summary |= {"until": until, "range": [low, high], "tolerance": read_tolerance(tolerance)}
    question, results = Question.of(template, Path(), summary), showing.result_names(frames)
    if folder:
        folder.check(results)
    at_once = question.values_at_once()
    summary |= {"until": question.condition.text, "values_at_once": at_once, "frames": bool(frames)}
    summary |= {"seconds": 0.0, "warnings": []}
    typical, plan = Grid(template, question.typical(at_once)), [summary[name] for name in PLAN]
    with begin_rounds(typical, folder, summary, results, plan, device, sharing) as rounds:
        return _Finding(question, rounds, folder, summary, progress).carry_on(device, sharing)


def resume_find(
    path: Path, backend: str | None, threads: int | None, sharing: Sharing, progress: Progress | None
) -> FindResult:
    """`backend` None is the one that the search began with."""
    folder = StudyFolder(path, True, SUMMARY)
    with contextlib.closing(folder.folder):
        folder.folder.take_over()
        summary = FindResult.load(path).summary
        if summary["status"] == "finished":
            return _finished(summary, folder)
        folder.check(showing.result_names(summary["frames"]))
        plan = [summary[name] for name in PLAN]
        question = Question.of(folder.read_template(summary["scene"]), folder.folder.path, summary)
        device = read_device_options(backend or summary["backend"], summary["precision"], threads)
        typical = question.typical(summary["values_at_once"])
        with resume_rounds(typical, folder, summary, plan, device, sharing) as rounds:
            return _Finding(question, rounds, folder, summary, progress).carry_on(device, sharing)


def _finished(summary: dict[str, Any], folder: StudyFolder | None) -> FindResult:
    if folder:
        with folder.folder.writing():
            folder.folder.delete(CHECKPOINT)
    for warning in summary["warnings"]:
        warnings.warn(warning, TachphysWarning, stacklevel=2)
    return FindResult(summary, folder.folder.path if folder else None)


class _Finding:
    def __init__(
        self,
        question: Question,
        rounds: Rounds,
        folder: StudyFolder | None,
        summary: dict[str, Any],
        progress: Progress | None,
    ) -> None:
        self._question, self._rounds, self._folder, self._summary = question, rounds, folder, summary
        self._progress, self._done = progress or (lambda done, total: None), 0
        self._watched = set(map(plain, question.watched_bodies()))
        self._began = time.perf_counter() - summary["seconds"]

    def carry_on(self, device: Device, sharing: Sharing) -> FindResult:
        try:
            summary = self._search(device, sharing)
        except BaseException as stop:
            # If the disk is full this fails too, and the first error is the one to report.
            with contextlib.suppress(SimulationError), interrupts_deferred():
                self._write(self._summary | {"status": "failed" if isinstance(stop, Exception) else "interrupted"})
            raise
        self._write(summary)
        return _finished(summary, self._folder)

    def _search(self, device: Device, sharing: Sharing) -> dict[str, Any]:
        question, search = self._question, Search(self._question.span, self._summary["values_at_once"], self._try)
        found = search.find(question.stretches)
        trials = search.trials()
        if all(trial.holds is None for trial in trials):
            error = InputError if all(trial.end.bad_input for trial in trials) else NoResultError
            raise error("\n".join(["No run had a result.", *failures(question, trials)]))
        self._progress(self._done, self._done)
        summary = self._summary | describe(question, search, found)
        summary |= {"status": "finished", "backends_used": self._rounds.backends, "search_seconds": self._seconds()}
        if self._folder:
            # The workers of a scheduler may have a device that this machine lacks.
            here = ("auto" if sharing.scheduler else self._rounds.backends[0], *device[1:])
            showing.write_trials(question, trials, self._folder.folder)
            if summary["frames"]:
                showing.draw_trials(question, trials, self._folder.folder, summary)
            showing.show_sides(
                question, sides(question, search, found), self._rounds, here, self._folder.folder, summary
            )
        return summary

    def _try(self, values: Sequence[float], stretch: int, later: int) -> Iterator[Trial]:
        def progress(done: int, count: int) -> None:
            self._progress(self._done + done, self._done + count + later + 1)

        condition, changes = self._question.condition, [self._question.overrides(each, stretch) for each in values]
        ends = self._rounds.run(changes, measuring([condition.measure]), progress)
        self._done += len(values)
        self._write(self._summary | {"status": "interrupted"})  # So that a kill loses little of the time taken.
        for value, end in zip(values, ends, strict=True):
            measured = end.measures.get(condition.measure.text, "")
            moving = (name for name, at_rest in zip(end.names, end.at_rest, strict=True) if not at_rest)
            is_moving = not self._watched.isdisjoint(map(plain, moving))
            yield Trial(value, stretch, measured, condition.holds(measured), is_moving, end)

    def _seconds(self) -> float:
        return float(time.perf_counter() - self._began)

    def _write(self, summary: dict[str, Any]) -> None:
        summary["seconds"] = self._seconds()
        if self._folder:
            self._folder.write_summary(summary)
