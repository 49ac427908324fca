"""The runs in a folder: one, or the variants of a comparison."""

import csv
from pathlib import Path

from tachphys.errors import InputError
from tachphys.pictures.verdicts import BodyOutcome, Verdict
from tachphys.results.recorded_run import RecordedRun


def load_rows(folder: Path) -> list[tuple[str, RecordedRun]]:
    """Each run with its label. A single run's is empty."""
    if not (verdicts := load_verdicts(folder)):
        return [("", RecordedRun.load(folder))]
    if not any(verdict.folder for verdict in verdicts):
        raise InputError(f"{folder}: no variant finished. Give one of the run folders inside it.")
    return [(one.label, RecordedRun.load(folder / Path(one.folder).name)) for one in verdicts if one.folder]


def load_verdicts(folder: Path) -> list[Verdict]:
    """For each variant of a comparison, in order. Empty for a single run."""
    table = folder / "compare.csv"
    if (folder / "summary.json").exists() or not table.is_file():
        return []
    verdicts: list[Verdict] = []
    bodies_in: dict[str, list[BodyOutcome]] = {}
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = csv.reader(file)
        first = header.index("status")
        for line in filter(None, lines):
            row = dict(zip(header[first:], line[first:], strict=False))
            bodies = bodies_in.setdefault(row["folder"], [])
            if not bodies:
                label, reason = _label(header[:first], line), row.get("reason", "").removeprefix("'")
                verdicts.append(Verdict(label, row["status"], reason, bodies, row["folder"]))
            if row.get("body"):
                word, slip = row.get("verdict") or row.get("outcome", ""), float(row.get("slip") or "nan")
                bodies.append(BodyOutcome(row["body"].removeprefix("'"), word, float(row["moved"]), slip))
    except (OSError, ValueError, KeyError, csv.Error):
        raise InputError(f"{table}: cannot be read. Give one of the run folders beside it.") from None
    return verdicts


def _label(keys: list[str], values: list[str]) -> str:
    pairs = ((key.removeprefix("'"), value.removeprefix("'")) for key, value in zip(keys, values, strict=False))
    return ", ".join(f"{key.removeprefix('simulation.')} = {value}" for key, value in pairs)
