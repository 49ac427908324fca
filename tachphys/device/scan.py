"""The prefix sum, as stages."""

from tachphys.device.language import Int, formula, func, runs_on_cpu, ti
from tachphys.device.memory import Memory, column, store
from tachphys.device.schema import Table, whole
from tachphys.device.stages import Each, Stages

SCAN_BLOCK = Table(
    state=False,
    **{name: whole() for name in ("total", "in_group", "group_total", "in_supergroup", "supergroup_total")},
)
"""A schema needs it under the name `scan_block`. A row serves the block, the group and the supergroup of its number."""
_CPU_RUN, _GPU_RUN = 256, 32
"""Rows that one thread adds up. A GPU has many threads, each of them slow."""


def scratch_rows(rows: int) -> int:
    """The rows that the table `scan_block` needs for a scan of this many."""
    return rows // _GPU_RUN + 1


@formula
def _run() -> int:
    return _CPU_RUN if runs_on_cpu() else _GPU_RUN


@formula
def _runs_in(items: Int) -> Int:
    return (items + _run() - 1) // _run()


def scan(table: str, count: str, sizes: str, starts: str, total: str) -> Stages:
    """Fill the column `starts` of a table with the running sum of its column `sizes`, and the world's `total`.

    `count` names the world's column with the number of rows. Rows are summed in blocks, blocks in groups, and groups
    in supergroups, so no thread has much to do.
    """

    @func
    def blocks(m: Memory) -> Int:
        return ti.max(_runs_in(column(m.world, count)), 1)

    @func
    def groups(m: Memory) -> Int:
        return _runs_in(blocks(m))

    @func
    def supergroups(m: Memory) -> Int:
        return ti.select(groups(m) > 1, _runs_in(groups(m)), 0)

    @func
    def sum_block(m: Memory, block: Int) -> None:
        running = 0
        for i in range(block * _run(), ti.min((block + 1) * _run(), column(m.world, count))):
            running += column(column(m, table)[i], sizes)  # type: ignore[arg-type]
        m.scan_block[block].total = running

    @func
    def sum_group(m: Memory, group: Int) -> None:
        running = 0
        for block in range(group * _run(), ti.min((group + 1) * _run(), blocks(m))):
            m.scan_block[block].in_group = running
            running += m.scan_block[block].total
        m.scan_block[group].group_total = running
        m.scan_block[group].in_supergroup = 0

    @func
    def sum_supergroup(m: Memory, supergroup: Int) -> None:
        running = 0
        for group in range(supergroup * _run(), ti.min((supergroup + 1) * _run(), groups(m))):
            m.scan_block[group].in_supergroup = running
            running += m.scan_block[group].group_total
        m.scan_block[supergroup].supergroup_total = running

    @func
    def fill_block(m: Memory, block: Int) -> None:
        running = m.scan_block[block].in_group + m.scan_block[block // _run()].in_supergroup
        for supergroup in range(block // (_run() * _run())):
            running += m.scan_block[supergroup].supergroup_total
        for i in range(block * _run(), ti.min((block + 1) * _run(), column(m.world, count))):
            entry = column(m, table)[i]  # type: ignore[arg-type]
            size = column(entry, sizes)  # first, since the two columns may be one
            store(entry, starts, running)
            running += size
        if block == blocks(m) - 1:
            store(m.world, total, running)

    return (
        Each(blocks, sum_block, cost=3),
        Each(groups, sum_group, brief=True, cost=3),
        Each(supergroups, sum_supergroup, brief=True, cost=3),
        Each(blocks, fill_block, cost=3),
    )
