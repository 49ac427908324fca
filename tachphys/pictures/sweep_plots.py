"""sweep.png: curves along one varied key, and maps over two or more."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter
from numpy.typing import NDArray
from PIL import Image

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.curves import DASHES
from tachphys.pictures.files import replacing
from tachphys.pictures.plots import plot_style
from tachphys.pictures.ticks import numbers_in, round_ticks, rounded, what_differs

# They differ in lightness too, for grey print.
COLOURS = {"stuck": "#0072B2", "slid": "#F0E442", "toppled": "#D55E00", "": "#D9DBDE"}
_MOST_MAPS, _MOST_BODY_MAPS, _MOST_CURVES = 24, 12, 5
_DPI = 150
_UNITS = {
    "°": ("slope", "rotation", "phase"),
    "m": ("position", "size", "radius", "height", "major_radius", "minor_radius", "resolution", "amplitude", "spacing"),
    "s": ("duration", "dt", "time"),
    "m/s": ("velocity", "surface_velocity"),
    "rad/s": ("angular_velocity",),
    "m/s²": ("gravity",),
    "Pa": ("young",),
    "N": ("force",),
    "N m": ("torque",),
    "kg/m³": ("density",),
    "Hz": ("frequency",),
}


@dataclass(frozen=True)
class SweepData:
    """Arrays are (*grid, bodies), with an empty outcome and NaN where there is no result."""

    title: str
    labels: Mapping[str, Sequence[str]]
    """The values of each key, as text."""
    bodies: Sequence[str]
    outcome: NDArray[np.str_]
    moved: Floats
    tilt: Floats
    readings: Sequence[str] = ()
    """The titles of what is shown of joints."""
    values: Floats | None = None
    """(*grid, readings)."""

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
        arrays = {name: getattr(self, name).take(places, axis) for name in ("outcome", "moved", "tilt")}
        values = None if self.values is None else self.values.take(places, axis)
        return replace(self, labels=labels, values=values, **arrays)


def write_sweep_plot(data: SweepData, path: Path) -> None:
    if not data.bodies and not data.readings:
        nothing = np.full((*data.moved.shape[:-1], 1), np.nan)
        data = replace(data, bodies=["no moving body"], outcome=np.full(nothing.shape, ""), moved=nothing, tilt=nothing)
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
            title = _short(data.title, 70) + draw(figure, data)
            figure.suptitle(title, x=0.01, horizontalalignment="left", fontweight="bold")
        with replacing(path) as draft:
            _save_one_above_another(figures, draft)


def _save_one_above_another(figures: Sequence[Figure], path: Path) -> None:
    parts = []
    for figure in figures:
        figure.savefig(file := io.BytesIO(), dpi=_DPI, format="png", pil_kwargs={"compress_level": 0})
        parts.append(Image.open(file))
    sheet = Image.new("RGB", (max(part.width for part in parts), sum(part.height for part in parts)), "white")
    for number, part in enumerate(parts):
        sheet.paste(part, (0, sum(above.height for above in parts[:number])))
    sheet.save(path, "PNG", dpi=(_DPI, _DPI))


def _draw_readings(figure: Figure, data: SweepData) -> str:
    """A curve or a map for each. Keys beyond the two with the most values are held at their middle ones."""
    note = ": joints at the end"
    for key in sorted(data.labels, key=lambda key: -len(data.labels[key]))[2:]:
        middle = len(data.labels[key]) // 2
        note, data = f"{note}, {_setting(key, data.labels[key], middle)}", data.at(key, middle)
    assert data.values is not None
    columns = min(len(data.readings), 2)
    rows = math.ceil(len(data.readings) / columns)
    figure.set_size_inches(8 if len(data.labels) == 1 else 4.7 * columns + 1.2, 0.6 + rows * (1.6 + len(data.labels)))
    for number, (title, values) in enumerate(zip(data.readings, np.moveaxis(data.values, -1, 0), strict=True)):
        axes, (name, quantity) = figure.add_subplot(rows, columns, number + 1), title.split("\n")
        if len(data.labels) == 2:
            _map_axes(axes, data, [name])
            figure.colorbar(axes.pcolormesh(*_cells(data), values.T, cmap=_SHADES), ax=axes, label=quantity)
            continue
        places, scale = _places(what_differs(*data.labels.values())[0])
        axes.plot(places, values, color=palette.INK, marker="." if len(places) <= 80 else "", linewidth=1.3)
        axes.set_title(_short(name, 42), loc="left", fontsize="medium")
        axes.set_ylabel(quantity)
        _label_key_axis(axes, data, scale, 6)
    return note


def _label_key_axis(axes: Axes, data: SweepData, scale: str | None, most_ticks: int) -> None:
    """The x axis of a curve along the one key."""
    ((key, labels),) = data.labels.items()
    labels, form = what_differs(labels)
    axes.set(xlabel=_axis_title(key, form), xscale=scale or "linear")
    if scale == "log":  # Matplotlib's own labels need mathematical text, which is off for the sake of users' names.
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    if scale is None:
        _label_ticks(axes.xaxis, rounded(labels), most_ticks)


def _draw_curves(figure: Figure, data: SweepData) -> str:
    """Under a strip of outcomes. Returns a note on what is left out."""
    labels, count = what_differs(*data.labels.values())[0], len(data.bodies)
    strip_height = min(0.15 + 0.22 * count, 3)
    figure.set_size_inches(8, 5.6 + strip_height)
    strip, distance, turn = figure.subplots(3, 1, sharex=True, height_ratios=[strip_height, 2.4, 2.4])
    places, scale = _places(labels)
    edges = np.exp(_edges(np.log(places))) if scale == "log" else _edges(places)
    strip.pcolormesh(edges, np.arange(count + 1) - 0.5, _codes(data.outcome).T, **_OUTCOME_COLOURS)
    strip.grid(False)
    strip.invert_yaxis()
    _label_ticks(strip.yaxis, [_short(name, 18) for name in data.bodies], 14)
    for axes, values, label in ((distance, data.moved, "distance moved (m)"), (turn, data.tilt, "greatest tilt (°)")):
        if count > _MOST_CURVES:
            axes.fill_between(places, np.fmin.reduce(values, 1), np.fmax.reduce(values, 1), color=palette.RULE)
            known = np.isfinite(values).sum(axis=1)
            mean = np.nansum(values, axis=1) / np.where(known, known, np.nan)
            axes.plot(places, mean, color=palette.INK, marker=".")
        for body in range(count if count <= _MOST_CURVES else 0):
            axes.plot(places, values[:, body], color=palette.MUTED_INK, dashes=DASHES[body], linewidth=1.3)
            colours = [COLOURS[outcome] for outcome in data.outcome[:, body]]
            size, rim = (34, 0.5) if len(places) <= 80 else (8, 0)
            axes.scatter(places, values[:, body], size, colours, edgecolors=palette.INK, linewidths=rim, zorder=3)
        top = max(axes.get_ylim()[1], 1e-3 if axes is distance else 1)  # Rounding error should not look like motion.
        axes.set(ylabel=label, ylim=(-0.04 * top, 1.04 * top))
    if 1 < count <= _MOST_CURVES:
        legend = distance.legend(distance.get_lines(), ["x"] * count, frameon=False)
        for text, name in zip(legend.get_texts(), data.bodies, strict=True):
            text.set_text(_short(name, 30))  # Afterwards, as Matplotlib drops a label that starts with an underscore.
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
    each = 3 if as_shares else 2 if alone else len(data.bodies)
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
            _draw_shares(figure, [next(panels) for _ in range(each)], part, settings)
            continue
        for body, name in enumerate(data.bodies):
            axes = _map_axes(next(panels), part, [name, *settings])
            axes.pcolormesh(*_cells(part), _codes(part.outcome[..., body]).T, **_OUTCOME_COLOURS)
        if alone:
            _draw_distances(figure, next(panels), part)
    if not as_shares:
        _draw_key(figure, data)
    return f": {len(chosen)} of {len(combinations):,} combinations" if len(chosen) < len(combinations) else ""


def _draw_distances(figure: Figure, axes: Axes, data: SweepData) -> None:
    moved = np.maximum(data.moved[..., 0], 1e-4)
    scale = LogNorm(1e-4, float(np.nan_to_num(moved).max(initial=1e-2)))
    _map_axes(axes, data, ["distance moved (m)"])
    cells = axes.pcolormesh(*_cells(data), moved.T, norm=scale, cmap=_SHADES)
    figure.colorbar(cells, ax=axes, extend="min", format="%g").minorticks_off()


def _draw_shares(figure: Figure, panels: list[Axes], data: SweepData, settings: list[str]) -> None:
    known = (data.outcome != "").sum(axis=-1)
    for axes, outcome in zip(panels, COLOURS, strict=False):
        share = 100 * (data.outcome == outcome).sum(axis=-1) / np.where(known, known, np.nan)
        _map_axes(axes, data, [outcome, *settings])
        cells = axes.pcolormesh(*_cells(data), share.T, vmin=0, vmax=100, cmap=_SHADES)
    figure.colorbar(cells, ax=panels[-1], label=f"% of {len(data.bodies):,} bodies")


def _map_axes(axes: Axes, data: SweepData, title: list[str]) -> Axes:
    """Cells are of one size whatever their values, which may be words, infinite or decades apart."""
    for axis, (key, labels) in zip((axes.xaxis, axes.yaxis), data.labels.items(), strict=True):
        labels, form = what_differs(labels)
        axis.set_label_text(_axis_title(key, form))
        if ticks := round_ticks(labels):
            axis.set_ticks(*ticks)
        else:
            _label_ticks(axis, rounded(labels), 8)
    axes.grid(False)
    axes.set_title("\n".join(_short(line, 42) for line in title), loc="left", fontsize="medium")
    return axes


def _label_ticks(axis: Axis, labels: Sequence[str], most: int) -> None:
    texts = [_short(label, 24) for label in labels]
    axis.set_ticks(range(0, len(texts), math.ceil(len(texts) / most)))
    axis.set_major_formatter(FuncFormatter(lambda place, _: texts[round(place)]))
    if axis.axis_name == "x" and min(len(texts), most) * max(map(len, texts)) > 4 * most:  # type: ignore[attr-defined]
        for label in axis.get_ticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _draw_key(figure: Figure, data: SweepData) -> None:
    shown = [outcome for outcome in COLOURS if outcome or (data.outcome == "").any()]
    patches = [Patch(facecolor=COLOURS[outcome], label=outcome or "no result") for outcome in shown]
    figure.legend(handles=patches, loc="outside lower left", ncols=4, frameon=False, handlelength=1.4)


_OUTCOME_COLOURS: dict[str, Any] = {
    "cmap": ListedColormap(list(COLOURS.values())),
    "vmin": -0.5,
    "vmax": len(COLOURS) - 0.5,
}
_SHADES = colormaps["viridis"].with_extremes(bad=COLOURS[""])


def _codes(outcome: NDArray[np.str_]) -> NDArray[np.int_]:
    return np.select([outcome == name for name in COLOURS], list(range(len(COLOURS))))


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
    return f"{key.removeprefix('simulation.')} = {_short(value, 32)}"


def _axis_title(key: str, form: str) -> str:
    """`form` is the vector or table that the ticks fill in, if any."""
    parts = set(key.split(".")[1:])
    if parts & {"motor", "motors"}:
        parts = set()  # Its unit is a length or an angle, as the joint is.
    unit = "kg" if parts == {"mass"} else next((unit for unit, names in _UNITS.items() if parts & set(names)), "")
    return (
        _short(key.removeprefix("simulation."), 40)
        + (f" = {_short(form, 40)}" if form else "")
        + (f" ({unit})" if unit else "")
    )


def _short(text: str, most: int) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= most else text[: most - 1] + "…"
