"""Colliders: the shapes with which bodies touch, and the filter that lets some of them pass through each other."""

from tachphys.device.language import Bool, Int, formula, func, ti
from tachphys.device.memory import Memory, Row


@formula
def shape_of(m: Memory, proxy: Row) -> Row:
    """Only a solid's proxy has one. For any other, the row may be read but means nothing."""
    shape: Row = m.shape[m.collider[proxy.collider].shape]
    return shape


@func
def may_collide(m: Memory, first: Int, second: Int) -> Bool:
    """For two colliders. A scene that excludes no pair compiles nothing of this."""
    allowed = True
    if ti.static(m.has.filters):
        collider = m.collider[first]
        for k in range(collider.first_exclusion, collider.last_exclusion):
            allowed &= m.exclusion[k].collider != second
    return allowed
