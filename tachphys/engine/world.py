"""Gathers the rows of a scene's world, and chooses the code that will run it."""

import warnings
from collections import Counter

import numpy as np

from tachphys.contact.slabs import RUNS, SLICES, slab_count, tally_stride
from tachphys.device.runtime import Runtime
from tachphys.device.stages import SCAN_BLOCK
from tachphys.engine.body_rows import add_bodies, add_proxies
from tachphys.engine.contents import Contents
from tachphys.engine.implicit_rows import add_implicit, implicit_room
from tachphys.engine.layout import Layout, mesh_of, shape_name
from tachphys.engine.node_rows import add_faces, add_nodes
from tachphys.engine.scheme import Scheme
from tachphys.engine.shape_rows import add_shapes
from tachphys.engine.step import Launch
from tachphys.engine.surface_rows import add_surfaces
from tachphys.errors import TachphysWarning
from tachphys.scene import Scene
from tachphys.state.implicit_tables import Implicit
from tachphys.state.tables import (
    COLOURS,
    COMBINE_RULES,
    FIXED,
    GRID_LEVELS,
    IMPULSE,
    LANES,
    PARTICLES,
    PORTABLE,
    RIGID,
    SCHEMA,
    TOUCH_SLOTS,
    Features,
)

_SERIAL_STEP_WORK, _SERIAL_COLLISION_WORK = 10_000, 4_000
"""In tetrahedra, or their like. Below these, waking the CPU's threads for each loop costs more than they save."""
_SERIAL_SOLVER_WORK = 3_000_000
"""The solver has a loop for every colour in every sweep, and colouring costs too, so threads pay much later."""
_WORK_PER_THREAD = 1_500
_FEW_THREADS_WORK = 1_500
_SERIAL_GPU_BODIES = 4


def _counts(layout: Layout) -> tuple[int, int, int]:
    """Of tetrahedra, rigid bodies and grains."""
    tetrahedra = sum(len(mesh_of(layout.bodies[k]).tetrahedra) for k in layout.soft)
    return tetrahedra, len(layout.of_kind(RIGID)), layout.node_ends[PARTICLES] - layout.node_ends[0]


def _work(layout: Layout) -> int:
    tetrahedra, rigid, grains = _counts(layout)
    return tetrahedra + 40 * rigid + 5 * grains


def choose_launch(layout: Layout, backend: str) -> Launch:
    tetrahedra, rigid, grains = _counts(layout)
    if backend == "cpu":
        small = _work(layout) < _SERIAL_COLLISION_WORK
        return Launch(
            serial_collision=small,
            serial_step=tetrahedra + 2 * rigid + grains < _SERIAL_STEP_WORK,
            serial_solver=tetrahedra + 60 * rigid + 20 * grains < _SERIAL_SOLVER_WORK,
            lone=layout.is_lone,
            crew=not small,
        )
    tiny = tetrahedra + grains == 0 and rigid <= _SERIAL_GPU_BODIES and len(layout.bodies) <= 4 * _SERIAL_GPU_BODIES
    short_loops = backend == "vulkan" and tetrahedra + 10 * rigid + 5 * grains < _FEW_THREADS_WORK
    return Launch(tiny, tiny, tiny, many_steps=not tiny, few_threads=short_loops, unattended=True, lone=layout.is_lone)


def choose_features(scene: Scene, layout: Layout, scheme: Scheme, launch: Launch, runtime: Runtime) -> Features:
    soft = [layout.bodies[k].spec for k in layout.soft]
    rigid, fixed = (Counter(shape_name(layout.bodies[k]) for k in layout.of_kind(kind)) for kind in (RIGID, FIXED))
    del fixed["plane"]
    grains = layout.node_ends[PARTICLES] > layout.node_ends[0]
    barrier = scene.simulation.contact == "barrier"
    solid_pairs = bool(rigid) and (rigid + fixed).total() > 1 and not barrier
    faces = bool(soft) and (len(soft) > 1 or soft[0].self_contact or grains or bool(rigid + fixed))
    linked, crew = (bool(rigid) or grains or faces) and not barrier, launch.crew and not scheme.implicit
    if scheme.implicit and any(body.rolling_friction for body in scene.bodies):
        warnings.warn(f"{scene.source}: implicit steps leave out rolling_friction.", TachphysWarning, stacklevel=2)
    return Features(
        single=runtime.precision == "single",
        lanes=LANES if runtime.backend == "cpu" else 1,
        soft=bool(soft),
        corotated=any(spec.material == "corotated" for spec in soft),
        solids=bool(rigid),
        grains=grains,
        solid_pairs=solid_pairs,
        curved_pairs=solid_pairs and set(rigid + fixed) != {"box"},
        faces=faces and not barrier,
        coloured=linked and not (launch.serial_solver or crew),
        slabs=linked and crew,
        implicit=Implicit(barrier, scene.solver.optimizer, runtime.backend != "vulkan") if scheme.implicit else None,
    )


def contact_rows(capacities: dict[str, int], pairs: int, links: int, points: int) -> dict[str, int]:
    """The rows that tables need for contact buffers of this size."""
    implicit = implicit_room(capacities, pairs, links, points)
    longest = max(pairs, links, capacities["proxy"], capacities["bucket"], *implicit.values())
    return {
        **dict.fromkeys(("pair", "found_pair", "partner"), pairs),
        **dict.fromkeys(("link", "old_link", "order", "old_order", "batched", "leftover"), links),
        **dict.fromkeys(("point", "old_point"), points),
        **({"found_link": links, "found_point": points} if capacities["slab"] else {}),
        **implicit,
        "scan_block": longest // SCAN_BLOCK + 1,
    }


def _first_room(layout: Layout, has: Features, faces: int) -> tuple[int, int, int]:
    """Pairs, links and points. Buffers grow when they must, but each time a frame is taken again."""
    _, rigid, grains = _counts(layout)
    if has.slabs and not layout.is_lone:  # about what a pile needs
        links = 4 * rigid + 5 * grains + faces // 4 + 64
        return 16 * (rigid + grains) + 8 * faces + 64, links, links + 6 * rigid
    # A few solids get little to spare, so that thousands of such worlds fit in the cache.
    movers, spare = rigid + grains, 64 if layout.node_ends[PARTICLES] or has.implicit else 1
    return 4 * movers + spare, 2 * movers + spare, 2 * movers + 6 * rigid + 4 * spare


def gather_world(scene: Scene, layout: Layout, scheme: Scheme, has: Features, real_type: type) -> Contents:
    """Its `counts` are the rows that each table needs. Variants that differ only in their loads share the result."""
    contents = Contents()
    add_nodes(contents, layout)
    add_bodies(contents, layout, add_shapes(contents, layout))
    if has.barrier:
        first_plane = add_surfaces(contents, layout)
    else:
        first_plane = add_proxies(contents, layout, add_faces(contents, layout) if has.faces else np.empty(0, int))
    if has.implicit:
        add_implicit(contents, scene, layout, scheme, real_type)
    counts = contents.counts
    soft_nodes, grain_end, moving_nodes, all_nodes = layout.node_ends
    buckets = 1 << int(2 * first_plane).bit_length()
    room, slabs = _first_room(layout, has, counts["face"]), slab_count(moving_nodes) * has.slabs
    contents.add(
        "world",
        1,
        cell_size=layout.cell_size,
        cells_per_metre=1 / layout.cell_size,
        rounding=4 * np.finfo(real_type).eps,
        grid_size=layout.smallest_size,
        model=IMPULSE if scene.simulation.contact == "impulse" else PORTABLE,
        combine=COMBINE_RULES.index(scene.simulation.friction_combine),
        soft_nodes=soft_nodes,
        grain_end=grain_end,
        moving_nodes=moving_nodes,
        all_nodes=all_nodes,
        unknowns=counts.get("unknown", 0),
        tetrahedra=LANES * counts["block"],
        chunks=counts["chunk"],
        colliders=counts["collider"],
        proxies=counts["proxy"],
        first_plane=first_plane,
        buckets=buckets,
        first_face=grain_end - soft_nodes,
        first_solid=grain_end - soft_nodes + counts["face"],
        slabs=slabs,
        pair_room=room[0],
        link_room=room[1],
        point_room=room[2],
        stale_links=has.links,
        stale_pairs=has.links,
    )
    scratch = {
        "block_force": counts["block"],
        "strain": LANES * counts["block"],
        "touch": TOUCH_SLOTS * soft_nodes,
        "report": all_nodes - grain_end,
        "bucket": buckets,
        "occupant": first_plane,
        "arrival": first_plane,
        "outline": counts["face"],
        "level": GRID_LEVELS,
        "claim": moving_nodes,
        "batch": COLOURS + 1,
        "slab": (slabs + 1) * has.slabs,
        "slice": SLICES * has.slabs,
        "tally": RUNS * tally_stride(slabs) * has.slabs,
        "member": min(-(-_work(layout) // _WORK_PER_THREAD), 256) if _work(layout) >= _SERIAL_COLLISION_WORK else 0,
    }
    counts.update(scratch)
    capacities = {name: counts.get(name, 1) for name in SCHEMA.tables}
    counts.update(capacities | contact_rows(capacities, *room))
    return contents
