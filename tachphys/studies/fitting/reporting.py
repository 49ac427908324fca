"""Puts an estimate into words, a table and a plot."""

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.results.bodies_csv import spreadsheet_text
from tachphys.studies.fitting.estimating import Estimate
from tachphys.studies.fitting.ranges import Ranges
from tachphys.studies.fitting.recording import POSITION, Recording

_OF_A_START = ("position", "rotation", "orientation", "velocity", "angular_velocity")
_UNSETTLED = 1.0
"""A fit whose next step would be this many of an interval's half widths has not converged."""


def _length(metres: float) -> str:
    return f"{1000 * metres:.3g} mm" if metres < 0.9995 else f"{metres:.3g} m"


def _doubts(estimate: Estimate, ranges: Ranges, recording: Recording, found: dict[str, Any]) -> Iterator[str]:
    keys, known = list(ranges.bounds), estimate.intervals
    for k, key in enumerate(keys):
        low, high = found["intervals"][key]
        if found["on_bound"][key]:
            yield (
                f"{key} fits best on its {'upper' if estimate.unit[k] > 0.5 else 'lower'} bound, "
                f"{found['values'][key]:g}. The intervals assume that it is no further. If it may be, widen "
                "its range."
            )
        if partners := [other for other, mimics in zip(keys, known.mimics[k], strict=True) if mimics]:
            yield (
                f"{key} is undetermined: a change in {' or '.join(partners)} makes up for one in it. "
                "Fix one of them in the scene, and fit the rest."
            )
        elif known.undetermined[k] and (known.low[k], known.high[k]) == (0, 1) and not found["on_bound"][key]:
            words = f"{key} is undetermined: the recording cannot tell its values from {low:.4g} to {high:.4g} apart."
            is_start = key.partition(".")[0] in recording.names and key.split(".")[1] in _OF_A_START
            yield words + " What the recording shows of a trial's start replaces the scene's." * is_start
        elif known.undetermined[k]:
            yield f"{key} is undetermined: the recording only puts it somewhere from {low:.4g} to {high:.4g}."
    if not found["converged"]:
        yield f"The fit has not converged in {keys[known.pending.argmax()]}. Narrow the ranges, or vary fewer keys."
    if len(estimate.strays):
        names = dict.fromkeys(recording.trials[number].name for number in estimate.pieces.trials[estimate.strays])
        where = f", in trial {', '.join(list(names)[:10])}{', …' * (len(names) > 10)}" * (len(recording.trials) > 1)
        yield (
            f"{len(estimate.strays)} of {len(estimate.pieces)} pieces of the recording are missed by far more than the "
            f"rest{where}. They count for little in the values, but fully in rms."
        )
    if not estimate.explained:
        noise = "" if math.isnan(estimate.noise) else f" and its noise about {_length(estimate.noise)}"
        yield (
            f"The model does not explain the recording: it misses by {_length(estimate.rms)} RMS, where the motion is "
            f"{_length(estimate.motion)}{noise}. The values only fit this model best. Check the recording's units and "
            "axes, the bodies' sizes and the floor's height, or vary other keys."
        )


def findings(estimate: Estimate, ranges: Ranges, recording: Recording) -> tuple[dict[str, Any], list[str]]:
    """The results in fit.json, and the warnings."""
    known, keys, unit = estimate.intervals, list(ranges.bounds), estimate.unit
    values, low, high = (ranges.named(each) for each in (unit, known.low, known.high))
    found = {
        "values": values,
        "intervals": {key: [low[key], high[key]] for key in keys},
        "undetermined": dict(zip(keys, (known.undetermined > 0).tolist(), strict=True)),
        "rms": estimate.rms,
        "on_bound": dict(zip(keys, (known.on_bound > 0).tolist(), strict=True)),
        "converged": bool(known.pending.max() < _UNSETTLED),
        "explained": bool(estimate.explained),
        "noise": None if math.isnan(estimate.noise) else estimate.noise,
        "overrides": ranges.settings(values),
        "trials": len(recording.trials),
        "pieces": len(estimate.pieces),
        "samples": int(np.isfinite(estimate.misses).any(-1).sum()),
    }
    return found, list(_doubts(estimate, ranges, recording, found))


def _tracks(estimate: Estimate, recording: Recording) -> Iterator[tuple[int, int, int, Floats, Floats, Floats]]:
    """The trial, the piece and the body; and the times, and the recorded and the simulated positions."""
    pieces = estimate.pieces
    for p, (number, first) in enumerate(zip(pieces.trials.tolist(), pieces.firsts.tolist(), strict=True)):
        trial, count = recording.trials[number], np.isfinite(pieces.targets.frames[p]).sum()
        for b in range(len(recording.bodies)):
            recorded, misses = trial.state[first : first + count, b, POSITION], estimate.misses[p, :count, b, :3]
            if (kept := np.isfinite(misses).any(1)).any():
                yield number, p, b, trial.time[first : first + count][kept], recorded[kept], (recorded + misses)[kept]


def table_of(estimate: Estimate, recording: Recording) -> bytes:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["trial", "piece", "body", "time", "x", "y", "z", "fit_x", "fit_y", "fit_z"])
    for number, piece, b, *columns in _tracks(estimate, recording):
        labels = [spreadsheet_text(recording.trials[number].name), piece, spreadsheet_text(recording.names[b])]
        table.writerows([*labels, *(x if x == x else "" for x in row)] for row in np.column_stack(columns).tolist())
    return text.getvalue().encode(errors="replace")


def draw(estimate: Estimate, ranges: Ranges, recording: Recording, summary: dict[str, Any], path: Path) -> None:
    from tachphys.pictures.fit_plot import FittedKey, Track, write_fit_plot  # This imports Matplotlib.

    tracks = []
    for number, _, b, time, recorded, fitted in _tracks(estimate, recording):
        trial = recording.trials[number]
        words = [f"trial {trial.name}"] * (len(recording.trials) > 1) + [recording.names[b]] * (
            len(recording.names) > 1
        )
        tracks.append(Track(", ".join(words) or recording.names[b], time - trial.time[0], recorded, fitted))
    keys = [
        FittedKey(key, ranges.bounds[key], value, summary["intervals"][key], summary["undetermined"][key], bool(wide))
        for (key, value), wide in zip(summary["values"].items(), ranges.is_wide, strict=True)
    ]
    title = f"{Path(summary['scene']).stem} fitted to {Path(summary['recordings'][0]).name}"
    title += f" and {len(summary['recordings']) - 1} more" * (len(summary["recordings"]) > 1)
    verdict = "" if estimate.explained else ": the model does not explain the recording"
    write_fit_plot(tracks, keys, f"{title}. It misses by {_length(estimate.rms)} RMS{verdict}", path)
