"""What report.html holds. test_page.py tries it in browsers."""

import numpy as np
import pytest
from viewing import CUBE, run

from tachphys.model.bodies import build_bodies
from tachphys.pictures.actors import Snapshot
from tachphys.pictures.report import report_html
from tachphys.pictures.stage import Stage
from tachphys.pictures.thinning import FEWEST_FRAMES, thinned
from tachphys.results.topology import Topology
from tachphys.scene import Scene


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
    stage = Stage.of(scene, Topology.from_bodies(bodies), first, np.zeros((len(bodies), 3)))
    (actor,), frames, simplified = thinned(list(stage.actors), 500, 3e5)
    assert simplified
    assert (frames[0], frames[-1]) == (0, 499)
    assert len(frames) >= FEWEST_FRAMES
    assert 6 * actor.source.size * len(frames) < 3e5
    np.testing.assert_allclose(np.ptp(actor.world_points(first)[0], axis=0), 0.1, atol=0.01)
