"""A comparison's pictures and page account for every variant."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from viewing import CUBE, FLOOR, command, cube_on_slope, pixels

import tachphys
from tachphys.errors import SimulationError
from tachphys.pictures import palette
from tachphys.pictures.report import report_html
from tachphys.pictures.sources import load_verdicts
from tachphys.pictures.verdicts import BodyOutcome, Verdict, absences
from tachphys.scene.writing import scene_tables, tables_as_toml
from tachphys.studies import compare as study
from tachphys.studies.variants import Variant


def warning_pixels(path):
    return (np.abs(pixels(path) - 255 * palette.rgb(palette.WARNING_INK)).max(axis=2) < 20).sum()


@pytest.mark.slow
def test_skipped_and_failed_variants_are_in_every_picture_and_on_the_page(tmp_path, monkeypatch):
    def variant(friction):
        settings = {"duration": 0.4, "fps": 20, "slope": 30}
        scene = tachphys.Scene(bodies=[CUBE | {"friction": friction}, FLOOR], simulation=settings)
        (tmp_path / "ramp.toml").write_text(tables_as_toml(scene_tables(scene)))
        return Variant(tachphys.Scene.load(tmp_path / "ramp.toml"), {"cube.friction": str(friction)})

    def run(one, folder, started):
        started()
        if one is variants[2]:
            raise SimulationError(f"{tmp_path / 'ramp.toml'}: <it> broke.")
        return tachphys.run(one.scene, folder, backend="cpu")

    variants, out = list(map(variant, (0, 0.2, 0.4, 1))), tmp_path / "out"
    monkeypatch.setattr(study, "unsupported", lambda scene: "It cannot." if scene is variants[1].scene else None)
    study.compare(variants, out, run, overwrite=False, frames=True)

    page = (out / "report.html").read_text(encoding="utf-8")
    table = re.search(r'id="outcomes".*?>(.*?)</table>', page, re.DOTALL)[1]
    head, *lines = (html.unescape(" ".join(re.sub("<.*?>", " ", line).split())) for line in table.splitlines())
    assert "<h1>ramp</h1>" in page and head.startswith("4 variants: 2 finished, 1 skipped, 1 failed")
    slid = re.match(r"cube.friction = 0 cube slid ([\d.]+) cm", lines[0])
    assert float(slid[1]) == pytest.approx(100 * 9.81 / 4 * 0.4**2, rel=0.03)
    assert lines[1:3] == [
        "cube.friction = 0.2 Skipped: It cannot.",
        "cube.friction = 0.4 Failed: ramp.toml: <it> broke.",
    ]
    assert lines[3].startswith("cube.friction = 1 cube stuck")

    assert absences(load_verdicts(out))[0] == "Skipped cube.friction = 0.2: It cannot."
    command("render", out, "--out", out / "again.png", "--snapshots", 1, "--width", 1000)
    command("render", out, "--out", out / "film.gif", "--speed", 100, "--width", 1000)
    assert all(warning_pixels(out / name) > 50 for name in ("figure.png", "plots.png", "again.png", "film.gif"))
    assert warning_pixels(out / load_verdicts(out)[0].folder / "figure.png") == 0


def test_many_bodies_are_counted_by_outcome():
    verdict = Verdict("", "finished", bodies=[BodyOutcome("a", "slid", 0.25), BodyOutcome("b", "stuck", 0)])
    assert (verdict.outcome, verdict.distance) == ("a slid, b stuck", "25 cm, 0 µm")
    crowd = replace(verdict, bodies=[*verdict.bodies, *3 * [BodyOutcome("c", "stuck", 1e-4)]])
    assert (crowd.outcome, crowd.distance) == ("4 stuck, 1 slid", "up to 25 cm")


def test_one_step_is_singular(monkeypatch):
    monkeypatch.setitem(cube_on_slope(0.1).summary, "unconverged_steps", 1)
    assert "1 step did not" in report_html([("", cube_on_slope(0.1))], 5_000_000)
