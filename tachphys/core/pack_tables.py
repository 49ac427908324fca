"""The tables in which the CPU lays contacts side by side: see `gauss_seidel.packs`. All are scratch."""

from tachphys.device.schema import Table, real, whole

WIDTH = 16
"""Lanes in a pack."""
BINS = 256
"""Into which the constraints of a part are sorted."""

PACK_TABLES = {
    "pack": Table(
        state=False,
        constraint=whole(WIDTH),
        lanes=whole(),  # in use
        first=whole(),  # its rows of `pack_point`
        filled=whole(),  # whether those hold its points in this solve
        inverse_mass=real(WIDTH),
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
