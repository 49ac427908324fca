"""Decides on the device when contacts must be found again.

Links are found for everything within `reach`, and then only have their gaps updated. They go stale when a node has
moved so far that their normals and levers no longer hold (`leash`), or when its next step could leave the reach.
"""

from tachphys.core.tables import FIXED, PARTICLES, SOFT
from tachphys.device.algebra import length, square
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row


@func
def set_reach(m: Memory, i: Int) -> None:
    node, track = m.node[i], m.track[i]
    body, dt, size = m.body[track.body], m.world.dt, track.size
    travel = (length(node.velocity) + length(body.acceleration) * dt + length(body.spin) * body.swing) * dt
    reach, leash = 1.5 * travel + 0.05 * size, 0.04 * size
    if body.kind != SOFT:
        # A body at rest may be struck within the step, and must then know what lies behind it.
        struck = ti.min(m.world.fastest * dt, 0.2 * size)
        reach, leash = ti.max(1.1 * travel, struck) + 0.01 * size, 0.0005 * size
        if ti.static(m.has.soft):  # steps are then short and many
            reach, leash = reach + 0.01 * size, 0.01 * size
        if body.kind == PARTICLES:
            reach, leash = reach + 0.03 * size, 0.01 * size
        elif body.kind == FIXED:
            reach, leash = travel * 1.1 + ti.select(travel > 0, 0.01 * size, 0.0), 0.005 * size
    track.reach = reach
    track.leash = leash
    track.roamed += length(track.drift) + track.swept
    track.drift = 0.0
    track.swept = 0.0


@func
def note_travel(m: Memory, track: Row, moved: Vec, pace: Real, swept: Real) -> None:
    """`pace` is how far the next step is expected to take the surface; `swept`, how far this one turned it."""
    drift = track.drift + moved
    track.drift = drift
    if swept > 0:
        track.swept += swept
    allowed = ti.min(track.leash, track.reach - pace)
    if not track.watched:  # nothing is near, so only the roomy boxes matter
        allowed = track.room + 1.5 * track.reach - pace
    allowed -= track.swept
    if allowed < 0 or square(drift) > allowed * allowed:
        if not m.world.stale_links:
            m.world.stale_links = 1
        if not (m.world.stale_pairs | track.watched):
            m.world.stale_pairs = 1


@func
def renew_reach(m: Memory, i: Int) -> None:
    if m.track[i].watched:
        set_reach(m, i)


@formula
def share_of_step(gap: Real, approach: Real) -> Real:
    """After which a gap closes; 0 if it is closed already or stays open."""
    return ti.select(ti.min(gap, approach - gap) > 0, gap / ti.max(approach, 1e-30), 0.0)
