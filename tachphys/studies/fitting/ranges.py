"""The keys of a fit. The optimisers see each as a number from 0 to 1."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tachphys.arrays import Bools, Floats
from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.keys import find_key
from tachphys.scene.table import shown
from tachphys.scene.writing import scene_tables
from tachphys.studies.template import Template

MOST_KEYS = 20
_WIDE = 30.0
"""A range whose ends differ by more than this factor is searched by its logarithm."""
_OF_THE_RECORDING = ("simulation.duration", "simulation.fps", "simulation.step_scale")
_TRIPLES = ("size", "inertia")
"""Three numbers that may be varied as one, as for a cube."""


def read_bounds(vary: Any) -> dict[str, list[float]]:
    """From "LOW:HIGH" or a pair of numbers for each key."""
    if not isinstance(vary, Mapping) or not vary or not all(isinstance(key, str) for key in vary):
        raise InputError('vary must map one key or more to its bounds, as in {"box.friction": (0.1, 1)}.')
    if len(vary) > MOST_KEYS:
        raise InputError(f"--vary names {len(vary)} keys, and a fit takes at most {MOST_KEYS}. Give fewer.")
    bounds = {}
    for key, given in vary.items():
        try:
            low, high = map(float, given.split(":") if isinstance(given, str) else given)
        except (TypeError, ValueError):
            low = high = math.nan
        if not (low < high and math.isfinite(high - low)):
            text = given if isinstance(given, str) else shown(given)
            raise InputError(f"--vary {key}={text}: give two finite bounds, the lower first, as in {key}=0.1:1.")
        if key in _OF_THE_RECORDING:
            raise InputError(f"--vary {key}: it is no property of the bodies, so it cannot be fitted. Use --set.")
        bounds[key] = [low, high]
    return bounds


def _own_value(scene: Scene, key: str) -> Any:
    found = find_key(scene_tables(scene), key)
    value: Any = found.table
    for before, part in zip(found.path, found.path[1:], strict=False):
        if isinstance(value, list):
            axes = "wxyz" if before == "orientation" else "xyz"
            place = int(part) if part.isdigit() else axes.find(part)
            value = value[place] if 0 <= place < len(value) else None
        elif isinstance(value, dict):
            value = value.get(part)
    return value


@dataclass(frozen=True)
class Ranges:
    bounds: dict[str, list[float]]
    tied: frozenset[str]
    own: Floats
    """(keys,): where the scene's own values lie, or NaN if it has none within the bounds."""

    @classmethod
    def of(cls, bounds: dict[str, list[float]], template: Template, root: Path) -> Self:
        """Refuses a key or a bound that the scene does not take."""
        (scene,) = template.scenes([{}], root)
        own = [_own_value(scene, key) if isinstance(scene, Scene) else None for key in bounds]
        tied = [key for key in bounds if key.rpartition(".")[2] in _TRIPLES]
        for key, value in zip(bounds, own, strict=True):
            if key in tied and isinstance(value, list) and value != value[:1] * 3:
                raise InputError(f"--vary {key}: its three numbers differ. Vary them one by one, as in {key}.x.")
        numbers = [value[0] if key in tied and value else value for key, value in zip(bounds, own, strict=True)]
        known = np.array([value if isinstance(value, int | float) else np.nan for value in numbers], float)
        ranges = cls(bounds, frozenset(tied), known)
        ranges = cls(bounds, ranges.tied, ranges.units(known))
        ranges.example(template, root)
        for k in range(len(bounds)):
            for end in (0.0, 1.0):
                ranges._first_valid(np.where(np.arange(len(bounds)) == k, end, ranges._likely()), template, root)
        return ranges

    def __len__(self) -> int:
        return len(self.bounds)

    def _likely(self) -> Floats:
        """Some values may not go together, such as a kinetic friction above the static."""
        corners = np.random.default_rng(0).integers(0, 2, (30, len(self)))
        return np.vstack([np.where(np.isnan(self.own), 0.5, self.own), np.full(len(self), 0.5), corners])

    def _first_valid(self, units: Floats, template: Template, root: Path) -> tuple[Floats, Scene]:
        faults = []
        for unit in units:
            (scene,) = template.scenes([self.overrides(unit)], root)
            if isinstance(scene, Scene):
                return unit, scene
            faults.append(scene)
        raise faults[0]

    def example(self, template: Template, root: Path) -> tuple[Floats, Scene]:
        return self._first_valid(self._likely(), template, root)

    @property
    def is_wide(self) -> Bools:
        return np.array([0 < _WIDE * low < high for low, high in self.bounds.values()])

    def values(self, unit: Floats) -> Floats:
        (low, high), is_wide = np.array(list(self.bounds.values())).T, self.is_wide
        ratio = np.where(is_wide, high, 1) / np.where(is_wide, low, 1)
        between = np.where(is_wide, low * ratio**unit, low + (high - low) * unit)
        return np.asarray(np.where(unit >= 1, high, np.clip(between, low, high)))

    def units(self, values: Floats) -> Floats:
        (low, high), is_wide = np.array(list(self.bounds.values())).T, self.is_wide
        with np.errstate(all="ignore"):
            unit = np.where(is_wide, np.log(values / low) / np.log(high / low), (values - low) / (high - low))
        return np.where((values >= low) & (values <= high), unit, np.nan)

    def settings(self, values: Mapping[str, float]) -> dict[str, Any]:
        return {key: [value] * 3 if key in self.tied else value for key, value in values.items()}

    def named(self, unit: Floats) -> dict[str, float]:
        return {key: float(f"{value:.12g}") for key, value in zip(self.bounds, self.values(unit), strict=True)}

    def overrides(self, unit: Floats) -> dict[str, Any]:
        return self.settings(self.named(unit))
