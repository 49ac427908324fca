"""Rows that are never written take no memory, through growth and snapshots too."""

import sys

import numpy as np
import psutil
import pytest

from tachphys.device import runtime
from tachphys.device.arena import Arena
from tachphys.device.schema import Packing, Schema, Table, real, whole

SCHEMA = Schema(
    Packing(in_use={"item": "items"}),
    world=Table(state=True, items=whole()),
    item=Table(state=True, number=whole(), value=real(3)),
)
ROOM, USED = 5_000_000, 100_000


@pytest.fixture(autouse=True)
def started():
    runtime.acquire(SCHEMA, "cpu", "single", None)
    yield
    runtime.release(SCHEMA)


@pytest.mark.parametrize("rows", [10, USED])
def test_new_arrays_are_zero_where_old_ones_were_not(rows):
    for _ in range(3):
        arena = Arena(SCHEMA, {"item": rows}, np.float32)
        assert not any(block.any() for block in arena.read("item").blocks)
        arena.write("item", number=7, value=7)
        arena.release()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count memory differently")
def test_only_rows_in_use_take_memory():
    before = psutil.Process().memory_info().rss
    arena = Arena(SCHEMA, {"item": ROOM}, np.float32)
    arena.write("world", items=USED)
    arena.write("item", 0, USED, number=np.arange(USED), value=-0.0)
    arena.grow({"item": ROOM + 1})
    arena.save()
    arena.write("item", 0, USED, number=0, value=1)
    arena.restore(np.array([0]))
    assert psutil.Process().memory_info().rss - before < SCHEMA.size_in_bytes({"item": ROOM}, 4) / 4
    item = arena.read("item", 0, USED)
    assert (item.number == np.arange(USED)).all() and np.signbit(item.value).all()
