"""A kernel cache that cannot be written is bypassed, and one that is damaged works again."""

import os
import shutil
import subprocess
import sys
import threading
import time

import pytest

from tachphys.device import kernel_cache
from tachphys.device.compiler import compiler

pytestmark = pytest.mark.skipif(compiler() != "taichi", reason="Quadrants has a cache of another format")

PROGRAM = """
from tachphys.device import runtime
from tachphys.device.language import ti

@ti.kernel
def answer() -> ti.i32:
    return 42

@ti.kernel
def question() -> ti.i32:
    return 6

runtime.self_test("cpu")
assert (question(), answer()) == (6, 42)
"""


def run_with(folder, **variables):
    """Returns what it said. Taichi writes its cache only as a process ends."""
    (folder / "program.py").write_text(PROGRAM)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TI_OFFLINE_CACHE")}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run([sys.executable, folder / "program.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def entries(cache):
    return {path.name: path.read_bytes() for path in cache.glob("*.tic")}


def age(cache):
    for path in cache.iterdir():
        os.utime(path, (time.time() - 3600,) * 2)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    assert run_with(folder, TI_OFFLINE_CACHE_FILE_PATH=folder / "cache") == ""
    assert len(entries(folder / "cache")) >= 2
    return folder / "cache"


@pytest.fixture
def cache(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "cache")


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "TI_OFFLINE_CACHE_FILE_PATH"])
@pytest.mark.skipif(sys.platform != "linux", reason="the cache lies elsewhere")
def test_a_cache_that_cannot_be_written_is_named_and_the_process_ends_well(variable, tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder in it.
    assert f"{tmp_path / 'file'}" in run_with(tmp_path, **{variable: tmp_path / "file/cache"})


@pytest.mark.slow
def test_taichi_writes_a_lost_entry_again_and_keeps_the_others(cache, filled, tmp_path):
    cut, *others = sorted(cache.glob("*.tic"))
    os.truncate(cut, 1000)
    (cache / "ticache.lock").touch()
    age(cache)
    dates = [path.stat().st_mtime for path in others]
    said = run_with(tmp_path, TI_OFFLINE_CACHE_FILE_PATH=cache)
    assert "Unlocked" in said and "Repaired" in said
    assert entries(cache).keys() == entries(filled).keys() and cut.stat().st_size > 1000
    assert [path.stat().st_mtime for path in others] == dates
    assert run_with(tmp_path, TI_OFFLINE_CACHE_FILE_PATH=cache) == ""


@pytest.mark.slow
def test_a_sound_cache_is_left_as_it_is(cache, filled, caplog):
    assert kernel_cache.is_usable(cache) and not caplog.text
    assert entries(cache) == entries(filled)
    assert (cache / "ticache.tcb").read_bytes() == (filled / "ticache.tcb").read_bytes()


DAMAGE = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 1),
    "partly zeros": lambda path: path.write_bytes(path.read_bytes()[:50] + bytes(50) + path.read_bytes()[100:]),
}


@pytest.mark.slow
@pytest.mark.parametrize("damage", [*DAMAGE.values(), os.unlink], ids=[*DAMAGE, "deleted"])
def test_an_entry_that_is_damaged_after_a_check_is_dropped_from_the_index(cache, damage, caplog):
    kernel_cache.is_usable(cache)
    lost, *others = sorted(cache.glob("*.tic"))
    damage(lost)
    assert kernel_cache.is_usable(cache) and "Repaired" in caplog.text
    index = (cache / "ticache.tcb").read_bytes()
    assert not lost.exists() and lost.stem.encode() not in index
    assert all(path.exists() and path.stem.encode() in index for path in others)


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_index_starts_the_cache_afresh(cache, damage, caplog):
    damage(cache / "ticache.tcb")
    assert kernel_cache.is_usable(cache) and "Repaired" in caplog.text
    assert not (cache / "ticache.tcb").exists() and not entries(cache)


def test_a_live_lock_is_waited_for_and_not_broken(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_STALE_SECONDS", 600)
    (tmp_path / "ticache.lock").touch()
    holder = threading.Timer(0.2, (tmp_path / "ticache.lock").unlink)
    holder.start()
    assert kernel_cache.is_usable(tmp_path) and not (tmp_path / "ticache.lock").exists()
    holder.join()
    assert not caplog.text


@pytest.mark.parametrize("ahead", [0, 10**6])
def test_a_new_lock_whose_holder_writes_nothing_is_broken(tmp_path, monkeypatch, ahead):
    monkeypatch.setattr(kernel_cache, "_STALE_SECONDS", 0.1)
    (tmp_path / "ticache.lock").touch()
    os.utime(tmp_path / "ticache.lock", (time.time() - 0.05 + ahead,) * 2)
    assert kernel_cache.is_usable(tmp_path) and not (tmp_path / "ticache.lock").exists()
