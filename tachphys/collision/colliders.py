"""Colliders: the shapes with which bodies touch, and the filter that lets some of them pass through each other.

Unless `m.has.parts`, every collider has its body's number, axes and centre, and nothing is compiled for its pose.
"""

from tachphys.core.positions import in_fixed_axes
from tachphys.device.algebra import product, times, transpose_times
from tachphys.device.language import Bool, Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row


class Solid(Row):
    """Reads like the row of a collider's body, but `collider`, `shape` and `rotation` are those of the collider."""

    def __init__(self, m: Memory, collider: Int, body: Int) -> None:
        self.body, self.collider = m.body[body], collider
        vars(self).update(vars(self.body))
        if m.has.parts:
            own = m.collider[collider]
            self.rotation = product(self.body.rotation, own.rotation)
            self.shift = times(self.body.rotation, own.position)
            """From the body's centre to the shape's origin, in world axes."""

    @property
    def shape(self) -> Row:
        shape: Row = self._memory.shape[self._memory.collider[self.collider].shape]
        return shape


@formula
def body_of(m: Memory, collider: Int) -> Int:
    return m.collider[collider].body if m.has.parts else collider


@formula
def solid_at(m: Memory, collider: Int) -> Solid:
    return Solid(m, collider, body_of(m, collider))


@formula
def solid_of(m: Memory, proxy: Row) -> Solid:
    """For the proxy of a grain or a face, it is only its body."""
    return solid_at(m, proxy.collider if m.has.parts else proxy.body)


@formula
def shape_of(m: Memory, proxy: Row) -> Row:
    """Only a solid's proxy has one. For any other, the row may be read but means nothing."""
    shape: Row = m.shape[m.collider[proxy.collider].shape]
    return shape


@formula
def origin_of(m: Memory, solid: Solid, centre: Vec) -> Vec:
    """Where its shape's origin is, if its body's centre is at `centre`. So also for any point of the shape."""
    return centre + solid.shift if m.has.parts else centre


@formula
def in_shape_axes(m: Memory, solid: Solid, arm: Vec) -> Vec:
    """For a point at `arm` from the body's centre, in world axes."""
    return transpose_times(solid.rotation, arm - solid.shift if m.has.parts else arm)


@formula
def from_body_axes(m: Memory, solid: Solid, point: Vec) -> Vec:
    """A point in the body's axes, from its centre, in the shape's axes."""
    own = m.collider[solid.collider]
    return transpose_times(own.rotation, point - own.position) if m.has.parts else point


@formula
def in_fixed_shape_axes(m: Memory, node: Row, solid: Solid) -> Vec:
    return from_body_axes(m, solid, in_fixed_axes(m, node, solid.body))


@formula
def shape_radius(m: Memory, solid: Solid) -> Real:
    """Of a sphere that holds the shape."""
    return solid.shape.radius if m.has.parts else solid.radius


@formula
def grain_radius(m: Memory, proxy: Row) -> Real:
    """For the proxy of a grain or a particle."""
    return m.node[proxy.item].radius if m.has.spinning else m.body[proxy.body].radius


@formula
def part_count(m: Memory, solid: Solid) -> Int:
    return m.collider[solid.collider].last_proxy - m.collider[solid.collider].first_proxy


@func
def ranks_of(m: Memory, p: Int) -> tuple[Int, Int]:
    """The places in `order` of the constraints of a solid's proxy, and of the other proxies of its body."""
    first, last = m.proxy[p].first_constraint, m.proxy[p].last_constraint
    if ti.static(m.has.parts):
        collider = m.collider[m.proxy[p].collider]
        for q in range(collider.first_proxy, collider.last_proxy):
            other = m.proxy[q]
            if other.last_constraint > other.first_constraint:
                first = ti.select(last > first, ti.min(first, other.first_constraint), other.first_constraint)
                last = ti.max(last, other.last_constraint)
    return first, last


@func
def may_collide(m: Memory, first: Int, second: Int) -> Bool:
    """For two colliders. A scene that excludes no pair compiles nothing of this."""
    allowed = True
    if ti.static(m.has.filters):
        collider, group = m.collider[first], m.collider[second].group
        for k in range(collider.first_exclusion, collider.last_exclusion):
            allowed &= m.exclusion[k].group != group
    return allowed
