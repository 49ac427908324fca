"""Union–find over the movers of a world, without locks (Komura's method), in any table with a column `parent`.

A *mover* is a rigid body, a soft body or one grain. Bodies have their own numbers, and the grains follow them. A tree
is hung below a lower root by an atomic minimum. The trees depend on the order of the threads, but their roots do not.

In explicit steps a whole body of grains that spin is one mover, and with only fixed bodies beside them, all are.
"""

from tachphys.core.tables import PARTICLES
from tachphys.device.language import Int, Ref, formula, func, let, ti
from tachphys.device.memory import Memory


@formula
def mover_of(m: Memory, body: Int, node: Int) -> Int:
    if m.has.granular:
        return let(0)
    if m.has.spheres or not m.has.grains:
        return body
    return ti.select(m.body[body].kind == PARTICLES, m.world.bodies + node - m.world.soft_nodes, body)


@func
def find_root(table: Ref, start: Int) -> Int:
    """Also shortens the path for the next search. A parent only ever falls, so a stale one is still an ancestor."""
    root, steps = start, 0
    while table[root].parent != root:
        root, steps = table[root].parent, steps + 1
    if steps > 1:
        ti.atomic_min(table[start].parent, root)
    return root


@func
def unite(table: Ref, first: Int, second: Int) -> None:
    a, b = find_root(table, first), find_root(table, second)
    while a != b:
        high, b = ti.max(a, b), ti.min(a, b)
        # If another thread hung `high` elsewhere meanwhile, it is that place which must now be joined.
        a = ti.atomic_min(table[high].parent, b)
        if a == high:
            a = b
