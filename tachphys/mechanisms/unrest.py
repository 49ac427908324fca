"""Notes what a frame's steps had to resolve. The base step is for bodies that fall, slide, roll or are struck.

While friction holds all of those, only mechanisms need steps. While motors dictate their motion, hardly anything does.
"""

from tachphys.core.friction import slip_speed
from tachphys.core.joint_tables import ABOUT, HOLDING
from tachphys.core.tolerances.contact import MOST_SLOP
from tachphys.core.tolerances.joints import CALM_JERK
from tachphys.device.algebra import square
from tachphys.device.language import Real, func, ti
from tachphys.device.memory import Memory, Row


@func
def note_unrest(m: Memory) -> None:
    """The first mechanism keeps this for the whole world."""
    first = m.mechanism[0]
    if not first.unrest:
        first.unrest = 1


@func
def note_jerk(m: Memory, body: Row, change: Real) -> None:
    """`change` is the square of how much a link's acceleration has changed in the step.

    A slip that began and ended within the step would be at most that change times dt² / 2.
    """
    if change > ti.min(CALM_JERK**2 * square(body.acceleration), (2 * MOST_SLOP / m.world.dt**2) ** 2):
        note_unrest(m)


@func
def note_swing(m: Memory, mechanism: Row) -> None:
    """Due after the solve. Whether it moves in some way that neither a motor nor a coupling dictates."""
    left = mechanism.last_freedom - mechanism.first_freedom
    for r in range(mechanism.first_row, mechanism.last_row):
        row = m.row[r]
        if row.live and m.row_state[r].status == HOLDING and row.compliance == 0 and not row.dependent:
            coordinate, left = m.coordinate[row.coordinate], left - 1
            freedom = m.term[coordinate.first_term].freedom
            if freedom >= 0 and coordinate.last_term == coordinate.first_term + 1:
                m.freedom[freedom].rate = 0.0
    for k in range(mechanism.first_link, ti.select(left > 0, mechanism.last_link, 0)):
        link = m.link[k]
        for f in range(link.first_freedom, link.last_freedom):
            speed = ti.abs(m.freedom[f].rate) * ti.select(m.freedom[f].component < ABOUT, 1.0, mechanism.size)
            mechanism.swings |= link.joint < 0 or speed > slip_speed(mechanism.size)
