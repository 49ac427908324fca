"""Linear tetrahedra, and the one loop that takes them from deformation to the force on each corner.

The materials are isotropic, so each element may use rest axes of its own. In those that follow its first edge and
face, the matrix of rest edges is triangular. Matrices here are transposed: the rows of `deformation` are F's columns.

The loop is told where the nodes are by a *kinematics*: `explicit_kinematics`, or `solvers/implicit/kinematics`. It has

- `lanes(m)`: how many elements a thread takes at once.
- `load_stresses(m, block, first, deformations, stresses, dissipative)`, which calls `elastic_stresses`.
- `edge_rates(m, block, lane)`: the velocities of three corners, seen from the first.
- `damping_share(m)`, and `KEEPS_DISSIPATION_APART`.
"""

from types import ModuleType

from tachphys.core.tables import LANE_BITS, LANES
from tachphys.device.algebra import plus_diagonal, row, rows, vec, zero
from tachphys.device.language import Int, Mat, Ref, Vec, at, formula, func, let, ti
from tachphys.device.memory import ADDRESS_MASK, Memory, Row, set_slot, slot
from tachphys.device.stages import Each
from tachphys.forces import viscosity
from tachphys.forces.lanes import get_lane, new_lanes, put_lane
from tachphys.forces.materials import materials_in


@formula
def gradient(inverse: Vec, edges: Mat) -> Mat:
    """The transposed gradient of a field, from its differences along the three edges."""
    b, (first, second, third) = [at(inverse, k) for k in range(6)], (row(edges, k) for k in range(3))
    return rows(b[0] * first, b[1] * first + b[2] * second, b[3] * first + b[4] * second + b[5] * third)


@formula
def edge_forces(inverse: Vec, stress: Mat) -> Mat:
    """The adjoint of `gradient`: a row for the far end of each edge."""
    b, (x, y, z) = [at(inverse, k) for k in range(6)], (row(stress, k) for k in range(3))
    return rows(b[0] * x + b[1] * y + b[3] * z, b[2] * y + b[4] * z, b[5] * z)


@formula
def corners(m: Memory, block: Row, lane: Int) -> tuple[Row, ...]:
    return tuple(m.node[slot(block, "nodes", k * LANES + lane)] for k in range(4))


@formula
def inverse_edges(block: Row, lane: Int) -> Vec:
    return vec(*(slot(block, "inverse_edges", k * LANES + lane) for k in range(6)))


@formula
def shape_gradients(block: Row, lane: Int) -> Mat:
    """A row for each corner but the first, whose own is minus their sum."""
    return edge_forces(inverse_edges(block, lane), plus_diagonal(rows(zero(), zero(), zero()), 1.0))


@func
def elastic_stresses(m: Memory, body: Row, lanes: Ref, deformations: Ref, stresses: Ref) -> None:
    shear, lame = body.shear, body.lame
    for number, material in ti.static(materials_in(m)):
        if body.material == number:
            for k in range(lanes):
                put_lane(stresses, lanes, k, material.stress(get_lane(deformations, lanes, k), shear, lame))


@func
def _add_viscous_stresses(m: Memory, kinematics: Ref, block: Row, first: Int, deformations: Ref, stresses: Ref) -> None:
    lanes = ti.static(kinematics.lanes(m))
    body = m.body[block.body]
    damping = body.stiffness_damping * kinematics.damping_share(m)
    if damping > 0:
        rates, dt, shear, lame = new_lanes(lanes), m.world.dt, damping * body.shear, damping * body.lame
        for k in range(lanes):
            put_lane(rates, lanes, k, kinematics.edge_rates(m, block, first + k))
        for k in range(lanes):
            put_lane(rates, lanes, k, gradient(inverse_edges(block, first + k), get_lane(rates, lanes, k)))
        for k in range(lanes):
            viscous = viscosity.stress(get_lane(deformations, lanes, k), get_lane(rates, lanes, k), dt, shear, lame)
            put_lane(stresses, lanes, k, get_lane(stresses, lanes, k) + viscous)


@func
def _store_forces(block: Row, out: Row, lanes: Ref, first: Int, stresses: Ref) -> None:
    for k in range(lanes):
        inverse = inverse_edges(block, first + k) * -slot(block, "volume", first + k)
        put_lane(stresses, lanes, k, edge_forces(inverse, get_lane(stresses, lanes, k)))
    for k in range(lanes):
        forces = get_lane(stresses, lanes, k)
        for j in ti.static(range(3)):
            set_slot(out, "forces", j * LANES + first + k, -(forces[0, j] + forces[1, j] + forces[2, j]))
            for i in ti.static(range(3)):
                set_slot(out, "forces", (3 * i + 3 + j) * LANES + first + k, forces[i, j])


@formula
def _blocks(m: Memory) -> Int:
    return m.world.tetrahedra >> LANE_BITS


@func
def _corner_forces(m: Memory, kinematics: Ref, thread: Int) -> None:
    lanes = ti.static(kinematics.lanes(m))
    index, first = thread * lanes >> LANE_BITS, thread * lanes & (LANES - 1)
    block, deformations, stresses, dissipative = (
        m.block[index],
        new_lanes(lanes, 12),
        new_lanes(lanes),
        new_lanes(lanes),
    )
    kinematics.load_stresses(m, block, first, deformations, stresses, dissipative)
    if ti.static(kinematics.KEEPS_DISSIPATION_APART):
        _add_viscous_stresses(m, kinematics, block, first, deformations, dissipative)
        _store_forces(block, m.block_force[_blocks(m) + index], lanes, first, dissipative)
    else:
        _add_viscous_stresses(m, kinematics, block, first, deformations, stresses)
    _store_forces(block, m.block_force[index], lanes, first, stresses)


def corner_forces(kinematics: ModuleType, cost: int, vector: bool = False) -> Each:
    """The loop. It leaves its result in `block_force`, for `node_force` to gather."""

    @func
    def threads(m: Memory) -> Int:
        return m.world.tetrahedra // kinematics.lanes(m)

    @func
    def element_forces(m: Memory, thread: Int) -> None:
        _corner_forces(m, kinematics, thread)

    return Each(threads, element_forces, vector=vector, cost=cost)


@func
def node_force(m: Memory, node_state: Row, dissipative: Ref) -> Vec:
    """A gather in fixed order gives the same bits on every run, as atomic additions would not.

    `dissipative` asks for the viscous forces of a kinematics that keeps them apart.
    """
    force, start, corners = zero(), m.block_force[_blocks(m) * dissipative], m.corner[node_state.first_corner]
    for k in range((node_state.last_corner - node_state.first_corner) & ADDRESS_MASK // 2):
        place = slot(corners, "index", k) & ADDRESS_MASK // 2
        force += vec(
            slot(start, "forces", place), slot(start, "forces", place + LANES), slot(start, "forces", place + 2 * LANES)
        )
    return force


@formula
def corner_at(place: Int) -> tuple[Int, Int]:
    """The tetrahedron and its corner, for a place in `block_force`."""
    corner = let(ti.cast(ti.cast(place >> LANE_BITS, ti.u32) // ti.cast(let(3), ti.u32), int))
    return (corner >> 2) * LANES + (place & (LANES - 1)), corner & 3
