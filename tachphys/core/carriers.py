"""Which bodies are carriers, and which nodes are pinned to one. Without carriers each test is a constant."""

from tachphys.core.tables import RIGID
from tachphys.device.algebra import times
from tachphys.device.language import Bool, Int, Vec, formula, ti
from tachphys.device.memory import Memory


@formula
def carrier_count(m: Memory) -> Int:
    return m.carrying[0].carriers


@formula
def rider_groups(m: Memory) -> Int:
    return m.carrying[0].groups


@formula
def is_carrier(m: Memory, body: Int) -> Bool:
    return m.reaction[body].account >= m.carrying[0].first_account if m.has.carriers else False


@formula
def carrier_row(m: Memory, body: Int) -> Int:
    return m.reaction[body].account - m.carrying[0].first_account


@formula
def is_carried(m: Memory, node: Int) -> Bool:
    """Whether a node is pinned to a rigid body. Any unknown of an implicit step may be asked."""
    if not m.has.carriers:
        return False
    pin = m.node_state[ti.min(node, m.world.soft_nodes)].pin
    return (pin >= 0) & (m.body[ti.max(pin, 0)].kind == RIGID)


@formula
def to_own_centre(m: Memory, body: Int) -> Vec:
    """From a carrier's node to the centre of mass that it has without its pinned nodes."""
    return times(m.body[body].rotation, m.carrier[carrier_row(m, body)].own_centre)
