"""Memory does not grow with the length of a run, nor with the number of simulations."""

import subprocess
import sys
import tracemalloc

import pytest
from front_end import CUBE, FLOOR, small_scene

import tachphys
from tachphys.results import paged_table, stores

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def test_a_run_ten_times_as_long_holds_no_more_while_it_records_and_draws(tmp_path, monkeypatch):
    # Counted exactly, and without the hundreds of megabytes of the compiler, beside which any growth looks small.
    monkeypatch.setattr(stores, "_READ_AT_ONCE_BYTES", 0)
    monkeypatch.setattr(paged_table, "_KEPT_IN_MEMORY_BYTES", 1)
    crowd = CUBE | {"repeat": {"count": [20, 20, 1], "spacing": [0.2, 0.2, 0]}}
    peaks = []
    for name, duration in (("warm up", 0.02), ("short", 0.3), ("long", 3)):
        tracemalloc.start() if name != "warm up" else None
        try:
            tachphys.run(small_scene(crowd, FLOOR, duration=duration, dt=0.02), tmp_path / name, backend="cpu")
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_two_hundred_simulations_leave_under_50_megabytes_behind():
    program = """if True:
        import resource, tachphys
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        def open_and_close(slope):
            with tachphys.Simulation(tachphys.Scene.load("tip_or_slide", {"simulation.slope": slope}), "cpu") as one:
                one.step()
        open_and_close(0)
        before = resident()
        for number in range(200):
            open_and_close(number / 10)
        print(resident() - before)
    """
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 50e6


def test_two_open_simulations_do_not_disturb_each_other():
    scenes = [small_scene(CUBE, FLOOR, slope=slope) for slope in (30, 40)]
    alone = [tachphys.run(scene, backend="cpu").body("cube").position[-1].tolist() for scene in scenes]
    with tachphys.Simulation(scenes[0], "cpu") as one, tachphys.Simulation(scenes[1], "cpu") as other:
        for _ in range(scenes[0].last_frame):
            one.step()
            other.step()
        assert [simulation.body("cube").position.tolist() for simulation in (one, other)] == alone
