"""converge.png: how far each body's results move in the further runs of a convergence study."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.files import replacing
from tachphys.pictures.plots import plot_style

_MOST_PANELS, _LONGEST_NAME = 6, 40
_LEAST, _MOST = 1e-5, 10.0
"""The ends of the axis, as shares. A change beyond them is drawn there."""
_MARKS = {"half step": ("o", "#0072B2"), "finer mesh": ("s", "#D55E00"), "nudge": ("X", "#009E73")}
_SETTLED_FILL = "#E3F0E6"


@dataclass(frozen=True)
class Changes:
    """Arrays are (bodies, quantities), with the bodies that matter most first."""

    bodies: Sequence[str]
    quantities: Sequence[str]
    shares: Mapping[str, Floats]
    """How far each value moved for its scale, by the label of the run."""
    verdicts: NDArray[np.str_]
    tolerance: float


def _draw(axes: Axes, changes: Changes, bodies: slice, rows: list[int]) -> None:
    axes.axvspan(_LEAST / 2, changes.tolerance, color=_SETTLED_FILL, zorder=0)
    verdicts = changes.verdicts[bodies][:, rows]
    style = {"markersize": 7.0} if len(verdicts) == 1 else {"markersize": 3.0, "alpha": 0.4, "markeredgewidth": 0.0}
    for number, (label, shares) in enumerate(changes.shares.items()):
        places = np.arange(len(rows)) + 0.25 * (number - (len(changes.shares) - 1) / 2)
        x = shares[bodies][:, rows].clip(_LEAST, _MOST)
        marker, colour = _MARKS[label]
        axes.plot(x.ravel(), np.tile(places, len(x)), marker, color=colour, **style)  # type: ignore[arg-type]
    for row, words in enumerate(verdicts.T):
        settled = int((words == "settled").sum())
        text = str(words[0]) if len(words) == 1 else f"{settled / len(words):.0%} settled"
        colour = palette.MUTED_INK if settled == len(words) else palette.INK
        axes.text(1.01, row, text, transform=axes.get_yaxis_transform(), va="center", fontsize=8, color=colour)
    axes.set(xscale="log", xlim=(_LEAST / 2, 2 * _MOST), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xticks([1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10], ["≤0.001", "0.01", "0.1", "1", "10", "100", "≥1000"])
    axes.set_yticks(range(len(rows)), [changes.quantities[row].replace("_", " ") for row in rows])
    axes.minorticks_off()


def write_convergence_plot(changes: Changes, title: str, note: str, path: Path) -> None:
    """A panel for each body, or for all together and for the worst few."""
    count = len(changes.bodies)
    panels = [
        (name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…", slice(b, b + 1))
        for b, name in enumerate(changes.bodies[:_MOST_PANELS])
    ]
    if count > _MOST_PANELS:
        panels = [(f"all {count:,} bodies", slice(None)), *panels[:-1]]
    moved = sum((shares.max(0) for shares in changes.shares.values()), np.zeros(len(changes.quantities)))
    rows = np.flatnonzero(moved).tolist() or list(range(len(changes.quantities)))
    columns = min(len(panels), 2)
    lines = math.ceil(len(panels) / columns)
    with plot_style():
        figure = Figure(figsize=(11, 1.2 + lines * (0.8 + 0.3 * len(rows))), layout="constrained")
        for number, (name, bodies) in enumerate(panels):
            axes = figure.add_subplot(lines, columns, number + 1)
            _draw(axes, changes, bodies, rows)
            axes.set_title(name, loc="left")
            axes.set_xlabel("change in the last frame (% of its scale)")
        marks = [Line2D([], [], marker=_MARKS[k][0], color=_MARKS[k][1], linestyle="", label=k) for k in changes.shares]
        band = Patch(color=_SETTLED_FILL, label=f"settled: under {changes.tolerance:.0%}")
        figure.legend(
            handles=[*marks, band],
            loc="outside upper left",
            ncols=4,
            frameon=False,
            title=title[:100],
            alignment="left",
        )
        figure.supxlabel(note, fontsize=9, color=palette.MUTED_INK)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=140)
