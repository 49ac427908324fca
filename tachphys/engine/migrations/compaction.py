"""Fits a saved state to the tables of `engine.compact_tables`. Releases before those saved the full ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.core.tables import SCHEMA, UNCOLOURED
from tachphys.device.schema import Schema
from tachphys.engine.migrations.editing import State, add_columns, add_table

_OF_COLOURS = {"constraint": ("colour", UNCOLOURED), "old_constraint": ("colour", UNCOLOURED)}
_OF_COLOURS["island"] = ("out_of_colours", 0)
"""The columns that only some backends store, and what they hold on the others."""


def _keep_rows(state: State, table: str, rows: NDArray[Any]) -> None:
    state |= {key: values[rows] for key, values in state.items() if key.startswith(f"table.{table}.")}
    state[f"rows.{table}"] = np.array(len(rows))


def _compact_contacts(state: State) -> None:
    count, old_count = state["table.world.constraints"].item(), state["table.world.old_constraints"].item()
    for age, rows in (("", np.arange(count)), ("old_", state["table.old_order.constraint"][:old_count])):
        _keep_rows(state, f"{age}constraint", rows)
        _keep_rows(state, f"{age}point", state[f"table.{age}constraint.first"])
        state[f"table.{age}constraint.nodes"] = state[f"table.{age}constraint.nodes"][:, :2]
    del state["rows.old_order"], state["table.old_order.constraint"]
    on_wall = state["table.constraint.nodes"][:, 1] >= state["table.world.moving_nodes"]
    sources = dict.fromkeys(("feature", "noise", "belt_velocity"), "constraint") | {"lever_b": "point"}
    walls = {name: np.insert(state[f"table.{table}.{name}"][on_wall], 0, 0, axis=0) for name, table in sources.items()}
    add_table(state, "wall", on_wall.sum() + 1, **walls)
    for age, number in (("", np.cumsum(on_wall) * on_wall), ("old_", state["table.old_constraint.feature"])):
        add_columns(state, f"{age}constraint", packed=2 * number + (state[f"table.{age}point.sliding"] != 0))
    add_columns(state, "world", points=state["rows.wall"])
    add_columns(state, "world", point_capacity=np.maximum(state["table.world.point_capacity"], state["rows.wall"]))


def _add_fixed_rows(state: State, schema: Schema) -> None:
    first = state["table.world.moving_nodes"].item()
    for name, source in (("fixed_node", "node_state"), ("fixed_proxy", "proxy")):
        columns = {
            each: np.insert(state[f"table.{source}.{each}"][first:], 0, 0) for each in schema.tables[name].columns
        }
        add_table(state, name, state["rows.rotor"].item(), **columns)


def compact(state: State, schema: Schema) -> None:
    if "rows.old_order" in state:
        _compact_contacts(state)
        _add_fixed_rows(state, schema)
        for name, table in SCHEMA.tables.items():
            for column in table.columns.keys() - schema.tables[name].columns.keys():
                state.pop(f"table.{name}.{column}", None)
    for name, (column, value) in _OF_COLOURS.items():
        if column not in schema.tables[name].columns:
            state.pop(f"table.{name}.{column}", None)
        elif f"table.{name}.{column}" not in state:
            add_columns(state, name, **{column: value})
