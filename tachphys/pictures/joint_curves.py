"""The plots of joints: their positions, and their motors' efforts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.curves import Chart, Curve, Variants, dashes
from tachphys.pictures.recording import Recording
from tachphys.results.joint_history import JOINT_COLUMNS, joint_units

_COLUMNS = [JOINT_COLUMNS.index(name) for name in ("position", "effort")]
_IN_A_CHART = len(palette.DISTINCT)
_MOST_JOINTS, _MOST_COMPARED = 5 * _IN_A_CHART, 6
"""Of one run, and of a comparison, where each joint has charts of its own."""


@dataclass(frozen=True)
class JointCharts:
    charts: list[Chart]
    shown: int
    joints: int
    """All but the welds, which have neither a position nor an effort."""

    @classmethod
    def of(cls, variants: Variants, most: int | None = None) -> Self:
        """Of the joints that move or push the most, in the scene's order."""
        types = {joint["name"]: joint["type"] for _, one in variants for joint in one.result._joints}
        types = {name: kind for name, kind in types.items() if kind != "weld"}
        most = most or (_MOST_JOINTS if len(variants) == 1 else _MOST_COMPARED)
        names = list(types) if len(types) <= most else _busiest(variants, types, most)
        readings = [_readings(recording, names) for _, recording in variants] if names else []
        charts = []
        if len(variants) > 1:
            for name in names:
                lines = [
                    (label, one.time, own.get(name), number)
                    for number, ((label, one), own) in enumerate(zip(variants, readings, strict=True))
                ]
                charts += _pair_of_charts(name, joint_units(types[name]), lines)
        else:
            for units in dict.fromkeys(joint_units(types[name]) for name in names):
                alike = [name for name in names if joint_units(types[name]) == units]
                for start in range(0, len(alike), _IN_A_CHART):
                    group = enumerate(alike[start : start + _IN_A_CHART])
                    lines = [(name, variants[0][1].time, readings[0][name], number) for number, name in group]
                    charts += _pair_of_charts("", units, lines)
        return cls(charts, len(names), len(types))

    @property
    def note(self) -> str:
        busiest = f"Of {self.joints:,} joints, these {self.shown} move or push the most. The rest are in joints.csv."
        return busiest if self.shown < self.joints else ""


def _pair_of_charts(
    joint: str, units: tuple[str, str], lines: Sequence[tuple[str, Floats, Floats | None, int]]
) -> list[Chart]:
    """Each line has a label, times, (frames, 2) readings and a number for its style. An effort of 0 is left out."""
    charts = []
    for column, (quantity, unit) in enumerate(zip(("position", "effort"), units, strict=True)):
        curves = [
            Curve(label, time, values[:, column], palette.distinct(number), dashes(number))
            for label, time, values, number in lines
            if values is not None and (joint or quantity == "position" or values[:, column].any())
        ]
        if quantity == "position" or any(curve.y.any() for curve in curves):
            title = f"{joint}: {quantity}" if joint else ("Joint position", "Motor effort")[column]
            least_span = 1e-4 if quantity == "position" else 0.0
            charts.append(Chart(title, "time (s)", f"{quantity} ({unit})", curves, least_span=least_span))
    return charts


def _readings(recording: Recording, names: Sequence[str]) -> dict[str, Floats]:
    """(frames, 2) for each of these joints that the run has."""
    places = {name: k for k, name in enumerate(recording.result.joint_names) if name in names}
    if not places:
        return {}
    blocks = [block[:, list(places.values())][..., _COLUMNS] for block in recording.result._joint_blocks()]
    return dict(zip(places, np.concatenate(blocks).swapaxes(0, 1), strict=True))


def _busiest(variants: Variants, types: dict[str, str], count: int) -> list[str]:
    """Each is measured against the greatest among joints of its units."""
    activity = {name: np.zeros(2) for name in types}
    for _, recording in variants:
        result = recording.result
        start = result._joints_at(0)[:, _COLUMNS] * [1, 0]
        sizes = [np.abs(block[..., _COLUMNS] - start).max(0) for block in result._joint_blocks()]
        for name, size in zip(result.joint_names, np.max(sizes, 0) if sizes else (), strict=True):
            if name in activity:
                activity[name] = np.fmax(activity[name], size)
    tops: dict[tuple[str, str], Floats] = {}
    for name, size in activity.items():
        units = joint_units(types[name])
        tops[units] = np.fmax(tops.get(units, 1e-12), size)
    chosen = sorted(types, key=lambda name: -(activity[name] / tops[joint_units(types[name])]).sum())[:count]
    return [name for name in types if name in chosen]
