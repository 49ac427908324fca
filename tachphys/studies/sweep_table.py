"""Writes and reads sweep.csv: a row for each variant and moving body, with the joint that it hangs from."""

import csv
import functools
import io
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from tachphys.results.bodies_csv import rows_as_text, spreadsheet_text, spreadsheet_value
from tachphys.results.history import ADDED_COLUMNS
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.studies.batches import BODY_COLUMNS, Ends, VariantEnd
from tachphys.studies.joint_columns import JOINT_HEADINGS, table_rows
from tachphys.studies.outcomes import JOINTED, outcome

PENDING = VariantEnd("pending")
_AFTER_THE_BODY = ("max_penetration", "unconverged_steps", "reason", "variant")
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


def write_sweep_table(
    labels: Mapping[str, Sequence[str]], ends: Ends, names: Sequence[str], children: Children, file: IO[bytes]
) -> None:
    """A variant that did not finish gets rows that are empty of numbers."""
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    table = csv.writer(text, lineterminator="\n")
    headings = ["status", "outcome", "time", "body", *BODY_COLUMNS, *_AFTER_THE_BODY, *JOINT_HEADINGS * bool(children)]
    table.writerow([*map(spreadsheet_text, labels), *headings])
    cells = [list(map(spreadsheet_value, values)) for values in labels.values()]
    no_body, no_joint = [""] * len(BODY_COLUMNS), [""] * len(JOINT_COLUMNS)
    for number, values in enumerate(itertools.product(*cells)):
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
            table.writerow(line)
    text.detach()


def read_sweep_table(path: Path, names: Sequence[str], children: Children) -> Ends:
    """`names` are those of all the bodies. Raises ValueError or KeyError if the file is damaged."""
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
            )
    return ends
