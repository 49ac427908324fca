"""The hashed grid against a test of every box with every other."""

import functools

import numpy as np
import pytest
from collision.cores import features

from tachphys.collision.broad import search_pairs
from tachphys.core.tables import GRAIN_PROXY, GRID_LEVELS, SCHEMA
from tachphys.device.arena import Arena
from tachphys.device.executors import Spread, program
from tachphys.device.language import func
from tachphys.device.scan import scratch_rows

BOXES, ROOM, BUCKETS = 600, 200_000, 2048


@func
def _passes(m, a, b):
    """An arbitrary test, which tells the earlier proxy from the later."""
    return (a.item + 2 * b.item) % 7 != 0


@func
def _body_of(m, p):
    return m.proxy[p].body


@pytest.fixture(scope="module", params=[False, True], ids=["one cell wide", "two cells wide"])
def search(request):
    """Made on first use, when the runtime has started. With faces, a box may be two cells wide instead of one."""
    has = features(faces=request.param)
    return functools.cache(lambda: program(Spread(), search_pairs(_passes, _body_of), SCHEMA, has))


def alike(random):
    low = random.uniform(-6, 6, (BOXES, 3))
    return low, low + random.uniform(0.8, 1, (BOXES, 3))


def of_all_sizes(random):
    centres, half = random.uniform(-10, 10, (BOXES, 3)), 0.01 * 2000 ** random.uniform(size=(BOXES, 1))
    return centres - half, centres + half


def rods_and_plates(random):
    centres, half = random.uniform(-10, 10, (BOXES, 3)), 0.01 * 1000 ** random.uniform(size=(BOXES, 3))
    return centres - half, centres + half


def touching_on_the_borders_of_cells(random):
    low = random.integers(-8, 8, (BOXES, 3)).astype(float)
    return low, low + random.choice([0, 1, 2, 4], (BOXES, 1))


def crowded(random):
    """Each box meets hundreds, which are more than a thread lists at once."""
    low = random.uniform(-0.7, 0.7, (BOXES, 3))
    return low, low + 0.9


def in_far_clusters(random):
    """So far out that the keys of rows overflow."""
    low = random.uniform(-1e5, 1e5, (10, 3)).repeat(BOXES // 10, axis=0) + random.uniform(0, 4, (BOXES, 3))
    return low, low + random.uniform(0.2, 2, (BOXES, 3))


class World:
    """Boxes in random groups, of which the last few stand for planes."""

    def __init__(self, buckets=BUCKETS, planes=0):
        rows = dict.fromkeys(("proxy", "occupant", "arrival"), BOXES) | dict.fromkeys(("pair", "found_pair"), ROOM)
        rows |= {"partner": ROOM, "bucket": buckets, "level": GRID_LEVELS, "scan_block": scratch_rows(BUCKETS)}
        self.arena, self.first_plane = Arena(SCHEMA, rows, np.float32), BOXES - planes
        self.arena.write(
            "world", proxies=BOXES, first_plane=self.first_plane, buckets=buckets, grid_size=0.25, pair_capacity=ROOM
        )

    def fill(self, low, high, random, margin=0.0):
        """Returns the pairs that it then has, in order."""
        low, high, margin = np.float32(low), np.float32(high), np.float32(margin)
        body, item = random.integers(20, size=BOXES), np.arange(BOXES)
        self.arena.write("proxy", kind=GRAIN_PROXY, item=item, body=body, low=low, high=high, fat_margin=margin)
        low, high = low - margin[..., None], high + margin[..., None]
        meet = ((low[:, None] <= high) & (low <= high[:, None])).all(axis=2) & (body[:, None] != body)
        meet[:, self.first_plane :] = True
        meet[self.first_plane :] = False
        return np.argwhere(np.triu(meet & ((item[:, None] + 2 * item) % 7 != 0), 1))

    def pairs(self, search):
        search()(self.arena, 1)
        pairs = self.arena.read("pair", 0, self.arena.read("world").pairs[0])
        return np.column_stack([pairs.a, pairs.b])


@pytest.mark.parametrize("buckets", [BUCKETS, 16, 2])
@pytest.mark.parametrize(
    "boxes", [alike, of_all_sizes, rods_and_plates, touching_on_the_borders_of_cells, crowded, in_far_clusters]
)
def test_every_overlap_is_listed_once_and_in_order_however_many_cells_share_a_bucket(search, boxes, buckets):
    random, world = np.random.default_rng(0), World(buckets)
    expected = world.fill(*boxes(random), random)
    assert len(expected) > 100
    np.testing.assert_array_equal(world.pairs(search), expected)


def test_margins_and_planes_count_and_nothing_is_left_from_the_search_before(search):
    random, world = np.random.default_rng(1), World(planes=2)
    for boxes in (of_all_sizes, alike, rods_and_plates):
        expected = world.fill(*boxes(random), random, margin=random.uniform(0, 0.3, BOXES))
        np.testing.assert_array_equal(world.pairs(search), expected)
        proxies = world.arena.read("proxy")
        np.testing.assert_array_equal(proxies.pair_count, np.bincount(expected[:, 0], minlength=BOXES))
        np.testing.assert_array_equal(proxies.first_pair, np.searchsorted(expected[:, 0], np.arange(BOXES)))
        np.testing.assert_array_equal(np.flatnonzero(proxies.paired), np.unique(expected))


def test_a_buffer_one_pair_short_halts_the_frame_and_asks_for_enough(search):
    random, world = np.random.default_rng(2), World()
    expected = world.fill(*alike(random), random)
    world.arena.write("world", pair_capacity=len(expected) - 1)
    assert len(world.pairs(search)) == 0
    state = world.arena.read("world")
    assert (state.halted[0], state.wanted[0, 0]) == (1, len(expected))

    world.arena.write("world", pair_capacity=len(expected), halted=0)
    np.testing.assert_array_equal(world.pairs(search), expected)
    assert world.arena.read("world").halted[0] == 0
