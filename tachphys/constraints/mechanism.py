"""A whole mechanism as one constraint, which the sweeps solve directly at each visit. See `tachphys.mechanisms`."""

from tachphys.collision.margins import slop_for
from tachphys.device.language import Real, Struct, func
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.step import visit


@func
def prepare(m: Memory, constraint: Row, sides: Struct) -> None:
    mechanism = m.mechanism[m.definition[constraint.definition].source]
    constraint.tolerance, constraint.slop = mechanism.tolerance, slop_for(mechanism.size, 0.0)


@func
def warm_start(m: Memory, constraint: Row, sides: Struct) -> None:
    """A direct solve needs none."""


@func
def solve(m: Memory, constraint: Row, sides: Struct) -> Real:
    return visit(m, m.mechanism[m.definition[constraint.definition].source]) ** 2


@func
def finish(m: Memory, constraint: Row, sides: Struct) -> None:
    """Its own stage ends its step, once contacts have removed their overlaps."""
