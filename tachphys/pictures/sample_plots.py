"""sweep.png of a random sweep: a row for each body or measure, with its odds and then how each key bears on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats
from tachphys.pictures import palette
from tachphys.pictures.plots import plot_style
from tachphys.pictures.sweep_axes import (
    STILL_MOVING,
    VERDICT_COLOURS,
    Reading,
    axis_title,
    colours_of,
    label_ticks,
    save_one_above_another,
    short,
)
from tachphys.pictures.ticks import numbers_in, rounded, what_differs

Interval = Callable[[float, int], tuple[float, float]]
"""The ends of a share's interval, from so many trials."""
_MOST_KEYS, _MOST_BINS, _LEAST_IN_A_BIN, _MOST_CHOICES = 4, 20, 60, 12


@dataclass(frozen=True)
class Tally:
    title: str
    words: NDArray[np.str_]
    """(variants, bodies), and empty where there is no result."""
    moving: Bools | None = None
    """Whether each had not come to rest."""

    @property
    def colours(self) -> dict[str, str]:
        """Of the words that it has, in the order in which they are shown."""
        found, order = set(np.unique(self.words).tolist()) - {""}, [*VERDICT_COLOURS]
        return colours_of(sorted(found, key=lambda word: (order.index(word) if word in order else 0, len(word), word)))


@dataclass(frozen=True)
class _Key:
    title: str
    places: Floats
    """(variants,): its value, or the number of that among `choices`."""
    choices: Sequence[str]

    @classmethod
    def of(cls, key: str, labels: Sequence[str]) -> "_Key":
        distinct, numbers = sorted(set(labels)), numbers_in(labels)
        if numbers is not None and np.isfinite(numbers).all() and len(distinct) > _MOST_CHOICES:
            return cls(axis_title(key, ""), numbers, ())
        if numbers is not None:
            distinct.sort(key=float)
        place, (choices, form) = {label: k for k, label in enumerate(distinct)}, what_differs(distinct)
        return cls(axis_title(key, form), np.array([place[label] for label in labels], float), rounded(choices))

    @property
    def edges(self) -> Floats:
        """Of bins that hold about as many variants each."""
        if self.choices:
            return np.arange(len(self.choices) + 1) - 0.5
        bins = int(np.clip(len(self.places) // _LEAST_IN_A_BIN, 2, _MOST_BINS))
        return np.unique(np.quantile(self.places, np.linspace(0, 1, bins + 1)))

    @property
    def spread_out(self) -> Floats:
        """The places, with those of one choice side by side."""
        return self.places + bool(self.choices) * np.random.default_rng(list(self.title.encode())).uniform(
            -0.3, 0.3, len(self.places)
        )

    def label(self, axes: Axes, vertical: bool = False) -> None:
        axis = axes.yaxis if vertical else axes.xaxis
        axis.set_label_text(self.title)
        if self.choices:
            label_ticks(axis, self.choices, 6)


def write_sample_plot(
    title: str,
    labels: Mapping[str, Sequence[str]],
    tallies: Sequence[Tally],
    readings: Sequence[Reading],
    interval: Interval,
    path: Path,
) -> None:
    """`labels` has each variant's value of the keys that can lie along an axis."""
    keys = [_Key.of(key, values) for key, values in labels.items() if len(set(values)) > 1]
    if len(keys) > _MOST_KEYS:
        title, keys = f"{title}, by the first {_MOST_KEYS} of {len(keys)} keys", keys[:_MOST_KEYS]
    rows = [*tallies, *(_as_tally(reading) if reading.words else reading for reading in readings)]
    columns = 1 + len(keys) + (len(keys) == 2)
    with plot_style():
        figure = Figure((max(3.7 * columns, 6), 0.5 + 3 * max(len(rows), 1)), layout="constrained")
        figure.suptitle(short(title, 100), x=0.01, horizontalalignment="left", fontweight="bold")
        for row, (first, *panels) in zip(
            rows, figure.subplots(max(len(rows), 1), columns, squeeze=False), strict=False
        ):
            first.set_title(short(row.title, 42), loc="left", fontsize="medium")
            if isinstance(row, Tally):
                _draw_odds(first, row, interval)
            else:
                _draw_histogram(first, row)
            for axes, key in zip(panels, keys, strict=False):
                if isinstance(row, Tally):
                    _draw_shares(axes, row, key)
                else:
                    _scatter(axes, key.spread_out, row.values, color=palette.INK, alpha=0.6)
                    axes.set_ylabel(row.quantity)
                key.label(axes)
            if len(keys) == 2:
                _draw_map(figure, panels[2], row, *keys)
        save_one_above_another([figure], path)


def _as_tally(reading: Reading) -> Tally:
    return Tally(reading.title, np.array([*reading.words, ""])[np.nan_to_num(reading.values, nan=-1).astype(int), None])


def _scatter(axes: Axes, x: Floats, y: Floats, **style: Any) -> PathCollection:
    return axes.scatter(x, y, float(np.clip(8000 / len(x), 1.5, 24)), linewidths=0, zorder=2, **style)


def _draw_odds(axes: Axes, tally: Tally, interval: Interval) -> None:
    known, colours = tally.words != "", tally.colours
    for place, (word, colour) in enumerate(colours.items()):
        share = np.count_nonzero(tally.words == word) / known.sum()
        low, high = interval(share, int(known.any(1).sum()))
        errors = [[100 * (share - low)], [100 * (high - share)]]
        axes.barh(place, 100 * share, 0.6, color=colour, xerr=errors, ecolor=palette.INK, capsize=3)
        if tally.moving is not None and (moving := np.count_nonzero(tally.moving & (tally.words == word))):
            axes.barh(place, 100 * moving / known.sum(), 0.6, **STILL_MOVING)
    hatched = "\nhatched: still moving at the end" if tally.moving is not None and tally.moving.any() else ""
    axes.set_yticks(range(len(colours)), list(colours))
    axes.set(
        xlabel=f"share (%), with its 95% interval{hatched}", xlim=(0, None), ylim=(max(len(colours), 1) - 0.4, -0.6)
    )
    axes.grid(False, axis="y")
    axes.set_axisbelow(True)
    if not colours:
        axes.text(0.5, 0.5, "no result", horizontalalignment="center", transform=axes.transAxes)


def _draw_histogram(axes: Axes, reading: Reading) -> None:
    values = reading.values[np.isfinite(reading.values)]
    if len(values):
        # Values that differ only by rounding would leave no room for the bins' edges.
        room = 0.0 if np.ptp(values) > 1e-9 * np.abs(values).max() else 1e-3 * abs(values[0]) or 1e-3
        bins = int(np.clip(np.sqrt(len(values)), 5, 50))
        axes.hist(values, bins, range=(values.min() - room, values.max() + room), color=palette.MUTED_INK)
    axes.set(xlabel=reading.quantity, ylabel="variants", axisbelow=True)
    axes.locator_params("x", nbins=5)


def _draw_shares(axes: Axes, tally: Tally, key: _Key) -> None:
    edges = key.edges
    known, below = np.histogram(key.places, edges, weights=(tally.words != "").sum(1))[0], np.zeros(len(edges) - 1)
    for word, colour in tally.colours.items():
        shares = 100 * np.histogram(key.places, edges, weights=(tally.words == word).sum(1))[0] / np.maximum(known, 1)
        axes.stairs(below + shares, edges, baseline=below, fill=True, color=colour, linewidth=0)
        below = below + shares
    axes.set(ylabel="share (%)", xlim=edges[[0, -1]], ylim=(0, 100))
    axes.grid(False)


def _draw_map(figure: Figure, axes: Axes, row: Tally | Reading, across: _Key, up: _Key) -> None:
    """A dot for each variant. Of many bodies it shows the first."""
    x, y = across.spread_out, up.spread_out
    if isinstance(row, Tally):
        colours = VERDICT_COLOURS | row.colours
        _scatter(axes, x, y, color=[colours[word] for word in row.words[:, 0]])
    else:
        figure.colorbar(_scatter(axes, x, y, c=row.values), ax=axes, label=row.quantity)
    across.label(axes)
    up.label(axes, vertical=True)
    axes.grid(False)
