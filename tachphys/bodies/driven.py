"""Fixed bodies that move take their pose for each step from a table that the host fills once a frame."""

from tachphys.collision.margins import note_travel
from tachphys.constraints.reactions import clear_reaction, collect
from tachphys.core.positions import between
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import FIXED
from tachphys.core.tolerances.stepping import SAME_STEP
from tachphys.device.algebra import TINY, length
from tachphys.device.language import Int, Real, func, ti
from tachphys.device.memory import Memory, Row, column, store
from tachphys.device.stages import Each, Once, Stages

_OF_BODY = ("orientation", "rotation", "belt", "rotation_rate", "axes_whole", "axes_rest")
_OF_NODE = ("cell", "offset", "velocity")


@func
def _take_pose_of(m: Memory, k: Int, step: Int) -> None:
    pose = m.pose[step * m.world.drivers + k]
    body = m.body[pose.body]
    node, node_state = m.node[body.node], m.node_state[body.node]
    if ti.static(m.has.constraints):
        travel = (length(pose.velocity) + length(pose.spin) * body.swing) * pose.dt
        note_travel(
            m, node_state, between(m, node, pose), travel, length(rotor_of(m, body).spin) * m.world.dt * body.swing
        )
    rotor_of(m, body).spin = pose.spin
    for name in ti.static(_OF_BODY):
        store(body, name, column(pose, name))
    for name in ti.static(_OF_NODE):
        store(node, name, column(pose, name))


@func
def take_pose(m: Memory, k: Int) -> None:
    _take_pose_of(m, k, m.world.step)


@func
def next_step(m: Memory, dt: Real) -> Real:
    """The length of the step that begins now, after one of `dt`. With drivers, a frame's steps may differ."""
    following = dt
    if m.world.drivers > 0:
        following = m.pose[m.world.step * m.world.drivers].dt
        m.world.tolerance *= dt / following
        if ti.static(m.has.constraints):
            if ti.abs(following - dt) > SAME_STEP * dt:
                m.world.step_ratio *= following / dt
                m.world.stale_contacts, m.world.stale_pairs = 1, 1
    return following


@func
def surface_speed(m: Memory) -> Real:
    """A bound on the speed in this step of the fixed surfaces that can touch anything, in m/s."""
    speed = m.world.driven_speed
    if m.world.drivers > 0:
        speed = m.pose[m.world.step * m.world.drivers].surface_speed
    return speed


@func
def barrier_step(m: Memory, body: Row, distance: Real) -> Real:
    """The step by which a barrier of this distance against a body is made stiff.

    It lags behind a step that shrinks, unless the body is driven so fast that it needs the stiffness at once.
    """
    dt = m.clock[0].whole_step
    if m.world.drivers > 0:
        eased = m.pose[m.world.step * m.world.drivers].barrier_dt
        if body.kind == FIXED:
            speed = length(m.node[body.node].velocity) + length(rotor_of(m, body).spin) * body.swing
            eased = ti.min(eased, distance / (speed + TINY))
        dt = ti.max(dt, eased)
    return dt


@func
def _advance(m: Memory, k: Int) -> None:
    collect(m, k, m.world.dt, 0.0, False)
    if k < m.world.drivers:
        _take_pose_of(m, k, m.world.step + 1)


@func
def _count_step(m: Memory) -> None:
    m.world.step += 1
    m.world.dt = next_step(m, m.world.dt)
    m.world.contacts_stepped = 1
    # Contacts found afresh at the frame's end give its true overlap, and serve the next step too.
    if m.world.step == m.world.steps and m.world.pairs + m.world.lasting > 0:
        m.world.stale_contacts = 1


def begin_frame() -> Stages:
    return Each("drivers", take_pose), Each("bodies", clear_reaction, brief=True, joins=True)


def advance() -> Stages:
    """Time moves on. Fixed bodies take their next poses, and the step's reactions are collected."""
    return Each("accounts", _advance, brief=True), Once(_count_step)
