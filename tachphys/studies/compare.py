"""Runs a few variants of a scene, and shows them side by side."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from tachphys.engine.building import build_if_they_fit
from tachphys.engine.support import unsupported
from tachphys.errors import InputError, TachphysError, TachphysWarning
from tachphys.results.folder import OutputFolder
from tachphys.results.recorders import FIGURE, REPORT, FolderRecorder
from tachphys.scene import Scene
from tachphys.simulation import Result
from tachphys.studies.endings import Ending, write_table
from tachphys.studies.variants import Variant

TABLE, PLOTS = "compare.csv", "plots.png"
RunVariant = Callable[[Variant, Path, Callable[[], None]], Result]
"""Simulates a variant into a folder, and calls its third argument whenever a frame has been recorded."""


def compare(variants: Sequence[Variant], out: Path, run: RunVariant, *, overwrite: bool, frames: bool) -> list[Ending]:
    """Runs each variant that its contact model fits, then writes the comparison.

    A variant that fails is marked as such, and the rest go on.
    """
    reasons = [unsupported(variant.scene) for variant in variants]
    if all(reasons):
        raise InputError(" ".join(dict.fromkeys(reason for reason in reasons if reason)))
    digits = len(str(len(variants)))
    folders = {
        number: f"{number + 1:0{digits}d}-{variant.folder_name}/"
        for number, variant in enumerate(variants)
        if not reasons[number]
    }
    folder = OutputFolder(out, overwrite)
    folder.check([TABLE, *([FIGURE, PLOTS, REPORT] if frames else [])])
    for name in folders.values():
        FolderRecorder(out / name, overwrite, frames)  # Checks that it is free.
    _check_inputs([variants[number] for number in folders], folder)

    started = False

    def start_folder() -> None:
        """An earlier comparison goes only once this one is known to run."""
        nonlocal started
        if not started:
            folder.start(keep=list(folders.values()))
            started = True

    endings = []
    with contextlib.closing(folder):
        for number, variant in enumerate(variants):
            if reason := reasons[number]:
                endings.append(Ending(variant, "skipped", reason=reason))
                continue
            try:
                endings.append(Ending(variant, "finished", run(variant, out / folders[number], start_folder)))
            except TachphysError as error:
                if not started:
                    raise  # Nothing has run yet, and the cause is likely to stop every variant.
                endings.append(Ending(variant, "failed", reason=str(error), bad_input=isinstance(error, InputError)))
        write_comparison(endings, folder, frames, Path(variants[0].scene.source).stem)
    return endings


def refuse_to_delete_meshes(scenes: Sequence[Scene], folder: OutputFolder) -> None:
    doomed = {path.resolve() for path in folder.written_files()}
    for document in (robot._description().document for scene in scenes for robot in scene.robots):
        if needed := doomed.intersection(path.resolve() for path in (*document.sources, *document.meshes)):
            raise InputError(f"{min(needed)} is needed, and --overwrite would delete it. Choose another --out.")
    for body in (body for scene in scenes for body in scene.bodies):
        for mesh in body.mesh_files().values():
            if mesh.resolve() in doomed:
                raise InputError(f"{mesh} is needed, and --overwrite would delete it. Choose another --out.")


def _check_inputs(variants: Sequence[Variant], folder: OutputFolder) -> None:
    """Finds bad input in the last variant before the first is simulated."""
    refuse_to_delete_meshes([variant.scene for variant in variants], folder)
    for variant in variants:
        with warnings.catch_warnings(action="ignore", category=TachphysWarning):  # Each run gives its own.
            build_if_they_fit(variant.scene)


def write_comparison(
    endings: Sequence[Ending], folder: OutputFolder, frames: bool, title: str, notes: Sequence[str] = ()
) -> None:
    """`notes` are sentences for the head of the report."""
    rows = [(ending.variant.label, ending.result) for ending in endings if ending.result]
    with folder.writing():
        write_table(endings, folder.claim(TABLE))
        if frames and rows:
            from tachphys.pictures.plots import write_comparison_plots  # These import Matplotlib.
            from tachphys.pictures.report import write_report
            from tachphys.pictures.sources import load_verdicts
            from tachphys.pictures.strip import write_figure

            verdicts = load_verdicts(folder.path)
            write_figure(rows, folder.claim(FIGURE), verdicts)
            write_comparison_plots(rows, folder.claim(PLOTS), verdicts)
            write_report(rows, folder.claim(REPORT), verdicts, title, notes)
