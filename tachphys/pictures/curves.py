"""The quantities that are plotted against time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.actors import body_colours, body_tables
from tachphys.pictures.recording import Recording

DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2))
"""Lines differ in these as well as in colour, so that one stays visible on top of another, and in grey print."""
MOST_POINTS = 1500
"""That are drawn of a curve."""


@dataclass(frozen=True)
class Curve:
    label: str
    x: Floats
    y: Floats
    colour: str
    dashes: tuple[float, ...]

    def thinned(self, most: int) -> tuple[Floats, Floats]:
        """x and y at about `most` points: the highest and lowest of each stretch, so that no impact is lost."""
        if len(self.x) <= most:
            return self.x, self.y
        stretches, known = np.array_split(np.arange(len(self.x)), max(most // 2, 1)), np.nan_to_num(self.y)
        peaks = [frames[pick(known[frames])] for frames in stretches for pick in (np.argmin, np.argmax)]
        kept = np.unique([0, *peaks, len(self.x) - 1])
        return self.x[kept], self.y[kept]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    least_top: float = 0.0
    """If not 0, the y axis runs from 0 to at least this, so that rounding error does not look like motion."""
    note: str = ""
    """What a reader must know not to misread it."""
    least_span: float = 0.0
    """Of the y axis, for a quantity with a sign."""


Variants = Sequence[tuple[str, Recording]]


def energy_chart(variants: Variants) -> Chart:
    """The parts of one run's energy, or the total of each of several runs."""
    if len(variants) > 1:
        totals = [_total_energy(recording) for _, recording in variants]
        return Chart("Total energy", "time (s)", "energy (J)", overlaid(variants, totals))
    recording = variants[0][1]
    curves = [Curve("total", recording.time, _total_energy(recording), palette.INK, dashes(0))]
    for number, (name, energy) in enumerate(recording.series.energy.items()):
        if name != "elastic" or energy.any():
            curves.append(Curve(name, recording.time, energy, palette.distinct(number), dashes(number + 1)))
    return Chart("Energy", "time (s)", "energy (J)", curves)


def speed_chart(variants: Variants) -> Chart:
    """For each body of one run, or else averaged over each run's free bodies."""
    recording, title = variants[0][1], "Speed"
    colours, by_table = body_colours(recording.scene), recording.series.sizes["velocity"].by_table
    if len(variants) > 1 or not colours or not colours.keys() <= by_table.keys():
        curves = overlaid(variants, [one.series.sizes["velocity"].of_free for _, one in variants])
        title += ", mean by mass" if len(recording.free) > 1 else ""
    else:
        curves = []
        for spec, bodies in body_tables(recording.scene):
            if spec.name in colours:
                label = spec.name if len(bodies) == 1 else f"{spec.name} (mean of {len(bodies):,})"
                curves.append(
                    Curve(label, recording.time, by_table[spec.name], colours[spec.name], dashes(len(curves)))
                )
    return Chart(title, "time (s)", "speed (m/s)", curves, 1e-3)


def path_charts(variants: Variants) -> list[Chart]:
    """The free bodies' centre of mass from the side, across its longer horizontal travel, and from above."""
    paths = [recording.centre_of_mass for _, recording in variants]
    reach = np.ptp(np.vstack(paths), axis=0)
    charts = []
    for view, across, up in (("the side", int(reach[1] > reach[0]), 2), ("above", 0, 1)):
        curves = []
        for number, ((label, _), path) in enumerate(zip(variants, paths, strict=True)):
            kept = path[np.linspace(0, len(path) - 1, min(len(path), MOST_POINTS)).round().astype(int)]
            curves.append(Curve(label, kept[:, across], kept[:, up], palette.distinct(number), dashes(number)))
        charts.append(
            Chart(f"Path of the centre of mass, from {view}", f"{'xyz'[across]} (m)", f"{'xyz'[up]} (m)", curves)
        )
    return charts


def _total_energy(recording: Recording) -> Floats:
    total: Floats = np.sum(list(recording.series.energy.values()), axis=0)
    return total


def overlaid(variants: Variants, values: Sequence[Floats]) -> list[Curve]:
    """A curve for each variant."""
    return [
        Curve(label or "all bodies", recording.time, own, palette.distinct(number), dashes(number))
        for number, ((label, recording), own) in enumerate(zip(variants, values, strict=True))
    ]


def dashes(number: int) -> tuple[float, ...]:
    return DASHES[number % len(DASHES)]
