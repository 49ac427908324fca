"""The accelerations, distances and speeds that tolerances scale with. Each depends only on the bodies concerned."""

from tachphys.core.friction import slip_speed
from tachphys.core.tables import FIXED
from tachphys.core.tolerances.implicit import LEAST_ACCELERATION
from tachphys.device.algebra import length
from tachphys.device.language import Int, Real, formula, ti
from tachphys.device.memory import Memory, Row


@formula
def usual_acceleration(body: Row) -> Real:
    """The acceleration that a body's loads give it, or a small one if it has none. It is zero for a fixed body."""
    return ti.select(body.kind == FIXED, 0.0, ti.max(length(body.acceleration), LEAST_ACCELERATION * body.size))


@formula
def pair_acceleration(m: Memory, contact: Row) -> Real:
    return ti.max(usual_acceleration(m.body[contact.body_a]), usual_acceleration(m.body[contact.body_b]))


@formula
def pair_size(m: Memory, contact: Row) -> Real:
    return ti.min(m.body[contact.body_a].size, m.body[contact.body_b].size)


@formula
def barrier_distance(m: Memory, body_a: Int, body_b: Int) -> Real:
    """d̂ for two bodies: the lesser of their own, but never so little that the rounding of either would matter."""
    a, b = m.barrier[body_a], m.barrier[body_b]
    return ti.max(ti.min(a.distance, b.distance), a.least_distance, b.least_distance)


@formula
def own_barrier_distance(m: Memory, body: Int) -> Real:
    """A body's usual d̂. That of a pair is at most the greater of its two bodies'."""
    bounds = m.barrier[body]
    return ti.max(ti.select(m.body[body].kind == FIXED, 0.0, bounds.distance), bounds.least_distance)


@formula
def creep_speed(m: Memory, contact: Row) -> Real:
    """ε, below which the barrier model's friction is smoothed."""
    return ti.select(m.clock[0].creep_speed > 0, m.clock[0].creep_speed, slip_speed(pair_size(m, contact)))
