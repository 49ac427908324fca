"""A scene made ready from another that differs only in its loads and in how its rigid bodies start.

Thousands of drops of one part then cost little more than their own few rows each.
"""

import copy
from dataclasses import replace

from tachphys.engine.body_rows import add_bodies
from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout
from tachphys.engine.node_rows import add_nodes
from tachphys.engine.setup import Setup, checked_variant
from tachphys.model import turns
from tachphys.scene import Scene


def can_restart(setup: Setup) -> bool:
    """Whether only `add_nodes` and `add_bodies` read a rigid body's start. Joints, pins and implicit steps do too."""
    layout = setup.variant.layout
    return not (layout.joints or layout.lasting or len(layout.clouds) or setup.has.implicit)


def _restarted_layout(like: Layout, scene: Scene) -> Layout:
    layout, specs = copy.copy(like), scene.expanded_bodies()
    del layout.cell_size  # It alone of the cached properties depends on where a rigid body is.
    layout.bodies = [replace(body, spec=spec) for body, spec in zip(like.bodies, specs, strict=True)]
    layout.origin, layout.orientation = like.origin.copy(), like.orientation.copy()
    for k, spec in enumerate(specs):
        if spec.kind == "rigid":
            layout.origin[k], layout.orientation[k] = spec.position, spec.quaternion
    layout.rotation = turns.to_matrix(layout.orientation)
    return layout


def restarted(like: Setup, scene: Scene) -> Setup | None:
    """With the very rows that `set_up` would give it. None if it must be set up anew after all."""
    layout, before = _restarted_layout(like.variant.layout, scene), like.variant
    variant = checked_variant(scene, layout)
    if layout.cell_size != before.layout.cell_size or variant.time_step.scheme != before.time_step.scheme:
        return None
    own = Contents(like.contents.schema)
    add_nodes(own, layout)
    add_bodies(own, layout)
    return Setup(variant, like.executor, like.has, like.contents.with_tables_of(own))
