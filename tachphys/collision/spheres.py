"""The narrow phase for grains, in explicit steps. Two of them need only be near: the solver measures them."""

from tachphys.collision.grains import touch_grain
from tachphys.collision.manifolds import open_manifold
from tachphys.collision.merging import is_close
from tachphys.core.positions import between
from tachphys.core.tolerances.contact import RIGID_LOOKAHEAD
from tachphys.core.traffic_tables import is_present
from tachphys.device.algebra import dot, square, vec
from tachphys.device.language import Bool, Int, func, ti
from tachphys.device.memory import Memory


@func
def may_spheres_meet(m: Memory, p: Int) -> Bool:
    """For a pair whose first proxy is a grain. It passes every pair whose second proxy is not one.

    Each grain's approach counts on its own, because something else may stop the other within the step.
    """
    pair = m.pair[p]
    other = ti.min(pair.b, m.world.first_face - 1)
    a, b = m.node[m.world.soft_nodes + pair.a], m.node[m.world.soft_nodes + other]
    offset, reach = between(m, b, a), a.radius + a.skin + b.radius + b.skin
    approach = ti.max(-dot(a.velocity, offset), 0.0) + ti.max(dot(b.velocity, offset), 0.0)
    # Both sides of gap < approach × dt are multiplied by the distance, which saves a division.
    beyond = square(offset) - approach * (RIGID_LOOKAHEAD * m.world.dt)
    is_near = (beyond <= reach * ti.sqrt(square(offset))) | (pair.b != other)
    if ti.static(m.has.traffic):  # a grain that found no room in its inlet has kept its pairs
        is_near &= is_present(m, m.world.soft_nodes + pair.a)
        is_near &= is_present(m, m.world.soft_nodes + other) | (pair.b != other)
    return is_near


@func
def touch_spheres(m: Memory, p: Int) -> None:
    pair = m.pair[p]
    if pair.b < m.world.first_face:
        a, b = m.world.soft_nodes + pair.a, m.world.soft_nodes + pair.b
        open_manifold(m, p, 1, vec(a, b, a, a), vec(1.0, -1.0, 0.0, 0.0), 0, 0.0)
    elif is_close(m, p):
        touch_grain(m, p)
