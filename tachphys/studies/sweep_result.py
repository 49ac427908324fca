"""How the variants of a sweep ended."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Columns, Floats, Ints
from tachphys.errors import InputError
from tachphys.results import BodyHistory
from tachphys.results.held_tables import latest
from tachphys.results.joint_history import JOINT_COLUMNS, JointHistory
from tachphys.scene.names import Names
from tachphys.scene.overrides import parse_value
from tachphys.studies.batches import BODY_COLUMNS, Ends
from tachphys.studies.joint_columns import JOINT_HEADINGS
from tachphys.studies.outcomes import JOINTED, outcome
from tachphys.studies.study_folder import reading
from tachphys.studies.sweep_folder import POSE_COLUMNS, TABLE, children_of, read_sweep_summary
from tachphys.studies.sweep_table import PENDING, last_headings, last_values, no_value, read_sweep_table, rows_of

_FATES = (
    ("at_rest", "at_rest", False),
    ("slip", "slip", np.nan),
    ("verdict", "verdicts", np.array("", "U7")),
    ("pose", "poses", 0),
)
"""A field of `BodyEnds`, that of `VariantEnd` from which it comes, and what stands for no result."""


@dataclass(frozen=True, eq=False)
class BodyEnds(BodyHistory):
    """A body in the last frame of each variant. The grid's axes take the place of the frames; NaN is no result."""

    outcome: NDArray[np.str_]
    """Stuck, slid or toppled, or jointed for the child of a joint; empty where there is no result."""
    moved: Floats
    """The straight distance from where it started, in metres."""
    tilt: Floats
    """The furthest that its own z axis had turned in any frame, in degrees."""
    at_rest: Bools
    """Whether it had come to rest, on the ground or on what carries it. False where there is no result."""
    slip: Floats
    """How far it slipped on what carries it, in metres. NaN for particles."""
    verdict: NDArray[np.str_]
    """Like `outcome`, but against what carries it: it may also be carried, rolled or moved."""
    pose: Ints
    """Its pose in `SweepResult.poses`, or 0 if it has none."""


class SweepResult:
    """From `tachphys.sweep` or `SweepResult.load`.

    Arrays have an axis for each varied key, in the order given. Those of a random sweep have one, of its samples.
    """

    def __init__(self, summary: dict[str, Any], ends: Ends, folder: Path | None) -> None:
        self.summary = summary
        """What sweep.json holds."""
        self.folder = folder
        """None for a sweep that was kept in memory."""
        self._shape = (summary["samples"],) if "samples" in summary else tuple(map(len, summary["vary"].values()))
        self._ends = [ends.get(number, PENDING) for number in range(math.prod(self._shape))]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Reads the folder of a sweep that finished, or that was stopped with time to write its table."""
        summary = read_sweep_summary(Path(folder))
        with reading(Path(folder) / latest(Path(folder), TABLE)) as path:
            return cls(summary, read_sweep_table(path, summary), Path(folder).absolute())

    @property
    def values(self) -> dict[str, list[Any]]:
        """The values along each axis, or those of each sample, by key."""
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
            **{field: values[..., index].copy() for field, values in self._fates.items()},
        )

    def measure(self, text: str) -> NDArray[Any]:
        """One of the measures that the sweep was asked for: numbers with NaN for no result, or words."""
        known = self.summary.get("measures", [])
        if not known:
            raise InputError(f"This sweep kept no measures. Run it again with measures=[{text!r}].")
        text = known[Names(known, "measure").index(str(text).strip())]
        return np.array([end.measures.get(text, no_value(text)) for end in self._ends]).reshape(self._shape)

    def poses(self) -> Columns:
        """The columns of poses.csv, with each pose's `body` and the way that is `down` in its axes, (poses, 3)."""
        if "poses" not in self.summary:
            raise InputError("This sweep has no poses. They come of a free body's orientation=random, once it ends.")
        found = self.summary["poses"]
        columns = {name: np.array([pose[name] for pose in found]) for name in (*POSE_COLUMNS, "body", "down")}
        return columns | {"down": columns["down"].reshape(-1, 3)}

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
        for (key, values), place in zip(self.values.items(), self._places(number), strict=True):
            numeric = all(isinstance(value, int | float) for value in values)
            keys[key] = np.array(values if numeric else self.summary["vary"][key])[place]
        last = [
            last_values(self.summary, end, body)
            for end, (*_, places) in zip(self._ends, variants, strict=True)
            for body, _ in places
        ]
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
            **dict(zip(last_headings(self.summary), map(np.array, zip(*last, strict=True)), strict=True)),
        }

    def _places(self, numbers: Any) -> Sequence[Any]:
        """Which of each key's values some variants have."""
        is_random = "samples" in self.summary
        return [numbers] * len(self.summary["vary"]) if is_random else np.unravel_index(numbers, self._shape)

    @cached_property
    def _fates(self) -> dict[str, NDArray[Any]]:
        """(*grid, bodies) each, by the field of `BodyEnds`."""
        place = {name: index for index, name in enumerate(self.body_names)}
        found = {}
        for field, own, blank in _FATES:
            values = np.full((len(self._ends), len(place)), blank)
            known = [(number, end) for number, end in enumerate(self._ends) if getattr(end, own)]
            variants = np.array([number for number, end in known for _ in end.names], int)
            bodies = np.array([place[name] for _, end in known for name in end.names], int)
            values[variants, bodies] = [value for _, end in known for value in getattr(end, own)]
            found[field] = values.reshape(*self._shape, len(place))
        return found

    @cached_property
    def _verdicts(self) -> NDArray[np.str_]:
        """(*grid, bodies), with the outcome where an older sweep has no verdict."""
        return np.where(self._fates["verdict"] == "", outcomes(self._rows), self._fates["verdict"])

    @cached_property
    def _moving(self) -> Bools:
        """(*grid, bodies): known not to have come to rest."""
        return np.asarray((self._fates["verdict"] != "") & ~self._fates["at_rest"])

    @property
    def _judged(self) -> list[int]:
        """The places of the bodies that can stick, slide or topple: neither jointed, nor dropped at random."""
        others = {*children_of(self.summary).values(), *self.summary.get("dropped", ())}
        return [index for index, name in enumerate(self.body_names) if name not in others]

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
