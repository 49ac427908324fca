"""The kinematics of an explicit step, for the loop in `tetrahedra`: the nodes where they are, at their velocities."""

from tachphys.core.positions import between
from tachphys.device.algebra import rows
from tachphys.device.language import Int, Mat, Ref, formula, func, inline, ti
from tachphys.device.memory import Memory, Row
from tachphys.forces.lanes import get_lane, new_lanes, put_lane
from tachphys.forces.tetrahedra import corners, elastic_stresses, gradient, inverse_edges

KEEPS_DISSIPATION_APART = False


@inline
def lanes(m: Memory) -> int:
    return int(m.has.lanes)


@inline
def damping_share(m: Memory) -> float:
    return 1.0


@func
def _load_edges(m: Memory, block: Row, first: Int, edges: Ref) -> None:
    """In single precision each edge is read as one vector of four, and the spare entries end up after the matrices."""
    if ti.static(m.has.single):
        whole = new_lanes(m.has.lanes, 12)
        for k in range(m.has.lanes):
            a, b, c, d = corners(m, block, first + k)
            for i, tip in ti.static(enumerate((b, c, d))):
                edge = ti.cast(tip.fine - a.fine, float)
                for j in ti.static(range(4)):
                    whole[4 * (i * m.has.lanes + k) + j] = edge[j]
        for k in range(m.has.lanes):
            for i, j in ti.static(ti.ndrange(3, 4)):
                edges[ti.static(3 * i + j if j < 3 else 9 + i) * m.has.lanes + k] = whole[4 * (i * m.has.lanes + k) + j]
    else:
        for k in range(m.has.lanes):
            a, b, c, d = corners(m, block, first + k)
            put_lane(edges, m.has.lanes, k, rows(between(m, a, b), between(m, a, c), between(m, a, d)))


@func
def load_stresses(m: Memory, block: Row, first: Int, deformations: Ref, stresses: Ref, dissipative: Ref) -> None:
    count = ti.static(m.has.lanes)
    body = m.body[block.body]
    unit = body.fine_unit if ti.static(m.has.single) else 1.0
    _load_edges(m, block, first, deformations)
    for k in range(count):
        put_lane(
            deformations, count, k, gradient(inverse_edges(block, first + k) * unit, get_lane(deformations, count, k))
        )
    elastic_stresses(m, body, count, deformations, stresses)


@formula
def edge_rates(m: Memory, block: Row, lane: Int) -> Mat:
    a, b, c, d = corners(m, block, lane)
    return rows(b.velocity - a.velocity, c.velocity - a.velocity, d.velocity - a.velocity)
