"""From format 1 to format 2: the tables of the implicit solver."""

from tachphys.engine.migrations.editing import State, drop_columns, rename_columns, rename_table


def upgrade(state: State) -> None:
    rename_table(state, "island", "aggregate")
    rename_columns(state, "aggregate", slide_give="inverse_sliding", turn_give="inverse_turning", lean="elimination")
    rename_columns(state, "aggregate", loose="unpinned", lively="impact_steps", sound="sound_speed")
    rename_columns(state, "aggregate", flights="flight_steps", care="imbalance_weight", slide="translation")
    rename_columns(state, "aggregate", stillness="vibration_tolerance", sway="vibration_velocity")
    rename_columns(state, "aggregate", sway_change="vibration_acceleration", sway_peak="vibration_peak")
    rename_table(state, "hold", "last_touch")
    drop_columns(state, "clock", "mass", "pull", "distance")
    rename_columns(state, "clock", islands="aggregates", longest="stable_step", haste="travel_rate", turn="turn_limit")
    rename_columns(state, "clock", smallest="smallest_size", quickest="highest_frequency", slowest="lowest_frequency")
    rename_columns(state, "clock", all_loose="all_unpinned", creep="creep_speed", left="time_left", span="wanted_step")
    rename_columns(state, "clock", landing="impact_step", previous="previous_step", calm="euler_steps")
    rename_columns(state, "clock", jarred="rigid_impact", legs="increments", unsettled="depenetrating")
    rename_columns(state, "clock", duration="force_weight", carry="history_weight", elastic_share="elastic_weight")
    rename_columns(state, "unknown", island="aggregate", shift="split_move", firmness="stiffness")
    rename_columns(state, "unknown", last_kick="last_impulse", gone="earlier_move")
