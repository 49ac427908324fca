"""tachphys render, as typed, with its files read back."""

import shutil

import numpy as np
import pytest
from front_end import SLIDING_CUBE
from PIL import Image, ImageSequence
from viewing import centroid, command, orange

from tachphys.pictures import encoders
from tachphys.pictures.sources import load_rows


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    folder = tmp_path_factory.mktemp("render")
    (folder / "slide.toml").write_text(SLIDING_CUBE)
    options = ["--set", "simulation.duration=0.4", "--set", "simulation.fps=20", "--vary", "floor.friction=0,1"]
    command("compare", folder / "slide.toml", *options, "--backend", "cpu", "--out", folder / "out")
    return folder / "out"


@pytest.fixture
def sliding(comparison):
    return next(comparison.glob("1-*"))


def assert_moves_downhill(pictures):
    spots = np.array([centroid(orange(picture)[:-25]) for picture in pictures])
    assert (np.diff(spots[1:], axis=0) > 0).all()
    # From rest, twice the time is four times the way.
    assert (spots[-1] - spots[0]) / (spots[len(spots) // 2] - spots[0]) == pytest.approx([4, 4], rel=0.1)


def test_a_comparison_is_drawn_again_just_as_compare_drew_it(comparison, tmp_path):
    assert [label for label, _ in load_rows(comparison)] == ["floor.friction = 0", "floor.friction = 1"]
    command("render", comparison, "--out", tmp_path / "new" / "strip.PNG")
    assert (tmp_path / "new" / "strip.PNG").read_bytes() == (comparison / "figure.png").read_bytes()


def test_a_gif_plays_at_the_speed_asked_for(sliding, tmp_path):
    command("render", sliding, "--out", tmp_path / "slow.gif", "--width", 320, "--speed", 0.5)
    frames = [frame.copy() for frame in ImageSequence.Iterator(Image.open(tmp_path / "slow.gif"))]
    assert [frame.info["duration"] for frame in frames[:-1]] == [100] * 8
    assert frames[0].width == 320
    assert_moves_downhill(frames)


@pytest.mark.parametrize("encoder", ["ffmpeg", "opencv"])
def test_an_mp4_holds_every_frame(sliding, tmp_path, monkeypatch, encoder):
    cv2 = pytest.importorskip("cv2", reason="the video extra is not installed")
    if encoder == "opencv":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on the PATH")
    command("render", sliding, "--out", tmp_path / "film.mp4", "--width", 321)
    film, frames = cv2.VideoCapture(str(tmp_path / "film.mp4")), []
    while (frame := film.read()[1]) is not None:
        frames.append(Image.fromarray(frame[:, :, ::-1]))
    assert (len(frames), film.get(cv2.CAP_PROP_FPS)) == (9, 20)
    assert_moves_downhill(frames)


def test_an_mp4_with_no_encoder_says_what_to_install(sliding, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    assert '".[video]"' in command("render", sliding, "--out", tmp_path / "film.mp4", status=2).stderr


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("mine.png", [], "--overwrite"),
        ("film.avi", [], ".png, .gif, .mp4"),
        ("mine.png/strip.png", ["--width", 200], "cannot be written"),
        ("film.gif", ["--speed", "nan"], "above 0"),
        ("film.gif", ["--speed", 1e-9], "Raise --speed"),
        ("strip.png", ["--speed", 2], "applies only"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_lost(sliding, tmp_path, name, options, words):
    (tmp_path / "mine.png").write_text("mine")
    assert words in command("render", sliding, "--out", tmp_path / name, *options, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.png", "mine")]


@pytest.mark.parametrize("name", ["summary.json", "bodies.csv", "scene.toml", "frames/000000.vtu"])
def test_a_damaged_run_folder_is_named(sliding, tmp_path, name):
    damaged = shutil.copytree(sliding, tmp_path / "run")
    (damaged / name).write_bytes(b"<\x00\xff")
    assert name.split("/")[-1] in command("render", damaged, "--out", tmp_path / "x.png", status=2).stderr
