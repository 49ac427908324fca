"""Writes and reads bodies.csv: a row per frame and body."""

import csv
import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from tachphys.arrays import Floats
from tachphys.model.records import Frame
from tachphys.results.history import COLUMNS, frame_rows

HEADER = ",".join(("time", "body", *COLUMNS)).encode() + b"\n"


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


class RowFormatter:
    """Turns frames into lines of bodies.csv."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [_quoted(spreadsheet_text(name)).encode() for name in names]

    def lines(self, frame: Frame) -> bytes:
        # This JSON writer gives the shortest digits that round-trip, as repr does, in a tenth of the time.
        letters = np.frombuffer(to_json(frame_rows(frame).ravel().tolist()), np.uint8)[1:-1].copy()
        letters[np.flatnonzero(letters == ord(","))[len(COLUMNS) - 1 :: len(COLUMNS)]] = ord("\n")
        rows = letters.tobytes().split(b"\n")
        time = repr(float(frame.time)).encode()
        return b"".join([b"%s,%s,%s\n" % (time, name, row) for name, row in zip(self._names, rows, strict=True)])


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',";') else text


def read_bodies_csv(path: Path, bodies: int) -> tuple[Floats, Floats]:
    """Times (frames,) and rows (frames, bodies, len(COLUMNS)). Raises ValueError if the file is damaged.

    A frame that a killed run left half written is dropped.
    """
    with path.open(encoding="utf-8-sig", newline="") as file:
        header = next(csv.reader(file), [])
        wanted = ("time", *COLUMNS)
        if missing := [column for column in wanted if column not in header]:
            raise ValueError(f"it has no column {missing[0]!r}")
        whole_lines = itertools.takewhile(lambda line: line.endswith("\n"), file)
        columns = [header.index(column) for column in wanted]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # NumPy's "no data"
            table = np.loadtxt(whole_lines, delimiter=",", quotechar='"', comments=None, usecols=columns, ndmin=2)
    frames = len(table) // bodies
    if frames == 0:
        raise ValueError("it holds no whole frame")
    table = table[: frames * bodies].reshape(frames, bodies, len(wanted))
    times = table[:, 0, 0]
    if (table[:, :, 0] != times[:, None]).any() or (np.diff(times) <= 0).any():
        raise ValueError("its rows are missing or out of order")
    return times, table[:, :, 1:]
