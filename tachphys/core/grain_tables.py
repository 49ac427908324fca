"""The columns that a scene with grains has besides those of `tables`."""

import functools
from typing import Any

from tachphys.core.pack_tables import WIDTH
from tachphys.device.schema import Moved, Schema, Table, real, whole

_OF_POINTS = {
    "owed": real(),  # the speed at which its sides met in the last step, if they are yet to rebound
    "rolling": real(),  # the constraint's, or 0 if neither side can turn
}
GRAIN_COLUMNS: dict[str, dict[str, Any]] = {
    "world": {
        "grain_tolerance": real(),  # m/s: a smaller change of velocity counts as converged
        "lookahead": real(),  # in steps: see CALM_LOOKAHEAD
        "calm_constraints": whole(),  # at the start of the frame
        "follows_slip": whole(),  # some grain's static and kinetic friction differ
        "resists_rolling": whole(),  # something in the scene has rolling friction
        "mingles": whole(),  # there are several bodies of grains or particles
    },
    "node": {
        "spin": real(3),  # these two are 0 unless it is a grain
        "inverse_inertia": real(),
        "radius": real(),  # of a grain or a particle
        "skin": real(),  # its contacts with others of those cover this much motion, beyond that of one step
        "free": real(3),
    },
    "node_state": {"free": Moved("node")},
    "point": _OF_POINTS,
    "old_point": _OF_POINTS,
}
PACK_TABLES = {  # scratch of `gauss_seidel.sphere_packs`; a column of two has an entry for each side
    "sphere_pack": Table(
        state=False,
        lanes=whole(),  # in use
        constraint=whole(WIDTH),
        nodes=whole(2, WIDTH),
        **dict.fromkeys(("normal", "impulse"), real(3, WIDTH)),
        **dict.fromkeys(("closing", "normal_mass", "tangent_mass", "friction"), real(WIDTH)),
        **dict.fromkeys(("inverse_mass", "radius", "turning"), real(2, WIDTH)),  # the last is radius / inertia
    ),
    "rolling_pack": Table(state=False, torque=real(3, WIDTH), rolling=real(WIDTH), inverse_inertia=real(2, WIDTH)),
    "unpacked": Table(state=False, last=whole()),  # of each part: where its rows of `leftover` end
}


def pack_rows(parts: int, constraints: int) -> dict[str, int]:
    return {"unpacked": parts} | dict.fromkeys(("sphere_pack", "rolling_pack"), constraints // WIDTH + parts + 1)


@functools.cache
def with_spin(schema: Schema) -> Schema:
    tables = {name: schema.tables[name].changed(**columns) for name, columns in GRAIN_COLUMNS.items()}
    return Schema(schema.packing, **schema.tables | tables | PACK_TABLES)
