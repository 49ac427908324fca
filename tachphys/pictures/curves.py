"""The quantities that are plotted against time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.actors import body_colours, body_tables
from tachphys.pictures.recording import Recording
from tachphys.pictures.series import Sizes

DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2))
"""Lines differ in these as well as in colour, so that one stays visible on top of another, and in grey print."""
_MOST_POINTS = 1500


@dataclass(frozen=True)
class Curve:
    label: str
    x: Floats
    y: Floats
    colour: str
    dashes: tuple[float, ...]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    least_top: float = 0.0
    """If not 0, the y axis runs from 0 to at least this, so that rounding error does not look like motion."""


Variants = Sequence[tuple[str, Recording]]


def energy_chart(variants: Variants) -> Chart:
    """The parts of one run's energy, or the total of each of several runs."""
    if len(variants) > 1:
        return Chart("Total energy", "time (s)", "energy (J)", _overlaid(variants, _total_energy))
    recording = variants[0][1]
    curves = [_curve("total", recording.time, _total_energy(recording), 0, palette.INK)]
    for number, (name, energy) in enumerate(recording.series.energy.items()):
        if name != "elastic" or energy.any():
            curves.append(_curve(name, recording.time, energy, number + 1, palette.distinct(number)))
    return Chart("Energy", "time (s)", "energy (J)", curves)


def speed_chart(variants: Variants) -> Chart:
    return _size_chart(variants, "Speed", "speed (m/s)", 1e-3, lambda recording: recording.series.speed)


def force_chart(variants: Variants) -> Chart:
    return _size_chart(variants, "Contact force", "force (N)", 1e-6, lambda recording: recording.series.force)


def path_charts(variants: Variants) -> list[Chart]:
    """The free bodies' centre of mass from the side, across its longer horizontal travel, and from above."""
    paths = [recording.centre_of_mass for _, recording in variants]
    reach = np.ptp(np.vstack(paths), axis=0)
    charts = []
    for view, across, up in (("the side", int(reach[1] > reach[0]), 2), ("above", 0, 1)):
        curves = []
        for number, ((label, _), path) in enumerate(zip(variants, paths, strict=True)):
            kept = path[np.linspace(0, len(path) - 1, min(len(path), _MOST_POINTS)).round().astype(int)]
            curves.append(Curve(label, kept[:, across], kept[:, up], palette.distinct(number), _dashes(number)))
        charts.append(
            Chart(f"Path of the centre of mass, from {view}", f"{'xyz'[across]} (m)", f"{'xyz'[up]} (m)", curves)
        )
    return charts


def _size_chart(
    variants: Variants, title: str, y_label: str, least_top: float, sizes: Callable[[Recording], Sizes]
) -> Chart:
    """The length of a vector: for each body of one run, or else averaged over each run's free bodies."""
    recording = variants[0][1]
    colours, by_table = body_colours(recording.scene), sizes(recording).by_table
    if len(variants) > 1 or not by_table:
        curves = _overlaid(variants, lambda one: sizes(one).mean)
        return Chart(
            title + (", mean by mass" if len(recording.free) > 1 else ""), "time (s)", y_label, curves, least_top
        )
    curves = []
    for spec, bodies in body_tables(recording.scene):
        if spec.name in colours:
            label = spec.name if len(bodies) == 1 else f"{spec.name} (mean of {len(bodies):,})"
            curves.append(_curve(label, recording.time, by_table[spec.name], len(curves), colours[spec.name]))
    return Chart(title, "time (s)", y_label, curves, least_top)


def _total_energy(recording: Recording) -> Floats:
    total: Floats = np.sum(list(recording.series.energy.values()), axis=0)
    return total


def _overlaid(variants: Variants, quantity: Callable[[Recording], Floats]) -> list[Curve]:
    return [
        _curve(label or "all bodies", recording.time, quantity(recording), number, palette.distinct(number))
        for number, (label, recording) in enumerate(variants)
    ]


def _curve(label: str, time: Floats, values: Floats, number: int, colour: str) -> Curve:
    """Thinned to the highest and lowest value of each stretch, so that no impact is lost from a long run."""
    if len(time) > _MOST_POINTS:
        stretches = np.array_split(np.arange(len(time)), _MOST_POINTS // 2)
        peaks = [frames[pick(values[frames])] for frames in stretches for pick in (np.argmin, np.argmax)]
        kept = np.unique([0, *peaks, len(time) - 1])
        time, values = time[kept], values[kept]
    return Curve(label, time, values, colour, _dashes(number))


def _dashes(number: int) -> tuple[float, ...]:
    return DASHES[number % len(DASHES)]
