"""tachphys resume"""

from pathlib import Path
from typing import Annotated

import typer

from tachphys.cli import options
from tachphys.cli.find import report_find
from tachphys.cli.fit import report_fit
from tachphys.cli.run import report_run
from tachphys.cli.simulating import resumable
from tachphys.cli.sweep import report_sweep


def resume(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a run, a sweep, a search or a fit that was stopped.")
    ],
    backend: Annotated[
        options.Backend | None,
        typer.Option(
            "--backend", case_sensitive=False, help="Another changes the last digits.", show_default="as before"
        ),
    ] = None,
    threads: options.ThreadsOption = None,
    batch: options.BatchOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    quiet: options.QuietOption = False,
) -> None:
    """Carry an interrupted run, sweep, search or fit on to its end."""
    from tachphys.simulation import Result
    from tachphys.studies import resuming
    from tachphys.studies.finding.answer import FindResult
    from tachphys.studies.fitting.result import FitResult

    unit = "variant" if resuming.study_in(folder) else "frame"
    with resumable(folder, folder.absolute().name, unit, quiet) as progress:
        result = resuming.resume(
            folder,
            backend=backend.value if backend else None,
            threads=threads,
            batch=batch,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if isinstance(result, FindResult):
        report_find(result, folder, quiet)
    elif isinstance(result, FitResult):
        report_fit(result, folder, quiet)
    elif not isinstance(result, Result):
        report_sweep(result, folder, quiet)
    elif not quiet:
        report_run(result, folder)
