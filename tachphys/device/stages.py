"""The control flow of a step, as data. The physics is written once, in these terms; `launcher` decides how it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from tachphys.device.language import Int, formula, func, ti
from tachphys.device.memory import Memory, column, store

Count: TypeAlias = Callable[[Memory], Int] | str
"""A device function, or the name of a column of the world."""


@dataclass(frozen=True)
class Each:
    """`work(m, i)` for every i below a count. The calls must not depend on one another."""

    count: Count
    work: Callable[[Memory, Int], None]
    brief: bool = False
    """Whether it is too little work to be worth waking the CPU's threads for."""
    vector: bool = False
    """Whether the work is written for the CPU's vector units. At most one stage of a kernel; see `routine`."""


@dataclass(frozen=True)
class Once:
    work: Callable[[Memory], None]


@dataclass(frozen=True)
class Repeat:
    """The body as many times as a count that is taken beforehand. A flag as the count makes this an `if`."""

    count: Count
    body: "Stages"


@dataclass(frozen=True)
class While:
    condition: Count
    body: "Stages"


@dataclass(frozen=True)
class Kernel:
    """Stages that are compiled apart from their neighbours, which keeps compile times short.

    With `serial`, one thread runs them, loops included, in one launch.
    """

    body: "Stages"
    serial: bool
    rare: bool = False
    """Whether to put off compiling it until it is first reached, which many runs never do."""
    hot: bool = False
    """Whether it is small, and worth a slower compile."""
    crew: bool = False
    """With `serial`, on the CPU: whether other threads join in the loops of that one launch. See `crew`."""


Stage: TypeAlias = Each | Once | Repeat | While | Kernel
Stages: TypeAlias = tuple[Stage, ...]

SCAN_BLOCK = 256


@formula
def evaluate(m: Memory, count: Count) -> Int:
    return ti.cast(getattr(m.world, count) if isinstance(count, str) else count(m), ti.i32)


def scan(table: str, count: str, sizes: str, starts: str, total: str) -> Stages:
    """Fill the column `starts` of a table with the running sum of its column `sizes`, and the world's `total`.

    `count` names the world's column with the number of rows. The table `scan_block` is scratch.
    """

    @func
    def blocks(m: Memory) -> Int:
        return ti.max((column(m.world, count) + SCAN_BLOCK - 1) // SCAN_BLOCK, 1)

    @func
    def groups(m: Memory) -> Int:
        return (blocks(m) + SCAN_BLOCK - 1) // SCAN_BLOCK

    @func
    def sum_block(m: Memory, block: Int) -> None:
        running = 0
        for i in range(block * SCAN_BLOCK, ti.min((block + 1) * SCAN_BLOCK, column(m.world, count))):
            running += column(column(m, table)[i], sizes)  # type: ignore[arg-type]
        m.scan_block[block].start = running

    @func
    def sum_group(m: Memory, group: Int) -> None:
        """Leaves with each block the sum up to its end, from the start of its group."""
        for block in range(group * SCAN_BLOCK + 1, ti.min((group + 1) * SCAN_BLOCK, blocks(m))):
            m.scan_block[block].start += m.scan_block[block - 1].start

    @func
    def fill_block(m: Memory, block: Int) -> None:
        running = 0
        for group in range((block + SCAN_BLOCK - 1) // SCAN_BLOCK):
            running += m.scan_block[ti.min((group + 1) * SCAN_BLOCK, block) - 1].start
        for i in range(block * SCAN_BLOCK, ti.min((block + 1) * SCAN_BLOCK, column(m.world, count))):
            entry = column(m, table)[i]  # type: ignore[arg-type]
            store(entry, starts, running)
            running += column(entry, sizes)
        if block == blocks(m) - 1:
            store(m.world, total, running)

    return Each(blocks, sum_block), Each(groups, sum_group, brief=True), Each(blocks, fill_block)
