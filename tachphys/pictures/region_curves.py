"""The plots of regions: the mass in each, and the flow into it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.curves import Chart, Curve, Variants, dashes
from tachphys.pictures.recording import Recording
from tachphys.pictures.regions import region_colours

_IN_A_CHART = len(palette.REGIONS)
_MOST_REGIONS, _MOST_COMPARED = 6 * _IN_A_CHART, 6
"""Of one run, and of a comparison, where each region has charts of its own."""
_WINDOWS = 20
"""Grains arrive one by one, so a flow is averaged over about this fraction of the run."""


@dataclass(frozen=True)
class RegionCharts:
    charts: list[Chart]
    note: str

    @classmethod
    def of(cls, variants: Variants, most: int | None = None) -> Self:
        """Of the first `most` regions."""
        every = list(dict.fromkeys(region.name for _, one in variants for region in one.scene.regions))
        names = every[: most or (_MOST_REGIONS if len(variants) == 1 else _MOST_COMPARED)]
        charts = []
        if len(variants) > 1:
            for name in names:
                lines = [(label, one, name, palette.distinct(k)) for k, (label, one) in enumerate(variants)]
                charts += _pair_of_charts(name, [line for line in lines if name in region_colours(line[1].scene)])
        else:
            recording = variants[0][1]
            lines = [(name, recording, name, colour) for name, colour in region_colours(recording.scene).items()]
            for start in range(0, len(names), _IN_A_CHART):
                charts += _pair_of_charts("", lines[: len(names)][start : start + _IN_A_CHART])
        note = f"These are the first {len(names)} of {len(every):,} regions. The rest are in regions.csv."
        return cls(charts, note if len(names) < len(every) else "")


def _pair_of_charts(region: str, lines: list[tuple[str, Recording, str, str]]) -> list[Chart]:
    """Each line has a label, a run, the name of one of its regions and a colour."""
    removes = [any(one.remove for one in run.scene.regions if one.name == name) for _, run, name, _ in lines]
    masses, flows, merged = [], [], bool(region) and all(removes)
    for number, (label, recording, name, colour) in enumerate(lines):
        history, time = recording.result.region(name), recording.time
        mass = history.mass + history.removed
        marked = f"{label} (removed)" if removes[number] and not merged else label
        masses.append(Curve(marked, time, mass, colour, dashes(number)))
        flows.append(Curve(label, time, flow(time, mass), colour, dashes(number)))
    titles = "Mass in a region", "Net flow into a region"
    if region:
        titles = f"{region}: mass{' removed' * merged}", f"{region}: net flow in"
    averaged = "What enters less what leaves, averaged over a twentieth of the run, and at least two frames."
    return [
        Chart(titles[0], "time (s)", "mass (kg)", masses, 1e-12),
        Chart(titles[1], "time (s)", "flow (kg/s)", flows, note=averaged, least_span=1e-12),
    ]


def flow(time: Floats, mass: Floats) -> Floats:
    """The rate at which `mass` grows, over a window about each frame that is cut short at the ends of the run."""
    frames, half = np.arange(len(time)), max(round(len(time) / _WINDOWS / 2), 1)
    before, after = np.maximum(frames - half, 0), np.minimum(frames + half, len(time) - 1)
    rate: Floats = (mass[after] - mass[before]) / np.where(after > before, time[after] - time[before], 1)
    return rate
