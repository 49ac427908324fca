"""Bodies are drawn as their visuals, wherever their centres of mass lie."""

import numpy as np
import pytest
from viewing import CUBE, FLOOR, command, orange, pixels, run

from tachphys import Result, TachphysWarning
from tachphys.pictures.recording import Recording
from tachphys.pictures.report import report_html

# An open shell, in millimetres: one square that faces up.
SQUARE = "v -30 -30 0\nv 30 -30 0\nv 30 30 0\nv -30 30 0\nf 1 2 3 4\n"
RED, GREEN = [0.9, 0.1, 0.1], [0.1, 0.8, 0.1, 0.5]


def dressed(mesh):
    visuals = [
        {"shape": {"type": "cylinder", "radius": 0.02, "height": 0.1}, "rotation": [0, 90, 0], "colour": RED},
        {"mesh": mesh, "units": "mm", "position": [0, 0, 0.04], "colour": GREEN},
    ]
    return CUBE | {"name": "arm/hand", "centre_of_mass": [0.02, 0, -0.03], "visuals": visuals}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The visual's own file is gone, so only the run folder's copy can be drawn."""
    place = tmp_path_factory.mktemp("visuals")
    (place / "lid.obj").write_text(SQUARE)
    run(dressed(place / "lid.obj") | {"velocity": [0.5, 0, 0]}, FLOOR | {"friction": 0}, out=place / "run")
    (place / "lid.obj").unlink()
    return place / "run"


def test_visuals_lie_in_the_bodys_own_axes(folder):
    recording = Recording(Result.load(folder))
    rod, lid = recording.stage.actors
    assert (rod.glass, lid.glass) == (False, True)
    for actor, low, high in (
        (rod, [0.15, -0.02, 0.03], [0.25, 0.02, 0.07]),
        (lid, [0.17, -0.03, 0.09], [0.23, 0.03, 0.09]),
    ):
        points = actor.world_points(recording.snapshot(-1))[0]
        np.testing.assert_allclose([points.min(0), points.max(0)], [low, high], atol=1e-4)


def test_pictures_show_the_visuals_and_not_the_shape(folder):
    red, green, _ = np.moveaxis(picture := pixels(folder / "figure.png"), -1, 0)
    assert (red > green + 100).sum() > 1000 and not orange(picture).any()
    assert str(folder.parent) not in report_html([("", Result.load(folder))], 10**7)


def test_usd_has_the_visuals_under_the_moving_body(folder, tmp_path):
    usd, geometry = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    command("export", folder, "--out", tmp_path / "run.usda")
    stage = usd.Stage.Open(str(tmp_path / "run.usda"))
    rod, lid = map(geometry.Mesh, stage.GetPrimAtPath("/World/arm_hand").GetChildren())
    box = geometry.BBoxCache(8, ["default"]).ComputeWorldBound(lid.GetPrim()).ComputeAlignedRange()
    np.testing.assert_allclose([box.GetMin(), box.GetMax()], [[0.17, -0.03, 0.09], [0.23, 0.03, 0.09]], atol=1e-4)
    assert list(lid.GetDisplayOpacityAttr().Get()) == [0.5] and np.argmax(rod.GetDisplayColorAttr().Get()[0]) == 0


def test_a_visual_that_cannot_be_read_costs_only_itself(tmp_path):
    (tmp_path / "lid.obj").write_text(SQUARE)
    result = run(dressed(tmp_path / "lid.obj"), FLOOR)
    (tmp_path / "lid.obj").write_text("v 0 0 0\n")
    with pytest.warns(TachphysWarning, match="arm/hand.visuals.1 is not drawn"):
        assert len(Recording(result).stage.actors) == 1
