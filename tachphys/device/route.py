"""Where the device keeps its place in a frame that it runs unattended. See `legs`."""

from tachphys.device.schema import Table, whole

DEEPEST = 8
"""How many `Repeat`s may be nested."""

ROUTE = Table(
    state=False,
    place=whole(),  # the next order
    running=whole(),  # whether the kernel that was launched last is doing its work
    over=whole(),
    step=whole(),
    turns=whole(DEEPEST),
    visits=whole(),  # in this frame
)
"""A schema needs it under the name `route`, with one row."""

VISIT = Table(state=False, leg=whole(), runs=whole())
"""And this as `visit`: a ring of the last times that the device came to a leg, and how often in a row it ran it."""
VISITS = 512
