"""The tables of a scene with *traffic*: sources that pour grains, or regions that remove things.

Every grain that will ever be poured has its node from the start, and keeps it after it has been removed.
"""

import functools

from tachphys.core.tables import Features
from tachphys.device.language import Bool, Int, formula, let, ti
from tachphys.device.memory import Memory
from tachphys.device.schema import Schema, Table, real, whole
from tachphys.device.stages import Count, evaluate

PRESENT, ON_TRIAL, BLOCKED, WAITING, REMOVED = range(5)
"""A node's status. A grain that is due is on trial at a place in its inlet, or blocked until the next step. What the
removing region numbered k has taken is REMOVED + k."""
ROSTER_BLOCK, IN_AN_INLET_CELL = 64, 7

_WORLD_COLUMNS = {
    "frames_per_second": real(),
    "frames_begun": whole(),
    "time_in_frame": real(),
    "sinks": whole(),
    "inlets": whole(),
    "entrants": whole(),
    "inlet_cells": whole(),
    "obstacles": whole(),
    "on_trial": whole(),  # some grains await their verdict
    "roster_blocks": whole(),
    "roster_changed": whole(),
    "listed": whole(),  # rows of `roster` in use
}

_TABLES = {
    "presence": Table(state=True, status=whole()),  # of each node
    "track": Table(  # likewise
        state=False,
        stays=whole(),  # no region removes it; a constant
        last=real(3),  # where it was before this step
        blocked=whole(),  # on trial: it meets something that is present
        outbid=whole(),  # or an earlier grain that is on trial
        winding=whole(),  # how many soft bodies it is inside
    ),
    "sink": Table(state=False, low=real(3), high=real(3)),  # a region that removes
    "inlet": Table(  # of a source
        state=True,
        body=whole(),
        grains=whole(),
        first_due=whole(),
        first_place=whole(),
        places=whole(),
        stride=whole(),  # from a grain's place to the next that it tries
        first_cell=whole(),
        cells=whole(),  # a power of two
        cell_width=real(),
        first_entrant=whole(),
        most_entrants=whole(),
        entrants=whole(),  # grains that are due, and have found no room yet
        next=whole(),  # the first of its grains that has not been tried
        overtime=whole(),  # steps since `until`
        until=real(),
        velocity=real(3),
        low=real(3),  # a box around all the grains that it can make
        high=real(3),
    ),
    "due": Table(state=False, time=real()),  # of each grain of a source
    "place": Table(state=False, cell=whole(3), offset=real(3)),  # in an inlet
    "inlet_cell": Table(state=False, count=whole(), nodes=whole(IN_AN_INLET_CELL)),  # see traffic.crowding
    "entrant": Table(state=True, source=whole(), node=whole(), place=whole()),
    "obstacle": Table(state=False, collider=whole(), closed=whole()),  # every shape of a rigid or fixed body
    "roster": Table(state=False, grain=whole()),  # those that are present or due, in order
    "roster_block": Table(state=False, changed=whole(), count=whole(), first=whole()),
}


@functools.cache
def with_traffic(schema: Schema) -> Schema:
    assert schema.tables.keys().isdisjoint(_TABLES)
    return Schema(
        schema.packing, **schema.tables | {"world": schema.tables["world"].changed(**_WORLD_COLUMNS)} | _TABLES
    )


@formula
def is_present(m: Memory, node: Int) -> Bool:
    return m.presence[node].status == PRESENT if m.has.traffic else True


def has_roster(has: Features) -> bool:
    """Whether loops visit only the grains that are *listed*: present, or due."""
    return has.traffic and has.grains and has.explicit


@formula
def _unlisted(m: Memory) -> Int:
    return m.world.grain_end - m.world.soft_nodes - m.world.listed


@formula
def listed_among(m: Memory, count: Count) -> Int:
    """Of some items that include one for each grain: how many a loop visits."""
    return evaluate(m, count) - _unlisted(m) if has_roster(m.has) else evaluate(m, count)


@formula
def listed_item(m: Memory, before: Count, k: Int) -> Int:
    """The k-th of those, if so many items come before the grains."""
    if not has_roster(m.has):
        return k
    row = let(k - evaluate(m, before))
    of_grain = m.roster[ti.max(ti.min(row, m.world.listed - 1), 0)].grain - row
    return k + ti.select(row < 0, 0, ti.select(row < m.world.listed, of_grain, _unlisted(m)))
