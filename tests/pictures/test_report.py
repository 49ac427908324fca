"""report.html and the notebook display, in a real browser with no network."""

import numpy as np
import pytest
from viewing import CUBE, FLOOR, HOSTILE, JELLY, centroid, chromium, cube_on_slope, orange, run, watched_page

from tachphys.model.bodies import build_bodies
from tachphys.pictures.actors import Snapshot
from tachphys.pictures.report import report_html, write_report
from tachphys.pictures.stage import Stage
from tachphys.pictures.thinning import FEWEST_FRAMES, thinned
from tachphys.results.topology import Topology
from tachphys.scene import Scene


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def opened(browser, path):
    page, faults = watched_page(browser, offline=True)
    page.goto(path.as_uri())
    return page, faults


def spots_at(page, time):
    page.locator(f'canvas[data-time="{time:g}"]').last.wait_for()
    return np.array([centroid(orange(canvas.screenshot())) for canvas in page.locator("canvas").all()])


@pytest.mark.slow
def test_variants_replay_in_step_offline_with_no_errors(browser, tmp_path):
    write_report([(HOSTILE, cube_on_slope(0.1, HOSTILE)), ("holds", cube_on_slope(1.0))], tmp_path / "report.html")
    page, faults = opened(browser, tmp_path / "report.html")
    start = spots_at(page, 0)
    page.locator("#time").fill("6")
    (slid, held) = spots_at(page, 0.3) - start
    assert (slid > 25).all()
    assert np.abs(held).max() < 1
    assert page.locator("#clock").inner_text() == "0.300 s"

    page.get_by_role("button", name="Play").click()
    assert (spots_at(page, 0.4)[0] - start[0] > slid + 15).all()

    text = page.locator("body").inner_text()
    assert all(words in text for words in (HOSTILE, "Total energy", "Speed", "Contact force", "tilted by 30°"))
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.evaluate("window.hacked") is None
    assert faults == []


@pytest.mark.slow
def test_dragging_orbits_the_view_and_a_button_resets_it(browser, tmp_path):
    write_report([("", cube_on_slope(0.1))], tmp_path / "report.html")
    page, faults = opened(browser, tmp_path / "report.html")

    def travel():
        page.locator("#time").fill("0")
        start = spots_at(page, 0)
        page.locator("#time").fill("6")
        return (spots_at(page, 0.3) - start)[0]

    at_first = travel()
    box = page.locator("canvas").bounding_box()
    x, y = box["x"] + 100, box["y"] + 100
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 150 * np.pi, y)  # The view turns by a radian for each 150 pixels.
    page.mouse.up()
    assert at_first[0] > 25 and travel()[0] < -25
    page.get_by_role("button", name="Reset view").click()
    np.testing.assert_allclose(travel(), at_first, atol=1)
    assert faults == []


def test_a_soft_body_shows_itself_in_a_notebook_cell(browser, tmp_path):
    result = run(JELLY | {"position": [0, 0, 0.4]}, FLOOR)
    result.summary["warnings"].append("mind <b>this</b>")
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{result._repr_html_()}', encoding="utf-8")
    page, faults = opened(browser, tmp_path / "cell.html")
    cell = page.frame_locator("iframe")
    start = spots_at(cell, 0)
    cell.locator("#time").fill("4")
    assert (spots_at(cell, 0.2) - start)[0, 1] > 40
    assert cell.locator(".warnings").inner_text() == "mind <b>this</b>"
    assert faults == []


def test_a_long_run_is_thinned_to_fit_and_says_so():
    crowd = CUBE | {"repeat": {"count": [10, 10, 1], "spacing": [0.2, 0.2, 0]}}
    rows = [("crowd", run(crowd, gravity=[0, 0, 0], fps=1000))]
    whole, cut = report_html(rows, 24_000_000), report_html(rows, 1_200_000)
    assert len(cut.encode()) < 1_200_000 < len(whole)
    assert "of 401 frames" in cut
    assert "of 401 frames" not in whole


@pytest.mark.parametrize(
    "keys", [{"kind": "particles", "radius": 0.002}, {"kind": "soft", "young": 1, "resolution": 0.004}]
)
def test_a_body_too_large_for_even_a_few_frames_is_simplified_but_keeps_its_outline(keys):
    scene = Scene(bodies=[CUBE | keys | {"position": [0, 0, 0]}], simulation={"duration": 1})
    bodies = build_bodies(scene)
    first = Snapshot(0, np.zeros((1, 3)), np.array([[1.0, 0, 0, 0]]), bodies[0].mesh.points)
    (actor,), frames, simplified = thinned(list(Stage.of(scene, Topology.from_bodies(bodies), first).actors), 500, 3e5)
    assert simplified
    assert (frames[0], frames[-1]) == (0, 499)
    assert len(frames) >= FEWEST_FRAMES
    assert 6 * actor.source.size * len(frames) < 3e5
    np.testing.assert_allclose(np.ptp(actor.world_points(first)[0], axis=0), 0.1, atol=0.01)
