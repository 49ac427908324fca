"""Sweeps over packs: the k-th points of sixteen contacts are solved at once, in the CPU's vector units.

Each point waits for the one before it, so a contact alone leaves a core idle most of the time. The arithmetic of a lane
is that of a lone contact. A pack that holds a contact which is not plain is solved one contact at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tachphys.constraints.sides import load_sides
from tachphys.core.pack_tables import COPIED, PACK_TABLES, WIDTH
from tachphys.core.tables import PORTABLE
from tachphys.device.algebra import vec
from tachphys.device.lanes import lane_of, register, registers, set_register
from tachphys.device.language import Bool, Int, Real, Ref, Struct, bundle, func, inline, ti
from tachphys.device.memory import Memory, Row, column, slot, store
from tachphys.solvers.gauss_seidel.packing import plan_packs

_LEAST_LANES = 3
"""Fewer contacts are not worth laying side by side."""
_VELOCITIES = ("velocity", "spin_a", "spin_b")
_MOTION = (*_VELOCITIES, "impulse")


@dataclass(frozen=True)
class PointWork:
    """A visit to a contact, taken apart so that its points can be solved in lanes."""

    visit: Callable[[Memory, Int, Struct], None]
    """The whole of it, for one contact."""
    takes_part: Callable[[Memory, Row], Bool]
    """Whether the contact may be due in any sweep of this solve."""
    is_plain: Callable[[Memory, Row], Bool]
    is_due: Callable[[Memory, Row, Struct], Bool]
    point: Callable[[Memory, Struct, Row, bool], Real]
    """`point(m, sides, point, portable)` solves one of a plain contact, and returns a measure of the change."""
    end: Callable[[Memory, Row, Struct, Struct, Row, Real], None]
    """`end(m, constraint, sides, sweep, first, change)` is given the first point, and the greatest of those."""
    reads: tuple[str, ...]
    changes: str
    """Columns of a point."""
    of_split: bool = False
    by_model: bool = False
    """Whether `point` depends on the contact model."""

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.reads, self.changes


@inline
def _new_state(work: PointWork) -> Struct:
    """The sides of each lane's contact, its number of points if it is due, and its greatest change."""
    solved = PACK_TABLES["pack_point"].columns[work.changes].width // WIDTH
    return registers(WIDTH, points=1, change=1, solved=solved, **dict.fromkeys(_MOTION, 3))


@inline
def _sides_in(pack: Row, state: Struct, k: Int) -> Struct:
    masses = {name: getattr(lane_of(pack, k), name) for name in ("inverse_mass", "inverse_a", "inverse_b")}
    return bundle(**masses, **{name: register(state, name, k) for name in _MOTION})


@inline
def _held(point: Row, work: PointWork) -> Struct:
    """A copy in registers, so that no lane reads or writes the table behind a branch."""
    return bundle(**{name: getattr(point, name) for name in work.columns})


@func
def _fill(m: Memory, pack: Row, work: Ref) -> None:
    taking_part, is_plain = 0, True
    for k in range(pack.lanes):
        constraint = m.constraint[slot(pack, "constraint", k)]
        if work.takes_part(m, constraint):
            taking_part, is_plain = taking_part + 1, is_plain & work.is_plain(m, constraint)
    pack.filled = is_plain and taking_part >= _LEAST_LANES
    for k in range(pack.lanes, WIDTH * pack.filled):
        spare = lane_of(pack, k)
        spare.nodes, spare.rotor_a, spare.rotor_b, spare.island, spare.inverse_mass = vec(0, 0), 0, 0, 0, 0.0
    for k in range(pack.lanes * pack.filled):
        constraint, lane = m.constraint[slot(pack, "constraint", k)], lane_of(pack, k)
        for name in ti.static(COPIED):
            store(lane, name, column(constraint, name))
        nodes, weights, sides = constraint.nodes, constraint.weights, load_sides(m, constraint, False)
        lane.nodes, lane.weights = vec(nodes[0], nodes[1]), vec(weights[0], weights[1])
        lane.inverse_a, lane.inverse_b = sides.inverse_a, sides.inverse_b
        lane.points = constraint.last - constraint.first
        for j in range(constraint.last - constraint.first):
            point, copy = m.point[constraint.first + j], lane_of(m.pack_point[pack.first + j], k)
            for name in ti.static(work.columns):
                store(copy, name, column(point, name))


@func
def _solve_points(m: Memory, pack: Row, state: Ref, longest: Int, work: Ref, portable: Ref) -> None:
    for j in range(longest):
        points = m.pack_point[pack.first + j]
        for k in range(WIDTH):
            point, sides = lane_of(points, k), _sides_in(pack, state, k)
            held = _held(point, work)
            change = register(state, "change", k)
            if j < register(state, "points", k):
                change = ti.max(change, work.point(m, sides, held, portable))
            set_register(state, "solved", k, column(held, work.changes))
            set_register(state, "change", k, change)
            for name in ti.static(_MOTION):
                set_register(state, name, k, column(sides, name))
        for k in range(WIDTH):
            store(lane_of(points, k), work.changes, register(state, "solved", k))


@func
def _visit(m: Memory, pack: Row, sweep: Struct, work: Ref) -> None:
    state = _new_state(work)
    longest = 0
    for k in range(WIDTH):
        points = ti.select(work.is_due(m, lane_of(pack, k), sweep), lane_of(pack, k).points, 0)
        set_register(state, "points", k, ti.cast(points, float))
        longest = ti.max(longest, points)
    if longest > 0:
        _solve_pack(m, pack, state, longest, sweep, work)


@func
def _solve_pack(m: Memory, pack: Row, state: Ref, longest: Int, sweep: Struct, work: Ref) -> None:
    for k in range(WIDTH):
        sides = load_sides(m, lane_of(pack, k), work.of_split)
        for name in ti.static(_VELOCITIES):
            set_register(state, name, k, column(sides, name))
    if ti.static(not work.by_model):
        _solve_points(m, pack, state, longest, work, False)
    elif m.world.model == PORTABLE:
        _solve_points(m, pack, state, longest, work, True)
    else:
        _solve_points(m, pack, state, longest, work, False)
    due, count = vec(*[0] * WIDTH), 0
    for k in range(pack.lanes):
        due[count] = k
        count += register(state, "points", k) > 0
    for n in range(count):
        k = due[n]
        first, change = lane_of(m.pack_point[pack.first], k), register(state, "change", k)
        work.end(m, lane_of(pack, k), _sides_in(pack, state, k), sweep, first, change)


@func
def sweep_packs(m: Memory, number: Int, sweep: Struct, work: Ref) -> None:
    """One sweep over a part. What it changes in the points stays in the packs until `unpack`."""
    part, packing = m.partition[number], m.packing[number]
    if part.first < part.last:
        if not packing.planned:
            plan_packs(m, number)
        has_packs = packing.first < packing.last
        for p in range(packing.first, packing.last + ti.cast(not has_packs, int)):
            pack, singly = m.pack[p], part.last - part.first
            if has_packs:
                if sweep.is_first:
                    _fill(m, pack, work)
                singly = ti.select(pack.filled, 0, pack.lanes)
                if pack.filled:
                    _visit(m, pack, sweep, work)
            for k in range(singly):
                index = part.first + k
                if has_packs:
                    index = slot(pack, "constraint", k)
                work.visit(m, index, sweep)


@func
def unpack(m: Memory, number: Int, work: Ref) -> None:
    packing = m.packing[number]
    for p in range(packing.first, ti.select(packing.planned, packing.last, 0)):
        pack = m.pack[p]
        for k in range(pack.lanes * pack.filled):
            constraint = m.constraint[slot(pack, "constraint", k)]
            for j in range(constraint.last - constraint.first):
                solved = column(lane_of(m.pack_point[pack.first + j], k), work.changes)
                store(m.point[constraint.first + j], work.changes, solved)
        pack.filled = 0
