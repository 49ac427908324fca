"""From format 1 to format 2: the tables of the implicit solver."""

from tachphys.engine.migrations.editing import State, drop_columns, rename_columns, rename_table


def upgrade(state: State) -> None:
    rename_table(state, "island", "aggregate")
    rename_columns(state, "aggregate", slide_give="slide_inverse_mass", turn_give="turn_inverse_mass")
    drop_columns(state, "clock", "mass", "pull", "distance")
    rename_columns(state, "clock", islands="aggregates")
    rename_columns(state, "unknown", island="aggregate", shift="split_move")
