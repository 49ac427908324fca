"""The runs in a folder: one, or the variants of a comparison."""

import csv
from pathlib import Path

from tachphys.errors import InputError
from tachphys.results.recorded_run import RecordedRun


def load_rows(folder: Path) -> list[tuple[str, RecordedRun]]:
    """Each run with its label. A single run's is empty."""
    table = folder / "compare.csv"
    if (folder / "summary.json").exists() or not table.is_file():
        return [("", RecordedRun.load(folder))]
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = csv.reader(file)
        keys, place = header[: header.index("status")], header.index("folder")
        labels = {line[place]: _label(keys, line) for line in lines if line and line[place]}
    except (OSError, ValueError, IndexError, csv.Error):
        raise InputError(f"{table}: cannot be read. Give one of the run folders beside it.") from None
    if not labels:
        raise InputError(f"{folder}: no variant finished. Give one of the run folders inside it.")
    return [(label, RecordedRun.load(folder / Path(name).name)) for name, label in labels.items()]


def _label(keys: list[str], values: list[str]) -> str:
    pairs = ((key.removeprefix("'"), value.removeprefix("'")) for key, value in zip(keys, values, strict=False))
    return ", ".join(f"{key.removeprefix('simulation.')} = {value}" for key, value in pairs)
