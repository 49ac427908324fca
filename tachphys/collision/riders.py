"""Contacts on nodes that are pinned to a rigid body."""

from tachphys.core.carriers import is_carried
from tachphys.core.positions import between
from tachphys.device.algebra import zero
from tachphys.device.language import Bool, Int, Struct, Vec, at, formula, func, ti
from tachphys.device.memory import Memory


@formula
def has_carried_node(m: Memory, nodes: Vec) -> Bool:
    """For a face's three nodes."""
    return is_carried(m, at(nodes, 0)) | is_carried(m, at(nodes, 1)) | is_carried(m, at(nodes, 2))


@func
def _mover(m: Memory, sides: Struct, way: Int) -> Int:
    """The node of the solid that one side is, or is pinned to; or −1. `way` is the sign of that side's weights."""
    mover = -1
    for k in ti.static(range(4)):
        i = sides.nodes[k]
        if sides.weights[k] * way > 0 and mover < 0:
            if i >= m.world.grain_end:
                mover = i
            elif is_carried(m, i):
                mover = m.body[m.node_state[i].pin].node
    return mover


@func
def _hand_over(m: Memory, sides: Struct, mover: Int, way: Int) -> Vec:
    """Puts the carrier in place of one side's pinned nodes, and returns its lever."""
    lever, share, first = zero(), 0.0, -1
    for k in ti.static(range(4)):
        weight = sides.weights[k]
        if weight * way > 0 and is_carried(m, sides.nodes[k]):
            lever += (weight * way) * between(m, m.node[mover], m.node[sides.nodes[k]])
            share, first = share + weight, ti.select(first < 0, k, first)
            sides.nodes[k], sides.weights[k] = mover, 0.0
    for k in ti.static(range(4)):
        sides.weights[k] = ti.select(k == first, share, sides.weights[k])
    return lever


@func
def pass_to_carriers(m: Memory, sides: Struct) -> Bool:
    """`sides` has a contact's nodes, weights and levers. Returns whether the contact stands.

    It does not if both sides are held by one rigid body, which would only push against itself. An implicit step
    keeps the pinned nodes, since they are among its unknowns. In a face that is pinned to two carriers, the first
    takes the share of both.
    """
    a, b = _mover(m, sides, 1), _mover(m, sides, -1)
    if ti.static(m.has.explicit):
        sides.lever_a += _hand_over(m, sides, a, 1)
        sides.lever_b += _hand_over(m, sides, b, -1)
        for k in ti.static(range(1, 4)):
            sides.nodes[k] = ti.select(sides.weights[k] == 0, sides.nodes[0], sides.nodes[k])
    return a != b or a < 0
