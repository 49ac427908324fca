"""A software Vulkan driver may leak a memory mapping at every launch. Here files stand in for Linux's counts."""

import pytest
from rigs import cube, floor, scene

import tachphys
from tachphys.device import mappings
from tachphys.device.arena import Arena


@pytest.fixture
def set_mappings(tmp_path, monkeypatch):
    for name in ("_MAPPINGS", "_LIMIT"):
        monkeypatch.setattr(mappings, name, tmp_path / name)
    (tmp_path / "_LIMIT").write_text("20000\n")
    return lambda count: (tmp_path / "_MAPPINGS").write_bytes(b"\n" * count)


@pytest.mark.parametrize("each_launch", [7, 100])
def test_a_leak_is_stopped_short_of_the_limit(set_mappings, each_launch):
    guard, used = mappings.MappingGuard(), 500
    with pytest.raises(tachphys.SimulationError, match="max_map_count"):
        for used in range(500, 20_000, each_launch):
            set_mappings(used)
            guard()
    assert 15_000 < used < 19_000
    assert mappings.many_have_leaked()


def test_a_system_that_does_not_count_is_left_alone(set_mappings):
    mappings.MappingGuard()()
    assert not mappings.many_have_leaked()


def test_a_run_that_is_stopped_keeps_its_frames(set_mappings, tmp_path, monkeypatch):
    def leak(frame, last):
        if frame == 3:
            set_mappings(19_000)
            guard = mappings.MappingGuard()
            monkeypatch.setattr(Arena, "hand_over", lambda arena, usual=Arena.hand_over: guard() or usual(arena))

    with pytest.raises(tachphys.SimulationError, match="Use the backend cpu"):
        tachphys.run(scene([cube(), floor()]), tmp_path / "run", backend="cpu", progress=leak)
    assert len(list((tmp_path / "run" / "frames").glob("*.vtu"))) == 4
