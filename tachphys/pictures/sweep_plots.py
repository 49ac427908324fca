"""sweep.png: curves along one varied key, and maps over two or more."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats
from tachphys.pictures import palette
from tachphys.pictures.curves import DASHES
from tachphys.pictures.plots import plot_style
from tachphys.pictures.sweep_axes import (
    COLOURS,
    STILL_MOVING,
    VERDICT_COLOURS,
    Reading,
    axis_title,
    colours_of,
    label_reading,
    label_ticks,
    save_one_above_another,
    short,
)
from tachphys.pictures.ticks import numbers_in, round_ticks, rounded, what_differs

_MOST_MAPS, _MOST_BODY_MAPS, _MOST_CURVES = 24, 12, 5
_MOVING = "still moving"
_SHADES = colormaps["viridis"].with_extremes(bad=COLOURS[""])


@dataclass(frozen=True)
class SweepData:
    """Arrays are (*grid, bodies), with an empty outcome and NaN where there is no result."""

    title: str
    labels: Mapping[str, Sequence[str]]
    """The values of each key, as text."""
    bodies: Sequence[str]
    outcome: NDArray[np.str_]
    """Or the verdict, which may be one of more words."""
    moved: Floats
    tilt: Floats
    slip: Floats | None = None
    moving: Bools | None = None
    """Whether a body had not come to rest."""
    readings: Sequence[Reading] = ()

    def along(self, key: str, places: Sequence[int]) -> Self:
        """With only these values of a key, in this order."""
        axis = list(self.labels).index(key)
        labels = {**self.labels, key: [self.labels[key][place] for place in places]}
        return self._taken(labels, places, axis)

    def at(self, key: str, place: int) -> Self:
        """Without the key's axis."""
        labels = {other: values for other, values in self.labels.items() if other != key}
        return self._taken(labels, place, list(self.labels).index(key))

    def _taken(self, labels: Mapping[str, Sequence[str]], places: Any, axis: int) -> Self:
        arrays = {name: each.take(places, axis) for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        readings = [replace(each, values=each.values.take(places, axis)) for each in self.readings]
        return replace(self, labels=labels, readings=readings, **arrays)


def write_sweep_plot(data: SweepData, path: Path) -> None:
    if not data.bodies and not data.readings:
        nothing = np.full((*data.moved.shape[:-1], 1), np.nan)
        data = SweepData(data.title, data.labels, ["no moving body"], np.full(nothing.shape, ""), nothing, nothing)
    for key, labels in list(data.labels.items()):
        if len(labels) == 1 and len(data.labels) > 1:
            data = replace(data.at(key, 0), title=f"{data.title}, {_setting(key, labels, 0)}")
        elif (numbers := numbers_in(what_differs(labels)[0])) is not None:
            data = data.along(key, np.argsort(numbers, kind="stable").tolist())
    with plot_style():
        drawings = [_draw_curves if len(data.labels) == 1 else _draw_maps] * bool(data.bodies)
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
        note, data = f"{note}, {_setting(key, data.labels[key], middle)}", data.at(key, middle)
    columns = min(len(data.readings), 2)
    rows = math.ceil(len(data.readings) / columns)
    figure.set_size_inches(8 if len(data.labels) == 1 else 4.7 * columns + 1.2, 0.6 + rows * (1.6 + len(data.labels)))
    for number, reading in enumerate(data.readings):
        axes, words = figure.add_subplot(rows, columns, number + 1), reading.words
        if len(data.labels) == 2:
            _map_axes(axes, data, [reading.title])
            shades: dict[str, Any] = {"cmap": _SHADES}
            if words:
                colours = ListedColormap(list(colours_of(words).values())).with_extremes(bad=COLOURS[""])
                shades = {"cmap": colours, "vmin": -0.5, "vmax": len(words) - 0.5}
            cells = axes.pcolormesh(*_cells(data), reading.values.T, **shades)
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
    _draw_verdicts(strip, [edges, np.arange(count + 1) - 0.5], data.outcome, data.moving)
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
    _draw_key(figure, data)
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


def _draw_maps(figure: Figure, data: SweepData) -> str:
    """Over the two keys with the most values, for each body and each combination of the other keys."""
    longest = sorted(data.labels, key=lambda key: -len(data.labels[key]))[:2]
    others = [key for key in data.labels if key not in longest]
    as_shares = len(data.bodies) > _MOST_BODY_MAPS
    alone = not others and len(data.bodies) == 1
    words = [word for word in VERDICT_COLOURS if word and (word in COLOURS or (data.outcome == word).any())]
    words += [_MOVING] * bool(data.moving is not None and data.moving.any())
    each = len(words) if as_shares else 2 if alone else len(data.bodies)
    combinations = list(itertools.product(*(range(len(data.labels[key])) for key in others)))
    chosen = np.linspace(0, len(combinations) - 1, min(len(combinations), _MOST_MAPS // each)).round().astype(int)
    count = each * len(chosen)
    columns = each if others and 1 < each <= 6 else count if count <= 3 else min(math.ceil(math.sqrt(count)), 4)
    if each == 1 and others and len(chosen) == len(combinations) and 1 < len(data.labels[others[-1]]) <= 6:
        columns = len(data.labels[others[-1]])
    rows, side = math.ceil(count / columns), 5 if count <= 2 else 3.6
    figure.set_size_inches(side * columns + 0.6, 0.88 * side * rows + 0.7)
    panels = (figure.add_subplot(rows, columns, number + 1) for number in range(count))
    for combination in (combinations[k] for k in chosen):
        part, settings = data, []
        for key, place in zip(others, combination, strict=True):
            part = part.at(key, place)
            settings.append(_setting(key, data.labels[key], place))
        if as_shares:
            _draw_shares(figure, {word: next(panels) for word in words}, part, settings)
            continue
        for body, name in enumerate(data.bodies):
            axes = _map_axes(next(panels), part, [name, *settings])
            _draw_verdicts(
                axes, _cells(part), part.outcome[..., body], None if part.moving is None else part.moving[..., body]
            )
        if alone:
            _draw_distances(figure, next(panels), part)
    if not as_shares:
        _draw_key(figure, data)
    return f": {len(chosen)} of {len(combinations):,} combinations" if len(chosen) < len(combinations) else ""


def _draw_distances(figure: Figure, axes: Axes, data: SweepData) -> None:
    """The slip, if the body was carried or rolled anywhere."""
    title, distances = "distance moved (m)", data.moved
    if data.slip is not None and np.isfinite(data.slip).any() and np.isin(data.outcome, ("carried", "rolled")).any():
        title, distances = "slip (m)", data.slip
    moved = np.maximum(distances[..., 0], 1e-4)
    scale = LogNorm(1e-4, float(np.nan_to_num(moved).max(initial=1e-2)))
    _map_axes(axes, data, [title])
    cells = axes.pcolormesh(*_cells(data), moved.T, norm=scale, cmap=_SHADES)
    figure.colorbar(cells, ax=axes, extend="min", format="%g").minorticks_off()


def _draw_shares(figure: Figure, panels: dict[str, Axes], data: SweepData, settings: list[str]) -> None:
    known = (data.outcome != "").sum(axis=-1)
    for outcome, axes in panels.items():
        chosen = data.moving if outcome == _MOVING and data.moving is not None else data.outcome == outcome
        share = 100 * chosen.sum(axis=-1) / np.where(known, known, np.nan)
        _map_axes(axes, data, [outcome, *settings])
        cells = axes.pcolormesh(*_cells(data), share.T, vmin=0, vmax=100, cmap=_SHADES)
    figure.colorbar(cells, ax=axes, label=f"% of {len(data.bodies):,} bodies")


def _map_axes(axes: Axes, data: SweepData, title: list[str]) -> Axes:
    """Cells are of one size whatever their values, which may be words, infinite or decades apart."""
    for axis, (key, labels) in zip((axes.xaxis, axes.yaxis), data.labels.items(), strict=True):
        labels, form = what_differs(labels)
        axis.set_label_text(axis_title(key, form))
        if ticks := round_ticks(labels):
            axis.set_ticks(*ticks)
        else:
            label_ticks(axis, rounded(labels), 8)
    axes.grid(False)
    axes.set_title("\n".join(short(line, 42) for line in title), loc="left", fontsize="medium")
    return axes


def _draw_key(figure: Figure, data: SweepData) -> None:
    shown = [word for word in VERDICT_COLOURS if (word and word in COLOURS) or (data.outcome == word).any()]
    handles: list[Artist] = [Patch(facecolor=VERDICT_COLOURS[word], label=word or "no result") for word in shown]
    if data.moving is not None and data.moving.any():
        handles.append(Patch(label=_MOVING, fill=False, hatch="////", edgecolor=palette.MUTED_INK, linewidth=0))
    figure.legend(handles=handles, loc="outside lower left", ncols=5, frameon=False, handlelength=1.4)


def _draw_verdicts(axes: Axes, edges: Sequence[Floats], words: NDArray[np.str_], moving: Bools | None) -> None:
    """As cells, which are hatched where the body had not come to rest."""
    codes = np.select([words == word for word in VERDICT_COLOURS], list(range(len(VERDICT_COLOURS))))
    shades = ListedColormap(list(VERDICT_COLOURS.values()))
    axes.pcolormesh(*edges, codes.T, cmap=shades, vmin=-0.5, vmax=len(VERDICT_COLOURS) - 0.5)
    if moving is not None and moving.any():
        # Each run of cells along a row is one rectangle.
        rows, places = np.nonzero(np.diff(moving.T, prepend=False, append=False))
        left, right, low, high = *edges[0][places.reshape(-1, 2).T], edges[1][rows[::2]], edges[1][rows[::2] + 1]
        corners = np.array([[left, low], [right, low], [right, high], [left, high], [left, low]]).transpose(2, 0, 1)
        outline = Outline.make_compound_path(*(Outline(each, closed=True) for each in corners))
        axes.add_artist(PathPatch(outline, **STILL_MOVING))


def _cells(data: SweepData) -> list[Floats]:
    return [np.arange(len(labels) + 1) - 0.5 for labels in data.labels.values()]


def _edges(places: Floats) -> Floats:
    if len(places) == 1:
        return np.array([places[0] - 0.5, places[0] + 0.5])
    middles = (places[1:] + places[:-1]) / 2
    return np.concatenate([[2 * places[0] - middles[0]], middles, [2 * places[-1] - middles[-1]]])


def _setting(key: str, labels: Sequence[str], place: int) -> str:
    values, form = what_differs(labels)
    value = labels[place] if form else rounded(values)[place]
    return f"{key.removeprefix('simulation.')} = {short(value, 32)}"
