"""Carries on whatever a folder holds."""

import os
from collections.abc import Callable
from pathlib import Path

from tachphys.errors import InputError
from tachphys.simulation import Result
from tachphys.simulation.options import Progress
from tachphys.simulation.resuming import resume_run
from tachphys.studies.finding.answer import FindResult
from tachphys.studies.finding.finding import resume_find
from tachphys.studies.fitting.course import resume_fit
from tachphys.studies.fitting.result import FitResult
from tachphys.studies.sharing import Sharing
from tachphys.studies.sweep_result import SweepResult
from tachphys.studies.sweeping import resume_sweep

Study = SweepResult | FindResult | FitResult
_STUDIES: dict[str, Callable[[Path, str | None, int | None, Sharing, Progress | None], Study]] = {
    "sweep.json": resume_sweep,
    "find.json": resume_find,
    "fit.json": resume_fit,
}
"""By the name of the summary that marks their folders."""
_RUN = "summary.json"


def resume(
    folder: str | os.PathLike[str],
    *,
    backend: str | None = None,
    threads: int | None = None,
    batch: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Result | Study:
    """Takes a run, a sweep, a search or a fit that was stopped on to its end, with the results of an unbroken one.

    The options are those of `run` and `sweep`. `backend` None is the one that it began with.
    """
    path, sharing = Path(folder), Sharing(batch, workers, scheduler)
    if study := study_in(path):
        return _STUDIES[study](path, backend, threads, sharing, progress)
    if sharing != Sharing():
        raise InputError(f"{path} holds a single run. --batch, --workers and --scheduler are for sweeps.")
    return resume_run(path, backend, threads, progress)


def study_in(path: Path) -> str | None:
    """The name of its summary. None for a run, and InputError for anything else."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"{path}: no such folder. Give the folder of a run or a sweep.")
    if held := [name for name in (*_STUDIES, _RUN) if (path / name).exists()]:
        return held[0] if held[0] in _STUDIES else None
    inner = sorted(found for name in (*_STUDIES, _RUN) for found in path.glob(f"*/{name}"))
    if inner:
        raise InputError(f"{path} is not one run or sweep. Resume those inside it in turn, such as {inner[-1].parent}.")
    raise InputError(f"{path} holds no run or sweep to resume. If one was stopped before it began, start it again.")
