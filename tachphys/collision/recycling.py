"""Keeps the contact points of two solids in a crowd while they have hardly moved against each other.

Contacts are found again whenever any body has moved far enough, which in a crowd is at every step.
"""

from tachphys.collision.reduction import append_point
from tachphys.core.tolerances.collision import MANIFOLD_POINTS
from tachphys.core.tolerances.contact import CROWD_RECYCLING
from tachphys.device.language import Int, Real, Struct, func, ti
from tachphys.device.memory import Memory


@func
def recycle_points(m: Memory, p: Int, role: Int, closing: Real, manifold: Struct) -> Real:
    """Fills an empty manifold with pair p's old points, if they hold for a step that moves it by `closing` metres.

    Returns how much further they hold, or 0. At either end of a frame none are kept: the host may have moved a body,
    and it is told the true overlap.
    """
    owner, leeway = m.proxy[m.pair[p].a], 0.0
    if m.world.step > 0 and m.world.step < m.world.steps:
        for rank in range(owner.first_constraint, owner.last_constraint):
            old = m.old_constraint[m.old_order[rank].constraint]
            if old.partner == m.pair[p].b:
                if ti.static(m.has.parts):
                    if old.feature != role:
                        break
                is_shallow = old.depth < CROWD_RECYCLING * old.size
                if (
                    old.leeway > closing
                    and is_shallow
                    and old.patch_owner < 0
                    and old.last - old.first <= MANIFOLD_POINTS
                ):
                    leeway = old.leeway
                    for k in range(old.first, old.last):
                        point = m.old_point[k]
                        append_point(manifold, point.lever_a, point.normal, point.gap, point.feature)
                break
    return leeway
