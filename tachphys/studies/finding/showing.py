"""The files that show what `find` found: every trial, and the runs just either side in full."""

import csv
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tachphys.errors import TachphysWarning
from tachphys.results.bodies_csv import spreadsheet_text
from tachphys.results.folder import OutputFolder
from tachphys.results.recorders import FIGURE, REPORT
from tachphys.scene import Scene
from tachphys.simulation.running import run_judged
from tachphys.studies import compare
from tachphys.studies.batches import Device
from tachphys.studies.endings import Ending
from tachphys.studies.finding.answer import headline, number, remarks
from tachphys.studies.finding.question import Question, typed
from tachphys.studies.finding.search import Trial
from tachphys.studies.rounds import Rounds
from tachphys.studies.variants import Variant

TABLE, PLOT, SIDES = "find.csv", "find.png", ("below/", "above/")


def result_names(frames: bool) -> list[str]:
    return [TABLE, compare.TABLE, *SIDES, *([PLOT, FIGURE, compare.PLOTS, REPORT] if frames else [])]


def write_trials(question: Question, trials: Sequence[Trial], folder: OutputFolder) -> None:
    with folder.writing(), folder.replacing(TABLE) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        table = csv.writer(text, lineterminator="\n")
        names = map(spreadsheet_text, (question.key, question.condition.measure.text))
        table.writerow([*names, "holds", "time", "at_rest", "unconverged_steps", "status", "reason"])
        for trial in trials:
            cells: list[object] = [""] * 5
            if trial.holds is not None:
                holds, at_rest = str(trial.holds).lower(), str(not trial.is_moving).lower()
                cells = [trial.measured, holds, trial.end.time, at_rest, trial.end.unconverged_steps]
            table.writerow(
                [typed(question.span, trial.value), *cells, trial.end.status, spreadsheet_text(trial.end.reason)]
            )
        text.detach()


def show_sides(
    question: Question,
    shown: Sequence[Trial],
    rounds: Rounds,
    device: Device,
    folder: OutputFolder,
    summary: dict[str, Any],
) -> None:
    """Runs them again here, into run folders, and compares them."""
    endings, (backend, precision, threads) = [], device
    changes = [question.overrides(trial.value, trial.stretch) for trial in shown]
    for name, trial, scene in zip(SIDES, shown, rounds.template.scenes(changes, rounds.root), strict=True):
        assert isinstance(scene, Scene)
        with folder.writing():
            out = folder.claim(name)
        with warnings.catch_warnings(action="ignore", category=TachphysWarning):  # The summary has them.
            result = run_judged(
                scene,
                out,
                backend=backend,
                precision=precision,
                threads=threads,
                overwrite=True,
                frames=summary["frames"],
            )
        endings.append(Ending(Variant(scene, {question.key: number(trial.value)}), "finished", result))
    title = f"{Path(summary['scene']).stem}: {headline(summary)}"
    own = [warning for warning in summary["warnings"] if not any(warning in trial.end.warnings for trial in shown)]
    compare.write_comparison(endings, folder, summary["frames"], title, [*remarks(summary), *own])


def draw_trials(question: Question, trials: Sequence[Trial], folder: OutputFolder, summary: dict[str, Any]) -> None:
    from tachphys.pictures.threshold_plot import Threshold, Tried, write_threshold_plot  # This imports Matplotlib.

    condition = question.condition
    tried = [Tried(each.value, each.measured, each.holds, each.is_moving, each.stretch) for each in trials]
    level = None if isinstance(condition.value, str) else condition.value
    words = headline(summary), question.key, condition.measure.text
    with folder.writing():
        write_threshold_plot(Threshold(*words, summary["value"], summary["bracket"], level, tried), folder.claim(PLOT))
