"""tachphys sweep"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tachphys.cli import options
from tachphys.cli.simulating import LISTED_BODIES, chosen_folder, resumable
from tachphys.cli.terminal import aligned, complain, counted, say
from tachphys.errors import InputError, SimulationError

if TYPE_CHECKING:
    from tachphys.studies.sweep_result import SweepResult

_LISTED_POSES = 20


def sweep(
    scene: options.SceneArgument,
    vary: Annotated[
        list[str],
        typer.Option(
            "--vary",
            metavar="KEY=A,B",
            help="The values to try, as in box.friction=0,0.5,inf or simulation.slope=0:45:10. Repeat it for a grid. "
            "With --samples, also 'KEY=uniform(A,B)', 'KEY=normal(MEAN,SD)' or BODY.orientation=random.",
        ),
    ],
    samples: Annotated[
        int | None, typer.Option("--samples", metavar="N", min=1, help="Draw N random variants instead of a grid.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option("--seed", metavar="S", help="Another gives other draws.", show_default="0")
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="M", help="Keep and plot box.x, 'max(box.z)' or the like. May be repeated."),
    ] = None,
    out: options.OutOption = None,
    overwrite: options.OverwriteOption = False,
    assignments: options.SetOption = None,
    backend: options.BackendOption = options.Backend.AUTO,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
    batch: options.BatchOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    no_frames: Annotated[bool, typer.Option("--no-frames", help="Write no pictures and no report.")] = False,
    quiet: options.QuietOption = False,
) -> None:
    """Run a grid of variants, or a random sample, and map their outcomes."""
    from tachphys.studies.sampling import read_variants
    from tachphys.studies.sharing import Sharing
    from tachphys.studies.sweep_folder import SweepFolder
    from tachphys.studies.sweeping import start_sweep

    varied, sharing = options.parse_varied(vary), Sharing(batch, workers, scheduler)
    overrides = {key: value for key, value in options.parse_overrides(assignments).items() if key not in varied}
    template = options.load_template(scene, overrides)
    grid, title = read_variants(template, varied, samples, seed), Path(template.source).name
    with chosen_folder(out, template.source) as folder, resumable(folder, title, "variant", quiet) as progress:
        device = (backend.value, precision.value, threads)
        result = start_sweep(
            grid, measures or (), SweepFolder(folder, overwrite), device, sharing, not no_frames, progress
        )
    report_sweep(result, folder, quiet)


def report_sweep(result: "SweepResult", folder: Path, quiet: bool) -> None:
    """Raises if a variant failed, for the exit status."""
    from tachphys.studies import sweep_overview as overview
    from tachphys.studies.sweep_folder import result_files

    summary, ends, skips = result.summary, result._ends, overview.skips(result)
    if not quiet:
        lines = []
        for table in filter(
            None, [overview.pose_table(result, _LISTED_POSES), *overview.tables(result, LISTED_BODIES)]
        ):
            lines += [*aligned(table.rows, right=range(1, len(table.rows[0]))), *table.notes, ""]
        *files, last = (name for name in result_files(summary["plot"], "poses" in summary) if (folder / name).exists())
        say(
            f"Ran {counted(len(ends), 'variant')} in {summary['seconds']:.1f} s: "
            f"{' and '.join(summary['backends_used'])}, {summary['precision']} precision.",
            *skips,
            *overview.doubts(result),
            "",
            *lines,
            f"Wrote {folder}: see {', '.join(files)}{' and ' * bool(files)}{last}",
        )
    elif skips:
        complain("\n".join(skips))
    if failed := [end for end in ends if end.status == "failed"]:
        heading = f"{len(failed):,} of {counted(len(ends), 'variant')} failed; {folder / 'sweep.csv'} marks them."
        error = InputError if all(end.bad_input for end in failed) else SimulationError
        raise error("\n".join([heading, *overview.failures(result)]))
    if all(end.status == "skipped" for end in ends):
        raise InputError("No variant fits its contact model.")
