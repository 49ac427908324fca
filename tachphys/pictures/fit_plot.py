"""fit.png: the fit over the recording, what it misses, and the interval of each key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.files import replacing
from tachphys.pictures.plots import plot_style

_MOST_SHOWN, _LONGEST_NAME = 6, 40
_FEWEST_FOR_A_CURVE = 4
_DETERMINED, _UNDETERMINED = "#0072B2", "#B8BDC4"


@dataclass(frozen=True)
class Track:
    """One body in one piece. The pieces of a trial have the same label."""

    label: str
    time: Floats
    recorded: Floats
    fitted: Floats
    """(samples, 3) in metres."""


@dataclass(frozen=True)
class FittedKey:
    name: str
    bounds: Sequence[float]
    value: float
    interval: Sequence[float]
    undetermined: bool
    is_logarithmic: bool


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _curves(top: Axes, bottom: Axes, tracks: Sequence[Track], colours: dict[str, str], axis: int) -> None:
    if others := [track for track in tracks if track.label not in colours]:
        time = np.concatenate([track.time for track in others])
        misses = np.concatenate([(track.fitted - track.recorded)[:, axis] for track in others])
        bottom.plot(time, 1000 * misses, ".", color=palette.RULE, markersize=1.5)
    for track in (track for track in tracks if track.label in colours):
        colour, recorded, fitted = colours[track.label], track.recorded[:, axis], track.fitted[:, axis]
        top.plot(track.time, recorded, "o", color=colour, markersize=3.5, alpha=0.5, markeredgewidth=0)
        top.plot(track.time, fitted, color=colour, linewidth=1.2)
        bottom.plot(track.time, 1000 * (fitted - recorded), ".", color=colour, markersize=3)
    top.set_ylabel(f"{'xyz'[axis]} (m)")
    bottom.sharex(top)
    bottom.set_xlabel("time in the trial (s)")


def _ends(top: Axes, bottom: Axes, tracks: Sequence[Track], axis: int) -> None:
    """For trials of a sample or two, such as where each came to rest."""
    recorded = np.concatenate([track.recorded[:, axis] for track in tracks])
    fitted = np.concatenate([track.fitted[:, axis] for track in tracks])
    top.plot(recorded, fitted, "o", color=_DETERMINED, markersize=3.5, alpha=0.6, markeredgewidth=0)
    top.axline((np.nan_to_num(recorded[0]),) * 2, slope=1, color=palette.MUTED_INK, linewidth=0.8)
    top.set_ylabel(f"simulated {'xyz'[axis]} (m)")
    bottom.plot(recorded, 1000 * (fitted - recorded), ".", color=_DETERMINED, markersize=4)
    bottom.sharex(top)
    bottom.set_xlabel(f"recorded {'xyz'[axis]} (m)")


def _key(axes: Axes, key: FittedKey) -> None:
    (low, high), colour = key.interval, _UNDETERMINED if key.undetermined else _DETERMINED
    axes.plot([low, high], [0, 0], color=colour, linewidth=7, solid_capstyle="butt")
    words = f"undetermined, {low:.4g} to {high:.4g}"
    if not key.undetermined:
        axes.plot(key.value, 0, "|", color=palette.INK, markersize=16, markeredgewidth=1.5, clip_on=False)
        words = f"{key.value:.4g} ({low:.4g} to {high:.4g})"
    axes.set(xscale="log" if key.is_logarithmic else "linear", xlim=key.bounds, yticks=[])
    axes.set_title(f"{_short(key.name)}\n{words}", loc="left", fontsize=10)
    axes.xaxis.set_major_formatter("{x:.4g}")
    axes.minorticks_off()
    axes.spines["left"].set_visible(False)


def write_fit_plot(tracks: Sequence[Track], keys: Sequence[FittedKey], title: str, path: Path) -> None:
    labels = list(dict.fromkeys(track.label for track in tracks))
    colours = {label: palette.distinct(k) for k, label in enumerate(labels[:_MOST_SHOWN])}
    has_curves, rows = max(len(track.time) for track in tracks) >= _FEWEST_FOR_A_CURVE, -(-len(keys) // 3)
    with plot_style():
        figure = Figure(figsize=(13, 6.2 + rows), layout="constrained")
        grid = figure.add_gridspec(2 + rows, 3, height_ratios=[3, 1.6, *[0.3] * rows])
        for axis in range(3):
            top, bottom = figure.add_subplot(grid[0, axis]), figure.add_subplot(grid[1, axis])
            if has_curves:
                _curves(top, bottom, tracks, colours, axis)
            else:
                _ends(top, bottom, tracks, axis)
            bottom.axhline(0, color=palette.MUTED_INK, linewidth=0.8)
            bottom.set_ylabel("fit − recording (mm)")
        for number, key in enumerate(keys):
            _key(figure.add_subplot(grid[2 + number // 3, number % 3]), key)
        marks = [Line2D([], [], color=colour, marker="o", label=_short(label)) for label, colour in colours.items()]
        if len(labels) > len(colours):
            marks.append(Line2D([], [], color=palette.RULE, marker=".", linestyle="", label="the rest"))
        note = "Dots are recorded, and lines simulated. " * has_curves + "Bars are 95% intervals, within the bounds."
        if has_curves and len(marks) > 1:
            figure.legend(handles=marks, loc="outside right upper", frameon=False, fontsize=9, handlelength=1.5)
        figure.suptitle(title[:150], x=0.01, horizontalalignment="left")
        figure.supxlabel(note, fontsize=9, color=palette.MUTED_INK)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=120)
