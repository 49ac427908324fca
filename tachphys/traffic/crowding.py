"""A small hashed grid of the grains in the inlets, with which an entrant can pass over many taken places in one step.

It only screens. What it misses, such as a far larger grain, is found from the pairs of the broad phase.
"""

from tachphys.collision.bounds import overlap
from tachphys.core.positions import rough_position
from tachphys.core.traffic_tables import IN_AN_INLET_CELL, is_present
from tachphys.device.algebra import vec
from tachphys.device.language import Bool, Int, Vec, at, formula, func, ti
from tachphys.device.memory import Memory, Row, set_slot, slot
from tachphys.device.stages import Each, Stages
from tachphys.traffic.room import do_clash


@formula
def _cell_of(source: Row, position: Vec) -> Vec:
    return ti.cast(ti.floor((position - source.low) / source.cell_width), int)


@formula
def _bucket(m: Memory, source: Row, cell: Vec) -> Row:
    key = at(cell, 0) + at(cell, 1) * 19349663 + at(cell, 2) * 83492791
    bucket: Row = m.inlet_cell[source.first_cell + (key & (source.cells - 1))]
    return bucket


@func
def _empty(m: Memory, k: Int) -> None:
    m.inlet_cell[k].count = 0


@func
def _file(m: Memory, i: Int) -> None:
    if m.world.soft_nodes <= i < m.world.grain_end and is_present(m, i):
        position = rough_position(m, m.node[i])
        for s in range(m.world.inlets):
            source = m.inlet[s]
            if overlap(position - source.cell_width, position + source.cell_width, source.low, source.high):
                bucket = _bucket(m, source, _cell_of(source, position))
                k = ti.atomic_add(bucket.count, 1)
                if k < IN_AN_INLET_CELL:
                    set_slot(bucket, "nodes", k, i)


@func
def meets_a_grain(m: Memory, source: Row, node: Int) -> Bool:
    """Which grains an overfull bucket holds depends on the threads, so it counts as empty."""
    meets, own, k = False, _cell_of(source, rough_position(m, m.node[node])), 0
    while k < 27 and not meets:
        bucket = _bucket(m, source, own + vec(k % 3, k // 3 % 3, k // 9) - 1)
        k += 1
        for j in range(ti.select(bucket.count <= IN_AN_INLET_CELL, bucket.count, 0)):
            meets |= do_clash(m, node, slot(bucket, "nodes", j))
    return meets


FILE_GRAINS: Stages = (Each("inlet_cells", _empty), Each("moving_nodes", _file))
