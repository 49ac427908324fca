"""A world's state as plain arrays, keyed by name so that a release with more tables or columns can still read it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tachphys.device.arena import Arena
from tachphys.engine.observation import Observation
from tachphys.errors import InputError
from tachphys.model.records import Frame

State: TypeAlias = dict[str, NDArray[Any]]

_READ_BETWEEN_FRAMES = ("touch", "strain")
"""Scratch tables that `Readout` reads."""
_ROOMS = ("pair", "link", "point")
_MEASURES = ("speed", "stiffness", "stretch", "escape", "deepest_body")


class Saved:
    """A state to be restored, which checks each entry as it is asked for."""

    def __init__(self, state: Mapping[str, NDArray[Any]], source: str) -> None:
        self._state, self._source = state, source

    def __contains__(self, key: str) -> bool:
        return key in self._state

    def misfit(self, why: str) -> InputError:
        return InputError(f"{self._source}: the saved state does not fit this scene: {why}.")

    def array(self, key: str, *shape: int | None) -> NDArray[Any]:
        """A copy. None in `shape` stands for any length."""
        if key not in self._state:
            raise self.misfit(f"it has no {key}")
        value = np.array(self._state[key])
        if value.dtype.kind not in "biuf":
            raise self.misfit(f"its {key} is not numeric")
        if value.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, value.shape, strict=True)):
            raise self.misfit(f"its {key} has the shape {value.shape}")
        return value

    def number(self, key: str) -> Any:
        return self.array(key).item()

    def count(self, prefix: str) -> int:
        return sum(key.startswith(prefix) for key in self._state)


def _kept_tables(arena: Arena) -> list[str]:
    return [name for name, table in arena.schema.tables.items() if table.state or name in _READ_BETWEEN_FRAMES]


def save_tables(arena: Arena) -> State:
    arena.refresh_directory()
    state: State = {}
    for name in _kept_tables(arena):
        rows = arena.read(name)
        state |= {f"table.{name}.{column}": getattr(rows, column).copy() for column in rows.table.columns}
    return state | {"columns": np.array(len(state))} | {f"rows.{n}": np.array(r) for n, r in arena.capacities.items()}


class SavedTables:
    """The tables of a saved state, checked against an arena. Columns that it lacks keep their present values."""

    def __init__(self, saved: Saved, arena: Arena) -> None:
        if saved.count("table.") != saved.number("columns"):
            raise saved.misfit("some of its tables are missing")
        self._rows = {name: saved.number(f"rows.{name}") for name in arena.capacities if f"rows.{name}" in saved}
        self._columns: dict[str, State] = {}
        for name in (name for name in _kept_tables(arena) if name in self._rows):
            self._columns[name] = {
                label: saved.array(f"table.{name}.{label}", self._rows[name], *column.shape)
                for label, column in arena.schema.tables[name].columns.items()
                if f"table.{name}.{label}" in saved
            }
        for name in ("world", "body", "node", "proxy", "block"):
            if self._rows.get(name) != arena.capacities[name]:
                raise saved.misfit("its bodies or their meshes differ")

    def write(self, arena: Arena) -> None:
        arena.grow(self._rows)
        for name, columns in self._columns.items():
            arena.write(name, 0, self._rows[name], **columns)
        arena.write("world", **{f"{name}_room": arena.capacities[name] for name in _ROOMS})


def save_observation(seen: Observation) -> State:
    state = {f"frame.{field.name}": np.array(getattr(seen.frame, field.name)) for field in fields(Frame)}
    return state | {f"seen.{name}": np.array(getattr(seen, name)) for name in _MEASURES}


def saved_observation(saved: Saved, like: Observation) -> Observation:
    """`like` is any observation of the same scene. Its `world` is kept: that is only read in the frame that set it."""

    def entry(key: str, example: Any) -> Any:
        return saved.array(key, *example.shape) if isinstance(example, np.ndarray) else saved.number(key)

    frame = Frame(**{f.name: entry(f"frame.{f.name}", getattr(like.frame, f.name)) for f in fields(Frame)})
    return Observation(frame, like.world, **{name: entry(f"seen.{name}", getattr(like, name)) for name in _MEASURES})
