"""Continuous collision detection. Trial moves may cross; a *safe* state follows them as far as nothing does.

Only the safe state is ever made the world's, and a step has converged only when the two are one. A feature that stops
the safe state is remembered, and is a contact for the rest of the step, however far off it then is.
"""

from tachphys.collision.bounds import overlap
from tachphys.core.implicit_tables import CROSSING
from tachphys.core.rotors import rotor_of
from tachphys.device.algebra import HUGE, as_bits, from_bits, get, length, square
from tachphys.device.language import Int, Vec, formula, func, let, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Each, Once, Stages, While, section
from tachphys.solvers.implicit.common import in_solver
from tachphys.solvers.implicit.gaps import advance, pierces
from tachphys.solvers.implicit.scales import barrier_distance
from tachphys.solvers.implicit.surfaces import (
    FEATURES,
    FIND_PAIRS,
    VERTICES,
    corners_of,
    load_pair,
    load_points,
    offset_at,
    over_plane,
    sheet_of,
)

LEAST_GAP = 0.01
"""As a share of the barrier's distance."""
_TRIES = 12


@func
def _start(m: Memory, v: Int) -> None:
    vertex = m.vertex[v]
    vertex.start = offset_at(m, vertex, 0.0)
    vertex.safe, vertex.tried = vertex.start, vertex.start


@func
def _forget_hits(m: Memory, p: Int) -> None:
    m.source[p].hit = 0
    if not m.solver[0].cleared:
        m.source[p].clearance = 0.0


@func
def _started(m: Memory) -> None:
    m.solver[0].cleared = 0


START: Stages = (Each(VERTICES, _start), Each("pairs", _forget_hits), Once(_started))


@func
def _begin(m: Memory) -> None:
    solver = m.solver[0]
    solver.following, solver.share, solver.trials, solver.clear_until = 1, 1.0, 0, as_bits(1.0)


@func
def _clear_wander(m: Memory, i: Int) -> None:
    m.trial[i].wander = 0


@formula
def _stride(m: Memory, body: Int) -> tuple[Row, Vec]:
    """The row of a body's first node, and how far that is tried from the safe state."""
    trial = m.trial[m.body[body].node]
    return trial, let(m.solver[0].share * (trial.move - trial.safe))


@func
def _try(m: Memory, v: Int) -> None:
    vertex = m.vertex[v]
    vertex.tried = offset_at(m, vertex, m.solver[0].share)
    if m.solver[0].trials == 0:
        vertex.end = vertex.tried
    first, stride = _stride(m, vertex.body)
    wander = as_bits(length(vertex.tried - vertex.safe - stride))
    if wander > first.wander:
        ti.atomic_max(first.wander, wander)


@func
def _sweep(m: Memory, p: Int) -> None:
    source, solver = m.source[p], m.solver[0]
    ours, theirs = m.proxy[m.pair[p].a], m.proxy[m.pair[p].b]
    distance, near, hit, earliest = barrier_distance(m, ours.body, theirs.body), 0, 0, 1.0
    a, stride_a = _stride(m, ours.body)
    b, stride_b = _stride(m, theirs.body)
    closing = length(stride_a - stride_b) + from_bits(a.wander) + from_bits(b.wander) + LEAST_GAP * distance
    clearance = source.clearance - closing
    if clearance <= 0 and (m.pair[p].b >= m.world.first_plane or overlap(ours.low, ours.high, theirs.low, theirs.high)):
        pair, least = load_pair(m, p), HUGE
        if pair.plane:
            for k in range(3):
                if (pair.features >> k) & 1:
                    vertex, plane = m.vertex[pair.vertices[k]], m.body[pair.body_b]
                    before, _ = over_plane(m, vertex, vertex.safe, plane, 0.0)
                    after, _ = over_plane(m, vertex, vertex.tried, plane, solver.share)
                    kept = ti.max(ti.min(before / 4, distance / 2), LEAST_GAP * distance)
                    least = ti.min(least, ti.select(square(rotor_of(m, plane).spin) > 0, 0.0, before))
                    near |= ti.select(ti.min(before, after) < 2 * distance, 1 << k, 0)
                    if after < ti.min(kept, before):
                        hit |= 1 << k
                        earliest = ti.min(earliest, ti.max(before - kept, 0.0) / (before - after))
        elif pair.features:
            start, end = load_points(m, pair, "safe"), load_points(m, pair, "tried")
            for feature in range(FEATURES):
                if (pair.features >> feature) & 1:
                    corners, edges = corners_of(feature), feature >= 6
                    sheet = sheet_of(start, corners, edges)
                    change = sheet_of(end, corners, edges) - sheet
                    share, close, gap = advance(sheet, change, edges, distance, LEAST_GAP * distance)
                    near |= ti.select(close, 1 << feature, 0)
                    hit |= ti.select(share < 1, 1 << feature, 0)
                    earliest, least = ti.min(earliest, share), ti.min(least, gap)
        clearance = least - 2 * distance - closing
    source.near, source.clearance = near, clearance
    source.hit |= hit
    if as_bits(earliest) < solver.clear_until:
        ti.atomic_min(solver.clear_until, as_bits(earliest))


@func
def _shorten(m: Memory) -> None:
    """A turning body's vertices leave the chords that were swept, so a shorter move of one is swept again."""
    solver = m.solver[0]
    clear = from_bits(solver.clear_until)
    solver.following = clear < 1 and (ti.static(m.has.solids) or m.world.drivers > 0)
    solver.share *= ti.select(solver.following, ti.max(clear * ti.select(solver.trials > 0, 0.8, 0.999), 0.25), clear)
    solver.trials += 1
    solver.clear_until = as_bits(1.0)
    if m.world.halted or (solver.following and solver.trials == _TRIES):
        solver.following, solver.share = 0, 0.0
    # Creeping after a move that is not yet an answer would only close gaps, which are then hard to open.
    if solver.share < ti.select(solver.rounds == 0, 0.1, 1.0) and not (solver.model_solved or m.clock[0].unsettled):
        solver.following, solver.share = 0, 0.0


@func
def _settle_vertex(m: Memory, v: Int) -> None:
    m.vertex[v].safe = offset_at(m, m.vertex[v], m.solver[0].share)


@func
def _settle_unknown(m: Memory, i: Int) -> None:
    trial, share = m.trial[i], m.solver[0].share
    trial.safe = ti.select(share == 1, trial.move, trial.safe + share * (trial.move - trial.safe))


@func
def _end(m: Memory) -> None:
    solver = m.solver[0]
    solver.behind *= 1 - solver.share
    solver.caught_up = solver.share == 1


def follow() -> Stages:
    try_out = section(Each("all_nodes", _clear_wander), Each(VERTICES, _try))
    return (
        section(Once(_begin)),
        While(
            in_solver("following"),
            (try_out, section(*FIND_PAIRS), section(Each("pairs", _sweep, cost=30), Once(_shorten))),
        ),
        section(Each(VERTICES, _settle_vertex), Each("unknowns", _settle_unknown), Once(_end)),
    )


@func
def _draw_in(m: Memory) -> None:
    m.solver[0].behind, m.solver[0].culprit, m.solver[0].rounds = 1.0, 2**31 - 1, 0


@func
def _stand_still(m: Memory, i: Int) -> None:
    m.trial[i].move, m.trial[i].safe = 0.0, 0.0


@func
def _find_crossing(m: Memory, p: Int) -> None:
    pair, crossed = load_pair(m, p), False
    points = load_points(m, pair, "safe")
    mounted = False
    for k in range(3):
        vertex = m.vertex[pair.vertices[k]]
        mounted = mounted or vertex.mount == pair.body_b
        if pair.plane and (pair.features >> k) & 1:
            height, _ = over_plane(m, vertex, vertex.safe, m.body[pair.body_b], 0.0)
            crossed = crossed or height <= 0
    for k in range(ti.select(pair.plane or mounted, 0, 6)):
        other, following = ti.select(k < 3, 3, 0), k + ti.select(k % 3 == 2, -2, 1)
        origin, shared = get(points, other), False
        for j in range(other, other + 3):
            shared = shared or pair.vertices[j] == pair.vertices[k] or pair.vertices[j] == pair.vertices[following]
        first, second = get(points, other + 1) - origin, get(points, other + 2) - origin
        if not shared and square(first) > 0:
            crossed = crossed or pierces(get(points, k) - origin, get(points, following) - origin, first, second)
    if crossed:
        ti.atomic_min(m.solver[0].culprit, p)


@func
def _report_crossing(m: Memory) -> None:
    m.clock[0].unchecked = 0
    if m.solver[0].culprit < m.world.pairs:
        pair = m.pair[m.solver[0].culprit]
        m.world.fault = ti.Vector([CROSSING, m.proxy[pair.a].body, m.proxy[pair.b].body])


def check_start() -> Stages:
    """With every surface drawn in a little, so that bodies may start in touch."""
    return (
        section(Once(_draw_in), Each("unknowns", _stand_still), *START),
        section(*FIND_PAIRS),
        section(Each("pairs", _find_crossing), Once(_report_crossing)),
    )
