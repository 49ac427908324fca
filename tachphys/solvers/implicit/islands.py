"""The islands of an implicit step: the movers that its contact rows join, under either contact model.

No term of the energy spans two islands, so each may be multiplied by any positive factor without moving the minimum.
The solver divides each island's by its loads. One minimisation then serves them all, and a heavy island hides nothing
of a light one from the conjugate gradients or the line search.

Movers are numbered as in `core.union_find`, and an island's figures are in the row of its lowest one.
"""

from tachphys.core.tables import FIXED
from tachphys.core.union_find import find_root, mover_of, unite
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Stages
from tachphys.solvers.implicit.common import grain_of, is_grain_turn, zero_unknown
from tachphys.solvers.implicit.contacts import CONTACTS


@func
def _isolate(m: Memory, k: Int) -> None:
    island = m.step_island[k]
    island.parent, island.movers, island.at_margin, island.margin_updates = k, 0, 0, 0


@func
def _unite(m: Memory, c: Int) -> None:
    """Side a is never fixed. A grain is the first node of side a, or the second node of the row if it is side b."""
    contact = m.contact[c]
    if m.body[contact.body_b].kind != FIXED:
        a, b = mover_of(m, contact.body_a, contact.unknowns[0]), mover_of(m, contact.body_b, contact.unknowns[1])
        unite(m.step_island, a, b)


@func
def _label_mover(m: Memory, k: Int) -> None:
    root = find_root(m.step_island, k)
    m.step_island[k].root = root
    ti.atomic_add(m.step_island[root].movers, 1)


@func
def _label_contact(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    contact.island = m.step_island[mover_of(m, contact.body_a, contact.unknowns[0])].root


@func
def _label_unknown(m: Memory, i: Int) -> None:
    node = i
    if ti.static(m.has.spinning):
        node = ti.select(is_grain_turn(m, i), grain_of(m, i), i)
    m.trial[i].island = m.step_island[mover_of(m, m.unknown[i].body, node)].root


def find_islands(unite_more: Stages) -> Stages:
    return (
        Each("movers", _isolate),
        Each(CONTACTS, _unite, cost=2),
        *unite_more,
        Each("movers", _label_mover),
        Each(CONTACTS, _label_contact),
        Each(zero_unknown, _label_unknown, joins=True),
    )
