"""What the plots of a grid of variants are drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats
from tachphys.pictures.sweep_axes import (
    Reading,
    short,
)
from tachphys.pictures.ticks import rounded, what_differs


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


def setting(key: str, labels: Sequence[str], place: int) -> str:
    values, form = what_differs(labels)
    value = labels[place] if form else rounded(values)[place]
    return f"{key.removeprefix('simulation.')} = {short(value, 32)}"
