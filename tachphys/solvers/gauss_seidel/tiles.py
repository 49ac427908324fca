"""Sorts constraints into *batches*, one for each colour of each *tile*, so that a GPU's teams can share the solve.

A tiling cuts space into cubes. A constraint belongs to the tile that holds all its moving nodes, so tiles can be solved
at once, each by one team with only its own barriers. There are four tilings, each shifted by a quarter of a tile along
the diagonal. A constraint shorter than that is cut by at most one of them along each axis, and so lies whole in at
least one.

A small island is never cut. It goes whole into a tile of a fifth tiling, OF_ISLANDS. Tile 0 has the constraints that
lie whole in no tile. In a scene with few constraints, it has them all.
"""

from tachphys.constraints.islands import is_small
from tachphys.constraints.sides import claimed, moves, node_count
from tachphys.core.tables import COLOURS, OF_ISLANDS, OF_REST, RIGID, TILINGS
from tachphys.device.algebra import largest, vec
from tachphys.device.language import Bool, Int, Ref, Vec, at, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.scan import scan
from tachphys.device.stages import Each, Once, Repeat, Stages
from tachphys.solvers.gauss_seidel.colouring import colour_constraints

BATCHES = COLOURS + 1
"""In a tile."""
_FEWEST_TILED_CONSTRAINTS = 1024
"""One team sweeps fewer in about the time that the tiles' launches would take."""
_NODES_FOR_A_SLOT = 32
_SCATTER = (-776647749, -1412856951, -1934021949)
"""2³² over the powers of 1.2207, the root of x⁴ = x + 1, which spread the cells of a lattice evenly over the slots."""


def slot_bits(moving_nodes: int) -> int:
    """Tiles are hashed into 2 to this power slots of each tiling. Tiles that share a slot are solved as one."""
    return max((moving_nodes // _NODES_FOR_A_SLOT).bit_length(), 1)


def tile_rows(bits: int, tiled: bool) -> int:
    return 1 + (OF_REST << bits) * tiled


@formula
def tilings(m: Memory) -> Int:
    """How many tilings of space are in use."""
    return let(m.colouring[0].tilings) if m.has.tiled else 0


@formula
def _tiles(m: Memory) -> Int:
    return 1 + (ti.select(tilings(m), OF_REST, 0) << m.colouring[0].slot_bits)


@formula
def _tile_at(m: Memory, tiling: Int, quarters: Vec) -> Int:
    bits, cube = m.colouring[0].slot_bits, let((quarters + tiling) >> 2)
    mixed = ti.cast(sum(at(cube, k) * _SCATTER[k] for k in range(3)), ti.u32)
    return 1 + (tiling << bits) + ti.cast(mixed >> ti.cast(32 - bits, ti.u32), int)


@formula
def _is_wide(m: Memory, body: Row) -> Bool:
    return (body.kind == RIGID) & (2 * body.radius > m.colouring[0].quarter_tile * m.world.cell_size)


@func
def _in_each_tile(m: Memory, index: Int, enter: Ref) -> None:
    """Calls `enter(m, batch, index, is_first)` for each tile that a constraint belongs to."""
    constraint, low, high, entered = m.constraint[index], vec(*[2**30] * 3), vec(*[-(2**30)] * 3), False
    if ti.static(m.has.tiled):
        for k in ti.static(range(node_count(m))):
            if moves(m, constraint, k):
                quarters = m.node[claimed(m, constraint, k)].cell // m.colouring[0].quarter_tile
                low, high = ti.min(low, quarters), ti.max(high, quarters)
        first, last = 0, ti.select(constraint.colour < COLOURS, tilings(m), 0)
        if last > 0 and is_small(m.island[constraint.island]):
            low = vec(4 * constraint.island, 0, 0)
            high, first, last = low, OF_ISLANDS, OF_ISLANDS + 1
        for tiling in range(first, last):
            if largest(ti.abs(((high + tiling) >> 2) - ((low + tiling) >> 2))) == 0:
                enter(m, m.batch[_tile_at(m, tiling, low) * BATCHES + constraint.colour], index, not entered)
                entered = True
        if not entered and _is_wide(m, m.body[constraint.body_a]) | _is_wide(m, m.body[constraint.body_b]):
            m.colouring[0].has_wide_body = 1
    if not entered:
        enter(m, m.batch[constraint.colour], index, True)


@func
def _begin(m: Memory) -> None:
    state = m.colouring[0]
    state.sorted, state.entries, state.has_wide_body = 1, 0, 0
    if ti.static(m.has.tiled):
        state.tilings = ti.select(m.world.constraints >= _FEWEST_TILED_CONSTRAINTS, TILINGS, 0)
        for tiling in range(OF_REST + 1):
            m.tiling[tiling].tiles = 0


@func
def _all_batches(m: Memory) -> Int:
    return _tiles(m) * BATCHES


@func
def _clear_batch(m: Memory, k: Int) -> None:
    m.batch[k].count = 0


@func
def _count_in(m: Memory, batch: Row, index: Int, is_first: Bool) -> None:
    ti.atomic_add(batch.count, 1)


@func
def _count(m: Memory, index: Int) -> None:
    _in_each_tile(m, index, _count_in)


@func
def _place_tile(m: Memory, tile: Int) -> None:
    """Where a tile's constraints are stored, and in which order within a batch, has no effect on the result."""
    total, colours = 0, 0
    for colour in range(BATCHES):
        count = m.batch[tile * BATCHES + colour].count
        total, colours = total + count, ti.select(count > 0, colour + 1, colours)
    m.tile[tile].colours = colours
    if total > 0:
        first = ti.atomic_add(m.colouring[0].entries, total)
        for colour in range(colours):
            batch = m.batch[tile * BATCHES + colour]
            batch.first, batch.filled = first, 0
            first += batch.count
        if ti.static(m.has.tiled):
            tiling = ti.select(tile == 0, OF_REST, (tile - 1) >> m.colouring[0].slot_bits)
            listed_tile(m, tiling, ti.atomic_add(m.tiling[tiling].tiles, 1)).listed = tile


@formula
def listed_tile(m: Memory, tiling: Int, k: Int) -> Row:
    """The row whose column `listed` names a tiling's k-th tile with constraints."""
    row: Row = m.tile[ti.select(tiling == OF_REST, 0, 1 + (tiling << m.colouring[0].slot_bits) + k)]
    return row


@func
def _seat_in(m: Memory, batch: Row, index: Int, is_first: Bool) -> None:
    entry = m.batched[batch.first + ti.atomic_add(batch.filled, 1)]
    entry.constraint, entry.is_first = index, is_first


@func
def _seat(m: Memory, index: Int) -> None:
    _in_each_tile(m, index, _seat_in)


@func
def _overflowed(m: Memory) -> Bool:
    return m.colouring[0].overflowed


@func
def _mark_overflow(m: Memory, rank: Int) -> None:
    m.leftover[rank].count = m.constraint[m.order[rank].constraint].colour == COLOURS


@func
def _seat_overflow(m: Memory, rank: Int) -> None:
    """One thread solves these in turn, so their order matters."""
    if m.leftover[rank].count:
        m.batched[m.batch[COLOURS].first + m.leftover[rank].first].constraint = m.order[rank].constraint


@func
def _is_unsorted(m: Memory) -> Bool:
    return m.colouring[0].sorted == 0


@func
def forget_batches(m: Memory) -> None:
    """They are scratch, so this is due at the start of a frame as well as when constraints are found."""
    m.colouring[0].sorted = 0


_ORDER_OVERFLOW: Stages = (
    Each("constraints", _mark_overflow),
    *scan("leftover", "constraints", "count", "first", "scanned"),
    Each("constraints", _seat_overflow),
)
SORT_CONSTRAINTS = Repeat(
    _is_unsorted,
    (
        Once(_begin),
        *colour_constraints(Each(_all_batches, _clear_batch, joins=True)),
        Each("constraints", _count, cost=2),
        Each(_tiles, _place_tile, cost=3),
        Each("constraints", _seat, cost=2),
        Repeat(_overflowed, _ORDER_OVERFLOW),
    ),
)
