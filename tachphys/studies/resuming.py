"""Carries on whatever a folder holds."""

import os
from pathlib import Path

from tachphys.errors import InputError
from tachphys.simulation import Result
from tachphys.simulation.options import Progress
from tachphys.simulation.resuming import resume_run
from tachphys.studies.sharing import Sharing
from tachphys.studies.sweep_folder import SUMMARY
from tachphys.studies.sweep_result import SweepResult
from tachphys.studies.sweeping import resume_sweep


def resume(
    folder: str | os.PathLike[str],
    *,
    backend: str | None = None,
    threads: int | None = None,
    batch: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Result | SweepResult:
    """Takes a run or a sweep that was stopped on to its end, with the results of an unbroken one.

    The options are those of `run` and `sweep`. `backend` None is the one that it began with.
    """
    path, sharing = Path(folder), Sharing(batch, workers, scheduler)
    if holds_a_sweep(path):
        return resume_sweep(path, backend, threads, sharing, progress)
    if sharing != Sharing():
        raise InputError(f"{path} holds a single run. --batch, --workers and --scheduler are for sweeps.")
    return resume_run(path, backend, threads, progress)


def holds_a_sweep(path: Path) -> bool:
    """False for a run, and InputError for anything else."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"{path}: no such folder. Give the folder of a run or a sweep.")
    if (path / SUMMARY).exists() or (path / "summary.json").exists():
        return (path / SUMMARY).exists()
    inner = sorted([*path.glob("*/summary.json"), *path.glob(f"*/{SUMMARY}")])
    if inner:
        raise InputError(f"{path} is not one run or sweep. Resume those inside it in turn, such as {inner[-1].parent}.")
    raise InputError(f"{path} holds no run or sweep to resume. If one was stopped before it began, start it again.")
