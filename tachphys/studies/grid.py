"""The variants of a sweep: a scene's tables, and the values that some of their keys take."""

import itertools
import math
import os
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.overrides import parse_value
from tachphys.scene.reading import check_meshes_exist
from tachphys.scene.table import shown
from tachphys.scene.writing import as_toml, plain_value
from tachphys.studies.template import Template, names_a_file
from tachphys.studies.variants import split_values

MAX_VARIANTS = 250_000
MAX_ROWS = 5_000_000
"""Variants times bodies."""
_TRIED_FOR_AN_EXAMPLE = 1000


@dataclass(frozen=True)
class Grid:
    """Every combination of the values, numbered from 0 with the last key changing fastest."""

    template: Template
    labels: dict[str, list[str]]
    """Each key's values, as one would type them."""
    mesh_copies: dict[str, str] = field(default_factory=dict)
    """What stands for each varied mesh file, once the sweep has its own."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.labels.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        parsed = {key: list(map(parse_value, labels)) for key, labels in self.labels.items()}
        return {
            key: [self.mesh_copies.get(value, value) if names_a_file(key, value) else value for value in values]
            for key, values in parsed.items()
        }

    def overrides(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        places = np.unravel_index(np.array(numbers, int), self.shape)
        columns = [[values[k] for k in place] for values, place in zip(self.values.values(), places, strict=True)]
        return [dict(zip(self.values, row, strict=True)) for row in zip(*columns, strict=True)]

    def combinations(self, keys: Sequence[str]) -> Iterable[tuple[Any, ...]]:
        """The values that some of the keys take together."""
        return itertools.product(*(self.values[key] for key in keys))

    def example(self, root: Path) -> tuple[int, Scene]:
        """A valid variant and its number. If there is none, as with an unknown key, raises the fault of the first."""
        faults = []
        for number in [0, *random.Random(0).sample(range(len(self)), min(len(self), _TRIED_FOR_AN_EXAMPLE))]:
            (scene,) = self.template.scenes(self.overrides([number]), root)
            if isinstance(scene, Scene):
                check_meshes_exist(scene.bodies, scene.source)
                return number, scene
            faults.append(scene)
        raise faults[0]


def check_varied(vary: Mapping[str, Any]) -> None:
    if not isinstance(vary, Mapping) or not vary or not all(isinstance(key, str) for key in vary):
        raise InputError('vary must map one key or more to its values, as in {"box.friction": [0.2, 0.4]}.')


def read_labels(vary: Mapping[str, Any]) -> dict[str, list[str]]:
    """From each key's values: text as in --vary, or any sequence of what a scene takes."""
    check_varied(vary)
    labels = {key: labels_of(key, values) for key, values in vary.items()}
    if (count := math.prod(map(len, labels.values()))) > MAX_VARIANTS:
        raise InputError(f"--vary makes {count:,} variants, over the limit of {MAX_VARIANTS:,}. Give fewer values.")
    return labels


def labels_of(key: str, values: Any) -> list[str]:
    if isinstance(values, str):
        return split_values(key, values, MAX_VARIANTS)
    try:
        # One more than the limit is enough to refuse it, however long the sequence.
        first_values = zip(range(MAX_VARIANTS + 1), () if isinstance(values, Mapping) else values, strict=False)
        labels = [_label(as_in_a_file(value)) for _, value in first_values]
    except TypeError:
        labels = []
    if not labels:
        raise InputError(f"vary: {key} needs a list of values such as a scene file holds, not {shown(values)}.")
    return labels


def as_in_a_file(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_in_a_file(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_in_a_file(part) for part in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else plain_value(value)


def _label(value: Any) -> str:
    """Text that `parse_value` reads as this value."""
    if isinstance(value, str) and value and parse_value(value) == value:
        return value
    return as_toml(value).replace("\n    ", " ").replace("\n", " ")
