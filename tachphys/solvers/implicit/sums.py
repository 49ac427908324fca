"""Sums that give the same bits at any thread count: a thread for each group, then for each aggregate, then one."""

from tachphys.core.implicit_tables import GROUP
from tachphys.device.language import Int, Vec, formula, func, let, ti
from tachphys.device.memory import Memory, Row, column, store
from tachphys.device.stages import Each
from tachphys.solvers.implicit.common import in_clock

GROUPS, AGGREGATES = in_clock("groups"), in_clock("aggregates")
GROUP_COST = 25
"""The cost of a sum over one group, in the units of `Each.cost`."""


@formula
def _clear(total: Row, names: tuple[str, ...]) -> None:
    for name in names:
        store(total, name, let(0.0))


@formula
def _add(total: Row, part: Row, names: tuple[str, ...]) -> None:
    for name in names:
        ours, theirs = column(total, name), column(part, name)
        store(total, name, ti.max(ours, theirs) if name == "peaks" else ours + theirs)


def by_aggregate(*names: str) -> Each:
    """Gives each aggregate the sum of these columns over its groups. Of `peaks` it takes the greatest."""

    @func
    def gather(m: Memory, k: Int) -> None:
        aggregate = m.aggregate[k]
        _clear(aggregate, ti.static(names))
        for g in range(aggregate.first, aggregate.last):
            _add(aggregate, m.group[g], ti.static(names))

    return Each(AGGREGATES, gather, brief=True)


@func
def overall(m: Memory) -> tuple[Vec, Vec]:
    """The columns `sums` and `peaks` over all aggregates."""
    sums, peaks = m.aggregate[0].sums, m.aggregate[0].peaks
    for k in range(1, m.clock[0].aggregates):
        sums += m.aggregate[k].sums
        peaks = ti.max(peaks, m.aggregate[k].peaks)
    return sums, peaks


@func
def contact_groups(m: Memory) -> Int:
    return (m.solver[0].contacts + GROUP - 1) // GROUP


@formula
def contacts_in(m: Memory, g: Int) -> tuple[Int, Int]:
    return let(g * GROUP), let(ti.min((g + 1) * GROUP, m.solver[0].contacts))


@func
def over_contacts(m: Memory) -> Vec:
    sums = ti.Vector([0.0, 0.0])
    for g in range(contact_groups(m)):
        sums += m.contact_group[g].sums
    return sums
