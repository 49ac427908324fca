"""How each variant ended: the table of a comparison."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats
from tachphys.results import Result
from tachphys.results.bodies_csv import spreadsheet_text
from tachphys.studies.variants import Variant

TOPPLED_DEGREES = 45.0
SLID_METRES = 1e-3


@dataclass(frozen=True)
class BodyEnding:
    name: str
    outcome: str
    """Toppled, slid or stuck."""
    position: tuple[float, float, float]
    moved: float
    """The straight distance from where it started, in metres."""


def body_endings(result: Result) -> list[BodyEnding]:
    """Of the bodies that are not fixed."""
    _, history = result._ends
    moved = np.linalg.norm(history.position[-1] - history.position[0], axis=1)
    alignment = (_z_axes(history.orientation[0]) * _z_axes(history.orientation[-1])).sum(axis=1)
    toppled = alignment < math.cos(math.radians(TOPPLED_DEGREES))
    outcomes = np.where(toppled, "toppled", np.where(moved > SLID_METRES, "slid", "stuck"))
    columns = zip(result.summary["bodies"], outcomes, history.position[-1].tolist(), moved.tolist(), strict=True)
    return [
        BodyEnding(body["name"], str(outcome), tuple(position), distance)
        for body, outcome, position, distance in columns
        if body["kind"] != "fixed"
    ]


def _z_axes(quaternions: Floats) -> Floats:
    w, x, y, z = quaternions.T
    return np.column_stack([2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z])


def energy_lost(result: Result) -> float:
    """Kinetic, potential and elastic energy of all bodies at the start, less that at the end, in joules."""
    _, history = result._ends
    first, last = (history.kinetic[k].sum() + history.potential[k].sum() + history.elastic[k].sum() for k in (0, -1))
    return float(first - last)


@dataclass(frozen=True)
class Ending:
    variant: Variant
    status: str
    """Finished, failed or skipped."""
    result: Result | None = None
    """Only if it finished."""
    reason: str = ""
    """Why it did not."""
    bad_input: bool = False
    """Whether it failed because the engine refused its scene."""


_BODY_COLUMNS = ("body", "outcome", "x", "y", "z", "moved")
_RUN_COLUMNS = ("max_penetration", "energy_lost", "seconds", "folder")


def write_table(endings: Sequence[Ending], path: Path) -> None:
    """A row per variant and moving body; one row, with the reason, for a variant that did not finish."""
    keys = list(endings[0].variant.values)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*map(spreadsheet_text, keys), "status", *_BODY_COLUMNS, *_RUN_COLUMNS, "reason"])
        for ending in endings:
            start = [*map(_cell, ending.variant.values.values()), ending.status]
            bodies: list[list[object]] = []
            run: list[object] = [""] * len(_RUN_COLUMNS)
            if (result := ending.result) and result.folder:
                bodies = [[spreadsheet_text(b.name), b.outcome, *b.position, b.moved] for b in body_endings(result)]
                seconds = result.summary["seconds"]["step"]
                run = [result.summary["max_penetration"], energy_lost(result), seconds, result.folder.name]
            for body in bodies or [[""] * len(_BODY_COLUMNS)]:
                table.writerow([*start, *body, *run, spreadsheet_text(ending.reason)])


def _cell(value: str) -> str:
    """A negative number stays a number; any other text that looks like a formula is marked as text."""
    try:
        return value if math.isfinite(float(value)) else spreadsheet_text(value)
    except ValueError:
        return spreadsheet_text(value)
