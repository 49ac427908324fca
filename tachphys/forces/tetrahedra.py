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

from tachphys.core.tables import LANES
from tachphys.device.algebra import plus_diagonal, row, rows, vec, zero
from tachphys.device.language import Int, Mat, Ref, Vec, at, formula, func, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.device.stages import Each
from tachphys.forces import viscosity
from tachphys.forces.clusters import add_corners, by_cluster, new_corners, node_total, put_corner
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
def _add_forces(m: Memory, index: Int, lanes: Ref, first: Int, stresses: Ref, dissipative: Ref) -> None:
    block, at_corners = m.block[index], new_corners(lanes)
    for k in range(lanes):
        inverse = inverse_edges(block, first + k) * -slot(block, "volume", first + k)
        put_lane(stresses, lanes, k, edge_forces(inverse, get_lane(stresses, lanes, k)))
    for k in range(lanes):
        forces = get_lane(stresses, lanes, k)
        b, c, d = row(forces, 0), row(forces, 1), row(forces, 2)
        for corner, force in ti.static(enumerate((-(b + c + d), b, c, d))):
            put_corner(at_corners, lanes, k, corner, vec(force[0], force[1], force[2], 0.0))
    add_corners(m, index, first, lanes, at_corners, dissipative, False)


def corner_forces(kinematics: ModuleType, cost: int, vector: bool = False) -> Each:
    """The loop. It leaves its result in `subtotal`, for `node_force` to gather."""

    @func
    def element_forces(m: Memory, index: Int, first: Int) -> None:
        lanes = ti.static(kinematics.lanes(m))
        block = m.block[index]
        deformations, stresses, dissipative = new_lanes(lanes), new_lanes(lanes), new_lanes(lanes)
        kinematics.load_stresses(m, block, first, deformations, stresses, dissipative)
        if ti.static(kinematics.KEEPS_DISSIPATION_APART):
            _add_viscous_stresses(m, kinematics, block, first, deformations, dissipative)
            _add_forces(m, index, lanes, first, dissipative, 1)
        else:
            _add_viscous_stresses(m, kinematics, block, first, deformations, stresses)
        _add_forces(m, index, lanes, first, stresses, 0)

    return by_cluster(element_forces, kinematics.lanes, cost, vector)


@func
def node_force(m: Memory, i: Int, dissipative: Ref) -> Vec:
    """On soft node i, in newtons. `dissipative` asks for the viscous forces of a kinematics that keeps them apart."""
    total = node_total(m, i, ti.static(1 if dissipative else 0), False)
    return vec(total[0], total[1], total[2])
