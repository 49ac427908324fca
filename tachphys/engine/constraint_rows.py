"""Colliders with their filters, and the constraints that last, as rows."""

from collections import defaultdict

import numpy as np

from tachphys.arrays import Ints
from tachphys.core.tables import FIXED
from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout


def add_colliders(contents: Contents, layout: Layout, shapes: Ints) -> None:
    """Each body has one, with the body's own number."""
    count, excluded = len(layout.bodies), defaultdict(list)
    for a, b in sorted(layout.exclusions):
        excluded[a].append(b)
    ends = np.cumsum([0] + [len(excluded.get(k, ())) for k in range(count)])
    contents.add("exclusion", ends[-1], collider=[b for others in excluded.values() for b in others])
    contents.add("abutting", len(layout.abutting), collider=layout.abutting[:, 1])
    seams = np.searchsorted(layout.abutting[:, 0], np.arange(count + 1))
    contents.add(
        "collider",
        count,
        body=np.arange(count),
        shape=shapes,
        first_exclusion=ends[:-1],
        last_exclusion=ends[1:],
        first_abutting=seams[:-1],
        last_abutting=seams[1:],
    )
    primitives = [k for k in layout.of_kind(FIXED) if layout.bodies[k].spec.shape is not None]
    contents.add("primitive", len(primitives), collider=primitives)


def add_lasting_constraints(contents: Contents, layout: Layout) -> int:
    """Returns how many there are."""
    for number, (name, definitions) in enumerate(layout.lasting.items(), 1):
        for each in definitions:
            a, b = layout.first_node[each.body_a], layout.first_node[each.body_b]
            row, ends = contents.add(name, 1, **each.parameters), (each.body_a, each.body_b)
            nodes, weights = [a, b, a, a], [1, -1, 0, 0]
            contents.add(
                "definition", 1, kind=number, source=row, body_a=ends[0], body_b=ends[1], nodes=nodes, weights=weights
            )
    return contents.counts["definition"]
