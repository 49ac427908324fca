"""The executor that a GPU uses, on stages whose result is known. Here its teams are single threads of the CPU."""

import numpy as np
import pytest

from tachphys.device import buffers, mirror, runtime, scan
from tachphys.device.arena import Arena
from tachphys.device.executors import Spread, program
from tachphys.device.language import ArrayKernel, func
from tachphys.device.schema import Schema, Table, real, whole
from tachphys.device.stages import Each, Once, Repeat, Section, While
from tachphys.device.teams import CURSOR, Teams

ITEMS = 100
SCHEMA = Schema(
    world=Table(state=True, dt=real(), stopped=whole(), items=whole(), total=whole(), laps=whole(), rare=whole()),
    item=Table(state=True, size=whole(), start=whole(), weight=real(2)),
    scan_block=scan.SCAN_BLOCK,
    cursor=CURSOR,
)


@pytest.fixture(autouse=True)
def on_the_cpu():
    runtime.acquire(SCHEMA, "cpu", "single", 2)
    yield
    runtime.release(SCHEMA)


@pytest.fixture
def launches(monkeypatch):
    launched, launch = [], ArrayKernel.__call__
    monkeypatch.setattr(
        ArrayKernel, "__call__", lambda kernel, *arrays: launched.append(kernel) or launch(kernel, *arrays)
    )
    return launched


@func
def _pass_right(m, i):
    m.item[(i + 1) % ITEMS].start = m.item[i].size


@func
def _mix(m, i):
    m.item[i].size = (3 * m.item[i].size + m.item[i].start) % 1009


@func
def _add_one(m, i):
    m.item[i].size += 1


@func
def _end_lap(m):
    m.world.laps -= 1


STAGES = (
    While(
        "laps",
        (
            Repeat("laps", (Each("items", _pass_right), Each("items", _mix))),
            Repeat("rare", (Section((Each("items", _add_one),), rare=True),)),
            Once(_end_lap),
        ),
    ),
)


def expected(laps, rare):
    sizes = np.arange(ITEMS)
    for left in range(laps, 0, -1):
        for _ in range(left):
            sizes = (3 * sizes + np.roll(sizes, 1)) % 1009
        sizes += rare
    return sizes


def take_frame(kernels, arena, laps, rare, stopped=0):
    with arena.editing("world") as world, arena.editing("item") as item:
        world.items[:], world.laps[:], world.rare[:], world.stopped[:] = ITEMS, laps, rare, stopped
        item.size[:] = np.arange(ITEMS)
    kernels.rewind(arena)
    kernels(arena, 1)
    return arena.read_all("item").size


@pytest.mark.parametrize("teams", [Teams(1, 3), Teams(1, 3, budget=250), Teams(1, 7, spread_cost=1)], ids=repr)
def test_no_way_of_sharing_or_cutting_the_work_changes_it(teams):
    kernels = program(teams, STAGES, SCHEMA, None)
    alone, batch = (Arena(SCHEMA, {"item": ITEMS}, np.float32, worlds) for worlds in (1, 8))
    for laps, rare in ((6, 0), (2, 0), (7, 1), (0, 0), (5, 2)):
        np.testing.assert_array_equal(take_frame(kernels, alone, laps, rare)[0], expected(laps, rare))
    laps, rare, stopped = np.arange(8), np.arange(8) % 3, np.arange(8) == 5
    ends = [expected(*world) for world in zip(laps * ~stopped, rare, strict=True)]
    np.testing.assert_array_equal(take_frame(kernels, batch, laps, rare, stopped), ends)


@pytest.mark.parametrize(
    ("teams", "needed"),
    # There are 2 × (6 + 5 + … + 1) loops. Each costs 101, so a launch may begin five, besides the one posted for it.
    [(Teams(1, 3), 1), (Teams(1, 3, budget=500), 8), (Teams(1, 7, spread_cost=1), 43)],
    ids=["at once", "within a budget", "spread"],
)
def test_a_frame_like_the_last_gets_the_launches_that_it_needs(teams, needed, launches):
    kernels, arena = program(teams, STAGES, SCHEMA, None), Arena(SCHEMA, {"item": ITEMS}, np.float32)
    take_frame(kernels, arena, 6, 0)
    launches.clear()
    take_frame(kernels, arena, 6, 0)
    assert needed <= len(launches) <= 1.03 * needed + 1
    assert len(set(launches)) == 1


def test_a_rare_section_is_compiled_only_when_it_is_reached(launches):
    kernels, arena = program(Teams(1, 1), STAGES, SCHEMA, None), Arena(SCHEMA, {"item": ITEMS}, np.float32)
    take_frame(kernels, arena, 2, 0)
    assert len(set(launches)) == 1
    take_frame(kernels, arena, 2, 1)
    assert len(set(launches)) == 2


@pytest.mark.parametrize("run", [4, 32])
def test_the_prefix_sum_is_right_at_every_level(run, monkeypatch):
    monkeypatch.setattr(scan, "_CPU_RUN", run)
    stages, most = scan.scan("item", "items", "size", "start", "total"), 3 * run**3 + 5
    arena = Arena(SCHEMA, {"item": most, "scan_block": most // run + 1}, np.float32)
    kernels, sizes = program(Spread(), stages, SCHEMA, None), np.random.default_rng(0).integers(0, 9, most)
    arena.write("item", size=sizes)
    for count in (most, *(run**level + more for level in (3, 2, 1) for more in (1, 0)), 1, 0):
        arena.write("world", items=count)
        kernels(arena, 0)
        assert arena.read("world").total[0] == sizes[:count].sum()
        np.testing.assert_array_equal(arena.read("item", 0, count).start, (np.cumsum(sizes) - sizes)[:count])


@pytest.mark.parametrize("real_type", [np.float32, np.float64])
@pytest.mark.parametrize("large", [10**6, 50], ids=["small tables", "a large table"])
def test_what_the_host_writes_reaches_a_device_that_it_cannot_see(real_type, large, monkeypatch):
    monkeypatch.setattr(buffers, "host_view", lambda *_: None)
    monkeypatch.setattr(mirror, "_LARGE", large)
    arena, kernels = Arena(SCHEMA, {"item": ITEMS}, real_type, 2), program(Teams(1, 2), STAGES, SCHEMA, None)
    weights = np.array([np.pi, -1e-40, np.nan, np.inf, 1 / 3, -0.0], real_type).reshape(3, 2)
    arena.of(1).write("item", 4, 3, weight=weights)
    take_frame(kernels, arena, [2, 3], 0)
    arena.save()
    arena.write("item", 1, 1, size=-(2**31))
    arena.of(1).write("item", size=7)
    arena.restore(np.array([1]))
    arena.grow({"item": 2 * ITEMS})
    item = arena.read_all("item")
    assert item.weight[1, 4:7].tobytes() == weights.tobytes()
    np.testing.assert_array_equal(item.size[1], [*expected(3, 0), *[0] * ITEMS])
    assert item.size[0, :3].tolist() == [expected(2, 0)[0], -(2**31), expected(2, 0)[2]]
