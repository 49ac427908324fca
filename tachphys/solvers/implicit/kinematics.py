"""The kinematics of an implicit step, for the loop in `forces/tetrahedra`: the nodes after their trial moves.

The dissipation of a step is β / (2 dt) × ΔE : C : ΔE, with E Green's strain and C the elasticity at rest. Its forces
are kept apart from the elastic ones, because the time integration weighs them differently.
"""

from tachphys.core.implicit_tables import NEWMARK
from tachphys.core.tables import LANES
from tachphys.core.tolerances.implicit import INVERTIBLE_VOLUME, SYMMETRISED_VOLUME
from tachphys.device.algebra import cofactors, product, rows, transposed
from tachphys.device.language import Int, Mat, Real, Ref, formula, func, inline, let, ti
from tachphys.device.memory import Memory, Row, slot
from tachphys.forces.lanes import get_lane, new_lanes, put_lane
from tachphys.forces.tetrahedra import elastic_stresses, gradient, inverse_edges
from tachphys.solvers.implicit import crushing
from tachphys.solvers.implicit.common import determinant, diagonal

KEEPS_DISSIPATION_APART = True


@inline
def lanes(m: Memory) -> int:
    return 1


@formula
def damping_share(m: Memory) -> Real:
    return m.clock[0].loaded


@inline
def _nodes(block: Row, lane: Int) -> list[Int]:
    return [let(slot(block, "nodes", k * LANES + lane)) for k in range(4)]


@formula
def trial_deformation(m: Memory, block: Row, lane: Int, share: Real, wide: bool) -> Mat:
    """Fᵀ after a share of the trial move. Single precision would leave it a strain of 1e-7, or 20 kPa in steel."""
    kind = ti.f64 if wide else float
    size = let(ti.cast(m.world.cell_size, kind))
    cells, offsets = [], []
    for i in _nodes(block, lane):
        cells.append(let(m.node[i].cell))
        offsets.append(let(ti.cast(m.node[i].offset, kind) + ti.cast(share * m.trial[i].move, kind)))
    edges = rows(*(ti.cast(cells[k] - cells[0], kind) * size + (offsets[k] - offsets[0]) for k in (1, 2, 3)))
    return gradient(ti.cast(inverse_edges(block, lane), kind), edges)


@formula
def _edge_changes(m: Memory, block: Row, lane: Int) -> Mat:
    moves = [let(m.trial[i].move + m.unknown[i].earlier_move) for i in _nodes(block, lane)]
    return rows(*(moves[k] - moves[0] for k in (1, 2, 3)))


@formula
def edge_rates(m: Memory, block: Row, lane: Int) -> Mat:
    return _edge_changes(m, block, lane) / m.world.dt


@inline
def _exact_lanes(m: Memory) -> Mat:
    return new_lanes(1, 9, ti.f64 if m.has.implicit.wide else float)


@func
def _stress_at(m: Memory, block: Row, lane: Int, share: Real) -> tuple[Mat, Mat]:
    """F and P, not transposed, after a share of the trial move."""
    body, exact, exact_stress = m.body[block.body], _exact_lanes(m), _exact_lanes(m)
    put_lane(exact, 1, 0, trial_deformation(m, block, lane, share, ti.static(m.has.implicit.wide)))
    elastic_stresses(m, body, 1, exact, exact_stress)
    deformation = transposed(ti.cast(get_lane(exact, 1, 0), float))
    stress = transposed(ti.cast(get_lane(exact_stress, 1, 0), float))
    if ti.static(m.has.barrier):
        stress += crushing.stress(deformation, body.shear, body.lame)
    if ti.static(not m.has.implicit.wide):
        volume = determinant(deformation)
        if volume > SYMMETRISED_VOLUME:  # rounding leaves P Fᵀ a little skew, which would be a torque
            moment = product(stress, transposed(deformation))
            stress -= product(moment - transposed(moment), cofactors(deformation)) / (2 * volume)
    return deformation, stress


@func
def load_stresses(m: Memory, block: Row, lane: Int, deformations: Ref, stresses: Ref, dissipative: Ref) -> None:
    """Newmark's mean of the forces at both ends has a term ΔF ΔS, with S = F⁻¹P, that blows a spinning stiff body up.

    That term is taken away again here. It is of second order in the step and in the strain, and without it the rule
    keeps angular momentum exactly.
    """
    clock = m.clock[0]
    deformation, stress, second, corrects = diagonal(0.0), diagonal(0.0), diagonal(0.0), clock.scheme == NEWMARK
    for end in range(1 - corrects, 2):
        deformation, stress = _stress_at(m, block, lane, end)
        if corrects:
            volume = determinant(deformation)
            second = product(transposed(cofactors(deformation)), stress) / volume - second
            corrects = volume > INVERTIBLE_VOLUME
    put_lane(deformations, 1, 0, transposed(deformation))
    put_lane(stresses, 1, 0, transposed(stress))
    if corrects:
        change = transposed(gradient(inverse_edges(block, lane), _edge_changes(m, block, lane)))
        term = product(change, second) * (clock.elastic_weight * (1 - clock.elastic_weight))
        put_lane(dissipative, 1, 0, -transposed(term))
