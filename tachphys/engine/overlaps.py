"""Bodies that start inside each other."""

import warnings
from collections.abc import Callable

import numpy as np

from tachphys.device.arena import Arena
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observation
from tachphys.errors import TachphysWarning
from tachphys.scene import Scene
from tachphys.state.positions import join, split

_NAMED = 5
_LIFTS = 8


def warn_of_overlaps(scene: Scene, layout: Layout, arena: Arena, seen: Observation) -> None:
    depths = {(int(k), -1): float(np.linalg.norm(seen.escape[k])) for k in layout.soft}
    if seen.world.deepest[0]:
        arena.refresh_directory()
        link, point = arena.read("link", 0, seen.world.links[0]), arena.read("point", 0, seen.world.points[0])
        order = np.argsort(link.first)
        deepest = np.maximum.reduceat(-point.gap, link.first[order])
        for j in np.argsort(deepest)[np.sort(deepest) > 0]:
            depths[int(link.body_a[order[j]]), int(link.body_b[order[j]])] = float(deepest[j])
    found = sorted((-depth, a, b) for (a, b), depth in depths.items() if depth > min(1e-3 * layout.size[a], 1e-4))
    if found:
        names = [f'"{body.name}"' for body in layout.bodies] + ["a fixed body"]
        listed = "; ".join(f"{names[a]} and {names[b]} by {-depth:.3g} m" for depth, a, b in found[:_NAMED])
        more = f"; and {len(found) - _NAMED} more pairs" if len(found) > _NAMED else ""
        message = f"{scene.source}: these bodies start overlapping, and are eased apart: {listed}{more}."
        warnings.warn(message, TachphysWarning, stacklevel=2)


def lift_out(arena: Arena, layout: Layout, seen: Observation, look: Callable[[], Observation]) -> None:
    """Move soft bodies out of fixed primitives whole, where there is room.

    Pushing out only the nodes inside would compress the body, and it would spring up.
    """
    node = arena.read("node", 0, layout.node_ends[0])
    start = join(node.cell, node.offset, layout.cell_size)
    free = np.array([not layout.bodies[k].spec.pin for k in layout.soft])
    lifts = np.zeros((len(layout.soft), 3))

    def place() -> None:
        cell, offset = split(start + np.repeat(lifts, layout.node_count[layout.soft], axis=0), layout.cell_size)
        arena.write("node", 0, len(start), cell=cell, offset=offset)
        arena.write("track", 0, len(start), clearance=0)
        arena.write("world", stale_links=arena.capacities["face"] > 0)

    for _ in range(_LIFTS):
        inside = free & (np.linalg.norm(seen.escape[layout.soft], axis=1) > 1e-7)
        if not inside.any():
            return
        lifts[inside] += seen.escape[layout.soft[inside]]
        place()
        seen = look()
    lifts[np.linalg.norm(seen.escape[layout.soft], axis=1) > 1e-7] = 0
    place()
