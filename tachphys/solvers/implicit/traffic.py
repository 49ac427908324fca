"""Sources and removing regions under implicit steps. What is absent stays an unknown, which touches nothing."""

from tachphys.core.tables import Features
from tachphys.core.traffic_tables import is_present
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Repeat, Stages, only
from tachphys.solvers.implicit.common import time_passes, turn_of
from tachphys.traffic import step as traffic


@func
def _restart(m: Memory, i: Int) -> None:
    """An absent node has been stopped, or given its source's velocity."""
    if not is_present(m, i):
        for turn in range(ti.select(i >= m.world.grain_end, 2, 1)):
            unknown = m.unknown[ti.select(turn, turn_of(m, m.body[m.node_state[i].body]), i)]
            unknown.velocity = m.node[i].velocity
            unknown.last_change, unknown.last_move, unknown.last_impulse = 0.0, 0.0, 0.0


def around(has: Features, commit: Stages) -> Stages:
    if not has.traffic:
        return commit
    ending = *traffic.end_step(has), Each("moving_nodes", _restart)
    return *only(has.spinning, Repeat(time_passes, traffic.tick(has))), *commit, *ending
