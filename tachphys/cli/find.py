"""tachphys find"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tachphys.cli import options
from tachphys.cli.simulating import chosen_folder, resumable
from tachphys.cli.terminal import aligned, counted, say

if TYPE_CHECKING:
    from tachphys.studies.finding.answer import FindResult


def find(
    scene: options.SceneArgument,
    vary: Annotated[
        list[str],
        typer.Option("--vary", metavar="KEY=LOW:HIGH", help="The key and its range, as in simulation.slope=0:45."),
    ],
    until: Annotated[
        str,
        typer.Option(
            "--until",
            metavar="CONDITION",
            help="A measure, one of == != < >, and a value, in quotes: 'box.outcome==toppled' or 'max(box.z)>0.2'.",
        ),
    ],
    tolerance: Annotated[
        float | None,
        typer.Option(
            "--tolerance",
            metavar="WIDTH",
            help="The widest bracket, in the key's unit.",
            show_default="0.02% of the range, or 0.1% of the value if less",
        ),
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
    no_frames: options.NoFramesOption = False,
    quiet: options.QuietOption = False,
) -> None:
    """Find the value of a key at which a condition changes."""
    from tachphys.studies.finding.answer import SUMMARY
    from tachphys.studies.finding.finding import start_find
    from tachphys.studies.sharing import Sharing
    from tachphys.studies.study_folder import StudyFolder

    varied, sharing = options.parse_varied(vary), Sharing(batch, workers, scheduler)
    overrides = {key: value for key, value in options.parse_overrides(assignments).items() if key not in varied}
    template = options.load_template(scene, overrides)
    title, device = Path(template.source).name, (backend.value, precision.value, threads)
    with chosen_folder(out, template.source) as folder, resumable(folder, title, "variant", quiet) as progress:
        study = StudyFolder(folder, overwrite, SUMMARY)
        result = start_find(template, varied, until, tolerance, study, device, sharing, not no_frames, progress)
    report_find(result, folder, quiet)


def report_find(result: "FindResult", folder: Path, quiet: bool) -> None:
    from tachphys.studies.finding.answer import headline, number, remarks

    if quiet:
        return
    summary = result.summary
    rows = [["run", result.key, summary["measure"], "condition", "at the end"]]
    for name, side in zip(("below", "above"), summary["sides"], strict=True):
        measured = side["measure"] if isinstance(side["measure"], str) else f"{side['measure']:.6g}"
        words = "holds" if side["holds"] else "does not hold", "at rest" if side["at_rest"] else "still moving"
        rows.append([name, number(side["value"]), measured, *words])
    pictures = f", find.png and figure.png, or open {folder / 'report.html'}" if summary["frames"] else ""
    say(
        f"Ran {counted(summary['runs'], 'variant')} in {summary['search_seconds']:.1f} s: "
        f"{' and '.join(summary['backends_used'])}, {summary['precision']} precision.",
        "",
        " ".join([f"{headline(summary)}.", *remarks(summary)[:1]]),
        *remarks(summary)[1:],
        "",
        *aligned(rows, right=(1, 2)),
        "",
        f"Wrote {folder}: see find.json{pictures}",
    )
