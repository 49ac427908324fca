"""Fixed bodies that move take their pose for each step from a table that the host fills once a frame."""

from tachphys.collision.margins import note_travel
from tachphys.core.positions import between
from tachphys.device.algebra import length
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory, column, store

_OF_BODY = ("orientation", "rotation", "spin", "belt", "rotation_rate", "axes_whole", "axes_rest")
_OF_NODE = ("cell", "offset", "velocity")


@func
def take_pose(m: Memory, k: Int) -> None:
    pose = m.pose[m.world.step * m.world.drivers + k]
    body = m.body[pose.body]
    node, node_state = m.node[body.node], m.node_state[body.node]
    if ti.static(m.has.constraints):
        travel = (length(pose.velocity) + length(pose.spin) * body.swing) * m.world.dt
        note_travel(m, node_state, between(m, node, pose), travel, length(body.spin) * m.world.dt * body.swing)
    for name in ti.static(_OF_BODY):
        store(body, name, column(pose, name))
    for name in ti.static(_OF_NODE):
        store(node, name, column(pose, name))
