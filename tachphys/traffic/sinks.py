"""Regions that remove. The whole path of each step is tested, so nothing is fast enough to skip a thin one."""

from tachphys.core.positions import rough_position
from tachphys.core.rotors import rotor_of
from tachphys.core.traffic_tables import PRESENT, REMOVED
from tachphys.device.algebra import HUGE
from tachphys.device.language import Int, Real, Vec, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each
from tachphys.traffic.roster import note_change


@func
def _entry(sink: Row, start: Vec, end: Vec) -> Real:
    """The share of a straight path after which it is in the box, or HUGE if it never is."""
    enters, leaves, low, high = 0.0, 1.0, sink.low, sink.high
    for k in ti.static(range(3)):
        a, b = start[k], end[k]
        if ti.max(a, b) < low[k] or ti.min(a, b) > high[k]:
            enters = HUGE
        else:
            if a < low[k] or a > high[k]:
                enters = ti.max(enters, (ti.select(a < low[k], low[k], high[k]) - a) / (b - a))
            if b < low[k] or b > high[k]:
                leaves = ti.min(leaves, (ti.select(b < low[k], low[k], high[k]) - a) / (b - a))
    return ti.select(enters <= leaves, enters, HUGE)


@func
def _hold_still(m: Memory, i: Int) -> None:
    """For a node that is absent. A rigid body then stays where it is by itself."""
    m.node[i].velocity = 0.0
    if ti.static(m.has.solids):
        if i >= m.world.grain_end:
            body = m.body[m.node_state[i].body]
            body.acceleration, body.torque = 0.0, 0.0
            rotor = rotor_of(m, body)
            rotor.spin, rotor.momentum, rotor.split_turn = 0.0, 0.0, 0.0


@func
def _mark(m: Memory, i: Int) -> None:
    """The host may have moved the node, or given a load to a body that is gone."""
    m.track[i].last = rough_position(m, m.node[i])
    if m.presence[i].status >= REMOVED:
        _hold_still(m, i)


@func
def _follow(m: Memory, i: Int) -> None:
    presence, track = m.presence[i], m.track[i]
    if presence.status == PRESENT and not track.stays:
        start, end, soonest = track.last, rough_position(m, m.node[i]), HUGE
        track.last = end
        for k in range(m.world.sinks):
            entry = _entry(m.sink[k], start, end)
            if entry < soonest:
                soonest, presence.status = entry, REMOVED + k
        if soonest < HUGE:
            note_change(m, i)
    if presence.status != PRESENT:
        _hold_still(m, i)


MARK_POSITIONS, REMOVE = Each("moving_nodes", _mark), Each("moving_nodes", _follow)
"""Due before a frame, and after each step."""
