"""The solve that a GPU's teams share by tiles, with single threads of the CPU as its teams."""

from dataclasses import astuple

import numpy as np
import pytest
from rigs import G, below, box, close, floor, scene

from tachphys.core.tables import COLOURS
from tachphys.device.executors import WorkerPool
from tachphys.device.teams import Teams
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies
from tachphys.scene import Scene
from tachphys.solvers.gauss_seidel.tiles import BATCHES

pytestmark = pytest.mark.slow

TILES = Teams(1, 4, spread_cost=1, tiles=True)
SAND = box("sand", (0.2, 0.2, 0.05), (0, 0, 0.026), "particles", radius=0.005)
# The lid spans many tiles, and has more contacts than there are colours.
LID = box("lid", (0.12, 0.12, 0.01), (0.003, 0.001, 0.058))


def opened(executor=TILES, threads=1, bodies=(SAND, LID), solver=None, **settings):
    described = Scene(simulation={"duration": 1} | settings, solver=solver or {}, bodies=[*bodies, floor()])
    return Engine(described, build_bodies(described), "cpu", threads=threads, executor=executor)


def frames_of(count, **options):
    engine = opened(**options)
    frames = [engine.advance() for _ in range(count)]
    engine.close()
    return frames


def test_every_constraint_is_solved_and_never_beside_one_that_shares_a_node():
    engine = opened()
    for _ in range(10):
        engine.advance()
    arena = engine._arena
    arena.refresh_directory()
    # The frame ended by finding constraints afresh, so the batches are of the old ones.
    count, bits = arena.read("world").old_constraints.item(), arena.read("colouring").slot_bits.item()
    nodes, moving = arena.read("old_constraint", 0, count).nodes[:, :2], arena.read("node").inverse_mass > 0
    batch, batched = arena.read("batch"), arena.read("batched")
    engine.close()
    firsts, tile_of_node = np.zeros(count, int), {}
    for number in np.flatnonzero(batch.count):
        tile, colour = divmod(number, BATCHES)
        entries = batched[batch.first[number] :][: batch.count[number]]
        np.add.at(firsts, entries.constraint, entries.is_first)
        touched = nodes[entries.constraint][moving[nodes[entries.constraint]]]
        assert colour == COLOURS or len(set(touched)) == len(touched)
        assert all(tile_of_node.setdefault(((tile - 1) >> bits, node), tile) == tile for node in touched)
    assert (firsts == 1).all()
    assert len(set(tile_of_node.values())) > 40 and batch.count[COLOURS] > 0


def test_tiles_carry_the_weight_and_give_the_same_bits_at_any_thread_count():
    one, two = (frames_of(20, threads=threads) for threads in (1, 2))
    np.testing.assert_equal(list(map(astuple, one)), list(map(astuple, two)))
    close(-one[-1].force[2, 2], sum(body.mass for body in build_bodies(scene([SAND, LID]))) * G, 0.01)
    below(max(frame.penetration for frame in one), 0.02 * 0.01)


@pytest.mark.parametrize("spacing", [0.15, 0.1005], ids=["small islands", "one island"])
@pytest.mark.parametrize(("degrees", "friction"), [(15, 0.5), (30, 0.3)])
def test_in_tiles_a_field_of_stacks_sticks_or_slides_by_coulombs_law(degrees, friction, spacing):
    grid = {"count": [24, 24, 2], "spacing": [spacing, spacing, 0.05]}
    slabs = box("slab", (0.1, 0.1, 0.05), (0, 0, 0.025), repeat=grid, friction=friction)
    grain = box("grain", 0.01, (-9, 0, 0.005), "particles", radius=0.005)  # so that the other tests' kernel serves
    early, late = frames_of(12, bodies=(slabs, grain), slope=degrees)[5::6]
    slope = np.radians(degrees)
    expected = max(G * (np.sin(slope) - friction * np.cos(slope)), 0)
    below(np.abs((late.velocity - early.velocity)[:-2, 0] / 0.1 - expected).max(), 0.001 * G)


@pytest.mark.parametrize("apart", [0.15, 0.1005], ids=["small islands", "one island"])
def test_more_iterations_settle_stacks_across_the_tiles_and_too_few_are_reported(apart):
    columns = box("cube", 0.1, (0, 0, 0.05), repeat={"count": [8, 8, 16], "spacing": [apart, apart, 0.1]})
    loads = box(
        "load",
        0.1,
        (0, 0, 1.65),
        density=1.9e4,
        velocity=[0, 0, -0.15],
        repeat={"count": [8, 8, 1], "spacing": [apart, apart, 0.1]},
    )
    grain = box("grain", 0.01, (-9, 0, 0.005), "particles", radius=0.005)
    sunk, unconverged = {}, {}
    for iterations in (50, 6000):
        engine = opened(bodies=(columns, loads, grain), solver={"iterations": iterations}, fps=240, dt=1 / 240)
        sunk[iterations] = 1.65 - [engine.advance() for _ in range(3)][-1].position[-3, 2]
        unconverged[iterations] = engine.unconverged_steps
        engine.close()
    assert sunk[50] > 1e-4 and unconverged[50] == 3
    below(sunk[6000], 1e-4)


@pytest.mark.parametrize(("first", "second"), [(TILES, WorkerPool()), (WorkerPool(), TILES), (TILES, TILES)], ids=repr)
def test_a_checkpoint_goes_on_under_another_solver(first, second):
    engine = opened(first)
    for _ in range(6):
        engine.advance()
    state, expected = engine.checkpoint(), [engine.advance() for _ in range(2)][-1]
    engine.close()
    engine = opened(second)
    engine.restore(state)
    reached = [engine.advance() for _ in range(2)][-1]
    engine.close()
    below(np.abs(reached.position - expected.position).max(), 1e-4 if first != second else 1e-300)
