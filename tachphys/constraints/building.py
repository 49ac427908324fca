"""Builds the solver's rows from their definitions, whenever contacts have been found again."""

from tachphys.collision.manifolds import note_ranks, rank_of
from tachphys.constraints.contact import sphere_history
from tachphys.constraints.contact.persistence import build_contact, name_deepest
from tachphys.constraints.contact.spheres import is_of_spheres
from tachphys.constraints.islands import island_of
from tachphys.constraints.linked_sides import note_touch
from tachphys.constraints.sides import set_sides
from tachphys.core.tables import CONTACT, UNCOLOURED, Features
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory, Row, exchange
from tachphys.device.stages import Each, Once, Stages, only


@func
def set_aside(m: Memory) -> None:
    """Make the current constraints the old ones."""
    if ti.static(not m.has.compact):
        exchange(m.constraint, m.old_constraint)
        exchange(m.point, m.old_point)
        exchange(m.order, m.old_order)
    m.world.old_constraints = m.world.constraints
    m.world.old_points = m.world.points
    m.world.constraints = m.world.lasting
    m.world.points = 1 if ti.static(m.has.compact) else 0  # row 0 of `wall` is never given out
    m.world.stale_contacts = 0
    m.world.contacts_stepped = 0
    m.world.deepest = 0
    m.world.deepest_body = 0


@func
def _keep_old(m: Memory, rank: Int) -> None:
    index, old, old_point = m.order[rank].constraint, m.old_constraint[rank], m.old_point[rank]
    constraint, point = m.constraint[index], m.point[index]
    old.nodes, old.feature = constraint.nodes, constraint.feature
    old.colour, old.unsolved = constraint.colour, constraint.unsolved
    old_point.normal, old_point.impulse, old_point.sliding = point.normal, point.impulse, point.sliding
    if ti.static(m.has.spinning):
        old.impulse, old_point.owed = constraint.impulse, point.owed


def keep_old(has: Features) -> Stages:
    """Due after `set_aside`. Compact tables are not exchanged: only what the next constraints inherit is copied."""
    return only(has.compact, Each("old_constraints", _keep_old, joins=True))


@func
def _build_contact(m: Memory, constraint: Row, definition: Row) -> Int:
    same = -1
    if ti.static(m.has.granular):
        same = sphere_history.build(m, constraint, definition)
    elif ti.static(not m.has.spheres):
        same = build_contact(m, constraint, definition)
    elif is_of_spheres(m, constraint):
        same = sphere_history.build(m, constraint, definition)
    else:
        same = build_contact(m, constraint, definition)
    return same


@func
def _build(m: Memory, index: Int) -> None:
    constraint = m.constraint[index]
    if ti.static(not m.has.partitions):  # sorting into partitions has set these
        constraint.definition = index
        constraint.first, constraint.last = m.definition[index].first, m.definition[index].last
    definition, rank = m.definition[constraint.definition], rank_of(m, constraint.definition)
    m.order[rank].constraint = index
    set_sides(
        m, constraint, definition.body_a, definition.body_b, definition.nodes, definition.weights, definition.noise
    )
    constraint.kind, constraint.island = definition.kind, island_of(m, definition)
    constraint.patch_owner, constraint.rim_velocity, same = -1, 0.0, -1
    if ti.static(len(m.has.lasting) == 0) or definition.kind == CONTACT:
        same = _build_contact(m, constraint, definition)
        if ti.static(m.has.articulated):
            note_touch(m, constraint)
    else:
        constraint.restitution, constraint.rebound, constraint.depth, constraint.overlapping = 0.0, 0.0, 0.0, 0
        m.island[constraint.island].driven = 1
        if ti.static(m.has.articulated):
            if constraint.body_a == constraint.body_b:  # a mechanism, which moves its own links
                constraint.rotor_a, constraint.rotor_b = 0, 0
                m.island[constraint.island].jointed = 1
        if rank < m.world.old_constraints:
            same = m.old_order[rank].constraint
    constraint.impulse, constraint.colour, constraint.unsolved = 0.0, UNCOLOURED, 0.0
    if same >= 0:
        old = m.old_constraint[same]
        constraint.impulse, constraint.colour = old.impulse * m.world.step_ratio, old.colour
        constraint.unsolved = old.unsolved


@func
def _done(m: Memory) -> None:
    m.world.step_ratio = 1.0


BUILD_CONSTRAINTS: Stages = (
    Each("constraints", _build, cost=12),
    Each("constraints", name_deepest),
    Each("proxies", note_ranks, joins=True),
    Once(_done),
)
