"""The tables in which the CPU lays contacts side by side: see `gauss_seidel.packs`. All are scratch."""

from tachphys.device.schema import Table, real, whole

WIDTH = 16
"""Lanes in a pack."""
BINS = 256
"""Into which the constraints of a part are sorted."""

COPIED = ("rotor_a", "rotor_b", "island", "body_a", "body_b", "overlapping", "inverse_mass", "tolerance", "slop")
"""With its two nodes and their weights, these columns let a lane of a pack stand for its constraint."""

PACK_TABLES = {
    "pack": Table(
        state=False,
        constraint=whole(WIDTH),
        lanes=whole(),  # in use
        first=whole(),  # its rows of `pack_point`
        filled=whole(),  # whether those hold its points in this solve
        nodes=whole(2, WIDTH),
        weights=real(2, WIDTH),
        **dict.fromkeys(("rotor_a", "rotor_b", "island", "body_a", "body_b", "overlapping", "points"), whole(WIDTH)),
        **dict.fromkeys(("inverse_mass", "tolerance", "slop"), real(WIDTH)),
        inverse_a=real(3, 3, WIDTH),
        inverse_b=real(3, 3, WIDTH),
    ),
    "pack_point": Table(  # one point of each constraint
        state=False,
        **dict.fromkeys(("normal", "lever_a", "lever_b", "impulse", "coupling"), real(3, WIDTH)),
        **dict.fromkeys(("closing", "normal_mass", "tangent_mass", "friction", "push"), real(WIDTH)),
    ),
    "packing": Table(state=False, planned=whole(), first=whole(), last=whole(), bins=whole(BINS)),  # of a part
    "packed": Table(state=False, bin=whole(), constraint=whole()),  # by constraint, and then in their new order
}
