"""A recording, sorted into trials of the scene's bodies."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.names import plain
from tachphys.scene.table import shown
from tachphys.studies.fitting.headings import STATE
from tachphys.studies.fitting.table import Table, read_table

POSITION, ORIENTATION, VELOCITY, SPIN = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
"""The parts of a state."""
MOST_SAMPLES = 2000
"""Of a trial. A longer one is thinned evenly."""
_UNIT_TOLERANCE = 0.1
_LISTED = 40
File = tuple[str, bytes]
"""A name for messages, and the contents."""


@dataclass(frozen=True)
class Trial:
    name: str
    time: Floats
    """(samples,), rising, by the recording's clock."""
    state: Floats
    """(samples, bodies, len(STATE)), with NaN for what was not recorded."""


@dataclass(frozen=True)
class Recording:
    bodies: list[int]
    """Those that were tracked, by their places in the scene."""
    names: list[str]
    trials: list[Trial]


def read_files(to: Any) -> list[File]:
    """From a path, from columns by name such as a DataFrame holds, or from a list of either."""
    files = []
    for each in to if isinstance(to, list | tuple) and to else [to]:
        if isinstance(each, str | os.PathLike):
            try:
                files.append((os.fspath(each), Path(each).read_bytes()))
            except (OSError, ValueError) as error:
                raise InputError(f"{each}: cannot be read: {getattr(error, 'strerror', error)}.") from None
        elif hasattr(each, "items"):
            files.append(("the recording", _as_csv(each)))
        else:
            raise InputError(f"to must be a CSV file, a dict of columns, or a list of those, not {shown(each)}.")
    return files


def _as_csv(columns: Mapping[str, Any]) -> bytes:
    cells = {name: np.asarray(values).tolist() for name, values in columns.items()}
    lengths = {len(values) for values in cells.values() if isinstance(values, list)}
    if len(lengths) != 1:
        raise InputError(f"The recording's columns must be of one length, not of {sorted(lengths)}.")
    count, text = lengths.pop(), io.StringIO()
    rows = zip(*(values if isinstance(values, list) else [values] * count for values in cells.values()), strict=True)
    csv.writer(text).writerows([list(cells), *rows])
    return text.getvalue().encode(errors="replace")


def _bodies_of(table: Table, scene: Scene, source: str) -> Ints:
    """(rows,): each row's body, or −1 for a fixed one, whose motion is the scene's to give."""
    bodies = scene.expanded_bodies()
    moving = [k for k, body in enumerate(bodies) if body.kind != "fixed"]
    listed = ", ".join(bodies[k].name for k in moving[:_LISTED]) + ", …" * (len(moving) > _LISTED)
    if not moving:
        raise InputError(f"{scene.source}: every body is fixed, so there is no motion to fit.")
    if "body" not in table.labels:
        if len(moving) > 1:
            raise InputError(f"{source} needs a column body, to say which of the scene's it follows: {listed}.")
        return np.full(len(table.time), moving[0])
    exact = {plain(body.name): k for k, body in enumerate(bodies)}
    known = {name.casefold().strip(): k for name, k in exact.items()} | exact
    numbers = {}
    for name in dict.fromkeys(table.labels["body"]):
        spellings = (plain(name), plain(name).removeprefix("'"), plain(name).casefold())
        if not (found := [known[spelling] for spelling in spellings if spelling in known]):
            line = table.lines[table.labels["body"].index(name)]
            raise InputError(f"{source}, line {line}: the scene has no body {name!r}. Those that move are: {listed}.")
        numbers[name] = -1 if bodies[found[0]].kind == "fixed" else found[0]
    if max(numbers.values()) < 0:
        raise InputError(f"{source} follows only fixed bodies. Those that move are: {listed}.")
    return np.array([numbers[name] for name in table.labels["body"]])


def _with_unit_quaternions(table: Table, source: str) -> Table:
    """Zeros stand for a lost marker."""
    state = table.state.copy()
    lengths = np.linalg.norm(state[:, ORIENTATION], axis=1, keepdims=True)
    if len(wrong := np.flatnonzero((np.abs(lengths - 1) > _UNIT_TOLERANCE) & (lengths > 0))):
        raise InputError(
            f"{source}, line {table.lines[wrong[0]]}: qw, qx, qy and qz have the length {lengths[wrong[0], 0]:.3g}. "
            "They must be a unit quaternion."
        )
    state[:, ORIENTATION] /= np.where(lengths > 0, lengths, np.nan)
    return replace(table, state=state)


def _unrounded(time: Floats) -> Floats:
    """Times such as 0.033, 0.067 and 0.1 become the even ones that they were rounded from."""
    lapse, gaps = time - time[0], np.diff(time)
    digits = next((d for d in range(7) if np.abs(time - time.round(d)).max() < 1e-3 * 10.0**-d), None)
    if digits is None or len(time) < 5:
        return time
    usual = gaps[gaps < 1.5 * np.quantile(gaps, 0.25)].mean()
    ticks = np.append(0, np.rint(gaps / usual).cumsum())
    even = np.polyval(np.polyfit(ticks, lapse, 1), ticks)
    is_even = np.abs(even - lapse).max() < min(0.75 * 10.0**-digits, usual / 4) and (np.diff(ticks) > 0).all()
    return time[0] + even if is_even and np.abs(even - lapse).max() > 1e-3 * 10.0**-digits else time


def _trial(name: str, table: Table, rows: Ints, columns: Ints, count: int, source: str) -> Trial:
    """`columns` has each row's place among the `count` tracked bodies."""
    time, places = np.unique(table.time[rows], return_inverse=True)
    state = np.full((len(time), count, len(STATE)), np.nan)
    state[places, columns] = table.state[rows]
    kept = state[places, columns, POSITION]
    if len(clashes := np.flatnonzero((np.nan_to_num(kept) != np.nan_to_num(table.state[rows, POSITION])).any(1))):
        same = rows[(places == places[clashes[0]]) & (columns == columns[clashes[0]])]
        raise InputError(
            f"{source}, lines {table.lines[same[0]]} and {table.lines[same[-1]]}: one body is in two places at the "
            f"time {table.time[same[0]]:g}. Tell trials apart by a column trial, or save the times with more digits."
        )
    stride = -(-len(time) // MOST_SAMPLES)
    return Trial(name, _unrounded(time)[::stride], state[::stride])


def _natural(name: str) -> list[Any]:
    return [(len(part), part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]


def _trial_rows(table: Table, bodies: Ints) -> Iterator[tuple[str, Ints]]:
    """In the order of their names, so that the order of the rows changes nothing."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(table.labels.get("trial", [""] * len(bodies))):
        if bodies[row] >= 0:
            rows.setdefault(re.sub(r"^([0-9]+)[.,]0+$", r"\1", name), []).append(row)
    return ((name, np.array(rows[name])) for name in sorted(rows, key=_natural))


def read_recording(files: Sequence[File], scene: Scene) -> Recording:
    """Each file holds trials of its own."""
    tables = [(source, _with_unit_quaternions(read_table(data, source), source)) for source, data in files]
    numbers = [_bodies_of(table, scene, source) for source, table in tables]
    bodies = sorted(set(np.concatenate(numbers).tolist()) - {-1})
    trials = []
    for (source, table), of_rows in zip(tables, numbers, strict=True):
        for name, rows in _trial_rows(table, of_rows):
            name = f"{Path(source).stem} {name}".strip() if len(files) > 1 else name
            trials.append(_trial(name, table, rows, np.searchsorted(bodies, of_rows[rows]), len(bodies), source))
    if not (trials := [trial for trial in trials if len(trial.time) > 1]):
        raise InputError(f"{files[0][0]}: no trial has more than one time, so there is no motion to fit.")
    specs = scene.expanded_bodies()
    return Recording(bodies, [specs[k].name for k in bodies], trials)
