"""Writes and reads sweep.csv: a row for each variant and moving body."""

import csv
import io
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from tachphys.results.bodies_csv import rows_as_text, spreadsheet_text, spreadsheet_value
from tachphys.results.history import ADDED_COLUMNS
from tachphys.studies.batches import BODY_COLUMNS, Ends, VariantEnd
from tachphys.studies.outcomes import outcome

PENDING = VariantEnd("pending")
_AFTER_THE_BODY = ("max_penetration", "unconverged_steps", "reason", "variant")


def write_sweep_table(labels: Mapping[str, Sequence[str]], ends: Ends, names: Sequence[str], file: IO[bytes]) -> None:
    """A variant that did not finish gets a row, empty of numbers, for each body in `names`."""
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    table = csv.writer(text, lineterminator="\n")
    table.writerow(
        [*map(spreadsheet_text, labels), "status", "outcome", "time", "body", *BODY_COLUMNS, *_AFTER_THE_BODY]
    )
    cells = [list(map(spreadsheet_value, values)) for values in labels.values()]
    blank = [""] * len(BODY_COLUMNS)
    for number, values in enumerate(itertools.product(*cells)):
        end = ends.get(number, PENDING)
        start, last = [*values, end.status], [spreadsheet_text(end.reason), number]
        if end.status != "finished":
            table.writerows([*start, "", "", spreadsheet_text(name), *blank, "", "", *last] for name in names or [""])
            continue
        last = [end.max_penetration, end.unconverged_steps, *last]
        if not end.names:
            table.writerow([*start, "", end.time, "", *blank, *last])
            continue
        for name, motion, row in zip(end.names, end.rows[:, -2:].tolist(), rows_as_text(end.rows), strict=True):
            table.writerow(
                [*start, outcome(*motion), end.time, spreadsheet_text(name), *row.decode().split(","), *last]
            )
    text.detach()


def read_sweep_table(path: Path, names: Sequence[str]) -> Ends:
    """`names` are those of all the bodies. Raises ValueError or KeyError if the file is damaged."""
    name_of = {spreadsheet_text(name): name for name in names}
    ends: Ends = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, group in itertools.groupby(csv.DictReader(file, restval=""), lambda row: int(row["variant"])):
            rows = list(group)
            first, rows = rows[0], [row for row in rows if row["body"]]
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
            )
    return ends
