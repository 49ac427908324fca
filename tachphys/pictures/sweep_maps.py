"""The maps of sweep.png, with a cell for each variant over two keys."""

import itertools
import math
from collections.abc import Sequence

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
from tachphys.pictures.sweep_axes import (
    COLOURS,
    STILL_MOVING,
    VERDICT_COLOURS,
    axis_title,
    label_ticks,
    short,
)
from tachphys.pictures.sweep_data import SweepData, setting
from tachphys.pictures.ticks import round_ticks, rounded, what_differs

_MOST_MAPS, _MOST_BODY_MAPS = 24, 12
_MOVING = "still moving"
SHADES = colormaps["viridis"].with_extremes(bad=COLOURS[""])


def draw_maps(figure: Figure, data: SweepData) -> str:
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
            settings.append(setting(key, data.labels[key], place))
        if as_shares:
            _draw_shares(figure, {word: next(panels) for word in words}, part, settings)
            continue
        for body, name in enumerate(data.bodies):
            axes = map_axes(next(panels), part, [name, *settings])
            draw_verdicts(
                axes, cell_edges(part), part.outcome[..., body], None if part.moving is None else part.moving[..., body]
            )
        if alone:
            _draw_distances(figure, next(panels), part)
    if not as_shares:
        draw_key(figure, data)
    return f": {len(chosen)} of {len(combinations):,} combinations" if len(chosen) < len(combinations) else ""


def _draw_distances(figure: Figure, axes: Axes, data: SweepData) -> None:
    """The slip, if the body was carried or rolled anywhere."""
    title, distances = "distance moved (m)", data.moved
    if data.slip is not None and np.isfinite(data.slip).any() and np.isin(data.outcome, ("carried", "rolled")).any():
        title, distances = "slip (m)", data.slip
    moved = np.maximum(distances[..., 0], 1e-4)
    scale = LogNorm(1e-4, float(np.nan_to_num(moved).max(initial=1e-2)))
    map_axes(axes, data, [title])
    cells = axes.pcolormesh(*cell_edges(data), moved.T, norm=scale, cmap=SHADES)
    figure.colorbar(cells, ax=axes, extend="min", format="%g").minorticks_off()


def _draw_shares(figure: Figure, panels: dict[str, Axes], data: SweepData, settings: list[str]) -> None:
    known = (data.outcome != "").sum(axis=-1)
    for outcome, axes in panels.items():
        chosen = data.moving if outcome == _MOVING and data.moving is not None else data.outcome == outcome
        share = 100 * chosen.sum(axis=-1) / np.where(known, known, np.nan)
        map_axes(axes, data, [outcome, *settings])
        cells = axes.pcolormesh(*cell_edges(data), share.T, vmin=0, vmax=100, cmap=SHADES)
    figure.colorbar(cells, ax=axes, label=f"% of {len(data.bodies):,} bodies")


def map_axes(axes: Axes, data: SweepData, title: list[str]) -> Axes:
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


def draw_key(figure: Figure, data: SweepData) -> None:
    shown = [word for word in VERDICT_COLOURS if (word and word in COLOURS) or (data.outcome == word).any()]
    handles: list[Artist] = [Patch(facecolor=VERDICT_COLOURS[word], label=word or "no result") for word in shown]
    if data.moving is not None and data.moving.any():
        handles.append(Patch(label=_MOVING, fill=False, hatch="////", edgecolor=palette.MUTED_INK, linewidth=0))
    figure.legend(handles=handles, loc="outside lower left", ncols=5, frameon=False, handlelength=1.4)


def draw_verdicts(axes: Axes, edges: Sequence[Floats], words: NDArray[np.str_], moving: Bools | None) -> None:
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


def cell_edges(data: SweepData) -> list[Floats]:
    return [np.arange(len(labels) + 1) - 0.5 for labels in data.labels.values()]
