"""One use of each dependency where its versions have differed. CI runs these at the lowest versions allowed."""

import numpy as np
import pytest
from front_end import SLIDING_CUBE, read_rows
from PIL import Image
from viewing import command

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.mark.parametrize("words", ["", "run", "compare", "sweep", "resume", "view", "render", "export", "mesh convert"])
def test_each_command_has_help(words):
    assert "Usage:" in command(*words.split(), "--help").stdout


def test_a_scene_is_run_drawn_filmed_exported_and_swept(tmp_path):
    cv2, usd = pytest.importorskip("cv2", exc_type=ModuleNotFoundError), pytest.importorskip("pxr.Usd")
    pytest.importorskip("distributed")
    scene, run = tmp_path / "slide.toml", tmp_path / "run"
    scene.write_text(SLIDING_CUBE)
    assert "--threads" in command("run", scene, "--threads", "many", status=2).stderr
    command("run", scene, "--backend", "cpu", "--out", run)
    speed = np.linalg.norm([float(read_rows(run / "bodies.csv")[-2][key]) for key in ("vx", "vy", "vz")])
    assert speed == pytest.approx(0.1 * 9.81 * (0.5 - 0.3 * 0.75**0.5), rel=0.01)
    for name in ("film.gif", "film.mp4"):
        command("render", run, "--out", tmp_path / name, "--width", "200")
    assert Image.open(tmp_path / "film.gif").width == 200
    assert cv2.VideoCapture(str(tmp_path / "film.mp4")).read()[1].shape[1] == 200
    command("export", run, "--out", tmp_path / "scene.usdc")
    assert usd.Stage.Open(str(tmp_path / "scene.usdc")).GetEndTimeCode() == 5
    slopes = ("--vary", "simulation.slope=10,40", "--batch", "1", "--workers", "1")
    command("sweep", scene, *slopes, "--backend", "cpu", "--out", tmp_path / "sweep")
    assert [row["outcome"] for row in read_rows(tmp_path / "sweep/sweep.csv")] == ["stuck", "slid"]
