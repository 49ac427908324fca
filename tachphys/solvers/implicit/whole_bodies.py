"""The rigid phase: a better first guess for stiff bodies, under the portable model.

A long step's guess may end a millimetre inside the floor, which is a million times the true strain. Conjugate gradients
would take hundreds of products to work that off. So the first round moves the bodies as rigid wholes, which takes none.
"""

from tachphys.core.implicit_tables import STATIC
from tachphys.core.tolerances.implicit import RIGID_PHASE_CROSSINGS
from tachphys.device.algebra import cross, times, zero
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages
from tachphys.solvers.implicit.common import in_solver
from tachphys.solvers.implicit.contacts import CONTACTS
from tachphys.solvers.implicit.inertia import turned_by
from tachphys.solvers.implicit.line_search import move_contact, move_unknown, project_direction
from tachphys.solvers.implicit.sums import GROUP_COST, GROUPS, by_aggregate


@func
def may_move_whole(m: Memory) -> Bool:
    """Whether sound crosses every soft body many times in a step."""
    return (
        ti.static(not m.has.barrier)
        and m.clock[0].rule != STATIC
        and m.clock[0].lowest_frequency * m.world.dt > RIGID_PHASE_CROSSINGS
    )


@func
def _sum_turn(m: Memory, g: Int) -> None:
    group, angular = m.group[g], zero()
    for i in range(group.first, ti.min(group.last, m.world.soft_nodes)):
        angular += m.node[i].mass * cross(m.vector[i].arm, m.trial[i].move - m.trial[i].safe)
    group.angular = angular


@func
def _onto_arcs(m: Memory, i: Int) -> None:
    """The nodes have turned along tangents. This sets the direction that takes them on to the arcs."""
    vector, aggregate = m.vector[i], m.aggregate[m.unknown[i].aggregate]
    turn = ti.select(aggregate.unpinned, times(aggregate.inverse_inertia, aggregate.angular), 0.0)
    vector.direction = times(turned_by(turn), vector.arm) - cross(turn, vector.arm)


@func
def _stop(m: Memory) -> None:
    solver = m.solver[0]
    solver.whole_bodies, solver.model_solved, solver.length = 0, 0, 1.0


STOP_MOVING_WHOLE: Stages = (
    Repeat(
        in_solver("whole_bodies"),
        (
            Each(GROUPS, _sum_turn, cost=GROUP_COST),
            by_aggregate("angular"),
            Each("unknowns", _onto_arcs),
            Once(_stop),
            Each(CONTACTS, project_direction),
            Each("unknowns", move_unknown),
            Each(CONTACTS, move_contact),
        ),
    ),
)
