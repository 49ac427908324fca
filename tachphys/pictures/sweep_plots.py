"""sweep.png: curves along one varied key, and maps over two or more."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.curves import DASHES
from tachphys.pictures.plots import plot_style
from tachphys.pictures.sweep_axes import (
    COLOURS,
    VERDICT_COLOURS,
    axis_title,
    colours_of,
    label_reading,
    label_ticks,
    save_one_above_another,
    short,
)
from tachphys.pictures.sweep_data import SweepData, setting
from tachphys.pictures.sweep_maps import SHADES, cell_edges, draw_key, draw_maps, draw_verdicts, map_axes
from tachphys.pictures.ticks import numbers_in, rounded, what_differs

_MOST_CURVES = 5


def write_sweep_plot(data: SweepData, path: Path) -> None:
    if not data.bodies and not data.readings:
        nothing = np.full((*data.moved.shape[:-1], 1), np.nan)
        data = SweepData(data.title, data.labels, ["no moving body"], np.full(nothing.shape, ""), nothing, nothing)
    for key, labels in list(data.labels.items()):
        if len(labels) == 1 and len(data.labels) > 1:
            data = replace(data.at(key, 0), title=f"{data.title}, {setting(key, labels, 0)}")
        elif (numbers := numbers_in(what_differs(labels)[0])) is not None:
            data = data.along(key, np.argsort(numbers, kind="stable").tolist())
    with plot_style():
        drawings = [_draw_curves if len(data.labels) == 1 else draw_maps] * bool(data.bodies)
        figures = []
        for draw in drawings + [_draw_readings] * bool(data.readings):
            figures.append(figure := Figure(layout="constrained"))
            title = short(data.title, 70) + draw(figure, data)
            figure.suptitle(title, x=0.01, horizontalalignment="left", fontweight="bold")
        save_one_above_another(figures, path)


def _draw_readings(figure: Figure, data: SweepData) -> str:
    """A curve or a map for each. Keys beyond the two with the most values are held at their middle ones."""
    note = ""
    for key in sorted(data.labels, key=lambda key: -len(data.labels[key]))[2:]:
        middle = len(data.labels[key]) // 2
        note, data = f"{note}, {setting(key, data.labels[key], middle)}", data.at(key, middle)
    columns = min(len(data.readings), 2)
    rows = math.ceil(len(data.readings) / columns)
    figure.set_size_inches(8 if len(data.labels) == 1 else 4.7 * columns + 1.2, 0.6 + rows * (1.6 + len(data.labels)))
    for number, reading in enumerate(data.readings):
        axes, words = figure.add_subplot(rows, columns, number + 1), reading.words
        if len(data.labels) == 2:
            map_axes(axes, data, [reading.title])
            shades: dict[str, Any] = {"cmap": SHADES}
            if words:
                colours = ListedColormap(list(colours_of(words).values())).with_extremes(bad=COLOURS[""])
                shades = {"cmap": colours, "vmin": -0.5, "vmax": len(words) - 0.5}
            cells = axes.pcolormesh(*cell_edges(data), reading.values.T, **shades)
            bar = figure.colorbar(cells, ax=axes, label=reading.quantity)
            if words:
                bar.set_ticks(range(len(words)), labels=words)
            continue
        places, scale = _places(what_differs(*data.labels.values())[0])
        marker, line = "." if len(places) <= 80 or words else "", "" if words else "-"
        axes.plot(places, reading.values, color=palette.INK, marker=marker, linestyle=line, linewidth=1.3)
        axes.set_title(short(reading.title, 42), loc="left", fontsize="medium")
        label_reading(axes.yaxis, reading)
        _label_key_axis(axes, data, scale, 6)
    return note


def _label_key_axis(axes: Axes, data: SweepData, scale: str | None, most_ticks: int) -> None:
    """The x axis of a curve along the one key."""
    ((key, labels),) = data.labels.items()
    labels, form = what_differs(labels)
    axes.set(xlabel=axis_title(key, form), xscale=scale or "linear")
    if scale == "log":  # Matplotlib's own labels need mathematical text, which is off for the sake of users' names.
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    if scale is None:
        label_ticks(axes.xaxis, rounded(labels), most_ticks)


def _draw_curves(figure: Figure, data: SweepData) -> str:
    """Under a strip of outcomes. Returns a note on what is left out."""
    labels, count = what_differs(*data.labels.values())[0], len(data.bodies)
    strip_height = min(0.15 + 0.22 * count, 3)
    curves = {"distance moved (m)": data.moved, "greatest tilt (°)": data.tilt}
    if data.slip is not None and np.isfinite(data.slip).any():
        curves = {"distance moved (m)": data.moved, "slip (m)": data.slip} | curves
    figure.set_size_inches(8, 1.4 + 2.1 * len(curves) + strip_height)
    strip, *panels = figure.subplots(1 + len(curves), sharex=True, height_ratios=[strip_height, *[2.1] * len(curves)])
    distance, turn = panels[0], panels[-1]
    places, scale = _places(labels)
    edges = np.exp(_edges(np.log(places))) if scale == "log" else _edges(places)
    draw_verdicts(strip, [edges, np.arange(count + 1) - 0.5], data.outcome, data.moving)
    strip.grid(False)
    strip.invert_yaxis()
    label_ticks(strip.yaxis, [short(name, 18) for name in data.bodies], 14)
    for axes, (label, values) in zip(panels, curves.items(), strict=True):
        if count > _MOST_CURVES:
            axes.fill_between(places, np.fmin.reduce(values, 1), np.fmax.reduce(values, 1), color=palette.RULE)
            known = np.isfinite(values).sum(axis=1)
            mean = np.nansum(values, axis=1) / np.where(known, known, np.nan)
            axes.plot(places, mean, color=palette.INK, marker=".")
        for body in range(count if count <= _MOST_CURVES else 0):
            axes.plot(places, values[:, body], color=palette.MUTED_INK, dashes=DASHES[body], linewidth=1.3)
            colours = [VERDICT_COLOURS[outcome] for outcome in data.outcome[:, body]]
            size, rim = (34, 0.5) if len(places) <= 80 else (8, 0)
            axes.scatter(places, values[:, body], size, colours, edgecolors=palette.INK, linewidths=rim, zorder=3)
        top = max(axes.get_ylim()[1], 1 if axes is turn else 1e-3)  # Rounding error should not look like motion.
        axes.set(ylabel=label, ylim=(-0.04 * top, 1.04 * top))
    if 1 < count <= _MOST_CURVES:
        legend = distance.legend(distance.get_lines(), ["x"] * count, frameon=False)
        for text, name in zip(legend.get_texts(), data.bodies, strict=True):
            text.set_text(short(name, 30))  # Afterwards, as Matplotlib drops a label that starts with an underscore.
    _label_key_axis(turn, data, scale, 12)
    turn.set_xlim(*edges[[0, -1]])
    draw_key(figure, data)
    return f": the mean and range of {count:,} bodies" if count > _MOST_CURVES else ""


def _places(labels: Sequence[str]) -> tuple[Floats, str | None]:
    """Where sorted values go along an axis, and its scale. None spaces them evenly, as no scale suits them."""
    numbers = numbers_in(labels)
    if numbers is not None and len(labels) > 1 and np.isfinite(numbers).all() and (steps := np.diff(numbers)).min() > 0:
        if 0 < 50 * numbers[0] < numbers[-1] and steps.max() > 8 * steps.min():
            return numbers, "log"
        if steps.max() < 50 * steps.min():
            return numbers, "linear"
    return np.arange(len(labels), dtype=float), None


def _edges(places: Floats) -> Floats:
    if len(places) == 1:
        return np.array([places[0] - 0.5, places[0] + 0.5])
    middles = (places[1:] + places[:-1]) / 2
    return np.concatenate([[2 * places[0] - middles[0]], middles, [2 * places[-1] - middles[-1]]])
