"""An approximate inverse of the Hessian: its diagonal blocks, plus each loose soft body's six rigid motions.

Those motions cost no strain, so in a stiff body they are by far the softest, and the blocks alone would not find them.
"""

from tachphys.device.algebra import cross, dot, plus_diagonal, product, square, times, transpose_times, transposed, zero
from tachphys.device.language import Int, Real, Struct, Vec, bundle, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Stages
from tachphys.solvers.implicit.common import crossing, diagonal, inverted, is_turn
from tachphys.solvers.implicit.contacts import contact_blocks
from tachphys.solvers.implicit.sums import GROUP_COST, GROUPS, ISLANDS, by_island


@func
def _invert_blocks(m: Memory, g: Int) -> None:
    group = m.group[g]
    sliding, coupling, turning = diagonal(0.0), diagonal(0.0), diagonal(0.0)
    for i in range(group.first, group.last):
        vector, trial = m.vector[i], m.trial[i]
        own, together = contact_blocks(m, i, vector)
        own += ti.select(is_turn(m, i), trial.inertia, plus_diagonal(vector.scale * trial.diagonal, vector.drag))
        vector.give = ti.select(
            vector.free and not (m.solver[0].whole_bodies and i < m.world.soft_nodes), inverted(own), 0.0
        )
        if i < m.world.soft_nodes:
            arm = crossing(vector.arm)
            together = plus_diagonal(together, vector.drag)
            levered = product(arm, together)
            sliding += together
            coupling += levered
            turning += product(levered, transposed(arm))
    group.sliding, group.coupling, group.turning = sliding, coupling, turning


@func
def _factor(m: Memory, k: Int) -> None:
    island = m.island[k]
    if island.loose:
        island.slide_give = inverted(island.sliding)
        island.lean = product(island.coupling, island.slide_give)
        island.turn_give = inverted(island.turning - product(island.lean, transposed(island.coupling)))


PREPARE: Stages = (
    Each(GROUPS, _invert_blocks, cost=GROUP_COST),
    by_island("sliding", "coupling", "turning"),
    Each(ISLANDS, _factor, brief=True),
)


@formula
def new_tally() -> Struct:
    return bundle(product=0.0, imbalance=0.0, linear=zero(), angular=zero())


@formula
def weigh(vector: Row, residual: Vec, tally: Struct) -> None:
    """Adds an unknown's residual to its group's measure of imbalance, and to its net force and torque."""
    tally.imbalance._assign(tally.imbalance + vector.weight * square(residual))
    tally.linear._assign(tally.linear + residual)
    tally.angular._assign(tally.angular + cross(vector.arm, residual))


@formula
def smooth(vector: Row, residual: Vec, tally: Struct) -> None:
    smoothed = let(times(vector.give, residual))
    vector.smoothed._assign(smoothed)
    tally.product._assign(tally.product + dot(residual, smoothed))
    weigh(vector, residual, tally)


@func
def file_tally(group: Row, tally: Struct) -> None:
    group.sums = ti.Vector([tally.product, tally.imbalance, 0.0, 0.0])
    group.linear, group.angular = tally.linear, tally.angular


@func
def net_imbalance(island: Row) -> Real:
    net = square(island.linear) / island.mass + dot(island.angular, times(island.inverse_inertia, island.angular))
    return ti.select(island.loose, island.care * net, 0.0)


@func
def _correct(m: Memory, k: Int) -> None:
    island = m.island[k]
    if island.loose:
        force, torque = island.linear, island.angular
        turn = times(island.turn_give, torque - times(island.lean, force))
        slide = times(island.slide_give, force) - transpose_times(island.lean, turn)
        island.slide, island.turn = slide, turn
        island.sums += ti.Vector([dot(slide, force) + dot(turn, torque), net_imbalance(island), 0.0, 0.0])


CORRECT: Stages = (by_island("sums", "linear", "angular"), Each(ISLANDS, _correct, brief=True))
"""After `smooth`. Leaves r · P r and the imbalance in the islands' `sums`."""


@func
def preconditioned(m: Memory, i: Int) -> Vec:
    vector, island = m.vector[i], m.island[m.unknown[i].island]
    return vector.smoothed + island.slide + cross(island.turn, vector.arm)
