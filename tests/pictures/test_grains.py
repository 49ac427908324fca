"""Grains and regions in pictures, the report and USD. The runs are made up, so every place and speed is known."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from browsers import started
from made_up import SPEED, made_up, two_speeds
from PIL import Image
from scipy import ndimage
from viewing import CUBE, HOSTILE, command, fast, pixels, slow

from tachphys import Scene
from tachphys.model.bodies import build_bodies
from tachphys.model.records import Fields
from tachphys.pictures.actors import Snapshot
from tachphys.pictures.canvas import Camera, axes_from
from tachphys.pictures.grains import FrameGrains
from tachphys.pictures.recording import Recording
from tachphys.pictures.region_curves import RegionCharts
from tachphys.pictures.regions import outlines_of
from tachphys.pictures.report import report_html, write_report
from tachphys.pictures.shading import draw
from tachphys.pictures.shoot import Shoot
from tachphys.pictures.stage import Stage
from tachphys.results.topology import Topology

RATE = 0.1
FROM_THE_FRONT = Camera(axes_from(np.array([0, -1.0, 0])), np.array([0.15, 0, 0]), 1000, 500, 200)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return two_speeds(tmp_path_factory.mktemp("pair"))


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    """A source's grains appear at an even pace, and fall for 0.2 s into a region. None is there at first or at last."""
    sand = {"name": "sand", "kind": "grains", "shape": {"type": "box", "size": [0.1, 0.1, 0.02]}}
    sand |= {"radius": [0.002, 0.003], "source": {"rate": RATE, "until": 0.6}}
    sink = {"name": HOSTILE, "min": [-np.inf] * 3, "max": [np.inf, np.inf, -0.2], "remove": True}
    scene = Scene(bodies=[sand], regions=[sink], simulation={"duration": 1, "fps": 10})

    def motion(time, starts):
        age = time - np.linspace(0.001, 0.6, len(starts))[:, None]
        return np.where(age > 0, starts * [1, 1, 0] - age * [0, 0, 1], np.nan), [0, 0, -1]

    return made_up(tmp_path_factory.mktemp("stream"), scene, motion)


def test_a_grain_is_drawn_at_its_own_size_in_the_colour_of_its_speed_until_it_is_removed(pair):
    shoot = Shoot([recording := Recording(pair)])
    assert shoot.top_speed == SPEED
    stage = replace(shoot.stages[0], regions=())
    picture = draw(stage, recording.snapshot(1), FROM_THE_FRONT)
    assert slow(picture).sum() == pytest.approx(np.pi * 40**2, rel=0.06)
    assert fast(picture).sum() == pytest.approx(np.pi * 20**2, rel=0.06)
    picture = draw(stage, recording.snapshot(4), FROM_THE_FRONT)
    assert slow(picture).any() and not fast(picture).any()


def test_a_region_is_outlined_where_it_is(pair):
    shoot = Shoot([recording := Recording(pair)])
    red, _, blue = np.moveaxis(pixels(draw(shoot.stages[0], recording.snapshot(4), FROM_THE_FRONT)), -1, 0)
    rows, columns = np.nonzero(red > blue + 70)
    np.testing.assert_allclose([columns.min(), columns.max(), rows.min(), rows.max()], [360, 420, 50, 150], atol=2)


def test_an_endless_region_is_cut_off_near_the_action_and_a_far_one_is_left_out():
    regions = [{"name": "below", "min": [-np.inf] * 3, "max": [np.inf, np.inf, 0]}]
    regions += [{"name": "far", "min": [50, 0, 0], "max": [51, 1, 1]}]
    scene = Scene(bodies=[CUBE], regions=regions, simulation={"duration": 1})
    (outline,) = outlines_of(scene, np.array([[0.0, 0, 0], [1, 1, 1]]), 1.5)
    assert outline.high[2] == 0 and np.abs(outline.edges - 0.5).max() < 0.7


def test_the_plotted_flow_is_the_rate_that_was_poured(stream):
    mass, flow = (chart.curves[0] for chart in RegionCharts.of([("", Recording(stream))]).charts)
    assert mass.y[-1] == pytest.approx(0.6 * RATE, rel=0.01)
    np.testing.assert_allclose(flow.y[3:8], RATE, rtol=0.1)
    assert flow.y[0] == flow.y[-1] == 0


def test_a_run_that_starts_and_ends_with_no_grain_has_a_strip_a_film_and_a_report(stream, tmp_path):
    command("render", stream.folder, "--out", tmp_path / "film.gif", "--width", 300)
    with Image.open(tmp_path / "film.gif") as film:
        shown = []
        for frame in (0, 4, film.n_frames - 1):
            film.seek(frame)
            shown.append(fast(film)[: -film.height // 5].sum())
    assert shown[0] == shown[2] == 0 < shown[1]
    command("render", stream.folder, "--out", tmp_path / "strip.png", "--width", 700)
    assert fast(tmp_path / "strip.png").sum() > 200

    page = report_html([("", stream), ("again", stream)], 24_000_000)
    assert "Mass and flow of regions" in page and "≥ 1 m/s" in page and "<script>window[" not in page
    assert "to keep this file small" not in page
    counts = [frame["count"] for frame in replayed_grains(page)]
    assert counts == [stream.fields(frame).present.sum() for frame in range(11)]


def replayed_grains(page):
    data = json.loads(re.search(r'id="replay-data"[^>]*>(.*?)</script>', page)[1])
    return data["variants"][0]["actors"][-1]["frames"]


def lattice(side):
    """Touching grains of radius 0.5."""
    centres, count = np.indices((side,) * 3).reshape(3, -1).T.astype(float), side**3
    return FrameGrains(centres, np.full(count, 0.5), np.zeros(count), np.zeros(count, int), np.arange(count))


def test_of_too_many_grains_those_at_the_surface_are_kept_at_their_own_size():
    bed = lattice(30)
    bed.centres[15 * (1 + 30 + 900)] = 1e7  # a stray
    kept, growth = bed.outermost(8000)
    assert (len(kept), growth) == (8000, 1)
    assert np.isin(np.flatnonzero((bed.centres % 29 == 0).any(axis=1)), kept.rows).all()
    few, growth = bed.outermost(1000)
    assert (few.radii**2).sum() == pytest.approx((30**3 - 28**3) * 0.5**2, rel=0.1)


def test_a_single_layer_is_thinned_evenly():
    cube = lattice(40)
    kept, _ = cube[cube.centres[:, 2] == 0].outermost(400)
    counts, *_ = np.histogram2d(*kept.centres[:, :2].T, bins=4)
    np.testing.assert_allclose(counts, 25, rtol=0.3)


def test_a_report_with_too_many_grains_keeps_to_its_size_and_says_so(tmp_path):
    np.savetxt(tmp_path / "bed.xyz", 0.01 * lattice(25).centres)
    bed = {"name": "bed", "kind": "grains", "mesh": tmp_path / "bed.xyz", "radius": 0.005}
    scene = Scene(bodies=[bed], simulation={"duration": 1, "fps": 4})
    page = report_html([("", made_up(tmp_path / "run", scene, lambda time, starts: (starts, 0)))], 1_250_000)
    assert len(page.encode()) < 1_250_000
    assert f"at most {replayed_grains(page)[0]['count']:,} of 15,625 grains" in page


@pytest.mark.parametrize("keys", [{"kind": "rigid"}, {"kind": "particles", "radius": 0.01}])
def test_a_rigid_body_or_particles_that_a_region_removed_are_not_drawn(keys):
    bodies = [CUBE | keys | {"name": name, "position": [x, 0, 0]} for name, x in (("stays", 0), ("goes", 0.3))]
    sink = {"name": "sink", "min": [1, 1, 1], "max": [2, 2, 2], "remove": True}
    built = build_bodies(scene := Scene(bodies=bodies, regions=[sink], simulation={"duration": 1}))
    topology, points = Topology.from_bodies(built), np.vstack([one.mesh.points + one.spec.position for one in built])
    first = Snapshot(0, np.array([body["position"] for body in bodies], float), np.eye(4)[[0, 0]], points)
    stage, left = Stage.of(scene, topology, first, np.zeros((2, 3))), points.copy()
    left[topology.point_offsets[1] :] = np.nan
    later = first.with_fields(Fields(left, 0 * points, np.zeros(len(left), int), np.empty(0)), topology, scene)
    for snapshot, count in ((first, 2), (later, 1)):
        columns = (pixels(draw(stage, snapshot, FROM_THE_FRONT)).min(axis=2) < 250).any(axis=0)
        assert ndimage.label(ndimage.binary_closing(columns, iterations=10))[1] == count


def test_usd_has_each_frames_grains_with_their_widths_and_speeds(pair, tmp_path):
    usd, geom = (pytest.importorskip(f"pxr.{name}", reason="no usd extra") for name in ("Usd", "UsdGeom"))
    command("export", pair.folder, "--out", tmp_path / "run.usdc")
    stage = usd.Stage.Open(str(tmp_path / "run.usdc"))
    grains = geom.Points(stage.GetPrimAtPath("/World/pair"))
    np.testing.assert_allclose(grains.GetPointsAttr().Get(1), [[0, 0, 0], [0.15, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(grains.GetWidthsAttr().Get(1), [0.08, 0.04], rtol=1e-6)
    np.testing.assert_allclose(geom.PrimvarsAPI(grains).GetPrimvar("speed").Get(1), [0, SPEED])
    colours = 255 * np.array([grains.GetDisplayColorAttr().Get(1)]) ** (1 / 2.2)
    assert slow(colours).tolist() == (~fast(colours)).tolist() == [[True, False]]
    assert (list(grains.GetIdsAttr().Get(4)), len(grains.GetWidthsAttr().Get(4))) == ([0], 1)
    edges = np.array(geom.BasisCurves(stage.GetPrimAtPath("/World/sink")).GetPointsAttr().Get())
    np.testing.assert_allclose([edges.min(axis=0), edges.max(axis=0)], [[0.26, -0.05, -0.05], [0.32, 0.05, 0.05]])


@pytest.mark.slow
def test_the_reports_replay_shows_sizes_speeds_and_removal(pair, tmp_path):
    write_report([("", pair)], tmp_path / "report.html")
    with started("chromium") as page:
        page.open((tmp_path / "report.html").as_uri())

        def seen(frame):
            page.run("time.value = arguments[0]; time.dispatchEvent(new Event('input'))", frame)
            return pixels(page.find(f'canvas[data-time="{frame / 10:g}"]').screenshot_as_png)

        # Their areas are as 4 to 1, and perspective favours the nearer.
        page.until(lambda: 2.5 < slow(picture := seen(1)).sum() / max(fast(picture).sum(), 1) < 6.5)
        page.until(lambda: slow(picture := seen(4)).any() and not fast(picture).any())
        assert page.text("#legend").split() == ["Speed", "of", "grains:", "0", "≥", "0.5", "m/s", "sink"]
        assert page.faults == []
