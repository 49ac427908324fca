"""Bounces of links under the portable model. Their joints take part, so the minimisation itself has to find them.

The step is ended just before the impact. The next asks each point that strikes to leave at e times its speed of
approach: Newton's rule, which is Poisson's unless friction turns the slip round during the impact.
"""

from tachphys.core.implicit_tables import STATIC
from tachphys.core.tolerances.contact import SLOWEST_BOUNCE_STEPS
from tachphys.core.tolerances.implicit_joints import BOUNCE_LEAD
from tachphys.core.tolerances.implicit_steps import MOST_IMPACT_ATTEMPTS
from tachphys.device.algebra import as_bits, dot
from tachphys.device.language import func, ti
from tachphys.device.memory import Memory, Row
from tachphys.solvers.implicit.links import is_link
from tachphys.solvers.implicit.scales import pair_acceleration


@func
def bounce_link(m: Memory, constraint: Row, contact: Row) -> None:
    """Due once the contact has the gap that the first guess leaves."""
    clock, dt = m.clock[0], m.world.dt
    has_link = is_link(m, contact.body_a) or is_link(m, contact.body_b)
    if has_link and constraint.restitution > 0 and contact.gap < 0 and clock.rule != STATIC:
        gap, lead = ti.max(contact.first_gap, 0.0), BOUNCE_LEAD * clock.whole_step
        speed = (contact.first_gap - contact.gap) / dt
        if speed > SLOWEST_BOUNCE_STEPS * pair_acceleration(m, contact) * clock.whole_step + constraint.slop / dt:
            if gap > 2 * lead * speed and clock.attempts < MOST_IMPACT_ATTEMPTS:
                ti.atomic_min(m.solver[0].earliest, as_bits(gap / speed - lead))
            else:
                pull = dot(m.body[contact.body_b].acceleration - m.body[contact.body_a].acceleration, contact.normal)
                leaving = constraint.restitution * speed - ti.max(pull, 0.0) * dt
                if leaving > 0:
                    contact.gap = -(speed + leaving) * dt
