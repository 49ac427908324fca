"""tachphys compare"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from tachphys.cli import options
from tachphys.cli.simulating import LISTED_BODIES, Runner, chosen_folder
from tachphys.cli.terminal import aligned, complain, metres, say
from tachphys.errors import InputError, SimulationError

if TYPE_CHECKING:
    from tachphys.studies.endings import Ending

VaryOption = Annotated[
    list[str] | None,
    typer.Option(
        "--vary",
        metavar="KEY=A,B",
        help="The values to try, as in torus.friction=0,inf or simulation.slope=10:30:3. Repeat it for a grid.",
        show_default="the contact models that fit the scene",
    ),
]


def compare(
    scene: options.SceneArgument,
    vary: VaryOption = None,
    out: options.OutOption = None,
    overwrite: options.OverwriteOption = False,
    assignments: options.SetOption = None,
    backend: options.BackendOption = options.Backend.AUTO,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
    no_frames: options.NoFramesOption = False,
    quiet: options.QuietOption = False,
) -> None:
    """Run a few variants of a scene and show them side by side."""
    from tachphys.studies.variants import make_variants

    variants = make_variants(options.scene_loader(scene, assignments), _varied_values(vary))

    from tachphys.studies import compare as study

    runner = Runner(backend, precision, threads, overwrite, not no_frames, quiet, judges=True)
    with chosen_folder(out, variants[0].scene.source) as folder:
        endings = study.compare(
            variants,
            folder,
            lambda variant, inner, on_frame: runner.run(variant.scene, inner, variant.label, on_frame),
            overwrite=overwrite,
            frames=not no_frames,
        )
    skipped = [f"Skipped {ending.variant.label}: {ending.reason}" for ending in endings if ending.status == "skipped"]
    if not quiet:
        drawn = not no_frames and any(ending.result for ending in endings)
        pictures = f", {study.PLOTS} and figure.png, or open {folder / 'report.html'}" if drawn else ""
        say(*_table(endings), *skipped, f"Wrote {folder}: see {study.TABLE}{pictures}")
    elif skipped:
        complain("\n".join(skipped))
    if failed := [ending for ending in endings if ending.status == "failed"]:
        error = InputError if all(ending.bad_input for ending in failed) else SimulationError
        raise error("\n".join(f"{ending.variant.label}: {ending.reason}" for ending in failed))


def _varied_values(vary: list[str] | None) -> dict[str, list[str]]:
    from tachphys.scene.settings import CONTACT_MODELS
    from tachphys.studies.variants import split_values

    varied = {key: split_values(key, text) for key, text in options.parse_varied(vary).items()}
    return varied or {"simulation.contact": list(CONTACT_MODELS)}


def _table(endings: Sequence["Ending"]) -> list[str]:
    from tachphys.studies.endings import body_endings, body_fates, energy_lost

    rows = [["variant", "body", "verdict", "x (m)", "y (m)", "z (m)", "penetration (mm)", "energy lost (J)", "seconds"]]
    for ending in endings:
        if ending.result is None:
            continue
        summary, bodies = ending.result.summary, body_endings(ending.result)
        fates, listed = body_fates(ending.result), bodies[:LISTED_BODIES]
        places = [[body.name, fates[body.index].verdict, *map(metres, body.position)] for body in listed] or [[""] * 5]
        if len(bodies) > LISTED_BODIES:
            places.append([f"{len(bodies) - LISTED_BODIES:,} more", "", "", "", ""])
        totals = [f"{1e3 * summary['max_penetration']:.4f}", f"{energy_lost(ending.result):z.4g}"]
        rows.append([ending.variant.label, *places[0], *totals, f"{summary['seconds']['step']:.2f}"])
        rows += [["", *place, "", "", ""] for place in places[1:]]
    return [*aligned(rows, right=range(3, 9)), ""] if len(rows) > 1 else []
