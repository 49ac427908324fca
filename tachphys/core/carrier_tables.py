"""The tables of *carriers*: the rigid bodies to which soft ones are pinned. See `bodies.carriers`."""

from tachphys.device.schema import Table, real, whole

RIDER_GROUP = 32
"""The number of riders that one thread sums."""

CARRIER_TABLES: dict[str, Table] = {
    "carrying": Table(state=False, carriers=whole(), groups=whole(), first_account=whole()),  # one row
    "carrier": Table(
        state=False,
        body=whole(),
        first_group=whole(),
        last_group=whole(),
        # Without the nodes that are pinned to it, in body axes:
        own_centre=real(3),  # from its node
        own_inertia=real(3, 3),
    ),
    "rider_group": Table(  # some nodes of one soft body, all pinned to one carrier or all free
        state=False,
        carrier=whole(),  # its body
        pad=whole(),
        first=whole(),  # its rows of `rider`
        last=whole(),
        pinned=whole(),
        follows=whole(),  # the soft body has no other pins, so it can move with the carrier without strain
        pull=real(3),  # the force on its nodes from all but the pins and contact
        force=real(3),  # on the carrier, with the torque about its node
        torque=real(3),
        # Implicit steps: the blocks of a matrix for the carrier's slide and turn.
        **{name: real(3, 3) for name in ("sliding", "coupling", "turning")},
    ),
    "rider": Table(state=False, node=whole(), arm=real(3)),  # implicit steps: from the carrier, after the trial move
}
