"""A variant ends with the same bits whatever shares its batch, and as it would alone."""

import warnings
from dataclasses import astuple

import numpy as np
import pytest
from rigs import OPTIONS, box, cube, floor, scene, slab

import tachphys
from tachphys.device.compiler import compiles_natively
from tachphys.engine import batch, snapshots, worlds
from tachphys.errors import InputError, SimulationError, TachphysError
from tachphys.simulation.batch import batch_size, run_together

pytestmark = pytest.mark.slow


@pytest.fixture
def batches(monkeypatch):
    """The number of worlds in each batch that has been run."""
    sizes, run_batch = [], batch.run_batch

    def counted(members, *rest):
        sizes.append(len(members))
        return run_batch(members, *rest)

    monkeypatch.setattr(batch, "run_batch", counted)
    return sizes


def together(scenes, **options):
    return run_together(scenes, **OPTIONS | options)


def assert_as_alone(scenes, endings):
    for described, ending in zip(scenes, endings, strict=True):
        with warnings.catch_warnings(action="ignore"):
            try:
                result = tachphys.run(described, frames=False, **OPTIONS)
            except TachphysError as error:
                assert (isinstance(ending, InputError), str(ending)) == (isinstance(error, InputError), str(error))
                continue
        assert ending.time == result.time[-1]
        for frame, row in ((ending.first, 0), (ending.last, -1)):
            for name in ("position", "orientation", "velocity", "angular_velocity", "force", "kinetic", "elastic"):
                np.testing.assert_array_equal(getattr(frame, name), getattr(result.all_bodies, name)[row])
        for key in ("steps", "unconverged_steps", "max_penetration"):
            assert getattr(ending, key) == result.summary[key]
        assert list(ending.warnings) == result.summary["warnings"]


def standing(friction=0.5, height=0.2, duration=0.3, **simulation):
    return scene(
        [box("box", (0.1, 0.1, height), (0, 0, height / 2), friction=friction), floor()], duration, **simulation
    )


@pytest.mark.small
def test_rigid_variants_end_as_they_would_alone(batches):
    scenes = [
        standing(slope=10),
        standing(0.1, slope=30),
        standing(0.9, slope=40, duration=0.6),
        standing(0.9, slope=40, contact="impulse"),
        standing(height=0.05, slope=35, fps=25),
        standing(gravity=[0, 3, -30], dt=1e-3),
        standing(duration=0.001),
        scene([cube(position=(0, 0, 0.3), angular_velocity=[30, 9, 0], restitution=0.5), floor()], 0.4),
        scene([cube(position=(0, 0, 0.04), force=[9, 0, 0], torque=[0, 0, 0.1]), floor()], 0.2),
    ]
    assert_as_alone(scenes, together(scenes))
    assert batches == [len(scenes)]


def test_variants_that_only_start_otherwise_are_built_once_and_end_as_they_would_alone(batches, monkeypatch):
    def thrown(**keys):
        return scene([box("box", (0.1, 0.2, 0.05), **{"position": (0, 0, 0.2)} | keys), floor()], 0.3)

    built, build = [], batch.Planner._build
    monkeypatch.setattr(batch.Planner, "_build", lambda planner, each: built.append(each) or build(planner, each))
    scenes = [
        thrown(),
        thrown(rotation=[20, 50, 0], velocity=[1, 0, -1]),
        thrown(orientation=[1, 2, 3, 4], angular_velocity=[9, 0, 30], friction=0.1),
        thrown(position=(3, -2, 0.02)),
        thrown(position=(3e5, 0, 0.1)),  # so far off that it needs coarser cells
    ]
    endings = together(scenes)
    assert built == [scenes[0], scenes[-1]] and batches == [len(scenes)]
    assert_as_alone(scenes, endings)


def test_driven_variants_end_as_they_would_alone(batches):
    def tilting(degrees, friction):
        table = floor(motion=[{"time": 0.3, "rotation": [0, degrees, 0]}])
        return scene([cube(friction=friction), table], 0.4)

    shaken = floor(oscillation={"amplitude": [0.002, 0, 0.001], "frequency": 20})
    scenes = [tilting(30, 0.2), standing(), tilting(30, 0.9), tilting(10, 0.2), scene([cube(), shaken], 0.2)]
    assert_as_alone(scenes, together(scenes))
    assert batches == [len(scenes)]


def test_soft_variants_end_as_they_would_alone(batches):
    def dropped(height=0.03, slope=0, **keys):
        return scene([slab(position=(0, 0, height), **{"resolution": 0.05} | keys), floor()], 0.15, slope=slope)

    scenes = [dropped(), dropped(slope=30), dropped(young=1e4), dropped(resolution=0.03), dropped(0.01), dropped(0.02)]
    scenes += [dropped(young=3e3, velocity=[0, 0, -3]), dropped(young=100, velocity=[0, 0, -60])]
    endings = together(scenes)
    assert_as_alone(scenes, endings)
    assert "start overlapping" in endings[4].warnings[0]
    assert batches == [len(scenes)]


@pytest.mark.parametrize("contact", ["portable", "barrier"])
def test_implicit_variants_end_as_they_would_alone(batches, contact):
    def sloping(friction, integrator, height=0.0501, **simulation):
        bodies = [cube(position=(0, 0, height), friction=friction, angular_velocity=[0, 0, 3]), floor()]
        return scene(bodies, 0.1, contact=contact, integrator=integrator, **simulation)

    scenes = [sloping(0.1, "tr-bdf2", slope=30), sloping(0.9, "tr-bdf2", slope=30), sloping(0.5, "newmark", 0.06)]
    scenes += [
        sloping(0.5, "backward-euler", dt=5e-3),
        sloping(0.5, "tr-bdf2", 0.04),
        sloping(0.1, "quasi-static", slope=30),
    ]
    assert_as_alone(scenes, together(scenes))
    assert batches == [len(scenes)] or OPTIONS["backend"] != "cpu" or not compiles_natively()


@pytest.mark.long
@pytest.mark.parametrize("settings", [{"integrator": "tr-bdf2"}, {"contact": "barrier"}])
def test_soft_variants_in_implicit_steps_end_as_they_would_alone(batches, settings):
    def dropped(young, resolution=0.05, slope=0):
        return scene(
            [slab(position=(0, 0, 0.03), resolution=resolution, young=young), floor()], 0.1, slope=slope, **settings
        )

    scenes = [dropped(1e5), dropped(1e5, slope=30), dropped(1e8), dropped(1e6, 0.03)]
    assert_as_alone(scenes, together(scenes))
    assert batches == [len(scenes)] or OPTIONS["backend"] != "cpu" or not compiles_natively()


def test_grains_and_other_kinds_of_scene_are_grouped(batches):
    def poured(radius, friction):
        sand = box("sand", (0.04, 0.04, 0.05), (0, 0, 0.03), "particles", radius=radius, friction=friction)
        return scene([sand, floor()], 0.15, slope=20)

    scenes = [poured(0.005, 0.5), standing(), poured(0.003, 0.5), poured(0.005, 0.1), standing(0.2)]
    scenes.append(scene([floor(), cube()], 0.1))
    assert_as_alone(scenes, together(scenes))
    assert batches == [3, 2, 1]


def test_a_variant_that_fails_leaves_the_others_as_they_were():
    spun = scene([cube(torque=[1e38, 1e38, 0]), floor()], 0.3)
    stiff = scene([slab(young=1e20), floor()], 10, integrator="symplectic")
    unfit = scene([slab(), floor()], contact="impulse")
    scenes = [standing(slope=40), spun, stiff, scene([cube(velocity=[1e9, 0, 0]), floor()]), unfit, standing()]
    endings = together(scenes)
    assert [isinstance(ending, SimulationError) for ending in endings] == [0, 1, 0, 1, 0, 0]
    assert [isinstance(ending, InputError) for ending in endings] == [0, 0, 1, 0, 1, 0]
    assert_as_alone(scenes, endings)


def test_neither_company_nor_threads_nor_batch_size_matter(monkeypatch, batches):
    scenes = [standing(friction, slope=slope) for friction in np.linspace(0, 1, 15) for slope in range(0, 45, 3)]
    expected = [astuple(ending) for ending in together(scenes, threads=1)]
    np.testing.assert_equal([astuple(ending) for ending in together(scenes[::-1], threads=2)], expected[::-1])
    monkeypatch.setattr(batch, "_most_worlds", lambda backend: 100)
    assert batch_size(scenes[0], **OPTIONS) == 100
    np.testing.assert_equal([astuple(ending) for ending in together(scenes)], expected)
    assert batches == [225, 225, 100, 100, 25]


def test_a_variant_whose_buffers_would_crowd_the_batch_runs_alone(monkeypatch, batches):
    def cornered(walls):
        planes = [floor(f"floor{k}", (0, 0, 0 if k < walls else -9)) for k in range(4)]
        return scene([cube(), *planes], 0.1)

    scenes = [cornered(1), cornered(4), cornered(1)]
    assert_as_alone(scenes, together(scenes))
    monkeypatch.setattr(worlds.Worlds, "_fits", lambda self, rows: self.ensemble.count == 1)
    assert_as_alone(scenes, together(scenes))
    assert batches == [3, 3, 1]


def test_a_frame_that_is_taken_again_long_after_a_snapshot_ends_as_it_would_alone(monkeypatch):
    def dropped(height, walls=4):
        planes = [floor(f"floor{k}", (0, 0, 0 if k < walls else -9)) for k in range(4)]
        return scene([cube(position=(0, 0, height), angular_velocity=[5, 3, 1]), *planes], 0.8, slope=20)

    repeated, go_back = [], snapshots.Snapshots.go_back

    def noted(self, which):
        repeated.append(which.any() * (len(self._since) - 1))
        go_back(self, which)

    monkeypatch.setattr(snapshots.Snapshots, "go_back", noted)
    scenes = [dropped(0.3), dropped(0.1, walls=1), dropped(1.5), dropped(0.32)]  # buffers overflow as they land
    assert_as_alone(scenes, together(scenes))
    assert max(repeated) > 2 or OPTIONS["backend"] != "cpu"


def test_batches_are_sized_to_the_memory_and_large_scenes_run_in_turn(monkeypatch):
    assert batch_size(scene([slab(resolution=0.005), floor()]), **OPTIONS) == 1
    sizes = []
    for most_bytes in (2**23, 2**24):
        monkeypatch.setattr(batch, "_MOST_BYTES", most_bytes)
        sizes.append(batch_size(standing(), **OPTIONS))
    assert sizes[0] > 1 and sizes[1] // 2 == sizes[0]


def test_progress_counts_every_frame_and_can_cancel():
    scenes, calls = [standing(), standing(duration=0.1)], []
    together(scenes, progress=lambda *counts: calls.append(counts))
    assert calls == sorted(calls) and calls[0] == (2, 24) and calls[-1] == (24, 24)

    def cancel(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        together(scenes, progress=cancel)
    assert together(scenes, threads=1)[0].time == 18 / 60
