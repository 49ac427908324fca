"""The sides of a contact in a scene with joints, where either may be a link that moves with its whole mechanism.

Then a force turns a side and a moment shifts it, and one side may move the other. With P the impulse, and Mₐ and M_b
its moments about the two centres:

    Δ velocity = (inverse_mass + linear) P + mixed_a Mₐ + mixed_b M_b
    Δ spin_a   = mixed_aᵀ P + inverse_a Mₐ − shared M_b
    Δ spin_b   = −mixed_bᵀ P + sharedᵀ Mₐ − inverse_b M_b
"""

from tachphys.core.rotors import rotor_index
from tachphys.core.tables import FIXED
from tachphys.core.tolerances.joints import IMMOVABLE
from tachphys.device.algebra import TINY, cross, dot, rows, square, times, trace, transpose_times, transposed, zero
from tachphys.device.language import Bool, Int, Real, Ref, Struct, Vec, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.reach import free_mobility, pending_motion, push_link, shared_mobility


@formula
def leader_of(m: Memory, node: Int) -> Int:
    """The node that threads must not share: for a link, one that stands for its whole mechanism."""
    return node + m.member[rotor_index(m, node)].to_leader if m.has.articulated else node


@formula
def is_link(m: Memory, node: Int) -> Bool:
    return m.member[rotor_index(m, node)].link >= 0


@formula
def has_link(m: Memory, constraint: Row) -> Bool:
    return ti.max(m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link) >= 0


@formula
def own_opening(m: Memory, constraint: Row, point: Row) -> Real:
    """How fast a gap opens besides its point's speed: a rim rolls on, and a link and its load turn along an arc."""
    drift = constraint.rim_velocity
    if m.has.articulated:
        drift = ti.select(m.body[constraint.body_b].kind == FIXED, drift, -constraint.belt_velocity)
    return dot(drift, point.normal)


@formula
def link_columns() -> dict[str, Vec]:
    none = rows(zero(), zero(), zero())
    return {**dict.fromkeys(("linear", "mixed_a", "mixed_b", "shared"), none), "moment_a": zero(), "moment_b": zero()}


@func
def load_links(m: Memory, constraint: Row, sides: Struct, of_split: Ref) -> None:
    """Turn sides that were loaded as free bodies, but for the links' masses, into those of the mechanisms."""
    a, b = m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link
    if a >= 0:
        link = m.link[a]
        move, turn = pending_motion(m, link, of_split)
        sides.velocity, sides.spin_a = sides.velocity + move, sides.spin_a + turn
        sides.linear, sides.mixed_a, sides.inverse_a = link.linear_mobility, link.mixed_mobility, link.angular_mobility
    if b >= 0:
        link = m.link[b]
        move, turn = pending_motion(m, link, of_split)
        sides.velocity, sides.spin_b = sides.velocity - move, sides.spin_b + turn
        sides.linear += link.linear_mobility
        sides.mixed_b, sides.inverse_b = link.mixed_mobility, link.angular_mobility
        if a >= 0:
            if m.link[a].mechanism == link.mechanism:
                linear, mixed, turned, angular = shared_mobility(m, m.link[a], link)
                sides.linear -= linear + transposed(linear)
                sides.mixed_a -= transposed(turned)
                sides.mixed_b -= mixed
                sides.shared = angular


@func
def store_links(m: Memory, constraint: Row, sides: Struct, of_split: Ref) -> None:
    if square(sides.impulse) + square(sides.moment_a) + square(sides.moment_b) > 0:
        for side in range(2):
            k = m.member[ti.select(side, constraint.rotor_b, constraint.rotor_a)].link
            if k >= 0:
                force, moment = (1 - 2 * side) * sides.impulse, ti.select(side, -sides.moment_b, sides.moment_a)
                push_link(m, m.link[k], force, moment, of_split)


@formula
def answer(sides: Struct, impulse: Vec, moment_a: Vec, moment_b: Vec) -> tuple[Vec, Vec, Vec]:
    """The changes of the velocity and of the two spins."""
    velocity = sides.inverse_mass * impulse + times(sides.linear, impulse)
    velocity = velocity + times(sides.mixed_a, moment_a) + times(sides.mixed_b, moment_b)
    spin_a = transpose_times(sides.mixed_a, impulse) + times(sides.inverse_a, moment_a) - times(sides.shared, moment_b)
    spin_b = transpose_times(sides.shared, moment_a) - transpose_times(sides.mixed_b, impulse)
    return let(velocity), let(spin_a), let(spin_b - times(sides.inverse_b, moment_b))


@formula
def apply_wrench(sides: Struct, impulse: Vec, moment_a: Vec, moment_b: Vec) -> None:
    changes = (impulse, moment_a, moment_b, *answer(sides, impulse, moment_a, moment_b))
    for name, change in zip(("impulse", "moment_a", "moment_b", "velocity", "spin_a", "spin_b"), changes, strict=True):
        getattr(sides, name)._assign(getattr(sides, name) + change)


@formula
def least_mobility(sides: Struct, point: Row) -> Real:
    """In 1/kg: less than this along a direction is the rounding of a link that cannot move that way."""
    turning = trace(sides.inverse_a) * square(point.lever_a) + trace(sides.inverse_b) * square(point.lever_b)
    return ti.select(sides.inverse_mass > 0, 0.0, IMMOVABLE * (trace(sides.linear) + turning))


@func
def is_immovable(m: Memory, constraint: Row, sides: Struct, point: Row) -> Bool:
    """Whether joints alone keep a point from closing, as for a slider that lies on a table. They then take its load."""
    a, b = m.member[constraint.rotor_a].link, m.member[constraint.rotor_b].link
    immovable = 2 * point.normal_mass * (least_mobility(sides, point) + TINY) > 1
    if immovable and (ti.min(a, b) < 0 or m.link[ti.max(a, 0)].mechanism != m.link[ti.max(b, 0)].mechanism):
        for side in range(2):  # it may only be held by a motor, which the contact must be able to stall
            k, lever = ti.select(side, b, a), ti.select(side, point.lever_b, point.lever_a)
            if k >= 0:
                link = m.link[k]
                mobility = free_mobility(link, point.normal, cross(lever, point.normal))
                if mobility > IMMOVABLE * (trace(link.free_linear) + trace(link.free_angular) * square(lever)):
                    immovable = False
    return immovable


@func
def is_refolded(m: Memory, constraint: Row) -> Bool:
    """Whether a side's response has changed since the step began."""
    refolded = 0
    for side in ti.static(range(2)):
        k = m.member[constraint.rotor_b if ti.static(side) else constraint.rotor_a].link
        if k >= 0:
            refolded |= m.mechanism[m.link[k].mechanism].refolded
    return refolded != 0


@func
def note_touch(m: Memory, constraint: Row) -> None:
    """For a new contact. Only links that have one are given a reach."""
    for side in range(2):
        k = m.member[ti.select(side, constraint.rotor_b, constraint.rotor_a)].link
        if k >= 0:
            m.link_state[k].touched = 1
