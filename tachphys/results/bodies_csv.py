"""Writes and reads bodies.csv, joints.csv and regions.csv: a row per frame and body, joint or region."""

import csv
import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from pydantic_core import to_json

from tachphys.arrays import Floats
from tachphys.results.history import ADDED_COLUMNS, COLUMNS, widened
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.results.region_history import REGION_COLUMNS

HEADER = ",".join(("time", "body", *COLUMNS)).encode() + b"\n"
JOINTS_HEADER = ",".join(("time", "joint", *JOINT_COLUMNS)).encode() + b"\n"
REGIONS_HEADER = ",".join(("time", "region", *REGION_COLUMNS)).encode() + b"\n"
Table = tuple[Floats, Floats]
"""Times (frames,) and rows (frames, bodies or joints, columns)."""


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def spreadsheet_value(value: str) -> str:
    """A negative number stays a number; any other text that looks like a formula is marked as text."""
    try:
        return value if math.isfinite(float(value)) else spreadsheet_text(value)
    except ValueError:
        return spreadsheet_text(value)


class RowFormatter:
    """Turns frames into lines of a table."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [_quoted(spreadsheet_text(name)).encode() for name in names]

    def lines(self, seconds: float, numbers: Floats) -> bytes:
        """`numbers` has a row for each name."""
        return self._joined(seconds, rows_as_text(numbers))

    def counted_lines(self, seconds: float, numbers: Floats) -> bytes:
        """The same, with a whole number in the first column."""
        rest = rows_as_text(numbers[:, 1:])
        return self._joined(seconds, [b"%d,%s" % each for each in zip(numbers[:, 0].tolist(), rest, strict=True)])

    def _joined(self, seconds: float, rows: Sequence[bytes]) -> bytes:
        time = repr(float(seconds)).encode()
        return b"".join([b"%s,%s,%s\n" % (time, name, row) for name, row in zip(self._names, rows, strict=True)])


def rows_as_text(rows: Floats) -> list[bytes]:
    """Each row's numbers between commas."""
    # This JSON writer gives the shortest digits that round-trip, as repr does, in a tenth of the time.
    letters = np.frombuffer(to_json(rows.ravel().tolist()), np.uint8)[1:-1].copy()
    letters[np.flatnonzero(letters == ord(","))[rows.shape[1] - 1 :: rows.shape[1]]] = ord("\n")
    return letters.tobytes().split(b"\n")


def narrow_lines(file: IO[bytes]) -> Iterator[bytes]:
    """The lines of a table as the first release wrote them, whether it has been widened since or not."""
    header = file.readline()
    for line in itertools.chain([header], file):
        yield line.rsplit(b",", len(ADDED_COLUMNS))[0] + b"\n" if header == HEADER else line


def widened_line(line: bytes) -> bytes:
    return line[:-1] + b",NaN" * len(ADDED_COLUMNS) + b"\n"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',";') else text


def read_bodies_csv(path: Path, bodies: int, columns: Sequence[str] = COLUMNS) -> Table:
    """The whole table. Raises ValueError if the file is damaged."""
    (table,) = read_in_blocks(path, bodies, None, columns)
    return table


def read_in_blocks(
    path: Path, bodies: int, frames_at_once: int | None, columns: Sequence[str] = COLUMNS
) -> Iterator[Table]:
    """Raises ValueError if the file is damaged. A frame that a killed run left half written is dropped."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = next(csv.reader(file), [])
        is_narrow = columns == COLUMNS and set(ADDED_COLUMNS).isdisjoint(header)
        wanted = ("time", *(COLUMNS[: -len(ADDED_COLUMNS)] if is_narrow else columns))
        if missing := [column for column in wanted if column not in header]:
            raise ValueError(f"it has no column {missing[0]!r}")
        whole_lines = itertools.takewhile(lambda line: line.endswith("\n"), file)
        places = [header.index(column) for column in wanted]
        latest = -math.inf
        while True:
            lines = itertools.islice(whole_lines, frames_at_once and frames_at_once * bodies)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # NumPy's "no data"
                table = np.loadtxt(lines, delimiter=",", quotechar='"', comments=None, usecols=places, ndmin=2)
            frames = len(table) // bodies
            if frames == 0:
                break
            table = table[: frames * bodies].reshape(frames, bodies, len(wanted))
            times = table[:, 0, 0].copy()
            if (table[:, :, 0] != times[:, None]).any() or (np.diff(times, prepend=latest) <= 0).any():
                raise ValueError("its rows are missing or out of order")
            latest = times[-1]
            yield times, (widened(table, len(wanted)) if is_narrow else table)[:, :, 1:]
    if latest == -math.inf:
        raise ValueError("it holds no whole frame")
