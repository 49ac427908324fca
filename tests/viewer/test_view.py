"""tachphys view as a process, with a real browser on its page."""

import contextlib
import re
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from viewing import FLOOR, HOSTILE, JELLY, blue, centroid, chromium, command, orange, pixels, run, watched_page

pytestmark = pytest.mark.slow

pytest.importorskip("viser", reason="the view extra is not installed")

VIEW = {"x": 0, "y": 160, "width": 560, "height": 600}
"""Left of the controls, and below viser's notice about software rendering."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@contextlib.contextmanager
def viewing(*arguments):
    """Yields the address, then checks that the server is still up and that Ctrl-C stops it cleanly."""
    line = [sys.executable, "-m", "tachphys", "view", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", text) for text in server.stdout)), None)
            assert found, server.stderr.read()
            yield found[0]
            assert server.poll() is None
            server.send_signal(signal.SIGINT)
            assert (server.communicate(timeout=60)[1], server.returncode) == ("Interrupted.\n", 130)
        finally:
            server.kill()


def until(page, condition):
    """The first picture of the 3D view that meets the condition. Software rendering may take seconds over each."""
    deadline = time.monotonic() + 120
    while not condition(picture := page.screenshot(clip=VIEW)):
        assert time.monotonic() < deadline, "the view never showed it"
    return picture


def type_beside(page, label, value):
    box = page.get_by_text(label, exact=True).locator("xpath=following::input[@type='text'][1]")
    box.fill(str(value))
    box.blur()


def choose(page, label, option):
    page.get_by_label(label).first.click()
    page.get_by_role("option", name=option).click()


def simulated(page):
    return float(re.search(r"Simulated ([\d.]+) s", page.get_by_text("Simulated").inner_text())[1])


def let_run(page, seconds):
    end = simulated(page) + seconds
    page.wait_for_function(f"Number(/Simulated ([\\d.]+)/.exec(document.body.innerText)?.[1]) > {end}", polling=200)


def test_tilting_past_the_friction_angle_slides_the_block_and_reset_puts_it_back(browser):
    def block_is(picture, near):
        return orange(picture).sum() > 100 and (np.linalg.norm(centroid(orange(picture)) - start) < 2) == near

    with viewing("tilt_table", "--backend", "cpu") as address:
        page, faults = watched_page(browser)
        page.goto(address)
        start = centroid(orange(until(page, lambda shot: orange(shot).sum() > 100 and blue(shot).sum() > 100)))

        type_beside(page, "About y (°)", 22)
        until(page, lambda shot: block_is(shot, near=False))
        let_run(page, 3)
        assert np.linalg.norm(centroid(orange(page.screenshot(clip=VIEW))) - start) < 30
        type_beside(page, "About y (°)", 31)
        until(page, lambda shot: orange(shot).any() and centroid(orange(shot))[0] > start[0] + 100)

        page.get_by_role("button", name="Reset", exact=True).click()
        until(page, lambda shot: block_is(shot, near=True))
        assert faults == []

        page.mouse.move(start[0], start[1] + VIEW["y"])
        page.mouse.down()
        page.mouse.move(start[0] + 80, start[1] + VIEW["y"] - 80, steps=3)
        until(page, lambda shot: np.abs(centroid(orange(shot)) - start - [80, -80]).max() < 15)
        page.mouse.up()

        page.get_by_role("button", name="Pause").click()
        page.get_by_text("Paused").wait_for()
        paused_at = simulated(page)
        page.close()

        page, _ = watched_page(browser)
        page.goto(address)
        assert simulated(page) == paused_at
        page.get_by_role("button", name="Step").click()
        let_run(page, 0.005)
        assert simulated(page) == pytest.approx(paused_at + 1 / 30, abs=0.011)
        page.close()


def test_a_run_is_replayed_on_a_timeline_and_coloured_by_stress(browser, tmp_path):
    run(JELLY | {"name": HOSTILE, "position": [0, 0, 0.3]}, FLOOR, out=tmp_path / "run")
    with viewing(tmp_path / "run") as address:
        page, faults = watched_page(browser)
        page.goto(address)
        start = centroid(orange(until(page, lambda shot: orange(shot).sum() > 100)))
        assert page.get_by_text(HOSTILE[:30]).is_visible()
        type_beside(page, "Frame", 4)
        until(page, lambda shot: orange(shot).any() and centroid(orange(shot))[1] > start[1] + 80)
        assert page.get_by_text("Time 0.200 s").is_visible()

        choose(page, "Colour by", "Stress")
        page.get_by_text("kPa").wait_for()
        until(page, lambda shot: (pixels(shot)[:, :, 1] > pixels(shot)[:, :, 0] + 30).sum() > 100)
        assert page.evaluate("window.hacked") is None
        assert faults == []
        page.close()


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in command("view", "tilt_table", "--port", port, status=2).stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("tachphys.cli.view.find_spec", lambda name: None)
    assert '".[view]"' in command("view", "tilt_table", status=2).stderr


def test_a_folder_that_is_no_run_is_refused_before_serving(tmp_path):
    assert "is not a run folder" in command("view", tmp_path, "--port", 0, status=2).stderr
