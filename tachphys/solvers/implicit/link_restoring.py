"""Before each round, brings the links back to poses that their joints allow, by the move that shifts the least mass.

A round moves them along tangents. Laws that were holding are held here too, so that their stiffness never meets the
error of that.
"""

from tachphys.core.implicit_tables import STATIC
from tachphys.core.joint_tables import CLOSURE
from tachphys.core.tolerances.implicit_joints import (
    LAW_PENALTY,
    MOST_HELD_GUESS,
    MOST_RESTORES,
    MOST_RESTORING_TURN,
    RESTORED_ROUNDINGS,
)
from tachphys.device.algebra import cross, length, limited, times, transpose_times, zero
from tachphys.device.language import Int, Real, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.geometry import feedback, locked
from tachphys.solvers.implicit.joint_laws import armature_of
from tachphys.solvers.implicit.joint_travel import follow_joint, summed
from tachphys.solvers.implicit.link_tree import set_load, solve_tree
from tachphys.solvers.implicit.links import add_pair, read_pair, write_pair


@func
def choose_held(m: Memory, index: Int) -> None:
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    for k in range(mechanism.first_link, mechanism.last_link):
        m.link_step[k].move, m.link_step[k].turn = read_pair(m, m.link[k].body, "trial", "move")
    for j in range(mechanism.first_joint, mechanism.last_joint):
        follow_joint(m, j, 1.0)
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        row = m.row[law.row]
        held = law.live and law.hard and law.curvature > 0
        if m.solver[0].rounds == 0 and row.kind != CLOSURE:
            away = ti.abs(law.target - summed(m, law, "travel")) * m.coordinate[row.coordinate].lever
            held = held and m.clock[0].rule != STATIC and away < MOST_HELD_GUESS * mechanism.size
        law.weight = ti.select(held, LAW_PENALTY * law.inertia, armature_of(m, law))


@func
def _mend(m: Memory, j: Int) -> None:
    """Moves a link to where its joint allows, and leaves it a load that asks for that move back."""
    joint, pose, dt = m.joint[j], m.joint_pose[j], m.world.dt
    link, is_child = m.link[joint.link], joint.child_link == joint.link
    slid, twisted = locked(joint, m.joint_step[j].travel)
    gap, twist = locked(joint, pose.place)
    way = ti.select(is_child, 1.0, -1.0)
    turn = way * transpose_times(pose.axes, feedback(m, twist, m.world.rounding) * dt - twisted)
    move = way * transpose_times(pose.axes, feedback(m, gap, pose.noise) * dt - slid)
    move -= cross(turn, ti.select(is_child, pose.child_lever, pose.parent_lever))
    add_pair(m, link.body, "trial", "move", move, turn)
    if m.clock[0].rule != STATIC:  # with no inertia, no pose is nearer than another
        set_load(link, -m.node[m.body[link.body].node].mass * move, -times(link.inertia, turn))


@func
def _take_solution(m: Memory, mechanism: Row) -> tuple[Real, Real]:
    """Returns how far that moved any link, and how far any has moved in the step."""
    change, whole, turning = 0.0, 0.0, MOST_RESTORING_TURN
    for k in range(mechanism.first_link, mechanism.last_link):
        turning = ti.max(turning, length(m.link[k].turn))
    for k in range(mechanism.first_link, mechanism.last_link):
        body = m.link[k].body
        move, turn = read_pair(m, body, "vector", "block_solved")
        share = MOST_RESTORING_TURN / turning
        add_pair(m, body, "trial", "move", share * move, share * turn)
        change = ti.max(change, length(move) + length(turn) * mechanism.size)
        move, turn = read_pair(m, body, "trial", "move")
        whole = ti.max(whole, length(move) + length(turn) * mechanism.size)
    return change, whole


@func
def restore(m: Memory, index: Int) -> None:
    """Leaves the change in the links' `direction`."""
    mechanism, linkage, noise, left = m.mechanism[index], m.linkage[index], 0.0, MOST_RESTORES
    while left >= 0:
        for k in range(mechanism.first_link, mechanism.last_link):
            set_load(m.link[k], zero(), zero())
        for is_mended in range(2):
            for j in range(mechanism.first_joint, mechanism.last_joint):
                follow_joint(m, j, 1.0)
                if m.joint[j].link >= 0 and not is_mended:
                    _mend(m, j)
        for n in range(linkage.first_law, linkage.last_law):
            law = m.law[n]
            if law.live:
                off = summed(m, law, "travel") - law.target - law.excess
                law.aim = ti.select(law.hard and law.weight > 0, -off, 0.0)
                if left == 0:
                    rounding = noise / m.coordinate[m.row[law.row].coordinate].lever
                    law.excess += off - limited(off, -rounding, rounding)
        if left > 0:
            solve_tree(m, index)
            change, whole = _take_solution(m, mechanism)
            noise = RESTORED_ROUNDINGS * m.world.rounding * whole
            left = ti.select(change > noise, left, 1)
        left -= 1
    for k in range(mechanism.first_link, mechanism.last_link):
        body, step = m.link[k].body, m.link_step[k]
        move, turn = read_pair(m, body, "trial", "move")
        write_pair(m, body, "vector", "direction", move - step.move, turn - step.turn)
