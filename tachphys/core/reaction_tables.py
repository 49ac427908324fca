"""The tables in which the forces on each body are added up: see `constraints.reactions`."""

from tachphys.device.schema import Table, real, whole

PARTS = ("impulse", "moment", "pin")
"""The impulse from contact, its moment about the body's centre, and the impulse from pins."""
BINS = 16
"""The digits of an exact sum."""

REACTION_TABLES: dict[str, Table] = {
    "reaction": Table(  # of each body, since the frame began
        state=False,
        account=whole(),  # a constant; −1 for a rigid body other than a carrier
        **{name: real(3) for name in PARTS},
        **{f"{name}_error": real(3) for name in PARTS},  # what rounding has added
        peak=real(),  # the greatest contact force in a step
        # Reasons to doubt its motion, each as 1 + the other body: see constraints.doubts.
        deep_in=whole(),
        unsolved_with=whole(),
    ),
    # Soft bodies, particles, fixed bodies and carriers, in that order. Many threads add to each.
    "account": Table(state=True, body=whole(), **{f"last_{name}": real(3) for name in PARTS}),
    "exact_sum": Table(state=False, used=whole(), digits=whole(BINS, 3)),  # for each part of each account
    "centre": Table(  # of the mass of a soft body or of particles; the host sets it before each frame
        state=False, cell=whole(3), offset=real(3), velocity=real(3), inverse_mass=real()
    ),
}
