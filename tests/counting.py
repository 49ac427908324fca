"""A tiny program of stages. It is a module of its own, so that the processes that compile can import it."""

from dataclasses import dataclass

from tachphys.device.language import func, ti
from tachphys.device.pool import WORKER
from tachphys.device.schema import Schema, Table, real, whole
from tachphys.device.stages import Each, Once, Repeat, While

SCHEMA = Schema(
    world=Table(state=True, stopped=whole(), items=whole(), rounds=whole(), total=whole(), halve=whole()),
    item=Table(state=True, value=real()),
    worker=WORKER,
)


@dataclass(frozen=True)
class Features:
    step: int = 1
    faulty: bool = False


@func
def grow(m, i):
    m.item[i].value += m.has.step


@func
def count(m, i):
    ti.atomic_add(m.world.total, i)


@func
def halve(m, i):
    if ti.static(m.has.faulty):
        m.item[i].no_such_column = 0
    m.item[i].value *= 0.5


@func
def end_round(m):
    m.world.rounds -= 1


def tables(has):
    return SCHEMA


def stages(has):
    seldom = Repeat("halve", (Each("items", halve, cost=9), Once(end_round)), seldom=True)
    usual = Repeat(lambda m: 1 - m.world.halve, (Once(end_round, cost=9),))
    return (While("rounds", (Each("items", grow, cost=9), Each("items", count, cost=9), seldom, usual)),)
