"""Units of machine code are compiled once, shared between kinds of scene, and never used if they are damaged."""

import os
import subprocess
import sys

import counting
import numpy as np
import pytest

from tachphys import SimulationError
from tachphys.device import progress, runtime
from tachphys.device.arena import Arena
from tachphys.device.compiler import compiles_natively

pytestmark = pytest.mark.skipif(not compiles_natively(), reason="Taichi makes the machine code here")
ITEMS = 1000


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("units")


@pytest.fixture
def run(cache, monkeypatch):
    """Takes three rounds in a new program. Returns the values, the total, and how many units were compiled."""
    from tachphys.device.native import program, units

    monkeypatch.setattr(program, "usable_cache", lambda: cache)

    def run(halve=0, pooled=False, worlds=1, **features):
        told, arena = [], Arena(counting.SCHEMA, {"item": ITEMS, "worker": 2}, np.float32, worlds)
        with arena.editing("world") as world:
            world.items[:], world.rounds[:], world.halve[:] = ITEMS, 3, halve
        recipe = units.Recipe(counting.stages, counting.tables, counting.Features(**features), "single", pooled, pooled)
        with progress.listening(lambda *report: told.append(report)):
            program.NativeProgram(recipe)(arena, 1)
        assert not told or told[-1][0] == told[-1][1]
        compiled = sum(total for done, total in told if done == 0)
        return np.unique(arena.read_all("item").value).tolist(), set(arena.read_all("world").total), compiled

    runtime.acquire(run, "cpu", "single", None)
    yield run
    runtime.release(run)


TOTAL = {3 * ITEMS * (ITEMS - 1) // 2}


def test_only_what_is_new_is_compiled(run, cache):
    run()
    assert run(worlds=37) == ([3], TOTAL, 0)
    assert run(step=2) == ([6], TOTAL, 1)
    assert run(halve=1) == ([0.875], TOTAL, 1)
    assert run() == ([3], TOTAL, 0)
    for file in cache.rglob("*.unit"):
        if b"counting.count\0" in file.read_bytes():
            os.truncate(file, 500)
    assert run() == ([3], TOTAL, 1)


def test_a_pool_loses_no_addition(run):
    assert run(pooled=True, halve=1)[:2] == ([0.875], TOTAL)


def test_a_unit_that_fails_to_compile_in_the_middle_of_a_loop_ends_the_run(run):
    with pytest.raises(SimulationError, match=r"(?s)could not be compiled.*no_such_column"):
        run(halve=1, faulty=True)


@pytest.mark.slow
def test_taichis_own_machine_code_gives_the_same_bits():
    script = (
        "import tachphys; scene = tachphys.Scene.load('tip_or_slide', {'simulation.duration': 0.5}); "
        "print(tachphys.run(scene, frames=False, backend='cpu').body('box').position[-1].tolist())"
    )
    ours, taichis = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"TACHPHYS_COMPILER": name}, text=True)
        for name in ("taichi", "taichi-jit")
    )
    assert ours.startswith("[0.") and ours == taichis


def test_only_old_units_are_cleared_away(tmp_path):
    from tachphys.device.native import store, units

    recipe = units.Recipe(counting.stages, counting.tables, counting.Features(), "single", False, False)
    old, recent, users = (tmp_path / "tachphys-units" / name for name in ("a" * 32, "b" * 32, "runs"))
    for folder in (old, recent, users):
        folder.mkdir(parents=True)
        os.utime(folder, None if folder is recent else (0, 0))
    store.Store(tmp_path, recipe).keep(units.units_of(recipe)[0], {}, b"code")
    assert [folder.exists() for folder in (old, recent, users)] == [False, True, True]
