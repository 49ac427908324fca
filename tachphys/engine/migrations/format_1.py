"""From format 1 to format 2, which has rotors, colliders and islands.

The old contacts are kept only to be read and to warm start the new ones, which are found before the next step.
"""

import numpy as np

from tachphys.engine.migrations import format_1_implicit
from tachphys.engine.migrations.editing import (
    State,
    add_columns,
    add_table,
    drop_columns,
    rename_columns,
    rename_table,
)

_ISLAND = (
    *("parent", "root", "carried_debt", "movers", "constraints", "points", "edges", "rigid_edges", "travel"),
    *("out_of_colours", "fastest", "deepest", "debt", "usual_sweeps", "sweep_limit", "sweeps_used", "rebounding"),
    *("driven", "heaviest", "lightest", "carried_delay", "delay", "balancing", "unbalanced", "rationed"),
)


def _drop_scratch(state: State) -> None:
    """The batches of coloured constraints, and the sizes of tables that are not state."""
    for key in [key for key in state if key.startswith(("table.batch.", "table.batched.")) or key == "columns"]:
        del state[key]
    sized = {key.split(".")[1] for key in state if key.startswith("table.")} | {"block"}
    for key in [key for key in state if key.startswith("rows.") and key[5:] not in sized]:
        del state[key]


def _rename(state: State) -> None:
    tables = {"link": "constraint", "old_link": "old_constraint", "track": "node_state", "slab": "partition"}
    for old, new in tables.items():
        rename_table(state, old, new)
    rename_columns(state, "world", colliders="primitives", slabs="partitions")
    rename_columns(state, "world", links="constraints", old_links="old_constraints")
    rename_columns(
        state, "world", pair_room="pair_capacity", link_room="constraint_capacity", point_room="point_capacity"
    )
    rename_columns(state, "world", stale_links="stale_contacts", links_stepped="contacts_stepped")
    rename_columns(state, "node", stirred="active")
    rename_columns(state, "node_state", shift="split_move", roamed="travelled", leash="recycle_distance")
    rename_columns(state, "proxy", first_link="first_constraint", last_link="last_constraint")
    rename_columns(state, "proxy", roomy_low="fat_low", roomy_high="fat_high")
    rename_columns(state, "pair", link_count="manifolds", first_link="first_constraint")
    for table in ("node_state", "proxy"):
        rename_columns(state, table, reach="margin", room="fat_margin")
    for age in ("", "old_"):
        rename_columns(state, f"{age}order", link="constraint")
        rename_columns(
            state, f"{age}constraint", torque="impulse", give="inverse_mass", carry="belt_velocity", hover="noise"
        )
    state["constraint_order"] = state.pop("link_order")


def _add_rotors(state: State) -> None:
    """Row 0 is that of nodes which do not turn. The others follow the nodes of rigid and fixed bodies."""
    first, last = state["table.world.grain_end"].item(), state["table.world.all_nodes"].item()
    bodies = state["table.node_state.body"][first:last]
    add_table(state, "rotor", len(bodies) + 1)
    rename_columns(state, "body", turn="split_turn")
    for name in ("spin", "free_spin", "momentum", "inverse_inertia", "split_turn"):
        column = state.pop(f"table.body.{name}")
        add_columns(state, "rotor", **{name: np.concatenate([np.zeros_like(column[:1]), column[bodies]])})
    add_columns(state, "world", first_turning=first)


def _add_islands(state: State) -> None:
    bodies = state["rows.body"].item()
    movers = bodies + (state["table.world.grain_end"] - state["table.world.soft_nodes"]).item()
    add_table(state, "island", movers, **dict.fromkeys(_ISLAND, 0))
    add_columns(state, "island", debt=state["table.world.owed"].item())
    drop_columns(state, "world", "relative_tolerance", "leniency", "slip_speed", "owed", "last_rough_sweep")
    add_columns(state, "world", bodies=bodies, movers=movers, island_groups=0, lasting=0)
    add_columns(state, "world", sinking=0, most_sweeps=0, most_shared_sweeps=0, rough=0, balancing=0)
    add_columns(state, "world", hard_islands=0, hard_islands_now=0, starved=0, rationed_time=0.0)
    add_columns(state, "node_state", met_soft=0, overlap=state["frame.penetration"].item())


def upgrade(state: State) -> None:
    _drop_scratch(state)
    _rename(state)
    format_1_implicit.upgrade(state)
    _add_rotors(state)
    _add_islands(state)
    drop_columns(state, "world", "batches", "uncoloured")
    drop_columns(state, "body", "shape")
    drop_columns(state, "clock", "elements")
    drop_columns(state, "unknown", "first_pull", "last_pull")
    add_columns(state, "body", collider=np.arange(state["rows.body"].item()))
    add_columns(state, "proxy", collider=state["table.proxy.body"])
    for table in ("constraint", "old_constraint"):
        drop_columns(state, table, "turns_a", "turns_b", "pair", "ordinal", "seat")
        add_columns(state, table, rotor_a=0, rotor_b=0, island=0, kind=0, definition=0, least_tolerance=0.0, size=0.0)
    state["rationing_reported"] = np.array(False)
    state["changed"] = np.array(True)
