"""The gradient and the projected Hessian of the elastic energy and of Rayleigh's dissipation."""

from tachphys.core.tables import LANE_BITS, LANES
from tachphys.device.algebra import (
    outer,
    plus_diagonal,
    product,
    row,
    rows,
    times,
    transposed,
    vec,
    zero,
)
from tachphys.device.language import Int, Mat, Real, Ref, Vec, at, formula, func, let, tensor, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.device.stages import Each, Stages
from tachphys.forces.materials import materials_in
from tachphys.forces.tetrahedra import corner_forces, node_force, shape_gradients
from tachphys.solvers.implicit import crushing, kinematics
from tachphys.solvers.implicit.common import diagonal, in_clock
from tachphys.solvers.implicit.stretches import nearest_definite, principal

CORNER_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))


@func
def elastic_gradients(m: Memory, i: Int) -> tuple[Vec, Vec]:
    """The gradients of the elastic energy and of the dissipation at a soft node."""
    return -node_force(m, i, False), -node_force(m, i, True)


@formula
def _off_diagonal(values: Vec) -> Mat:
    """Entry (i, j) is the value for the third axis."""
    x, y, z = (at(values, k) for k in range(3))
    return rows(vec(0.0, z, y), vec(z, 0.0, x), vec(y, x, 0.0))


@func
def _principal_hessian(
    m: Memory, body: Row, stretches: Vec, elastic: Real, viscous: Real, projected: Ref
) -> tuple[Mat, Mat, Mat]:
    """Matrices A, P and Q such that, in principal axes, δ²Ψ = Σ Aᵢⱼ δFᵢᵢ δFⱼⱼ + Pᵢⱼ δFᵢⱼ² + Qᵢⱼ δFᵢⱼ δFⱼᵢ.

    Of the dissipation it has the Gauss–Newton part, which is all of it at the start of a step.
    """
    scaling, shears, twists = diagonal(0.0), zero(), zero()
    for number, material in ti.static(materials_in(m)):
        if body.material == number:
            scaling, shears, twists = material.curvatures(stretches, body.shear, body.lame)
    if ti.static(m.has.barrier):
        added = crushing.curvatures(stretches, body.shear, body.lame)
        scaling, shears, twists = scaling + added[0], shears + added[1], twists + added[2]
    if ti.static(projected):
        scaling, shears, twists = nearest_definite(scaling), ti.max(shears, 0.0), ti.max(twists, 0.0)
    products, apart = outer(stretches, stretches), _off_diagonal(vec(1.0, 1.0, 1.0))
    shear, lame = viscous * body.shear, viscous * body.lame
    return (
        elastic * scaling + products * plus_diagonal(lame * apart, lame + 2 * shear),
        _off_diagonal((shears + twists) * (elastic / 2)) + outer(stretches * stretches, zero() + shear) * apart,
        _off_diagonal((shears - twists) * (elastic / 2)) + shear * products * apart,
    )


@formula
def _block_between(scaling: Mat, own: Mat, mixed: Mat, axes: Mat, first: Vec, second: Vec) -> Mat:
    """The Hessian between two corners, from the slopes of their shape functions in the principal rest axes."""
    both, along = outer(first, second), times(own, first * second)
    block = let(scaling * both + mixed * transposed(both))
    block = tensor(
        [[at(block, i, j) + at(along, i) if i == j else at(block, i, j) for j in range(3)] for i in range(3)]
    )
    return product(transposed(axes), product(block, axes))


@func
def _stiffen(m: Memory, t: Int, projected: Ref) -> None:
    block, lane, clock = m.block[t >> LANE_BITS], t & (LANES - 1), m.clock[0]
    body, volume = m.body[block.body], slot(block, "volume", lane)
    axes, stretches, rest = principal(transposed(kinematics.trial_deformation(m, block, lane, 1.0, False)))
    viscous = body.stiffness_damping * clock.loaded / m.world.dt
    scaling, own, mixed = _principal_hessian(
        m, body, stretches, clock.elastic_weight * volume, viscous * volume, projected
    )
    slopes = product(shape_gradients(block, lane), transposed(rest))
    first = -(row(slopes, 0) + row(slopes, 1) + row(slopes, 2))
    for k in range(6):  # CORNER_PAIRS
        ours = ti.select(k < 3, first, row(slopes, ti.select(k == 5, 1, 0)))
        theirs = row(slopes, ti.select(k < 3, k, ti.min(k - 2, 2)))
        m.element_block[6 * t + k].block = _block_between(scaling, own, mixed, axes, ours, theirs)


@formula
def _padded(matrix: Mat) -> Mat:
    """Rows of four, which a CPU takes as one vector each."""
    return tensor([[*(at(matrix, i, j) for j in range(3)), 0.0] for i in range(3)])


@formula
def _combined(columns: Mat, shares: Vec) -> Vec:
    return tensor([sum(at(columns, i, j) * at(shares, i) for i in range(3)) for j in range(4)])


@func
def _join(m: Memory, e: Int) -> None:
    edge, total = m.edge[e], diagonal(0.0)
    for k in range(edge.first, edge.last):
        index = m.edge_block[k].index
        block = m.element_block[index >> 1].block
        total += ti.select(index & 1, transposed(block), block)
    m.matrix_entry[edge.forward].columns = _padded(transposed(total))
    m.matrix_entry[edge.backward].columns = _padded(total)


@func
def _close_row(m: Memory, i: Int) -> None:
    """A row of the matrix sums to zero, as a translation takes no force."""
    vector, total = m.vector[i], diagonal(0.0)
    for k in range(vector.first_entry, vector.last_entry):
        total -= transposed(m.matrix_entry[k].columns)
    m.trial[i].diagonal = total


@func
def stiffness_product(m: Memory, vector: Row) -> Vec:
    """The stiffness matrix times the search direction.

    It is taken on differences, so that rounding cannot give a translation any stiffness.
    """
    total, own = vec(0.0, 0.0, 0.0, 0.0), vector.direction
    for k in range(vector.first_entry, vector.last_entry):
        entry = m.matrix_entry[k]
        total += _combined(entry.columns, m.vector[entry.node].direction - own)
    return vec(total[0], total[1], total[2] + total[3])


ELEMENT_FORCES: Stages = (corner_forces(kinematics, cost=12),)


def assemble(projected: bool = True) -> Stages:
    """The stiffness matrix. Projected, each element's Hessian has its negative eigenvalues set to zero."""

    @func
    def stiffen(m: Memory, t: Int) -> None:
        _stiffen(m, t, projected)

    return Each("tetrahedra", stiffen, cost=40), Each(in_clock("edges"), _join), Each("soft_nodes", _close_row)
