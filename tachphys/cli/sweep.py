"""tachphys sweep"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tachphys.cli import options
from tachphys.cli.simulating import LISTED_BODIES, chosen_folder, resumable
from tachphys.cli.terminal import aligned, complain, counted, say
from tachphys.errors import InputError, SimulationError

if TYPE_CHECKING:
    from tachphys.studies.sweep_result import SweepResult

_LISTED_FAILURES = 5


def sweep(
    scene: options.SceneArgument,
    vary: Annotated[
        list[str],
        typer.Option(
            "--vary",
            metavar="KEY=A,B",
            help="The values to try, as in box.friction=0,0.5,inf or simulation.slope=0:45:10. Repeat it for a grid.",
        ),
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
    """Run a grid of variants and map their outcomes."""
    from tachphys.studies.grid import Grid, read_labels
    from tachphys.studies.sharing import Sharing
    from tachphys.studies.sweep_folder import SweepFolder
    from tachphys.studies.sweeping import start_sweep
    from tachphys.studies.template import Template

    labels, sharing = read_labels(options.parse_varied(vary)), Sharing(batch, workers, scheduler)
    overrides = {key: value for key, value in options.parse_overrides(assignments).items() if key not in labels}
    template = Template.of(options.load_scene(scene) if options.is_mesh_file(scene) else scene, overrides)
    title = Path(template.source).name
    with chosen_folder(out, template.source) as folder, resumable(folder, title, "variant", quiet) as progress:
        device = (backend.value, precision.value, threads)
        grid = Grid(template, labels)
        result = start_sweep(grid, SweepFolder(folder, overwrite), device, sharing, not no_frames, progress)
    report_sweep(result, folder, quiet)


def report_sweep(result: "SweepResult", folder: Path, quiet: bool) -> None:
    """Raises if a variant failed, for the exit status."""
    summary, ends = result.summary, result._ends
    skipped = Counter(end.reason for end in ends if end.status == "skipped")
    notes = [f"Skipped {counted(count, 'variant')}: {reason}" for reason, count in skipped.items()]
    if unconverged := sum(end.unconverged_steps > 0 for end in ends):
        notes.append(f"{counted(unconverged, 'variant')} had steps that did not converge; see unconverged_steps.")
    if not quiet:
        say(
            f"Ran {counted(len(ends), 'variant')} in {summary['seconds']:.1f} s: "
            f"{' and '.join(summary['backends_used'])}, {summary['precision']} precision.",
            *notes,
            "",
            *_outcome_table(result),
            *_joint_table(result),
            f"Wrote {folder}: see sweep.csv" + (" and sweep.png" if summary["plot"] else ""),
        )
    elif skipped:
        complain("\n".join(notes[: len(skipped)]))
    if failed := [number for number, end in enumerate(ends) if end.status == "failed"]:
        first_with: dict[str, int] = {}
        for number in failed:
            first_with.setdefault(ends[number].reason, number)
        lines = [f"{_label(result, first_with[reason])}: {reason}" for reason in list(first_with)[:_LISTED_FAILURES]]
        heading = f"{len(failed):,} of {counted(len(ends), 'variant')} failed; {folder / 'sweep.csv'} marks them."
        error = InputError if all(ends[number].bad_input for number in failed) else SimulationError
        raise error("\n".join([heading, *lines]))
    if skipped.total() == len(ends):
        raise InputError("No variant fits its contact model.")


def _outcome_table(result: "SweepResult") -> list[str]:
    names, rows = result._unjointed, [["body", "stuck", "slid", "toppled"]]
    for name in names[:LISTED_BODIES]:
        outcome = result.body(name).outcome
        rows.append([name, *(f"{(outcome == heading).sum():,}" for heading in rows[0][1:])])
    more = [f"and {len(names) - LISTED_BODIES:,} more in sweep.csv"] if len(names) > LISTED_BODIES else []
    return [*aligned(rows, right=range(1, 4)), *more, ""] if names else []


def _joint_table(result: "SweepResult") -> list[str]:
    import numpy as np

    from tachphys.results.joint_history import joint_units

    joints = [joint for joint in result.summary.get("joints", ()) if joint["type"] != "weld"]
    rows = [["joint", "position at the end", "effort at the end"]]
    for joint in joints[:LISTED_BODIES]:
        ends, units = result.joint(joint["name"]), joint_units(joint["type"]) if joint["type"] else ("", "")
        spans = [(np.fmin.reduce(each, None), np.fmax.reduce(each, None)) for each in (ends.position, ends.effort)]
        rows.append(
            [joint["name"], *(f"{a:z.4g} to {b:z.4g} {unit}" for (a, b), unit in zip(spans, units, strict=True))]
        )
    more = [f"and {len(joints) - LISTED_BODIES:,} more in sweep.csv"] if len(joints) > LISTED_BODIES else []
    return [*aligned(rows, right=range(1, 3)), *more, ""] if joints else []


def _label(result: "SweepResult", number: int) -> str:
    settings: list[str] = []
    for key, labels in reversed(result.summary["vary"].items()):
        number, place = divmod(number, len(labels))
        settings.insert(0, f"{key} = {labels[place]}")
    return ", ".join(settings)
