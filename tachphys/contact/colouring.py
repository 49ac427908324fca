"""Sorts links into batches within which no two share a moving node, so that a batch can be solved in parallel.

In each round every uncoloured link bids for its nodes with a fixed, scrambled priority; one that wins them all takes
the lowest colour free at all of them (Jones and Plassmann). The outcome does not depend on the order of the threads.
"""

from tachphys.contact.sides import node_count
from tachphys.device.language import Bool, Int, at, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Once, Stages, While, scan
from tachphys.state.tables import COLOURS

_UNCOLOURED = -1
_ALL = 2**COLOURS - 1


@formula
def _priority(rank: Int) -> Int:
    """Positive, and different for every rank: both multiplying by an odd number and the shift can be undone."""
    mixed = (rank * 506952113) & 0x3FFFFFFF
    return (((mixed ^ (mixed >> 15)) * 449390657) & 0x3FFFFFFF) + 1


@formula
def _moves(m: Memory, link: Row, k: int) -> Bool:
    return m.node[at(link.nodes, k)].inverse_mass * ti.abs(at(link.weights, k)) > 0


@func
def _begin(m: Memory) -> None:
    m.world.uncoloured = m.world.links > 0
    for colour in range(COLOURS + 1):
        m.batch[colour].count = 0


@func
def _clear_node(m: Memory, i: Int) -> None:
    m.claim[i].colours = 0


@func
def _clear_bid(m: Memory, i: Int) -> None:
    m.claim[i].priority = 0


@func
def _clear_link(m: Memory, index: Int) -> None:
    m.link[index].colour = _UNCOLOURED


@func
def _next_round(m: Memory) -> None:
    m.world.uncoloured = 0


@func
def _bid(m: Memory, rank: Int) -> None:
    link = m.link[m.order[rank].link]
    if link.colour == _UNCOLOURED:
        taken = 0
        for k in ti.static(range(node_count(m))):
            if _moves(m, link, k):
                taken |= m.claim[link.nodes[k]].colours
        if taken == _ALL:
            link.colour = COLOURS
        else:
            for k in ti.static(range(node_count(m))):
                if _moves(m, link, k):
                    ti.atomic_max(m.claim[link.nodes[k]].priority, _priority(rank))


@func
def _take_colour(m: Memory, rank: Int) -> None:
    link = m.link[m.order[rank].link]
    if link.colour == _UNCOLOURED:
        won, taken = True, 0
        for k in ti.static(range(node_count(m))):
            if _moves(m, link, k):
                won = won and m.claim[link.nodes[k]].priority == _priority(rank)
                taken |= m.claim[link.nodes[k]].colours
        if won:
            colour = 0
            while (taken >> colour) & 1:
                colour += 1
            link.colour = colour
            link.seat = ti.atomic_add(m.batch[colour].count, 1)
            for k in ti.static(range(node_count(m))):
                if _moves(m, link, k):
                    m.claim[link.nodes[k]].colours |= 1 << colour
        else:
            m.world.uncoloured = 1


@func
def _mark_leftover(m: Memory, rank: Int) -> None:
    m.leftover[rank].count = m.link[m.order[rank].link].colour == COLOURS


@func
def _place_batches(m: Memory) -> None:
    m.batch[COLOURS].count = m.world.scanned
    first, used = 0, 0
    for colour in range(COLOURS + 1):
        m.batch[colour].first = first
        first += m.batch[colour].count
        if m.batch[colour].count > 0:
            used = colour + 1
    m.world.batches = used


@func
def _take_seat(m: Memory, rank: Int) -> None:
    index = m.order[rank].link
    link = m.link[index]
    seat = ti.select(link.colour == COLOURS, m.leftover[rank].first, link.seat)
    m.batched[m.batch[link.colour].first + seat].link = index


COLOUR_LINKS: Stages = (
    Once(_begin),
    Each("moving_nodes", _clear_node),
    Each("links", _clear_link),
    While(
        "uncoloured",
        (Once(_next_round), Each("moving_nodes", _clear_bid), Each("links", _bid), Each("links", _take_colour)),
    ),
    Each("links", _mark_leftover),
    *scan("leftover", "links", "count", "first", "scanned"),
    Once(_place_batches),
    Each("links", _take_seat),
)
