"""Sources that pour grains, and regions that count and remove."""

import csv
import warnings

import meshio
import numpy as np
import pytest
from rigs import OPTIONS, G, ball, box, floor
from scipy.spatial import KDTree

import tachphys
from tachphys.geometry.primitives import BoxPrimitive
from tachphys.geometry.writing import write_mesh
from tachphys.simulation import recording, resuming

pytestmark = pytest.mark.slow
EVERYWHERE = {"name": "all", "min": [-np.inf] * 3, "max": [np.inf] * 3}
SHEET = {"name": "out", "min": [0, -1, 0.05], "max": [1, 1, 0.050001], "remove": True}
LARGEST = 2500 * 4 / 3 * np.pi * 0.0022**3


def inlet(rate=0.15, until=0.2, velocity=(0, 0, -0.5), size=(0.03, 0.03, 0.02)):
    keys = {"radius": [0.0018, 0.0022], "density": 2500, "source": {"rate": rate, "until": until}}
    return box("sand", size, (0, 0, 0.1), "grains", velocity=velocity, **keys)


def scene(bodies, regions=(EVERYWHERE, SHEET), joints=(), **settings):
    return tachphys.Scene(
        simulation={"duration": 0.3, "fps": 20} | settings, bodies=bodies, regions=regions, joints=joints
    )


def grains_in(fields):
    return fields.points[fields.radius > 0], fields.radius[fields.radius > 0]


def least_gap(points, radii):
    a, b = KDTree(points).query_pairs(0.006, output_type="ndarray").T
    return (np.linalg.norm(points[a] - points[b], axis=1) - radii[a] - radii[b]).min(initial=1)


@pytest.mark.parametrize("fps", [10, 100])
@pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
def test_a_source_keeps_its_rate_and_no_mass_is_lost(fps):
    result = tachphys.run(scene([inlet(), floor()], fps=fps), **OPTIONS)
    present, removed = result.region("all"), result.region("out").removed
    assert np.abs(present.mass + removed - 0.15 * np.minimum(result.time, 0.2)).max() < 2 * LARGEST
    assert removed[-1] == pytest.approx(0.015, rel=0.2)  # Half of the stream falls on the sheet.
    sand = result.body("sand")
    for k in (1, -1):
        fields = result.fields(k)
        points, radii = grains_in(fields)
        masses, here = 2500 * 4 / 3 * np.pi * radii**3, fields.present
        energy = masses @ ((fields.velocity[here] ** 2).sum(1) / 2 + radii**2 * (fields.spin[here] ** 2).sum(1) / 5)
        assert (present.count[k], present.mass[k]) == (len(points), pytest.approx(masses.sum()))
        assert sand.position[k] == pytest.approx(masses @ points / masses.sum(), abs=1e-7)
        assert (sand.kinetic[k], sand.potential[k]) == pytest.approx((energy, G * masses @ points[:, 2]), rel=1e-5)
    assert np.abs(result.fields(-1).spin).max() > 1


def test_grains_are_poured_at_their_velocity_and_never_into_each_other_or_the_floor():
    sand = inlet(0.03, velocity=(0.4, 0, 0)) | {"position": [0, 0, 0.002]}
    result = tachphys.run(scene([sand, floor()], (), duration=0.2, gravity=[0, 0, 0]), **OPTIONS)
    fields = result.fields(-1)
    points, radii = grains_in(fields)
    assert np.abs(fields.velocity[fields.present] - [0.4, 0, 0]).max() < 1e-6
    assert least_gap(points, radii) > 0
    assert (points[:, 2] > radii).all()
    assert 2500 * 4 / 3 * np.pi * (radii**3).sum() == pytest.approx(0.006, abs=2 * LARGEST)
    assert not result.body("floor").force.any()


def test_a_choked_source_says_so_once_and_stops():
    with pytest.warns(tachphys.TachphysWarning, match=r"sand\.source: it is choked") as caught:
        result = tachphys.run(scene([inlet(0.6, 0.1, (0, 0, 0)), floor()], gravity=[0, 0, 0], duration=1), **OPTIONS)
    assert len(caught) == 1
    assert least_gap(*grains_in(result.fields(-1))) > 0
    assert 0.25 < result.region("all").mass[-1] / (2500 * 0.03 * 0.03 * 0.02) < 0.39  # Random addition ends at 0.384.


def test_a_source_says_when_it_has_run_out():
    with tachphys.Simulation(scene([inlet(until=9), floor()], duration=0.05), **OPTIONS) as sim:
        sim.step()
        assert sim.body("sand").mass == sim.region("all").mass == pytest.approx(0.15 * 0.05, abs=2 * LARGEST)
        assert len(sim.body("sand").nodes) == len(sim.body("sand").spins) == sim.region("all").count
        with pytest.warns(tachphys.TachphysWarning, match="has run out"):
            sim.step()


def test_the_first_thin_region_on_a_fast_path_takes_all():
    shot = box("shot", 0.02, (0.1, 0, 0.5), "grains", radius=0.002, count=30, velocity=[0, 0, -300])
    lower = SHEET | {"name": "lower", "min": [0, -1, 0.0499], "max": [1, 1, 0.04991]}
    result = tachphys.run(scene([shot, floor()], [lower, SHEET], duration=0.1, dt=1e-3), **OPTIONS)
    assert result.region("out").removed[-1] == pytest.approx(30 * 1000 * 4 / 3 * np.pi * 0.002**3)
    assert result.region("lower").removed[-1] == 0
    assert not result.fields(-1).present.any()
    assert result.body("shot").kinetic[-1] == result.body("shot").potential[-1] == 0


def test_a_folder_holds_only_what_is_present_and_resumes_bit_for_bit(tmp_path, monkeypatch):
    for module in (recording, resuming):
        monkeypatch.setattr(module, "draw_pictures", lambda *arguments: None)
    pouring = scene([inlet(), floor()])
    whole = tachphys.run(pouring, out=tmp_path / "whole", **OPTIONS)

    def stop(frame, last):
        if frame == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tachphys.run(pouring, out=tmp_path / "parts", progress=stop, **OPTIONS)
    assert (tmp_path / "parts" / "checkpoint.npz").exists()
    with warnings.catch_warnings(action="error", category=tachphys.TachphysWarning):
        tachphys.resume(tmp_path / "parts")
    for name in ("regions.csv", "bodies.csv", "frames/000006.vtu"):
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    with (tmp_path / "whole" / "regions.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["time", "region", "count", "mass", "removed"]
    for k in (0, 3, 6):
        frame, fields = meshio.read(tmp_path / "whole" / f"frames/{k:06d}.vtu"), whole.fields(k)
        balls = frame.point_data["radius"] > 0
        assert balls.sum() == int(rows[2 * k]["count"])
        assert np.array_equal(frame.points[balls], fields.points[frame.point_data["id"][balls]])
        assert fields.present.sum() == balls.sum()


def test_worlds_of_a_batch_and_a_sweep_match_lone_runs():
    pouring, rates = scene([inlet(), floor()], duration=0.15), [0.05, 0.1]
    lone = [tachphys.run(scene([inlet(rate), floor()], duration=0.15), **OPTIONS) for rate in rates]
    removed = [each.region("out").removed[-1] for each in lone]
    swept = tachphys.sweep(pouring, {"sand.source.rate": rates}, measures=["out.removed", "max(all.count)"], **OPTIONS)
    assert swept.measure("out.removed").tolist() == removed
    assert swept.measure("max(all.count)").tolist() == [each.region("all").count.max() for each in lone]
    with tachphys.Batch(scene([inlet(0.1), floor()], duration=0.15), 2, {"out.min.x": [0.5, 0]}, **OPTIONS) as batch:
        for _ in range(2):
            batch.reset()
            for _ in range(3):
                batch.step()
            assert batch.region("out").removed.tolist() == [0, removed[1]]
            assert np.array_equal(batch.body("sand").nodes[1], lone[1].fields(-1).points, equal_nan=True)
            assert np.array_equal(batch.body("sand").radii[1], lone[1].fields(-1).radius)
            assert np.array_equal(batch.body("sand").spins[1], lone[1].fields(-1).spin)


@pytest.mark.long
def test_threads_do_not_change_what_is_poured_and_removed():
    wide = scene([inlet(1.5, size=(0.09, 0.09, 0.02)), floor()])
    one, two = (tachphys.run(wide, threads=threads, backend="cpu") for threads in (1, 2))
    assert np.array_equal(one.region("out").removed, two.region("out").removed)
    assert np.array_equal(one.fields(-1).points, two.fields(-1).points, equal_nan=True)


@pytest.mark.long
@pytest.mark.parametrize("integrator", ["symplectic", "tr-bdf2"])
def test_no_grain_is_poured_into_a_mesh_or_a_soft_body(tmp_path, integrator):
    write_mesh(BoxPrimitive((0.02, 0.1, 0.1)).surface(), tmp_path / "wall.stl")
    wall = {"name": "wall", "kind": "rigid", "mesh": tmp_path / "wall.stl", "position": [-0.02, 0, 0.1]}
    jelly = box("jelly", (0.02, 0.1, 0.1), (0.02, 0, 0.1), "soft", young=1e4, resolution=0.05)
    bodies = [inlet(0.06, 0.1, velocity=(0, 0, -0.5), size=(0.06, 0.03, 0.02)), wall, jelly]
    result = tachphys.run(scene(bodies, duration=0.15, gravity=[0, 0, 0], integrator=integrator), **OPTIONS)
    points, radii = grains_in(result.fields(-1))
    assert (np.abs(points[:, 0]) + radii < 0.01).all()
    assert least_gap(points, radii) > 0
    assert result.region("out").removed[-1] > 0
    wall_mass = 1000 * 0.02 * 0.1 * 0.1
    assert result.region("all").mass[-1] + result.region("out").removed[-1] - wall_mass == pytest.approx(
        0.006, abs=2 * LARGEST
    )


@pytest.mark.long
@pytest.mark.parametrize("contact", ["portable", "barrier"])
def test_a_rigid_body_that_is_removed_touches_nothing_again(contact):
    # The first is removed just above the floor, in the way of the second, whose centre misses the region.
    bodies = [ball("first", 0.03, (0.01, 0, 0.1), mass=2), ball("second", 0.03, (-0.01, 0, 0.3), mass=3), floor()]
    with tachphys.Simulation(scene(bodies, contact=contact, duration=0.6), **OPTIONS) as sim:
        for frame in range(12):
            sim.step()
            if frame == 3:
                place = sim.body("first").position
                sim.body("first").set_force([50, 0, 0])
        assert (sim.region("out").removed, sim.region("all").mass, sim.region("all").count) == (2, 3, 1)
        assert sim.body("second").position == pytest.approx([-0.01, 0, 0.03], abs=1e-3)
        assert sim.body("first").position == pytest.approx(place, abs=1e-7)
        assert (sim.body("first").mass, sim.body("first").kinetic, len(sim.body("first").nodes)) == (0, 0, 0)
        with pytest.raises(tachphys.InputError, match="a region has removed"):
            sim.body("first").set_state(position=[0, 0, 1])


@pytest.mark.long
def test_particles_are_removed_and_links_are_only_counted():
    bob = ball("bob", 0.01, (0.2, 0, 0.1), mass=1)
    dust = box("dust", 0.02, (0.5, 0, 0.1), "particles", radius=0.002, mass=0.5)
    rail = {"name": "rail", "type": "slider", "child": "bob", "axis": [0, 0, 1]}
    result = tachphys.run(scene([bob, dust], joints=[rail]), **OPTIONS)
    assert result.region("out").removed[-1] == pytest.approx(0.5)
    assert (result.region("all").count[-1], result.region("all").mass[-1]) == (1, 1)
    assert result.body("bob").position[-1, 2] == pytest.approx(0.1 - G * 0.3**2 / 2, abs=0.01)
