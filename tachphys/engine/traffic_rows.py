"""Sources and removing regions, as rows."""

import math

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.positions import split
from tachphys.core.tables import PARTICLES, RIGID
from tachphys.core.tolerances.collision import INLET_CLEARANCE
from tachphys.core.traffic_tables import PRESENT, ROSTER_BLOCK, WAITING
from tachphys.device.algebra import HUGE
from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout
from tachphys.model.bodies import BuiltBody
from tachphys.scene import Scene

_GOLDEN = (math.sqrt(5) - 1) / 2


def due_times(body: BuiltBody) -> Floats:
    """(grains,), in seconds: when a source has been asked for half of each one's mass."""
    assert body.spec.source is not None
    masses = body.masses
    return np.asarray((np.cumsum(masses) - masses / 2) / body.spec.source.rate)


def _add_source(contents: Contents, layout: Layout, k: int) -> None:
    body = layout.bodies[k]
    assert body.spec.source and body.grains and body.grains.inlet is not None
    places = body.grains.inlet @ layout.rotation[k].T + layout.origin[k]
    cell, offset = split(places, layout.cell_size)
    reach, room = (1 + 2 * INLET_CLEARANCE) * body.radii.max(), min(body.grains.inlet_room, len(body.radii))
    cells = 1 << (2 * room + 64).bit_length()
    # With no common factor, a grain tries every place before it tries one again.
    stride = next(n for n in range(int(_GOLDEN * len(places)), len(places)) if math.gcd(n, len(places)) == 1)
    contents.add(
        "inlet",
        1,
        body=k,
        grains=len(body.radii),
        first_due=contents.add("due", len(body.radii), time=due_times(body)),
        first_place=contents.add("place", len(places), cell=cell, offset=offset),
        places=len(places),
        stride=stride,
        first_cell=contents.add("inlet_cell", cells),
        cells=cells,
        cell_width=2 * reach,
        first_entrant=contents.add("entrant", room, source=contents.counts["inlet"]),
        most_entrants=room,
        until=min(body.spec.source.until, HUGE),
        velocity=body.spec.velocity,
        low=places.min(0) - reach,
        high=places.max(0) + reach,
    )


def add_traffic(contents: Contents, scene: Scene, layout: Layout) -> dict[str, float]:
    """Returns its columns of the table `world`."""
    stays = ~np.isin(layout.kind, (PARTICLES, RIGID))
    stays[list(layout.carriers)] = True
    if layout.joints:
        stays[[k for k in (*layout.joints.parents, *layout.joints.children) if k >= 0]] = True
    status, owners = np.full(len(stays), PRESENT), np.repeat(layout.by_node, layout.node_count[layout.by_node])
    status[layout.sources] = WAITING
    contents.add("presence", len(owners), status=status[owners])
    contents.add("track", len(owners), stays=stays[owners])
    for region in layout.regions:
        if region.remove:
            contents.add("sink", 1, low=np.clip(region.min, -HUGE, HUGE), high=np.clip(region.max, -HUGE, HUGE))
    for k in layout.sources:
        _add_source(contents, layout, k)
    colliders = layout.colliders.of_all(layout.solids) if layout.sources else []
    closed = [bool((mesh := layout.colliders.meshes[c]) and mesh.closed) for c in colliders]
    contents.add("obstacle", len(colliders), collider=colliders, closed=closed)
    grains = int(layout.node_count[layout.kind == PARTICLES].sum())
    contents.add("roster", grains)
    contents.add("roster_block", -(-grains // ROSTER_BLOCK))
    counted = ("sink", "inlet", "inlet_cell", "entrant", "obstacle", "roster_block")
    return {f"{table}s": contents.counts[table] for table in counted} | {"frames_per_second": scene.simulation.fps}
