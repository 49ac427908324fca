"""The elastic energy and the stiffness part of Rayleigh's dissipation: gradient and projected Hessian, by element.

The dissipation of a step is β / (2 dt) × ΔE : C : ΔE, with E Green's strain and C the elasticity at rest.
"""

from tachphys.core.implicit_tables import NEWMARK
from tachphys.core.tables import COROTATED
from tachphys.device.algebra import (
    cofactors,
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
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Stages
from tachphys.forces import viscosity
from tachphys.forces.materials import corotated, neo_hookean
from tachphys.solvers.implicit import crushing
from tachphys.solvers.implicit.common import determinant, diagonal, in_clock
from tachphys.solvers.implicit.stretches import nearest_definite, principal

CORNER_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))


@formula
def _deformation(m: Memory, element: Row, share: Real, wide: bool) -> Mat:
    """F after a share of the trial move. Single precision would leave it a strain of 1e-7, which is 20 kPa in steel."""
    kind, nodes = ti.f64 if wide else float, element.nodes
    size = let(ti.cast(m.world.cell_size, kind))
    cells, offsets = [], []
    for k in range(4):
        node = m.node[at(nodes, k)]
        cells.append(let(node.cell))
        offsets.append(let(ti.cast(node.offset, kind) + ti.cast(share * m.trial[at(nodes, k)].move, kind)))
    edges = rows(*(ti.cast(cells[k] - cells[0], kind) * size + (offsets[k] - offsets[0]) for k in (1, 2, 3)))
    return product(transposed(edges), ti.cast(element.slopes, kind))


@formula
def _change(m: Memory, element: Row) -> Mat:
    """Of F in this step."""
    nodes = element.nodes
    moves = [let(m.trial[at(nodes, k)].move + m.unknown[at(nodes, k)].gone) for k in range(4)]
    return product(transposed(rows(*(moves[k] - moves[0] for k in (1, 2, 3)))), element.slopes)


@func
def _stress_at(m: Memory, element: Row, body: Row, share: Real) -> tuple[Mat, Mat]:
    """F and the stress, after a share of the trial move."""
    exact = _deformation(m, element, share, ti.static(m.has.implicit.wide))
    exact_stress = neo_hookean.stress(exact, body.shear, body.lame)
    if ti.static(m.has.corotated):
        if body.material == COROTATED:
            exact_stress = corotated.stress(exact, body.shear, body.lame)
    deformation, stress = ti.cast(exact, float), ti.cast(exact_stress, float)
    if ti.static(m.has.barrier):
        stress += crushing.stress(deformation, body.shear, body.lame)
    if ti.static(not m.has.implicit.wide):
        volume = determinant(deformation)
        if volume > 0.5:  # rounding leaves P Fᵀ a little skew, which would be a torque
            moment = product(stress, transposed(deformation))
            stress -= product(moment - transposed(moment), cofactors(deformation)) / (2 * volume)
    return deformation, stress


@func
def _pull(m: Memory, t: Int) -> None:
    """Newmark's mean of the forces at both ends has a term ΔF ΔS, with S = F⁻¹P, that blows a spinning stiff body up.

    It is of second order in the step and in the strain. Without it, the rule keeps angular momentum exactly.
    """
    element, clock = m.element[t], m.clock[0]
    body, dt = m.body[element.body], m.world.dt
    deformation, stress, second, sound = diagonal(0.0), diagonal(0.0), diagonal(0.0), clock.scheme == NEWMARK
    for end in range(1 - sound, 2):
        deformation, stress = _stress_at(m, element, body, end)
        if sound:
            volume = determinant(deformation)
            second, sound = product(transposed(cofactors(deformation)), stress) / volume - second, volume > 0.2
    elastic = product(element.slopes, transposed(stress)) * element.volume
    viscous, damping = diagonal(0.0), body.stiffness_damping * m.clock[0].loaded
    if damping > 0:
        rate = transposed(_change(m, element)) / dt
        drag = viscosity.stress(transposed(deformation), rate, dt, damping * body.shear, damping * body.lame)
        viscous = product(element.slopes, drag) * element.volume
    if sound:
        term = product(_change(m, element), second) * (clock.elastic_share * (1 - clock.elastic_share))
        viscous -= product(element.slopes, transposed(term)) * element.volume
    m.element_pull[4 * t].elastic = -(row(elastic, 0) + row(elastic, 1) + row(elastic, 2))
    m.element_pull[4 * t].viscous = -(row(viscous, 0) + row(viscous, 1) + row(viscous, 2))
    for k in ti.static(range(3)):
        m.element_pull[4 * t + k + 1].elastic = row(elastic, k)
        m.element_pull[4 * t + k + 1].viscous = row(viscous, k)


@func
def gathered_pulls(m: Memory, unknown: Row) -> tuple[Vec, Vec]:
    """The gradients of the elastic energy and of the dissipation at a node."""
    elastic, viscous = zero(), zero()
    for k in range(unknown.first_pull, unknown.last_pull):
        pull = m.element_pull[m.pull[k].index]
        elastic += pull.elastic
        viscous += pull.viscous
    return elastic, viscous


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
    scaling, shears, twists = neo_hookean.curvatures(stretches, body.shear, body.lame)
    if ti.static(m.has.corotated):
        if body.material == COROTATED:
            scaling, shears, twists = corotated.curvatures(stretches, body.shear, body.lame)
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
    element, clock = m.element[t], m.clock[0]
    body, volume = m.body[element.body], element.volume
    axes, stretches, rest = principal(_deformation(m, element, 1.0, False))
    viscous = body.stiffness_damping * clock.loaded / m.world.dt
    scaling, own, mixed = _principal_hessian(
        m, body, stretches, clock.elastic_share * volume, viscous * volume, projected
    )
    slopes = product(element.slopes, transposed(rest))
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
        index = m.share[k].index
        block = m.element_block[index >> 1].block
        total += ti.select(index & 1, transposed(block), block)
    m.spring[edge.forward].columns = _padded(transposed(total))
    m.spring[edge.backward].columns = _padded(total)


@func
def _close_row(m: Memory, i: Int) -> None:
    """A row of the matrix sums to zero, as a translation takes no force."""
    vector, total = m.vector[i], diagonal(0.0)
    for k in range(vector.first_spring, vector.last_spring):
        total -= transposed(m.spring[k].columns)
    m.trial[i].diagonal = total


@func
def stiffness_times_way(m: Memory, vector: Row) -> Vec:
    """Taken on differences, so that rounding cannot give a translation any stiffness."""
    total, own = vec(0.0, 0.0, 0.0, 0.0), vector.way
    for k in range(vector.first_spring, vector.last_spring):
        spring = m.spring[k]
        total += _combined(spring.columns, m.vector[spring.node].way - own)
    return vec(total[0], total[1], total[2] + total[3])


ELEMENT_PULLS: Stages = (Each(in_clock("elements"), _pull, cost=12),)


def assemble(projected: bool = True) -> Stages:
    """The stiffness matrix. Projected, each element's Hessian has its negative eigenvalues set to zero."""

    @func
    def stiffen(m: Memory, t: Int) -> None:
        _stiffen(m, t, projected)

    return Each(in_clock("elements"), stiffen, cost=40), Each(in_clock("edges"), _join), Each("soft_nodes", _close_row)
