"""Sorts the constraints of a part into *packs*, in which no two share a moving node.

They are sorted into waves, and packs are cut from that order. In a group of small islands, a constraint's wave comes
after those of all earlier ones at its nodes, so an island gets the bits that it would get one constraint at a time.
That would leave a large island's packs half empty, and there a wave is the first colour that is free at both nodes.
"""

from tachphys.collision.bits import lowest_bit
from tachphys.core.pack_tables import BINS, WIDTH
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, formula, func, ti
from tachphys.device.memory import Memory, Row, set_slot, slot

_SHARE, _SPARE_PACKS, _SPARE_POINTS = 8, 48, 256
"""A part has rows for packs that are half full, and these to spare. If it needs more, it is solved without packs."""
_SIZES = 4
"""Within a wave, constraints are sorted into this many classes by their points, since a pack costs as its longest."""
_LAST_WAVE, _LAST_COLOUR = BINS // _SIZES - 1, 30
"""These take all that is left, in the order given."""
_MOST_BODIES = 200_000
"""Beyond this, the rows for packs would take a scene to the limit on the length of an array sooner."""


def suits_packs(rigid: float, has_clouds: bool) -> bool:
    """The contacts of grains and soft faces have one point, and spend their time fetching their nodes."""
    return 1 < rigid <= _MOST_BODIES and not has_clouds


def pack_rows(parts: int, constraints: int, points: int) -> dict[str, int]:
    return {
        "pack": constraints // _SHARE + parts * _SPARE_PACKS + 1,
        "pack_point": points // _SHARE + parts * _SPARE_POINTS + 1,
        "packed": constraints,
    }


@formula
def _moving_nodes(m: Memory, constraint: Row) -> tuple[Row, Row]:
    """The claims on them. With a fixed side, both are that of the first."""
    a, b = slot(constraint, "nodes", 0), slot(constraint, "nodes", 1)
    return m.claim[a], m.claim[ti.select(b < m.world.moving_nodes, b, a)]


@func
def _choose_bin(m: Memory, constraint: Row, keeps_order: Bool) -> Int:
    a, b = _moving_nodes(m, constraint)
    wave, count = 0, constraint.last - constraint.first
    if keeps_order:
        wave = ti.min(ti.max(a.colours, b.colours), _LAST_WAVE)
        a.colours, b.colours = wave + 1, wave + 1
    else:
        free = ~(a.colours | b.colours) | (1 << _LAST_COLOUR)
        first_free = free & -free
        wave = lowest_bit(free)
        a.colours |= first_free
        b.colours |= first_free
    size = ti.select(count > 4, _SIZES - 1, limited(count - 2, 0, _SIZES - 2))
    # Every other wave runs backwards, so that a pack which spans two holds constraints of one size.
    return _SIZES * wave + ti.select(wave == _LAST_WAVE, 0, ti.select(wave & 1, size, _SIZES - 1 - size))


@func
def _sort(m: Memory, part: Row, packing: Row, keeps_order: Bool) -> None:
    for k in range(BINS):
        set_slot(packing, "bins", k, 0)
    for index in range(part.first, part.last):
        a, b = _moving_nodes(m, m.constraint[index])
        a.colours, b.colours, a.clashes, b.clashes = 0, 0, -1, -1
    for index in range(part.first, part.last):
        chosen = _choose_bin(m, m.constraint[index], keeps_order)
        m.packed[index].bin = chosen
        set_slot(packing, "bins", chosen, slot(packing, "bins", chosen) + 1)
    place = part.first
    for k in range(BINS):
        count = slot(packing, "bins", k)
        set_slot(packing, "bins", k, place)
        place += count
    for index in range(part.first, part.last):
        place = slot(packing, "bins", m.packed[index].bin)
        set_slot(packing, "bins", m.packed[index].bin, place + 1)
        m.packed[place].constraint = index


@func
def plan_packs(m: Memory, number: Int) -> None:
    """For a part that has constraints. It is left with no packs if they would not fit."""
    part, packing = m.partition[number], m.packing[number]
    _sort(m, part, packing, number > m.world.partitions)
    first = part.first // _SHARE + number * _SPARE_PACKS
    most_packs = part.last // _SHARE + (number + 1) * _SPARE_PACKS
    last_point = m.constraint[part.first].first // _SHARE + number * _SPARE_POINTS
    most_points = m.constraint[part.last - 1].last // _SHARE + (number + 1) * _SPARE_POINTS
    last, lanes = first, WIDTH
    for place in range(part.first, part.last):
        index = m.packed[place].constraint
        constraint = m.constraint[index]
        a, b = _moving_nodes(m, constraint)
        if lanes == WIDTH or a.clashes == last or b.clashes == last:
            last, lanes = last + 1, 0
            if last > most_packs:
                break
            m.pack[last - 1].first = last_point
        pack = m.pack[last - 1]
        set_slot(pack, "constraint", lanes, index)
        lanes, a.clashes, b.clashes = lanes + 1, last, last
        pack.lanes, pack.filled = lanes, 0
        last_point = ti.max(last_point, pack.first + constraint.last - constraint.first)
    packing.planned, packing.first = 1, first
    packing.last = ti.select(last <= most_packs and last_point <= most_points, last, first)
