"""Decides on the device when contacts must be found again.

Constraints are found for everything within `margin`, and then only have their gaps updated. They go stale when a node
has moved so far that their normals and levers no longer hold (`recycle_distance`), or when its next step could leave
the reach.
"""

from tachphys.core.tables import FIXED, PARTICLES, SOFT
from tachphys.device.algebra import length, square
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row


@func
def set_margin(m: Memory, i: Int) -> None:
    node, node_state = m.node[i], m.node_state[i]
    body, dt, size = m.body[node_state.body], m.world.dt, node_state.size
    travel = (length(node.velocity) + length(body.acceleration) * dt + length(body.spin) * body.swing) * dt
    margin, recycle_distance = 1.5 * travel + 0.05 * size, 0.04 * size
    if body.kind != SOFT:
        # A body at rest may be struck within the step, and must then know what lies behind it.
        struck = ti.min(m.world.fastest * dt, 0.2 * size)
        margin, recycle_distance = ti.max(1.1 * travel, struck) + 0.01 * size, 0.0005 * size
        if ti.static(m.has.soft):  # steps are then short and many
            margin, recycle_distance = margin + 0.01 * size, 0.01 * size
        if body.kind == PARTICLES:
            margin, recycle_distance = margin + 0.03 * size, 0.01 * size
        elif body.kind == FIXED:
            margin, recycle_distance = travel * 1.1 + ti.select(travel > 0, 0.01 * size, 0.0), 0.005 * size
    node_state.margin = margin
    node_state.recycle_distance = recycle_distance
    node_state.travelled += length(node_state.drift) + node_state.swept
    node_state.drift = 0.0
    node_state.swept = 0.0


@func
def note_travel(m: Memory, node_state: Row, moved: Vec, travel: Real, swept: Real) -> None:
    """`travel` is how far the next step is expected to take the surface; `swept`, how far this one turned it."""
    drift = node_state.drift + moved
    node_state.drift = drift
    if swept > 0:
        node_state.swept += swept
    allowed = ti.min(node_state.recycle_distance, node_state.margin - travel)
    if not node_state.watched:  # nothing is near, so only the fat boxes matter
        allowed = node_state.fat_margin + 1.5 * node_state.margin - travel
    allowed -= node_state.swept
    if allowed < 0 or square(drift) > allowed * allowed:
        if not m.world.stale_contacts:
            m.world.stale_contacts = 1
        if not (m.world.stale_pairs | node_state.watched):
            m.world.stale_pairs = 1


@func
def renew_margin(m: Memory, i: Int) -> None:
    if m.node_state[i].watched:
        set_margin(m, i)


@formula
def share_of_step(gap: Real, approach: Real) -> Real:
    """After which a gap closes; 0 if it is closed already or stays open."""
    return ti.select(ti.min(gap, approach - gap) > 0, gap / ti.max(approach, 1e-30), 0.0)
