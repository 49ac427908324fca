"""Edits to the tables of a saved state, whose keys are `table.NAME.COLUMN` and `rows.NAME`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

State: TypeAlias = dict[str, NDArray[Any]]


def rename_table(state: State, old: str, new: str) -> None:
    for key in [key for key in state if key.startswith(f"table.{old}.")]:
        state[key.replace(f".{old}.", f".{new}.", 1)] = state.pop(key)
    state[f"rows.{new}"] = state.pop(f"rows.{old}")


def rename_columns(state: State, table: str, /, **new_names: str) -> None:
    moved = {new: state.pop(f"table.{table}.{old}") for old, new in new_names.items()}
    state |= {f"table.{table}.{new}": values for new, values in moved.items()}


def drop_columns(state: State, table: str, *names: str) -> None:
    for name in names:
        del state[f"table.{table}.{name}"]


def add_columns(state: State, table: str, /, **columns: ArrayLike) -> None:
    """A number stands for that value in every row."""
    for name, values in columns.items():
        column = np.full(state[f"rows.{table}"], values) if np.ndim(values) == 0 else np.asarray(values)
        state[f"table.{table}.{name}"] = column


def add_table(state: State, table: str, rows: int, /, **columns: ArrayLike) -> None:
    state[f"rows.{table}"] = np.array(rows)
    add_columns(state, table, **columns)
