"""Colliders with their filters, and the constraints that last, as rows."""

import numpy as np

from tachphys.arrays import Ints
from tachphys.core.tables import FIXED
from tachphys.engine.body_rows import solids_in_order
from tachphys.engine.coefficients import as_columns
from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout
from tachphys.engine.shape_rows import Shapes
from tachphys.scene import Box


def _runs(owners: Ints, wanted: Ints, name: str, start: int = 0) -> dict[str, Ints]:
    """The columns that say where each of `wanted` has its rows, in a table whose `owners` are sorted."""
    first, last = (start + np.searchsorted(owners, wanted, side) for side in ("left", "right"))
    return {f"first_{name}": first, f"last_{name}": last}


def add_colliders(contents: Contents, layout: Layout, shapes: Shapes) -> None:
    """Due after the proxies. `Worlds` writes the coefficients of the pairings, which are loads."""
    colliders, overridden, bodies = layout.colliders, layout.pairings.overridden, len(layout.bodies)
    groups, excluded = layout.pairings.group[colliders.body], np.array(sorted(layout.exclusions), int).reshape(-1, 2)
    contents.add("exclusion", len(excluded), group=excluded[:, 1])
    contents.add("pairing", 1, friction=-1, restitution=-1, rolling_friction=-1)
    contents.add("pairing", len(overridden), group=overridden[:, 1])
    contents.add("abutting", len(layout.abutting), collider=layout.abutting[:, 1])
    first_proxy, mechanisms = np.zeros(bodies, int), layout.joints.mechanisms if layout.joints else []
    rocks = np.zeros(len(colliders), bool)
    if colliders.are_posed:
        is_round = [form.shape is not None and not isinstance(form.shape, Box) for form in colliders.forms]
        rocks[colliders.body[np.logical_and(is_round, shapes.position.any(1))]] = True
        ordered = colliders.body[solids_in_order(layout)]
        owners, places = np.unique(ordered, return_index=True)
        first_proxy[owners] = contents.counts["proxy"] - len(ordered) + places
    contents.add(
        "collider",
        len(colliders),
        body=colliders.body,
        shape=shapes.rows,
        position=shapes.position,
        rotation=shapes.rotation,
        **as_columns(np.concatenate([np.full((bodies, 4), -1.0), colliders.coefficients])),
        first_proxy=first_proxy[colliders.body],
        last_proxy=(first_proxy + colliders.counts)[colliders.body],
        rocks=rocks,
        is_link=np.isin(np.arange(len(colliders)), [link.body for each in mechanisms for link in each.links]),
        group=groups,
        **_runs(overridden[:, 0], groups, "pairing", start=1),
        **_runs(excluded[:, 0], groups, "exclusion"),
        **_runs(layout.abutting[:, 0], np.arange(len(colliders)), "abutting"),
    )
    primitives = [c for c in colliders.of_all(layout.of_kind(FIXED)) if colliders.forms[c].shape is not None]
    contents.add("primitive", len(primitives), collider=primitives)


def add_lasting_constraints(contents: Contents, layout: Layout, kinds: tuple[str, ...]) -> int:
    """Returns how many there are."""
    for number, name in enumerate(kinds, 1):
        for each in layout.lasting.get(name, ()):
            a, b = layout.first_node[each.body_a], layout.first_node[each.body_b]
            row, ends = contents.add(name, 1, **each.parameters), (each.body_a, each.body_b)
            nodes, weights = [a, b, a, a], [1, -1, 0, 0]
            contents.add(
                "definition", 1, kind=number, source=row, body_a=ends[0], body_b=ends[1], nodes=nodes, weights=weights
            )
    return contents.counts["definition"]
