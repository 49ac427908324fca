"""How each variant ended: the table of a comparison."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tachphys.model import turns
from tachphys.results.bodies_csv import spreadsheet_text, spreadsheet_value
from tachphys.simulation import Result
from tachphys.simulation.gathering import FATE_COLUMNS
from tachphys.studies.joint_columns import JOINT_HEADINGS, table_rows
from tachphys.studies.outcomes import JOINTED, outcome, tilt, verdicts
from tachphys.studies.variants import Variant


@dataclass(frozen=True)
class BodyEnding:
    name: str
    index: int
    position: tuple[float, float, float]
    moved: float
    """The straight distance from where it started, in metres."""


def body_endings(result: Result) -> list[BodyEnding]:
    """Of the bodies that are not fixed."""
    _, history = result._ends
    moved = np.linalg.norm(history.position[-1] - history.position[0], axis=1)
    columns = zip(result.summary["bodies"], history.position[-1].tolist(), moved.tolist(), strict=True)
    return [
        BodyEnding(body["name"], index, tuple(position), distance)
        for index, (body, position, distance) in enumerate(columns)
        if body["kind"] != "fixed"
    ]


class Fate(NamedTuple):
    slip: float | str = ""
    at_rest: str = ""
    verdict: str = ""


def body_fates(result: Result) -> list[Fate]:
    """Of all the bodies. They are empty unless the run was judged as it went."""
    if (fates := result._fates) is None:
        return [Fate()] * len(result.body_names)
    words = verdicts(fates, np.isin(result.body_names, [joint["child"] for joint in result._joints]))
    slips, rests = (fates[:, FATE_COLUMNS.index(name)].tolist() for name in ("slip", "at_rest"))
    return [
        Fate("" if math.isnan(slip) else slip, "true" if at_rest else "false", verdict)
        for slip, at_rest, verdict in zip(slips, rests, words.tolist(), strict=True)
    ]


def _body_rows(result: Result) -> list[tuple[list[object], list[object], Fate]]:
    """Each row's cells for its body, for its joint, and for its body's fate."""
    first = result._at(0).orientation
    upright = np.min([turns.z_alignment(first, block.orientation).min(axis=0) for block in result._blocks()], axis=0)
    bodies, joints, readings = body_endings(result), result._joints, result._joints_at(-1).tolist()
    rows: list[tuple[list[object], list[object], Fate]] = []
    fates = body_fates(result)
    for b, j in table_rows([body.name for body in bodies], [joint["child"] for joint in joints]):
        cells: list[object] = [""] * len(_BODY_COLUMNS)
        if b is not None:
            body = bodies[b]
            verdict = outcome(body.moved, tilt(upright[body.index])) if j is None else JOINTED
            cells = [spreadsheet_text(body.name), verdict, *body.position, body.moved]
        of_joint: list[object] = [] if j is None else [spreadsheet_text(joints[j]["name"]), *readings[j]]
        rows.append((cells, of_joint, Fate() if b is None else fates[bodies[b].index]))
    return rows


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
    of_joints = JOINT_HEADINGS * any(ending.variant.scene.expanded_joints() for ending in endings)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        headings = ["status", *_BODY_COLUMNS, *_RUN_COLUMNS, "reason", *of_joints, *Fate._fields]
        table.writerow([*map(spreadsheet_text, keys), *headings])
        for ending in endings:
            start = [*map(spreadsheet_value, ending.variant.values.values()), ending.status]
            bodies: list[tuple[list[object], list[object], Fate]] = []
            run: list[object] = [""] * len(_RUN_COLUMNS)
            if (result := ending.result) and result.folder:
                bodies = _body_rows(result)
                seconds = result.summary["seconds"]["step"]
                run = [result.summary["max_penetration"], energy_lost(result), seconds, result.folder.name]
            for body, joint, fate in bodies or [([""] * len(_BODY_COLUMNS), [], Fate())]:
                table.writerow(
                    [*start, *body, *run, spreadsheet_text(ending.reason), *(joint or [""] * len(of_joints)), *fate]
                )
