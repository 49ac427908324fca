"""Starts or resumes a fit, and keeps its folder."""

import contextlib
import copy
import hashlib
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.engine.building import build_if_they_fit
from tachphys.engine.support import unsupported
from tachphys.errors import InputError, SimulationError, TachphysWarning
from tachphys.results.interrupts import interrupts_deferred
from tachphys.scene import Scene
from tachphys.scene.advice import warn_about
from tachphys.scene.overrides import apply_overrides
from tachphys.scene.reading import check_meshes_exist, listed_tables
from tachphys.scene.writing import as_toml, tables_as_toml
from tachphys.simulation.options import Progress, read_device_options
from tachphys.studies.batches import Device
from tachphys.studies.fitting.journal import CHECKPOINT, Journal
from tachphys.studies.fitting.ranges import Ranges, read_bounds
from tachphys.studies.fitting.recording import File, read_files, read_recording
from tachphys.studies.fitting.result import FORMAT, PLOT, SUMMARY, TABLE, FitResult, read_fit_summary
from tachphys.studies.grid import Grid
from tachphys.studies.rounds import Rounds, begin_rounds, resume_rounds
from tachphys.studies.sharing import Sharing
from tachphys.studies.study_folder import SCENE, StudyFolder, digest
from tachphys.studies.template import Template

_HEADING = "# The scene with the fitted values. Its bodies start as they did before, not as in the recording.\n\n"
_MOST_WARNINGS = 5
"""Of the simulations."""
_TYPICAL_ROUND = 64


def fit(
    scene: Scene | str | os.PathLike[str],
    to: Any,
    vary: Mapping[str, Sequence[float] | str],
    out: str | os.PathLike[str] | None = None,
    *,
    backend: str = "auto",
    precision: str = "single",
    threads: int | None = None,
    overwrite: bool = False,
    plot: bool = True,
    batch: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> FitResult:
    """Finds the values of some keys with which the scene moves as a recording does.

    Args:
        scene: a Scene, or what `Scene.load` takes.
        to: a CSV file, its columns as a dict or a DataFrame, or a list of those.
        vary: the bounds of each key, as (low, high) or "LOW:HIGH".
        out: a folder for fit.json, the plot and the fitted scene. Without one, the result is kept in memory.
        backend, precision, threads, overwrite, plot, batch, workers, scheduler: as for `sweep`.
        progress: called as `progress(done, runs)`, where `runs` is an estimate.
    """
    device, sharing = read_device_options(backend, precision, threads), Sharing(batch, workers, scheduler)
    folder = None if out is None else StudyFolder(out, overwrite, SUMMARY)
    return start_fit(Template.of(scene), read_files(to), read_bounds(vary), folder, device, sharing, plot, progress)


def _copies(count: int) -> list[str]:
    return [f"recording{f'-{number + 1}' * bool(number)}.csv" for number in range(count)]


def _typical(ranges: Ranges, unit: Any) -> dict[str, list[str]]:
    """The labels of a grid that is about as much work as a round, for `auto` to choose by."""
    labels = {key: [as_toml(value)] for key, value in ranges.overrides(unit).items()}
    return labels | {key: labels[key] * _TYPICAL_ROUND for key in list(labels)[:1]}


def start_fit(
    template: Template,
    files: list[File],
    bounds: dict[str, list[float]],
    folder: StudyFolder | None,
    device: Device,
    sharing: Sharing,
    plot: bool,
    progress: Progress | None,
) -> FitResult:
    ranges = Ranges.of(bounds, template, Path())
    unit, example = ranges.example(template, Path())
    check_meshes_exist(example.bodies, example.source)
    if reason := unsupported(example):
        raise InputError(f"{example.source}: {reason}")
    read_recording(files, example)  # A bad one is refused before anything is written.
    summary = {"format": FORMAT, "status": "interrupted", "recordings": [name for name, _ in files], "vary": bounds}
    summary |= {"plot": plot, "seconds": 0.0, "warnings": []}
    results = [CHECKPOINT, TABLE, *_copies(len(files)), *[PLOT] * plot]
    with begin_rounds(
        Grid(template, _typical(ranges, unit)), folder, summary, results, None, device, sharing
    ) as rounds:
        for name, (_, data) in zip(_copies(len(files)), files, strict=True) if folder else ():
            assert folder
            with interrupts_deferred(), folder.folder.writing(), folder.folder.replacing(name) as file:
                file.write(data)
        return _carry_on(rounds, files, summary, folder, sharing.batch, progress)


def resume_fit(
    path: Path, backend: str | None, threads: int | None, sharing: Sharing, progress: Progress | None
) -> FitResult:
    """`backend` None is the one that the fit began with."""
    folder = StudyFolder(path, True, SUMMARY)
    with contextlib.closing(folder.folder):
        folder.folder.take_over()
        summary = read_fit_summary(path)
        if summary["status"] == "finished":
            with folder.folder.writing():
                folder.folder.delete(CHECKPOINT)
            return FitResult.load(path)
        template = folder.read_template(summary["scene"])
        if "values" in summary:
            return _finish(template, summary, folder)
        folder.folder.check([TABLE, *[PLOT] * summary["plot"]])
        copies = read_files([path / name for name in _copies(len(summary["recordings"]))])
        files = [(name, data) for name, (_, data) in zip(summary["recordings"], copies, strict=True)]
        ranges = Ranges.of(read_bounds(summary["vary"]), template, folder.folder.path)
        typical = _typical(ranges, ranges.example(template, folder.folder.path)[0])
        device = read_device_options(backend or summary["backend"], summary["precision"], threads)
        with resume_rounds(typical, folder, summary, None, device, sharing) as rounds:
            return _carry_on(rounds, files, summary, folder, sharing.batch, progress)


def _carry_on(
    rounds: Rounds,
    files: list[File],
    summary: dict[str, Any],
    folder: StudyFolder | None,
    batch: int | None,
    progress: Progress | None,
) -> FitResult:
    began = time.perf_counter() - summary["seconds"]
    contents = [hashlib.sha256(data).hexdigest() for _, data in files]
    plan = digest(rounds.template.tables, summary["vary"], summary["precision"], contents)
    journal = Journal(folder.folder if folder else None, plan)
    try:
        _estimate(rounds, files, summary, folder, journal, batch, progress)
    except BaseException as stop:
        summary |= {"status": "failed" if isinstance(stop, Exception) else "interrupted"}
        # If the disk is full this fails too, and the first error is the one to report.
        with contextlib.suppress(SimulationError), interrupts_deferred():
            if folder:
                folder.write_summary(summary | {"seconds": time.perf_counter() - began})
        raise
    summary |= {"backends_used": rounds.backends, "seconds": time.perf_counter() - began}
    return _finish(rounds.template, summary, folder)


def _estimate(
    rounds: Rounds,
    files: list[File],
    summary: dict[str, Any],
    folder: StudyFolder | None,
    journal: Journal,
    batch: int | None,
    progress: Progress | None,
) -> None:
    """Adds the results to `summary`, and writes the table and the plot."""
    # These import Taichi and SciPy's optimisers.
    from tachphys.engine.layout import Layout
    from tachphys.studies.fitting import reporting
    from tachphys.studies.fitting.estimating import Estimator
    from tachphys.studies.fitting.pieces import Cutter
    from tachphys.studies.fitting.simulator import Simulator

    ranges = Ranges.of(summary["vary"], rounds.template, rounds.root)
    unit, example = ranges.example(rounds.template, rounds.root)
    recording = read_recording(files, example)
    with warnings.catch_warnings(record=True, action="always", category=TachphysWarning) as caught:
        warn_about(example)
        cutter = Cutter(recording, example, Layout(build_if_they_fit(example), example))
        pieces = cutter.cut()
    simulator = Simulator(rounds, ranges, journal, cutter.fps, batch, progress)
    with np.errstate(invalid="ignore"):  # A run that failed misses by inf.
        estimate = Estimator(simulator, cutter, pieces, unit, example.simulation.step_scale).estimate()
    found, doubts = reporting.findings(estimate, ranges, recording)
    notes = [str(each.message) for each in caught if each.category is TachphysWarning]
    found["warnings"] = list(
        dict.fromkeys([*notes, *cutter.notes(pieces), *doubts, *estimate.warnings[:_MOST_WARNINGS]])
    )
    if folder:
        with folder.folder.writing():
            with folder.folder.replacing(TABLE) as file:
                file.write(reporting.table_of(estimate, recording))
            if summary["plot"]:
                reporting.draw(estimate, ranges, recording, summary | found, folder.folder.claim(PLOT))
    summary |= found | {"runs": simulator.runs}


def _fitted_tables(template: Template, overrides: dict[str, Any], root: Path) -> dict[str, Any]:
    """With paths still relative to `root`, though a key of a robot's link is looked up in its file."""
    tables = copy.deepcopy(template.tables)
    robots = [(robot, robot["file"]) for robot in listed_tables(tables, "robot")]
    for robot, file in robots:
        robot["file"] = root / file
    apply_overrides(tables, overrides)
    for robot, file in robots:
        robot["file"] = file
    return tables


def _finish(template: Template, summary: dict[str, Any], folder: StudyFolder | None) -> FitResult:
    if folder:
        # Once the summary has the values, a fit that is resumed no longer needs the scene as it was.
        folder.write_summary(summary)
        tables = _fitted_tables(template, summary["overrides"], folder.folder.path)
        with folder.folder.writing(), folder.folder.replacing(SCENE) as file:
            file.write((_HEADING + tables_as_toml(tables)).encode(errors="replace"))
    summary["status"] = "finished"
    if folder:
        folder.write_summary(summary)
        with folder.folder.writing():
            folder.folder.delete(CHECKPOINT)
    for message in summary["warnings"]:
        warnings.warn(message, TachphysWarning, stacklevel=2)
    return FitResult(summary, folder.folder.path if folder else None)
