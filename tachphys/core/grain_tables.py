"""The columns that a scene with grains has besides those of `tables`."""

from typing import Any

from tachphys.device.schema import Moved, Schema, real, whole

_OF_POINTS = {
    "owed": real(),  # the speed at which its sides met in the last step, if they are yet to rebound
    "rolling": real(),  # the constraint's, or 0 if neither side can turn
}
GRAIN_COLUMNS: dict[str, dict[str, Any]] = {
    "world": {
        "grain_tolerance": real(),  # m/s: a smaller change of velocity counts as converged
        "follows_slip": whole(),  # some grain's static and kinetic friction differ
    },
    # With these a node's reals fill one cache line. Only a grain has the first two, and it or a particle the third.
    "node": {"spin": real(3), "inverse_inertia": real(), "radius": real(), "free": real(3)},
    "node_state": {"free": Moved("node")},
    "point": _OF_POINTS,
    "old_point": _OF_POINTS,
}


def with_spin(schema: Schema) -> Schema:
    tables = {name: schema.tables[name].changed(**columns) for name, columns in GRAIN_COLUMNS.items()}
    return Schema(schema.packing, **schema.tables | tables)
