"""tachphys fit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tachphys.cli import options
from tachphys.cli.simulating import chosen_folder, resumable
from tachphys.cli.terminal import aligned, counted, say

if TYPE_CHECKING:
    from tachphys.studies.fitting.result import FitResult


def fit(
    scene: options.SceneArgument,
    to: Annotated[
        list[Path],
        typer.Option(
            "--to", metavar="FILE.csv", help="A recording with the columns time, x, y and z. May be repeated."
        ),
    ],
    vary: Annotated[
        list[str],
        typer.Option("--vary", metavar="KEY=LOW:HIGH", help="A key to fit, as in box.friction=0.1:1. May be repeated."),
    ],
    out: options.OutOption = None,
    overwrite: options.OverwriteOption = False,
    assignments: options.SetOption = None,
    backend: options.BackendOption = options.Backend.AUTO,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
    batch: options.BatchOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    no_frames: Annotated[bool, typer.Option("--no-frames", help="Draw no plot.")] = False,
    quiet: options.QuietOption = False,
) -> None:
    """Find the friction, or any keys, that explain a recording."""
    from tachphys.studies.fitting.course import start_fit
    from tachphys.studies.fitting.ranges import read_bounds
    from tachphys.studies.fitting.recording import read_files
    from tachphys.studies.fitting.result import SUMMARY
    from tachphys.studies.sharing import Sharing
    from tachphys.studies.study_folder import StudyFolder

    bounds, sharing = read_bounds(options.parse_varied(vary)), Sharing(batch, workers, scheduler)
    overrides, files = options.parse_overrides(assignments), read_files(to)
    template = options.load_template(scene, overrides)
    title, device = Path(template.source).name, (backend.value, precision.value, threads)
    with chosen_folder(out, template.source) as folder, resumable(folder, title, "variant", quiet) as progress:
        kept = StudyFolder(folder, overwrite, SUMMARY)
        result = start_fit(template, files, bounds, kept, device, sharing, not no_frames, progress)
    report_fit(result, folder, quiet)


def report_fit(result: "FitResult", folder: Path, quiet: bool) -> None:
    if quiet:
        return
    summary, rows = result.summary, [["key", "value", "95% interval", ""]]
    for key, (low, high) in result.intervals.items():
        remark = "undetermined" if result.undetermined[key] else "on a bound" * summary["on_bound"][key]
        rows.append([key, f"{result.values[key]:.5g}", f"{low:.5g} to {high:.5g}", remark])
    pieces = f", cut into {summary['pieces']:,} pieces" * (summary["pieces"] > summary["trials"])
    noise = "" if summary["noise"] is None else f", and the recording's noise is about {1000 * summary['noise']:.3g} mm"
    say(
        f"Fitted {counted(summary['samples'], 'sample')} of {counted(summary['trials'], 'trial')}{pieces}, with "
        f"{summary['runs']:,} runs in {summary['seconds']:.1f} s: "
        f"{' and '.join(summary['backends_used'])}, {summary['precision']} precision.",
        "",
        *aligned(rows),
        "",
        f"The fit misses by {1000 * result.rms:.3g} mm RMS{noise}.",
        *["It has not converged."] * (not summary["converged"]),
        *["The model does not explain the recording."] * (not summary["explained"]),
        f"Wrote {folder}: see fit.json{', fit.png' * summary['plot']} and the fitted scene.toml",
    )
