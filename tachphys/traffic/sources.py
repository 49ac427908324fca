"""Sources pour each grain in the step in which it falls due, at a random place in their inlet that is free.

A grain that is due is an *entrant*. It is put on trial at a place, the broad phase finds what is near it, and if it
overlaps nothing it is present from then on. Otherwise it tries another place after the next step.
"""

from tachphys.core.positions import rough_position
from tachphys.core.tables import Features
from tachphys.core.tolerances.collision import INLET_OVERTIME, INLET_PLACES_IN_A_STEP
from tachphys.core.traffic_tables import BLOCKED, ON_TRIAL, PRESENT, WAITING
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Once, Repeat, Stages, only
from tachphys.traffic.crowding import FILE_GRAINS, meets_a_grain
from tachphys.traffic.room import do_clash, meets_a_solid, soft_faces, try_against_face
from tachphys.traffic.roster import note_change


@func
def open_frame(m: Memory) -> None:
    m.world.frames_begun += m.world.steps > 0
    m.world.time_in_frame = 0.0


@func
def tick(m: Memory) -> None:
    m.world.time_in_frame += m.world.dt


@formula
def _time(m: Memory) -> Real:
    """At a frame's end it has none of the rounding errors of its steps."""
    within = (m.world.frames_begun - 1) / m.world.frames_per_second + m.world.time_in_frame
    return ti.select(m.world.step < m.world.steps, within, m.world.frames_begun / m.world.frames_per_second)


@func
def _call_entrants(m: Memory, s: Int) -> None:
    """Those that have found no room yet keep their order, and the grains that have fallen due follow them."""
    source, count, time = m.inlet[s], 0, _time(m)
    if time > source.until and source.overtime <= INLET_OVERTIME:
        source.overtime += 1
    is_open = source.overtime <= INLET_OVERTIME
    for k in range(source.entrants):
        entrant, kept = m.entrant[source.first_entrant + k], m.entrant[source.first_entrant + count]
        if m.presence[entrant.node].status == BLOCKED:
            if is_open:
                kept.node, kept.place = entrant.node, entrant.place
                count += 1
            else:
                m.presence[entrant.node].status = WAITING
                note_change(m, entrant.node)
    while is_open and count < source.most_entrants and source.next < source.grains:
        if m.due[source.first_due + source.next].time > time:
            break
        entrant = m.entrant[source.first_entrant + count]
        entrant.node, entrant.place = m.body[source.body].node + source.next, source.next
        note_change(m, entrant.node)
        source.next += 1
        count += 1
    source.entrants = count
    if count > 0:
        m.world.on_trial, m.world.stale_contacts, m.world.stale_pairs = 1, 1, 1


@formula
def _is_in_use(m: Memory, k: Int) -> Bool:
    source = m.inlet[m.entrant[k].source]
    return k - source.first_entrant < source.entrants


@func
def _put_on_trial(m: Memory, k: Int) -> None:
    if _is_in_use(m, k):
        entrant = m.entrant[k]
        source, node, track = m.inlet[entrant.source], m.node[entrant.node], m.track[entrant.node]
        status = BLOCKED
        for _ in range(INLET_PLACES_IN_A_STEP):
            place = m.place[source.first_place + entrant.place]
            node.cell, node.offset = place.cell, place.offset
            entrant.place = (entrant.place + source.stride) % source.places
            if not meets_a_grain(m, source, entrant.node):
                if not meets_a_solid(m, entrant.node):
                    status = ON_TRIAL
                    break
        m.presence[entrant.node].status, node.velocity = status, source.velocity
        track.last, track.blocked, track.outbid, track.winding = rough_position(m, node), 0, 0, 0


@func
def _try_against_present(m: Memory, p: Int) -> None:
    pair = m.pair[p]
    if pair.b < m.world.first_face:
        a, b = m.world.soft_nodes + pair.a, m.world.soft_nodes + pair.b
        if m.presence[a].status != m.presence[b].status:
            if do_clash(m, a, b):
                m.track[ti.select(m.presence[a].status == ON_TRIAL, a, b)].blocked = 1


@formula
def _has_room(m: Memory, i: Int) -> Bool:
    return (m.presence[i].status == ON_TRIAL) & ((m.track[i].blocked | m.track[i].winding) == 0)


@func
def _try_against_rivals(m: Memory, p: Int) -> None:
    pair = m.pair[p]
    if pair.b < m.world.first_face:
        a, b = m.world.soft_nodes + pair.a, m.world.soft_nodes + pair.b
        if m.presence[b].status == ON_TRIAL:
            if _has_room(m, a) and _has_room(m, b) and do_clash(m, a, b):
                m.track[b].outbid = 1


@func
def _judge(m: Memory, k: Int) -> None:
    if _is_in_use(m, k):
        i = m.entrant[k].node
        m.presence[i].status = ti.select(_has_room(m, i) and not m.track[i].outbid, PRESENT, BLOCKED)


@func
def _close_trial(m: Memory) -> None:
    m.world.on_trial = 0


def put_on_trial(has: Features) -> Stages:
    """Due after each step."""
    trial = (
        *FILE_GRAINS,
        Each("entrants", _put_on_trial, cost=40),
        *only(has.faces, Each(soft_faces, try_against_face, cost=2)),
    )
    return only(has.spinning, Each("inlets", _call_entrants, brief=True), Repeat("on_trial", trial))


def give_verdicts(has: Features) -> Stages:
    """Due once the pairs have been found. Those of a grain that is blocked stay, but the narrow phase skips them."""
    if not (has.traffic and has.spinning):
        return ()
    rounds = Each("pairs", _try_against_present), Each("pairs", _try_against_rivals), Each("entrants", _judge)
    return (Repeat("on_trial", (*rounds, Once(_close_trial))),)
