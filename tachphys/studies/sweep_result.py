"""How the variants of a sweep ended."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Columns, Floats
from tachphys.results import BodyHistory
from tachphys.results.held_tables import latest
from tachphys.results.joint_history import JOINT_COLUMNS, JointHistory
from tachphys.scene.names import Names
from tachphys.scene.overrides import parse_value
from tachphys.studies.batches import BODY_COLUMNS, Ends
from tachphys.studies.joint_columns import JOINT_HEADINGS
from tachphys.studies.outcomes import JOINTED, outcome
from tachphys.studies.study_folder import reading
from tachphys.studies.sweep_folder import TABLE, children_of, read_sweep_summary
from tachphys.studies.sweep_table import PENDING, read_sweep_table, rows_of


@dataclass(frozen=True, eq=False)
class BodyEnds(BodyHistory):
    """A body in the last frame of each variant. The grid's axes take the place of the frames; NaN is no result."""

    outcome: NDArray[np.str_]
    """Stuck, slid or toppled, or jointed for the child of a joint; empty where there is no result."""
    moved: Floats
    """The straight distance from where it started, in metres."""
    tilt: Floats
    """The furthest that its own z axis had turned in any frame, in degrees."""


class SweepResult:
    """From `tachphys.sweep` or `SweepResult.load`. Arrays have an axis for each varied key, in the order given."""

    def __init__(self, summary: dict[str, Any], ends: Ends, folder: Path | None) -> None:
        self.summary = summary
        """What sweep.json holds."""
        self.folder = folder
        """None for a sweep that was kept in memory."""
        self._shape = tuple(map(len, summary["vary"].values()))
        self._ends = [ends.get(number, PENDING) for number in range(math.prod(self._shape))]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Reads the folder of a sweep that finished, or that was stopped with time to write its table."""
        summary = read_sweep_summary(Path(folder))
        with reading(Path(folder) / latest(Path(folder), TABLE)) as path:
            return cls(
                summary, read_sweep_table(path, summary["bodies"], children_of(summary)), Path(folder).absolute()
            )

    @property
    def values(self) -> dict[str, list[Any]]:
        """The values along each axis, by key."""
        return {key: list(map(parse_value, labels)) for key, labels in self.summary["vary"].items()}

    @property
    def status(self) -> NDArray[np.str_]:
        """Finished, failed, skipped or pending."""
        return np.array([end.status for end in self._ends]).reshape(self._shape)

    @property
    def reason(self) -> NDArray[np.object_]:
        """Why a variant did not finish."""
        return np.array([end.reason for end in self._ends], object).reshape(self._shape)

    @property
    def body_names(self) -> list[str]:
        """Of the bodies that are not fixed, with each `repeat` expanded."""
        return list(self.summary["bodies"])

    def body(self, name: str) -> BodyEnds:
        """One body's outcome, and its position, velocity and so on in the last frame."""
        index = Names(self.body_names).index(name)
        rows, name = self._rows[..., index, :].copy(), self.body_names[index]
        jointed = np.reshape([name in end.joints.values() for end in self._ends], self._shape)
        return BodyEnds(
            **vars(BodyHistory.from_rows(rows)),
            outcome=outcomes(rows, jointed),
            moved=rows[..., -2],
            tilt=rows[..., -1],
        )

    @property
    def joint_names(self) -> list[str]:
        return list(children_of(self.summary))

    def joint(self, name: str) -> JointHistory:
        """One joint's position, velocity, effort, force and torque in the last frame. NaN is no result."""
        return JointHistory.from_rows(self._joint_rows[..., Names(self.joint_names, "joint").index(name), :].copy())

    def table(self) -> Columns:
        """The columns of sweep.csv, as `pandas.DataFrame` takes them: a row for each variant and moving body.

        A key whose values are all numbers gives numbers, and any other gives its text.
        """
        all_names, children = self.body_names, children_of(self.summary)
        variants = [rows_of(end, all_names, children) for end in self._ends]
        counts = [len(places) for *_, places in variants]
        number = np.repeat(np.arange(len(variants)), counts)
        rows = np.full((len(number), len(BODY_COLUMNS)), np.nan)
        joint_rows = np.full((len(number), len(JOINT_COLUMNS)), np.nan)
        for end, (*_, places), first in zip(self._ends, variants, np.cumsum(counts) - counts, strict=True):
            rows[first : first + len(end.rows)] = end.rows
            for row, (_, joint) in enumerate(places if end.joints else (), first):
                if joint is not None:
                    joint_rows[row] = end.joint_rows[joint]
        bodies = np.array(["" if k is None else names[k] for names, _, places in variants for k, _ in places])
        joints = np.array(["" if k is None else names[k] for _, names, places in variants for _, k in places])

        def of_variants(name: str) -> Floats:
            return np.array([getattr(end, name) if end.status == "finished" else np.nan for end in self._ends], float)[
                number
            ]

        keys = {}
        for (key, values), place in zip(self.values.items(), np.unravel_index(number, self._shape), strict=True):
            numeric = all(isinstance(value, int | float) for value in values)
            keys[key] = np.array(values if numeric else self.summary["vary"][key])[place]
        return {
            **keys,
            "status": self.status.ravel()[number],
            "outcome": outcomes(rows, joints != ""),
            "time": of_variants("time"),
            "body": bodies,
            **dict(zip(BODY_COLUMNS, rows.T, strict=True)),
            **{name: of_variants(name) for name in ("max_penetration", "unconverged_steps")},
            "reason": self.reason.ravel()[number],
            "variant": number,
            **(dict(zip(JOINT_HEADINGS, (joints, *joint_rows.T), strict=True)) if children else {}),
        }

    @property
    def _unjointed(self) -> list[str]:
        """The bodies that can stick, slide or topple."""
        children = set(children_of(self.summary).values())
        return [name for name in self.body_names if name not in children]

    @cached_property
    def _joint_rows(self) -> Floats:
        """(*grid, joints, len(JOINT_COLUMNS))."""
        place = {name: index for index, name in enumerate(self.joint_names)}
        rows = np.full((len(self._ends), len(place), len(JOINT_COLUMNS)), np.nan)
        for variant, end in zip(rows, self._ends if place else (), strict=False):
            variant[[place[name] for name in end.joints]] = end.joint_rows
        return rows.reshape(*self._shape, len(place), len(JOINT_COLUMNS))

    @cached_property
    def _rows(self) -> Floats:
        """(*grid, bodies, len(BODY_COLUMNS))."""
        place = {name: index for index, name in enumerate(self.body_names)}
        rows = np.full((len(self._ends), len(place), len(BODY_COLUMNS)), np.nan)
        for variant, end in zip(rows, self._ends, strict=True):
            variant[[place[name] for name in end.names]] = end.rows
        return rows.reshape(*self._shape, len(place), len(BODY_COLUMNS))

    def __repr__(self) -> str:
        place = f"in {self.folder}" if self.folder else "in memory"
        return f"<SweepResult of {' × '.join(map(str, self._shape))} variants, {self.summary['status']}, {place}>"


def outcomes(rows: Floats, jointed: Bools | bool = False) -> NDArray[np.str_]:
    """For an array whose last axis is BODY_COLUMNS."""
    pairs = rows[..., -2:].reshape(-1, 2).tolist()
    found = np.array(["" if math.isnan(pair[0]) else outcome(*pair) for pair in pairs], "U7").reshape(rows.shape[:-1])
    return np.where(jointed & (found != ""), JOINTED, found)
