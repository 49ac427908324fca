"""report.html and the notebook display, in real browsers with no network."""

import base64
import re

import numpy as np
import pytest
from browsers import BROWSERS, started
from viewing import FLOOR, HOSTILE, JELLY, centroid, cube_on_slope, orange, run

import tachphys
from tachphys.pictures.report import write_report
from tachphys.pictures.verdicts import BodyOutcome, Verdict

pytestmark = pytest.mark.slow

ACCELERATION = 9.81 * (np.sin(np.pi / 6) - 0.1 * np.cos(np.pi / 6))
PHONE = {"width": 390, "height": 600}
VERDICTS = [
    Verdict(HOSTILE, "finished", bodies=[BodyOutcome(HOSTILE, "slid", 0.3245)], folder="1"),
    Verdict("spare", "skipped", HOSTILE),
    Verdict("holds", "finished", bodies=[BodyOutcome("cube", "stuck", 0)], folder="3"),
]


@pytest.fixture(scope="module", params=BROWSERS)
def page(request):
    with started(request.param) as opened:
        yield opened


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    path = tmp_path_factory.mktemp("single") / "report.html"
    write_report([("", cube_on_slope(0.1))], path)
    return path.as_uri()


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    path = tmp_path_factory.mktemp("comparison") / "report.html"
    write_report([(HOSTILE, cube_on_slope(0.1, HOSTILE)), ("holds", cube_on_slope(1.0))], path, VERDICTS, "ramp")
    return path.as_uri()


def masks(page):
    """Where the first body is in each replay. One script reads them all, so they are of one moment."""
    script = "return [...document.querySelectorAll('canvas')].map(canvas => canvas.toDataURL())"
    return [orange(base64.b64decode(address.partition(",")[2])) for address in page.run(script)]


def spots_at(page, time):
    """A canvas is given its time and its picture in one go."""
    page.until(lambda: len(page.all(f'canvas[data-time="{time:g}"]')) == len(page.all("canvas")))
    return page.until(lambda: np.array([centroid(mask) for mask in masks(page)]))


def slide_to(page, stop):
    page.run("time.value = arguments[0]; time.dispatchEvent(new Event('input'))", stop)


def travel(page):
    """How far the body goes in the picture over 0.3 s."""
    slide_to(page, 0)
    start = spots_at(page, 0)
    slide_to(page, 6)
    return (spots_at(page, 0.3) - start)[0]


def point_at_speed(page, share, *then):
    """Puts the mouse that share of the way along the plot of speed."""
    axes = page.find('[data-unit="m/s"] .axes')
    page.run("arguments[0].scrollIntoView({block: 'center'})", axes)
    left, top, right, bottom = page.box(axes)
    x, y = left + share * (right - left), (top + bottom) / 2
    page.mouse((x, y + 5), (x, y), *then)
    return True


def reads(page, selector, value, unit):
    found = re.search(rf"(\S+) {unit}$", page.text(selector))
    return found and float(found[1]) == pytest.approx(value, rel=0.02)


def test_variants_replay_in_step_offline_with_no_errors(page, comparison):
    page.open(comparison)
    start = spots_at(page, 0)
    slide_to(page, 6)
    slid, held = spots_at(page, 0.3) - start
    assert (slid > 20).all()
    assert np.abs(held).max() < 1
    assert page.text("#clock") == "0.300 s"

    page.button("Play").click()
    assert (spots_at(page, 0.4)[0] - start[0] > 1.35 * slid).all()

    assert page.text("h1") == "ramp"
    expected = ["Total energy", "Speed", "Contact force, averaged", "Path of the centre of mass", "tilted by 30°"]
    expected += [f"{HOSTILE} slid", f"Skipped: {HOSTILE}", "Loads on floor", f"tachphys {tachphys.__version__}"]
    assert [words for words in expected if words not in page.text()] == []
    page.until(lambda: page.run("return [...document.images].every(image => image.naturalWidth > 0)"))
    assert page.run("return window.hacked") is None
    assert page.faults == []


def test_dragging_orbits_the_view_and_a_button_resets_it(page, single):
    page.open(single)
    at_first = travel(page)
    x, y = np.add(page.box(page.find("canvas"))[:2], 100)
    page.mouse((x, y), "down", (x + 150 * np.pi, y), "up")  # The view turns by a radian for each 150 pixels.
    assert at_first[0] > 25
    page.until(lambda: travel(page)[0] < -25)
    page.button("Reset view").click()
    page.until(lambda: np.abs(travel(page) - at_first).max() < 1)
    assert page.faults == []


def test_plots_give_numbers_at_the_cursor_and_the_pointer_and_a_click_moves_the_replay(page, single):
    page.open(single)
    tip = '[data-unit="m/s"] .tip:not([hidden])'
    page.until(lambda: point_at_speed(page, 0.5) and reads(page, tip, 0.2 * ACCELERATION, "m/s"))
    page.until(lambda: point_at_speed(page, 0.5) and page.text(tip).startswith("0.200 s"))
    page.until(lambda: page.text("#clock") == "0.000 s")

    page.until(lambda: point_at_speed(page, 0.75, "down", "up") and page.all('canvas[data-time="0.3"]'))
    assert reads(page, '[data-unit="m/s"] .key output', 0.3 * ACCELERATION, "m/s")
    assert reads(page, '[data-unit="N"] .key output', 9.81 * np.cos(np.pi / 6) * np.hypot(1, 0.1), "N")
    assert page.run("return time.value") == "6"
    assert page.faults == []


def test_plots_give_numbers_in_a_run_without_frames(page, tmp_path):
    scene = cube_on_slope(0.1).scene
    write_report([("", tachphys.run(scene, backend="cpu", frames=False))], tmp_path / "report.html")
    page.open((tmp_path / "report.html").as_uri())
    page.until(lambda: point_at_speed(page, 0.99, "down", "up") and page.text("#clock") == "0.400 s")
    assert reads(page, '[data-unit="m/s"] .key output', 0.4 * ACCELERATION, "m/s")
    assert page.faults == []


def test_after_back_the_slider_agrees_with_the_replay(page, single, tmp_path):
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.open(single)
    page.find("#time").send_keys(6 * "\ue014")  # The right arrow.
    spots_at(page, 0.3)
    page.driver.get((tmp_path / "other.html").as_uri())
    page.driver.back()
    state = "return [window.time?.value / 20, Number(document.querySelector('canvas')?.dataset.time)].map(String)"
    page.until(lambda: page.run("return document.readyState") == "complete" and len(set(page.run(state))) == 1)
    page.until(lambda: masks(page)[0].any() and float(page.text("#clock")[:-2]) == float(page.run(state)[0]))


def test_on_a_phone_play_is_in_sight_and_a_pinch_zooms_without_turning(page, comparison):
    page.open(comparison, **PHONE)
    for depth in (0, 900):
        page.run("scrollTo(0, arguments[0])", depth)
        left, top, right, bottom = page.box(page.button("Play"))
        assert left >= 0 and top >= 0 and right <= PHONE["width"] and bottom <= PHONE["height"]
    assert page.run("return document.documentElement.scrollWidth") <= PHONE["width"]

    page.run("document.querySelector('canvas').scrollIntoView({block: 'center'})")
    at_first = travel(page)
    left, top, right, bottom = page.box(page.find("canvas"))
    x, y = (left + right) / 2, (top + bottom) / 2
    page.touch(*([(x + side * reach, y) for reach in (120, 100, 80, 60)] for side in (-1, 1)))
    page.until(lambda: np.allclose(travel(page), at_first / 2, rtol=0.15))
    assert page.faults == []


def test_on_a_phone_a_swipe_up_the_replay_scrolls_the_page(page, single):
    if page.browser == "firefox":
        pytest.skip("the touches of Firefox's driver do not scroll")
    page.open(single, **PHONE)
    spots_at(page, 0)
    left, _, right, bottom = page.box(page.find("canvas"))

    def swipe():
        page.touch([((left + right) / 2, bottom - 20 * step) for step in range(1, 11)])
        return page.run("return scrollY") > 50

    page.until(swipe)


def test_a_soft_body_shows_itself_in_a_notebook_cell(page, tmp_path):
    result = run(JELLY | {"position": [0, 0, 0.4]}, FLOOR)
    result.summary["warnings"].append("mind <b>this</b>")
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{result._repr_html_()}', encoding="utf-8")
    page.open((tmp_path / "cell.html").as_uri())
    page.driver.switch_to.frame(page.find("iframe"))
    page.find("canvas[data-time]")
    start = spots_at(page, 0)
    slide_to(page, 4)
    assert (spots_at(page, 0.2) - start)[0, 1] > 40
    assert page.text(".warnings") == "mind <b>this</b>"
    assert page.faults == []
