"""Colours constraints so that no two of one colour share a moving node, and can therefore be solved at once.

A constraint keeps the colour that it inherited, unless a neighbour has the same. The others are coloured in rounds:
each bids for its nodes with a fixed, scrambled priority, and one that wins them all takes the lowest colour free at all
of them (Jones and Plassmann). The outcome does not depend on the order of the threads.
"""

from tachphys.constraints.sides import claimed, moves, node_count
from tachphys.core.tables import COLOURS, UNCOLOURED
from tachphys.device.language import Int, formula, func, ti
from tachphys.device.memory import Memory, Row, set_slot, slot
from tachphys.device.stages import Each, Once, Stages, While

_ALL = 2**COLOURS - 1
_ROUNDS = 2 * COLOURS
"""A node serves one constraint in a round, so a body with thousands must be cut short."""


@formula
def _priority(rank: Int) -> Int:
    """Positive, and different for every rank: both multiplying by an odd number and the shift can be undone."""
    mixed = (rank * 506952113) & 0x3FFFFFFF
    return (((mixed ^ (mixed >> 15)) * 449390657) & 0x3FFFFFFF) + 1


@func
def _begin(m: Memory) -> None:
    state = m.colouring[0]
    state.bidders, state.round, state.overflowed = 0, 0, 0


@func
def _clear_node(m: Memory, i: Int) -> None:
    claim = m.claim[i]
    claim.colours, claim.clashes, claim.priority = 0, 0, 0


@func
def _claim_inherited(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    if UNCOLOURED < constraint.colour < COLOURS:
        bit = 1 << constraint.colour
        for k in ti.static(range(node_count(m))):
            if moves(m, constraint, k):
                claim = m.claim[claimed(m, constraint, k)]
                if ti.atomic_or(claim.colours, bit) & bit:
                    ti.atomic_or(claim.clashes, bit)
    else:
        constraint.colour = UNCOLOURED


@func
def _at_nodes(m: Memory, constraint: Row) -> tuple[Int, Int]:
    """The colours that are taken at a constraint's moving nodes, and those that were inherited there twice."""
    taken, clashes = 0, 0
    for k in ti.static(range(node_count(m))):
        if moves(m, constraint, k):
            claim = m.claim[claimed(m, constraint, k)]
            taken |= claim.colours
            clashes |= claim.clashes
    return taken, clashes


@func
def _overflow(m: Memory, constraint: Row) -> None:
    constraint.colour = COLOURS
    m.colouring[0].overflowed, m.island[constraint.island].out_of_colours = 1, 1


@func
def _bid(m: Memory, constraint: Row, rank: Int) -> None:
    """For the coming round. Rounds take turns with two lists of bidders, and three places for bids at a node."""
    state = m.colouring[0]
    set_slot(m.bidder[ti.atomic_add(state.bidders, 1)], "rank", state.round & 1, rank)
    for k in ti.static(range(node_count(m))):
        if moves(m, constraint, k):
            ti.atomic_max(slot(m.claim[claimed(m, constraint, k)], "priority", state.round % 3), _priority(rank))


@func
def _keep_or_bid(m: Memory, rank: Int) -> None:
    constraint = m.constraint[m.order[rank].constraint]
    taken, clashes = _at_nodes(m, constraint)
    if constraint.colour == UNCOLOURED or (clashes >> constraint.colour) & 1:
        if taken == _ALL:
            _overflow(m, constraint)
        else:
            _bid(m, constraint, rank)


@func
def _close_bids(m: Memory) -> None:
    state = m.colouring[0]
    state.candidates, state.bidders, state.round = state.bidders, 0, state.round + 1


@func
def _candidates(m: Memory) -> Int:
    return m.colouring[0].candidates


@func
def _win_or_bid(m: Memory, place: Int) -> None:
    coming = m.colouring[0].round
    rank = slot(m.bidder[place], "rank", (coming - 1) & 1)
    constraint, won = m.constraint[m.order[rank].constraint], True
    for k in ti.static(range(node_count(m))):
        if moves(m, constraint, k):
            claim = m.claim[claimed(m, constraint, k)]
            won = won and slot(claim, "priority", (coming - 1) % 3) == _priority(rank)
            set_slot(claim, "priority", (coming + 1) % 3, 0)
    if won:
        taken, _ = _at_nodes(m, constraint)
        colour = 0
        while (taken >> colour) & 1:
            colour += 1
        constraint.colour = colour
        if colour == COLOURS:
            _overflow(m, constraint)
        for k in ti.static(range(node_count(m))):
            if moves(m, constraint, k):
                m.claim[claimed(m, constraint, k)].colours |= (1 << colour) & _ALL
    elif coming < _ROUNDS:
        _bid(m, constraint, rank)
    else:
        _overflow(m, constraint)


def colour_constraints(*alongside: Each) -> Stages:
    """Constraints that find no colour free get the colour COLOURS. `alongside` are loops to run with the first."""
    return (
        Once(_begin),
        Each("moving_nodes", _clear_node),
        *alongside,
        Each("constraints", _claim_inherited),
        Each("constraints", _keep_or_bid),
        Once(_close_bids),
        While(_candidates, (Each(_candidates, _win_or_bid), Once(_close_bids))),
    )
