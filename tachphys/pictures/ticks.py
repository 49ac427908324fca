"""A sweep's values as the short labels of an axis."""

import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
from matplotlib.ticker import MaxNLocator

from tachphys.arrays import Floats

_NUMBER = re.compile(r"(?<![\w.])([-+]?(?:inf|\d+\.?\d*(?:[eE][-+]?\d+)?))(?![\w.])")


def numbers_in(labels: Sequence[str]) -> Floats | None:
    try:
        return np.array([float(label) for label in labels])
    except ValueError:
        return None


def what_differs(labels: Sequence[str]) -> tuple[list[str], str]:
    """The labels without what they share, and for vectors and tables the form that they fill.

    "[1, 0, 5]" and "[2, 0, 5]" become "1" and "2", in the form "[x, 0, 5]". Files lose the folder that they share.
    """
    if not all(label.startswith(("[", "{")) for label in labels):
        folder = re.match(r".*[/\\]|", commonprefix(list(labels)))  # noqa: RUF071 (these are texts, and may be no paths)
        return [label[folder.end() if folder else 0 :] for label in labels], ""
    split = [_NUMBER.split("".join(label.split()).replace(",", ", ")) for label in labels]
    form = split[0]
    if any(parts[::2] != form[::2] for parts in split):
        return list(labels), ""
    places = [place for place in range(1, len(form), 2) if len({float(parts[place]) for parts in split}) > 1]
    if not 0 < len(places) <= 8:
        return list(labels), ""
    columns = [rounded([parts[place] for parts in split]) for place in places] if len(places) > 1 else None
    values = [", ".join(row) for row in zip(*columns, strict=True)] if columns else [one[places[0]] for one in split]
    is_vector = form[::2] == ["[", ", ", ", ", "]"]
    for number, place in enumerate(places):
        form[place] = "xyz"[place // 2] if is_vector else "abcdefgh"[number]
    return values, "".join(form)


def rounded(labels: Sequence[str]) -> list[str]:
    """Long numbers with three digits, or as many more as tell them apart. Other labels stay as they are."""
    numbers = numbers_in(labels)
    if numbers is None:
        return list(labels)
    digits = next(d for d in range(3, 18) if len({f"{number:.{d}g}" for number in numbers}) >= len(set(numbers)))
    return [
        label if _is_short(label) else f"{float(f'{number:.{digits}g}'):z.{max(digits, 6)}g}"
        for label, number in zip(labels, numbers, strict=True)
    ]


def round_ticks(labels: Sequence[str]) -> tuple[Floats, list[str]] | None:
    """Places, counted in cells, and texts of round numbers along evenly spaced values that are many or not round."""
    numbers = numbers_in(labels)
    if numbers is None or len(labels) < 3 or not np.isfinite(numbers).all():
        return None
    steps = np.diff(numbers)
    if (len(labels) <= 7 and all(map(_is_short, labels))) or steps[0] <= 0 or not np.allclose(steps, steps[0], 1e-6, 0):
        return None
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(numbers[0], numbers[-1]))
    ticks = ticks[(ticks > numbers[0] - steps[0] / 2) & (ticks < numbers[-1] + steps[0] / 2)]
    return (ticks - numbers[0]) / steps[0], [f"{round(tick / steps[0], 9) and tick:z.10g}" for tick in ticks]


def _is_short(number: str) -> bool:
    return len(number) < 7 and float(f"{float(number):.4g}") == float(number)
