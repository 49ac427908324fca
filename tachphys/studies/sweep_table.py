"""Writes and reads sweep.csv: a row for each variant and moving body, with the joint that it hangs from."""

import csv
import functools
import io
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from tachphys.results.bodies_csv import rows_as_text, spreadsheet_text, spreadsheet_value
from tachphys.results.history import ADDED_COLUMNS
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.studies.batches import BODY_COLUMNS, Ends, VariantEnd
from tachphys.studies.joint_columns import JOINT_HEADINGS, table_rows
from tachphys.studies.measures import WORDS, Value
from tachphys.studies.outcomes import JOINTED, outcome
from tachphys.studies.sweep_folder import children_of

PENDING = VariantEnd("pending")
_AFTER_THE_BODY = ("max_penetration", "unconverged_steps", "reason", "variant")
_FATES = ("at_rest", "slip", "verdict")
Children = Mapping[str, str]
"""The child of every joint of a sweep, by the joint's name."""


@functools.lru_cache(64)
def _rows(names: tuple[str, ...], children: tuple[str, ...]) -> list[tuple[int | None, int | None]]:
    return table_rows(names, children) or [(None, None)]


def rows_of(
    end: VariantEnd, names: Sequence[str], children: Children
) -> tuple[Sequence[str], Sequence[str], list[tuple[int | None, int | None]]]:
    """A variant's bodies, its joints and their `table_rows`. One that did not finish has those of the whole sweep."""
    names, children = (end.names, end.joints) if end.status == "finished" else (names, children)
    return names, list(children), _rows(tuple(names), tuple(children.values()))


def last_headings(summary: Mapping[str, Any]) -> list[str]:
    """Those after the joints', in the order of `last_values`."""
    return [*_FATES, *["pose"] * ("poses" in summary), *summary.get("measures", ())]


def last_values(summary: Mapping[str, Any], end: VariantEnd, body: int | None) -> list[Value]:
    """NaN, or an empty word, where there is none: for a joint's own row, or in an older sweep."""
    values: list[Value] = ["", math.nan, ""]
    if body is not None and end.verdicts:
        values = [str(end.at_rest[body]).lower(), end.slip[body], end.verdicts[body]]
    if "poses" in summary:
        values.append((body is not None and end.poses and end.poses[body]) or math.nan)
    return values + [end.measures.get(text, no_value(text)) for text in summary.get("measures", ())]


def no_value(measure: str) -> Value:
    """What stands for no result."""
    return "" if measure.rpartition(".")[2] in WORDS else math.nan


def write_sweep_table(summary: Mapping[str, Any], ends: Ends, file: IO[bytes]) -> None:
    """A variant that did not finish gets rows that are empty of numbers."""
    labels, names, children = summary["vary"], summary["bodies"], children_of(summary)
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    table = csv.writer(text, lineterminator="\n")
    headings = ["status", "outcome", "time", "body", *BODY_COLUMNS, *_AFTER_THE_BODY, *JOINT_HEADINGS * bool(children)]
    table.writerow([*map(spreadsheet_text, labels), *headings, *map(spreadsheet_text, last_headings(summary))])
    cells = [list(map(spreadsheet_value, values)) for values in labels.values()]
    no_body, no_joint = [""] * len(BODY_COLUMNS), [""] * len(JOINT_COLUMNS)
    for number, values in enumerate(zip(*cells, strict=True) if "samples" in summary else itertools.product(*cells)):
        end = ends.get(number, PENDING)
        bodies, joints, rows = rows_of(end, names, children)
        done = end.status == "finished"
        time, *totals = (end.time, end.max_penetration, end.unconverged_steps) if done else ("", "", "")
        body_lines, motions = rows_as_text(end.rows), end.rows[:, -2:].tolist()
        joint_lines = rows_as_text(end.joint_rows) if end.joints else []
        for body, joint in rows:
            name, verdict, numbers = "" if body is None else spreadsheet_text(bodies[body]), "", no_body
            if done and body is not None:
                verdict = outcome(*motions[body]) if joint is None else JOINTED
                numbers = body_lines[body].decode().split(",")
            line = [*values, end.status, verdict, time, name, *numbers, *totals, spreadsheet_text(end.reason), number]
            if children:
                line.append("" if joint is None else spreadsheet_text(joints[joint]))
                line += joint_lines[joint].decode().split(",") if done and joint is not None else no_joint
            table.writerow(line + [value if value == value else "" for value in last_values(summary, end, body)])
    text.detach()


def _last_fields(measures: Sequence[str], first: dict[str, str], rows: list[dict[str, str]]) -> dict[str, Any]:
    """Of a `VariantEnd`, from its first row and those of its bodies. A spreadsheet saves true as TRUE."""
    cells = {text: first[spreadsheet_text(text)] for text in measures}
    judged = [row for row in rows if row.get("verdict")]
    return {
        "slip": [float(row["slip"] or "nan") for row in judged],
        "at_rest": [row["at_rest"].lower() == "true" for row in judged],
        "verdicts": [row["verdict"] for row in judged],
        "poses": [int(row["pose"] or 0) for row in rows if "pose" in row],
        "measures": {
            text: cell.lower() if no_value(text) == "" else float(cell or "nan") for text, cell in cells.items()
        },
    }


def read_sweep_table(path: Path, summary: Mapping[str, Any]) -> Ends:
    """Raises ValueError or KeyError if the file is damaged."""
    names, children = summary["bodies"], children_of(summary)
    name_of = {spreadsheet_text(name): name for name in (*names, *children)}
    ends: Ends = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, group in itertools.groupby(csv.DictReader(file, restval=""), lambda row: int(row["variant"])):
            rows = list(group)
            first, joints = rows[0], [row for row in rows if children and row["joint"]]
            rows = [row for row in rows if row["body"]]
            if first["status"] != "finished":
                ends[number] = VariantEnd(first["status"], first["reason"])
                continue
            ends[number] = VariantEnd(
                "finished",
                names=[name_of[row["body"]] for row in rows],
                rows=np.array(
                    [
                        [row.get(key, "NaN") if key in ADDED_COLUMNS else row[key] for key in BODY_COLUMNS]
                        for row in rows
                    ],
                    float,
                ).reshape(-1, len(BODY_COLUMNS)),
                time=float(first["time"]),
                max_penetration=float(first["max_penetration"]),
                unconverged_steps=int(first["unconverged_steps"]),
                joints={name_of[row["joint"]]: name_of.get(row["body"], "") for row in joints},
                joint_rows=np.array([[row[key] for key in JOINT_HEADINGS[1:]] for row in joints], float).reshape(
                    -1, len(JOINT_COLUMNS)
                ),
                **_last_fields(summary.get("measures", ()), first, rows),
            )
    return ends
