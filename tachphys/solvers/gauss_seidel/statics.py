"""Looks for impulses that hold an island of rigid bodies at rest, before the usual solve.

Gauss–Seidel needs sweeps as the fourth power of a stack's height, and in proportion to its mass ratio. With fewer, the
warm start makes the stack sway like a spring. But if everything ends at rest, the masses do not matter. So each contact
is solved for its upper body alone, as in shock propagation, and the reaction is handed to the lower body as a load.

If that leaves every body at rest, the impulses solve the step exactly. If not, as in a stack that slides or topples,
they are thrown away, and the step is as it would have been without this.

The same search stops a heavy body that strikes a light one against its support. Then only the lower bodies need end at
rest, and the usual solve goes on from there.
"""

from tachphys.constraints.contact.impulse import sequential_impulse
from tachphys.constraints.contact.manifold import effective_masses
from tachphys.constraints.islands import is_at_rest, is_crowd, is_unequal
from tachphys.constraints.sides import apply, is_active, store_velocities, velocities
from tachphys.core.rotors import rotor_of
from tachphys.core.tables import FIXED, RIGID, Features
from tachphys.core.tolerances.contact import (
    BALANCED_TOLERANCES,
    BALANCING_DELAY,
    BALANCING_SWEEPS,
    BRACED_SPEED,
    LEVEL_SINE,
)
from tachphys.device.algebra import cross, dot, from_bits, length, square
from tachphys.device.language import Bool, Int, Real, Ref, Struct, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Repeat, Stages, only
from tachphys.solvers.gauss_seidel.sweeps import until_settled

_AT_REST, _STRUCK, _STILL_AT_REST = 1, 2, 3
"""Values of the column `balancing`. With the last, the same contacts were balanced in the step before."""
_OPEN = 1e15
"""In m/s: the closing speed allowed at an open point, which can carry no load at rest whatever the search passes by."""


@func
def choose_balancing(m: Memory, island: Row) -> None:
    is_all_rigid = island.rigid_edges == island.edges and island.edges > 0
    was_balanced = island.balancing != 0 and island.balancing != _STRUCK and island.unbalanced == 0
    is_again = was_balanced and m.world.contacts_stepped != 0
    island.balancing = 0
    if is_all_rigid and (island.driven | island.rationed) == 0:
        if is_at_rest(island) and island.delay == 0:
            island.balancing = ti.select(is_again, _STILL_AT_REST, _AT_REST)
        elif is_unequal(island):
            island.balancing = _STRUCK
    island.unbalanced, island.delay = 0, ti.max(island.delay - 1, 0)
    if island.balancing:
        m.world.balancing = 1


@func
def _is_a_upper(m: Memory, constraint: Row) -> Bool:
    load = m.body[constraint.body_a].acceleration
    pressing = dot(m.point[constraint.first].normal, load)
    is_upper = pressing <= 0
    if m.island[constraint.island].balancing == _STRUCK and ti.abs(pressing) <= LEVEL_SINE * length(load):
        is_upper = m.node[constraint.nodes[0]].mass >= m.node[constraint.nodes[1]].mass
    return is_upper or m.body[constraint.body_b].kind == FIXED


@func
def _upper_side_alone(m: Memory, constraint: Row) -> Struct:
    """The constraint's sides, with the lower one at rest and immovable."""
    sides, is_a_upper = velocities(m, constraint), _is_a_upper(m, constraint)
    node = m.node[ti.select(is_a_upper, constraint.nodes[0], constraint.nodes[1])]
    sides.velocity, sides.inverse_mass = ti.select(is_a_upper, node.velocity, -node.velocity), node.inverse_mass
    if is_a_upper:
        sides.spin_b, sides.inverse_b = 0 * sides.spin_b, 0 * sides.inverse_b
    else:
        sides.spin_a, sides.inverse_a = 0 * sides.spin_a, 0 * sides.inverse_a
    return sides


@func
def _prepare_points(m: Memory, constraint: Row) -> None:
    """Save their impulses, and give each the masses of the upper body alone and the speed at which it may close."""
    island = m.island[constraint.island]
    for k in range(constraint.first, constraint.last):
        point, saved = m.point[k], m.saved_point[k]
        # Gaps within the slop that the solver's own errors have opened count as closed.
        is_error = (island.debt > 0) | (square(point.impulse) > 0)
        is_closed = (point.closing == 0) | (is_error & (point.gap < constraint.slop))
        saved.closing = ti.select(island.balancing == _STRUCK, point.closing, ti.select(is_closed, 0.0, _OPEN))
        saved.impulse = point.impulse
    if island.balancing != _STILL_AT_REST:
        upper = _upper_side_alone(m, constraint)
        for k in range(constraint.first, constraint.last):
            saved = m.saved_point[k]
            saved.normal_mass, saved.tangent_mass, saved.coupling = effective_masses(m, upper, m.point[k])


@formula
def _tolerance(constraint: Row) -> Real:
    return ti.min(constraint.least_tolerance, constraint.tolerance)


@func
def _balance(m: Memory, index: Int, sweep: Struct) -> None:
    constraint = m.constraint[index]
    island = m.island[constraint.island]
    if island.balancing and (sweep.is_first or is_active(m, constraint, sweep)):
        sides, is_a_upper, change = velocities(m, constraint), _is_a_upper(m, constraint), 0.0
        upper = m.node[ti.select(is_a_upper, constraint.nodes[0], constraint.nodes[1])]
        start = ti.select(is_a_upper, upper.velocity, -upper.velocity)
        for k in range(constraint.first, constraint.last):
            point, saved = m.point[k], m.saved_point[k]
            spin = ti.select(is_a_upper, sides.spin_a, -sides.spin_b)
            turning = cross(spin, ti.select(is_a_upper, point.lever_a, point.lever_b))
            velocity, before = start + upper.inverse_mass * sides.impulse + turning, point.impulse
            if dot(velocity, point.normal) + saved.closing < 0 or square(before) > 0:
                alone = bundle(
                    normal=point.normal,
                    impulse=before,
                    closing=saved.closing,
                    normal_mass=saved.normal_mass,
                    tangent_mass=saved.tangent_mass,
                    coupling=saved.coupling,
                )
                after = sequential_impulse(alone, velocity, ti.min(point.friction, 1.0), 0.0)
                point.impulse = after
                apply(m, sides, point, after - before)
                change = ti.max(change, square(after - before))
        # The change is judged by the lighter body, which may be the lower one.
        active = change * constraint.inverse_mass**2 > _tolerance(constraint) ** 2
        store_velocities(m, constraint, sides, sweep, active)


@func
def _judge(m: Memory, k: Int) -> None:
    constraint = m.constraint[k]
    island = m.island[constraint.island]
    if island.balancing:
        pressed = 0.0
        for j in range(constraint.first, constraint.last):
            pressed += dot(m.point[j].impulse, m.point[j].normal)
        # The search ignores the limit on rolling friction, and a belt that started after the contacts were found.
        if square(constraint.belt_velocity) > 0 or length(constraint.impulse) > constraint.rolling * pressed:
            island.unbalanced = 1
        tolerance = BALANCED_TOLERANCES * _tolerance(constraint)
        first, last = 0, 2
        if island.balancing == _STRUCK:
            first = ti.cast(_is_a_upper(m, constraint), int)
            last = first + ti.cast(pressed > 0, int)
            tolerance = ti.max(tolerance, BRACED_SPEED * from_bits(island.fastest))
        for side in range(first, last):
            body = m.body[ti.select(side, constraint.body_b, constraint.body_a)]
            speed = length(m.node[body.node].velocity) + length(rotor_of(m, body).spin) * body.radius
            if not speed < tolerance:
                island.unbalanced = 1


@func
def _copy_body(m: Memory, k: Int, back: Ref) -> None:
    body, island, saved = m.body[k], m.island[m.island[k].root], m.saved_body[k]
    if body.kind == RIGID and island.balancing:
        node, rotor = m.node[body.node], rotor_of(m, body)
        if ti.static(not back):
            saved.velocity, saved.spin = node.velocity, rotor.spin
        elif island.unbalanced:
            node.velocity, rotor.spin = saved.velocity, saved.spin
            if m.island[k].root == k and island.balancing != _STRUCK:
                island.delay = BALANCING_DELAY // island.usual_sweeps
        elif m.island[k].root == k and island.balancing != _STRUCK:
            island.sweep_limit = 0


@func
def _copy_points(m: Memory, index: Int, back: Ref) -> None:
    constraint = m.constraint[index]
    island = m.island[constraint.island]
    if island.balancing:
        if ti.static(not back):
            _prepare_points(m, constraint)
        elif island.unbalanced:
            for k in range(constraint.first, constraint.last):
                m.point[k].impulse = m.saved_point[k].impulse
        elif island.balancing == _STILL_AT_REST and is_crowd(island):
            # What stopped the last step's rounding errors would start new ones in the next, and the search never end.
            for k in range(constraint.first, constraint.last):
                m.point[k].impulse = (m.point[k].impulse + m.saved_point[k].impulse) / 2


def _copy(back: bool) -> Stages:
    """Saves the velocities and impulses, or puts back those of the islands that found no equilibrium."""

    @func
    def copy_points(m: Memory, index: Int) -> None:
        _copy_points(m, index, back)

    @func
    def copy_body(m: Memory, k: Int) -> None:
        _copy_body(m, k, back)

    return Each("constraints", copy_points, cost=2), Each("bodies", copy_body, joins=True)


def balance_structures(has: Features) -> Stages:
    """Due after the warm start."""
    search = until_settled(_balance, has, lambda m: BALANCING_SWEEPS)
    stages = (*_copy(back=False), *search, Each("constraints", _judge), *_copy(back=True))
    return only(has.solid_pairs, Repeat("balancing", stages, seldom=True))
