"""Runs a whole grid of variants in batches, here or on a cluster, and keeps how each ended."""

import contextlib
import os
import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import HOST_TINY, Floats
from tachphys.engine.support import unsupported
from tachphys.errors import InputError, SimulationError, TachphysWarning
from tachphys.results.held_tables import put_in_place, replacing_table
from tachphys.results.interrupts import interrupts_deferred
from tachphys.results.joint_history import joint_units
from tachphys.results.summary import describe_joints
from tachphys.scene import Scene
from tachphys.simulation.options import Progress, read_device_options
from tachphys.studies.batches import Device, Ends, run_to_the_end
from tachphys.studies.grid import MAX_ROWS, Grid, read_labels
from tachphys.studies.grid_meshes import with_own_meshes
from tachphys.studies.grid_robots import with_own_robots
from tachphys.studies.rounds import carry_on
from tachphys.studies.sharing import Runner, Sharing
from tachphys.studies.study_folder import CHECKPOINT
from tachphys.studies.sweep_folder import FORMAT, PLOT, TABLE, SweepFolder, children_of, read_sweep_summary
from tachphys.studies.sweep_result import SweepResult, outcomes
from tachphys.studies.sweep_table import write_sweep_table
from tachphys.studies.template import Template

_MAX_WARNINGS = 10
_PLOTTED_JOINTS = 4


def sweep(
    scene: Scene | str | os.PathLike[str],
    vary: Mapping[str, Iterable[Any] | str],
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
) -> SweepResult:
    """Runs every combination of some values. A variant that fails is marked in the result, and the rest finish.

    Args:
        scene: a Scene, or what `Scene.load` takes.
        vary: the values of each key, as a sequence or as the text of --vary, such as {"box.friction": "0:1:32"}.
        out: a folder for sweep.csv, the plot and the checkpoint. Without one, the result is kept in memory.
        backend, precision, threads, overwrite: as for `run`. With workers, `threads` is for each.
        plot: False draws no plot.
        batch: how many variants run at once; None fits the device.
        workers: starts this many processes on this machine to share the batches. Needs Dask.
        scheduler: the address of a Dask scheduler, whose workers get the batches.
        progress: called as `progress(done, variants)`.
    """
    device, sharing = read_device_options(backend, precision, threads), Sharing(batch, workers, scheduler)
    folder = None if out is None else SweepFolder(out, overwrite)
    return start_sweep(Grid(Template.of(scene), read_labels(vary)), folder, device, sharing, plot, progress)


def start_sweep(
    grid: Grid, folder: SweepFolder | None, device: Device, sharing: Sharing, plot: bool, progress: Progress | None
) -> SweepResult:
    number, example = grid.example(Path())
    _check_grid(grid, example)
    results = [TABLE, *([PLOT] if plot else [])]
    if folder:
        folder.check(results)
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tachphys-")))
        grid = with_own_robots(with_own_meshes(grid, number, root), root)
        runner = stack.enter_context(sharing.runner(device, grid, root))
        summary = {
            "format": FORMAT,
            "status": "interrupted",
            "scene": example.source,
            "vary": grid.labels,
            "mesh_copies": grid.mesh_copies,
            "backend": min(runner.backends) if sharing.scheduler is None else device[0],
            "precision": device[1],
            "plot": plot,
            "seconds": 0.0,
            "warnings": [],
            "bodies": [name for body in example.all_bodies() if body.kind != "fixed" for name in body.copy_names()],
        }
        if joints := describe_joints(example):
            summary["joints"] = joints
        if folder:
            stack.enter_context(contextlib.closing(folder.folder))
            with interrupts_deferred():
                folder.start(grid.template, root, summary, results)
            grid, root = folder.read_grid(summary), folder.folder.path
        return _Sweep(grid, summary, folder, {}).carry_on(runner, root, sharing.batch, progress)


def _check_grid(grid: Grid, example: Scene) -> None:
    bodies = sum(body.repeat.copies if body.repeat else 1 for body in example.all_bodies())
    if bodies * len(grid) > MAX_ROWS:
        raise InputError(
            f"{len(grid):,} variants of {bodies:,} bodies are over the limit of {MAX_ROWS:,} rows. Give fewer values."
        )
    varies_the_model = any(key.endswith((".contact", ".integrator", ".kind")) for key in grid.labels)
    if not varies_the_model and (reason := unsupported(example)):
        raise InputError(f"{example.source}: {reason}")


def resume_sweep(
    path: Path, backend: str | None, threads: int | None, sharing: Sharing, progress: Progress | None
) -> SweepResult:
    """`backend` None is the one that the sweep began with."""
    folder = SweepFolder(path, overwrite=True)
    with contextlib.closing(folder.folder):
        folder.folder.take_over()
        summary = read_sweep_summary(path)
        with folder.folder.writing():
            folder.folder.delete_drafts()
            if summary["status"] == "finished":
                folder.folder.delete(CHECKPOINT)
                put_in_place(folder.folder, TABLE)
                return SweepResult.load(path)
        folder.folder.check([PLOT] if summary["plot"] else [])
        grid = folder.read_grid(summary)
        grid.example(folder.folder.path)
        unfinished = _Sweep(grid, summary, folder, folder.read_checkpoint().get("", {}))
        device = read_device_options(backend or summary["backend"], summary["precision"], threads)
        with sharing.runner(device, grid, folder.folder.path) as runner:
            return unfinished.carry_on(runner, folder.folder.path, sharing.batch, progress)


class _Sweep:
    def __init__(self, grid: Grid, summary: dict[str, Any], folder: SweepFolder | None, ends: Ends) -> None:
        self._grid, self._summary, self._folder, self._ends = grid, summary, folder, ends
        self._began = time.perf_counter() - summary["seconds"]
        self._warn_of(ends)

    def carry_on(self, runner: Runner, root: Path, batch: int | None, progress: Progress | None) -> SweepResult:
        try:
            for ends in carry_on(self._grid, run_to_the_end, self._ends, runner, root, batch, self._folder, progress):
                self._warn_of(ends)
        except BaseException as stop:
            # If the disk is full this fails too, and the first error is the one to report.
            with contextlib.suppress(SimulationError), interrupts_deferred():
                self._write_table()
                self._write_summary("failed" if isinstance(stop, Exception) else "interrupted")
            raise
        self._summary["backends_used"] = sorted(runner.backends)
        return self._finish()

    def _warn_of(self, ends: Ends) -> None:
        given = self._summary["warnings"]
        for warning in dict.fromkeys(warning for end in ends.values() for warning in end.warnings):
            if warning not in given and len(given) < _MAX_WARNINGS:
                given.append(warning)
                warnings.warn(warning, TachphysWarning, stacklevel=2)

    def _finish(self) -> SweepResult:
        self._write_table()
        result = SweepResult(self._summary, self._ends, self._folder.folder.path if self._folder else None)
        if self._folder and self._summary["plot"]:
            with self._folder.folder.writing():
                _draw(result, self._folder.folder.claim(PLOT))
        self._write_summary("finished")
        if self._folder:
            with self._folder.folder.writing():
                self._folder.folder.delete(CHECKPOINT)
        return result

    def _write_table(self) -> None:
        ends = [self._ends[number] for number in sorted(self._ends)]
        usual = self._summary["bodies"]
        self._summary["bodies"] = list(dict.fromkeys([*usual, *(name for end in ends for name in end.names)]))
        children = children_of(self._summary)
        # Varying a robot's file may bring joints that the first variant lacks. Their types are not known here.
        if more := {name: child for end in ends for name, child in end.joints.items() if name not in children}:
            added = [{"name": name, "type": None, "child": child} for name, child in more.items()]
            self._summary["joints"] = [*self._summary.get("joints", ()), *added]
        if self._folder:
            with self._folder.folder.writing(), replacing_table(self._folder.folder, TABLE) as file:
                write_sweep_table(self._grid.labels, self._ends, self._summary["bodies"], children | more, file)

    def _write_summary(self, status: str) -> None:
        self._summary |= {"status": status, "seconds": time.perf_counter() - self._began}
        if self._folder:
            self._folder.write_summary(self._summary)


def _draw(result: SweepResult, path: Path) -> None:
    from tachphys.pictures.sweep_plots import SweepData, write_sweep_plot  # This imports Matplotlib.

    rows, summary = result._rows, result.summary
    title = Path(summary["scene"]).stem
    names, rows = result._unjointed, rows[..., [result.body_names.index(name) for name in result._unjointed], :]
    data = SweepData(title, summary["vary"], names, outcomes(rows), rows[..., -2], rows[..., -1])
    if panels := _joint_panels(result):
        data = replace(data, readings=list(panels), values=np.stack(list(panels.values()), -1))
    write_sweep_plot(data, path)


def _joint_panels(result: SweepResult) -> dict[str, Floats]:
    """Positions and efforts by title: of the joints that a key names, and then of those that differ most."""
    joints, rows = result.summary.get("joints", []), result._joint_rows
    if not joints:
        return {}
    flat = rows.reshape(-1, *rows.shape[-2:])[..., [0, 2]]
    spread = np.nan_to_num(np.fmax.reduce(flat) - np.fmin.reduce(flat))
    spread = (spread / np.maximum(spread.max(0), HOST_TINY)).max(1)
    named = [any(key.startswith(f"{joint['name']}.") for key in result.summary["vary"]) for joint in joints]
    panels = {}
    order = np.argsort(-spread - 2 * np.array(named), kind="stable")
    for k in [k for k in order if joints[k]["type"] != "weld"][:_PLOTTED_JOINTS]:
        units = [f" ({unit})" if joints[k]["type"] else "" for unit in joint_units(joints[k]["type"])]
        panels[f"{joints[k]['name']}\nposition{units[0]}"] = rows[..., k, 0]
        if np.nan_to_num(rows[..., k, 2]).any():
            panels[f"{joints[k]['name']}\neffort{units[1]}"] = rows[..., k, 2]
    return panels
