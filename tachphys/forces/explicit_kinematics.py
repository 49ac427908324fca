"""The kinematics of an explicit step, for the loop in `tetrahedra`: the nodes where they are, at their velocities."""

from tachphys.core.positions import between
from tachphys.device.algebra import rows, vec
from tachphys.device.language import Int, Mat, Ref, Vec, formula, func, inline, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.forces.lanes import put_lane
from tachphys.forces.tetrahedra import corners, elastic_stresses, gradient, inverse_edges

KEEPS_DISSIPATION_APART = False


@inline
def lanes(m: Memory) -> int:
    return int(m.has.lanes)


@inline
def damping_share(m: Memory) -> float:
    return 1.0


@formula
def _edge(m: Memory, start: Row, end: Row) -> Vec:
    if not (m.has.single and m.has.explicit):
        return between(m, start, end)
    return vec(*(ti.cast(slot(end, "fine", j) - slot(start, "fine", j), float) for j in range(3)))


@func
def load_deformations(m: Memory, block: Row, first: Int, deformations: Ref) -> None:
    """Fᵀ of `lanes(m)` elements."""
    count = ti.static(m.has.lanes)
    unit = m.body[block.body].fine_unit if ti.static(m.has.single and m.has.explicit) else 1.0
    for k in range(count):
        a, b, c, d = corners(m, block, first + k)
        edges = rows(_edge(m, a, b), _edge(m, a, c), _edge(m, a, d))
        put_lane(deformations, count, k, gradient(inverse_edges(block, first + k) * unit, edges))


@func
def load_stresses(m: Memory, block: Row, first: Int, deformations: Ref, stresses: Ref, dissipative: Ref) -> None:
    load_deformations(m, block, first, deformations)
    elastic_stresses(m, m.body[block.body], m.has.lanes, deformations, stresses)


@formula
def edge_rates(m: Memory, block: Row, lane: Int) -> Mat:
    a, b, c, d = corners(m, block, lane)
    return rows(b.velocity - a.velocity, c.velocity - a.velocity, d.velocity - a.velocity)
