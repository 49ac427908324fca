"""find.png: the measure in every run of a search, over the whole range and close to the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tachphys.pictures import palette
from tachphys.pictures.files import replacing
from tachphys.pictures.plots import plot_style

_COLOURS = {False: "#0072B2", True: "#D55E00"}
_MARKERS = "os^"
_CLOSE_UP = 6
"""How many brackets' widths the close view reaches to either side."""
_LONGEST_TEXT = 110


class Tried(NamedTuple):
    value: float
    measured: float | str
    holds: bool | None
    is_moving: bool
    stretch: int
    """How many times the scene's duration it ran."""


@dataclass(frozen=True)
class Threshold:
    title: str
    key: str
    measure: str
    value: float | None
    bracket: Sequence[float] | None
    level: float | None
    """What a measure that is a number is compared with."""
    tried: Sequence[Tried]


def _draw(axes: Axes, data: Threshold, tried: Sequence[Tried], stretches: list[int]) -> None:
    words = list(dict.fromkeys(each.measured for each in tried if each.holds is not None and data.level is None))
    for each in tried:
        if each.holds is None:
            axes.plot(each.value, 0.02, "x", color=palette.MUTED_INK, transform=axes.get_xaxis_transform())
            continue
        rank, colour = stretches.index(each.stretch), _COLOURS[each.holds]
        height = words.index(each.measured) + 0.1 * rank if words else each.measured
        face = "white" if each.is_moving else colour
        axes.plot(each.value, height, _MARKERS[rank], color=colour, markerfacecolor=face, markersize=5)
    if words:
        axes.set_yticks(range(len(words)), list(map(str, words)))
        axes.set_ylim(-0.5, len(words) - 0.5)
    elif data.level is not None:
        axes.axhline(data.level, color=palette.MUTED_INK, linewidth=0.8, linestyle=":")
    if data.value is not None:
        axes.axvline(data.value, color=palette.INK, linewidth=0.8, zorder=1)
    axes.set(xlabel=data.key[:_LONGEST_TEXT], ylabel=data.measure[: _LONGEST_TEXT // 2])


def _legend(data: Threshold, stretches: list[int]) -> list[Line2D]:
    grey = palette.MUTED_INK
    entries = [("holds", "o", _COLOURS[True], None), ("does not", "o", _COLOURS[False], None)]
    entries += [("still moving", "o", grey, "white")] * any(each.is_moving for each in data.tried)  # type: ignore[list-item]
    entries += [(f"{each} × the duration", _MARKERS[k], grey, None) for k, each in enumerate(stretches) if k]
    entries += [("no result", "x", grey, None)] * any(each.holds is None for each in data.tried)
    return [
        Line2D([], [], linestyle="", label=label, marker=marker, color=colour, markerfacecolor=face)
        for label, marker, colour, face in entries
    ]


def write_threshold_plot(data: Threshold, path: Path) -> None:
    stretches, views = sorted({each.stretch for each in data.tried}), [data.tried]
    if data.bracket:
        reach = _CLOSE_UP * (data.bracket[1] - data.bracket[0])
        views.append([each for each in data.tried if data.bracket[0] - reach <= each.value <= data.bracket[1] + reach])
    with plot_style():
        figure = Figure(figsize=(10, 4), layout="constrained")
        for k, (tried, heading) in enumerate(zip(views, ("Every run", "Near the answer"), strict=False)):
            axes = figure.add_subplot(1, len(views), k + 1)
            _draw(axes, data, tried, stretches)
            axes.set_title(heading, loc="left", fontsize=10, color=palette.MUTED_INK)
            axes.locator_params("x", nbins=5)
        figure.suptitle(data.title[:_LONGEST_TEXT], x=0.01, horizontalalignment="left")
        figure.legend(handles=_legend(data, stretches), loc="outside lower left", ncols=6, frameon=False)
        with replacing(path) as draft:
            figure.savefig(draft, dpi=140)
