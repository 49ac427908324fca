"""Lists of variants, which find and fit run round after round."""

import contextlib

import numpy as np
import pytest

from tachphys.studies.batches import VariantEnd
from tachphys.studies.grid import Grid
from tachphys.studies.rounds import begin_rounds, resume_rounds
from tachphys.studies.sharing import Sharing
from tachphys.studies.study_folder import StudyFolder
from tachphys.studies.template import Template

DEVICE, TYPICAL = ("cpu", "single", None), {"simulation.slope": ["10", "20"]}


def test_a_list_runs_in_its_own_order_and_a_bad_variant_fails_alone():
    changes = [{"simulation.slope": 20, "box.friction": 0.1}, {"box.density": -1}, {"simulation.slope": 5}]
    grid = Grid(Template.of("tip_or_slide"), TYPICAL)
    with begin_rounds(grid, None, {}, [], None, DEVICE, Sharing()) as rounds:
        sliding, bad, still = rounds.run(changes)
    slope = np.radians(20)
    distance = 9.81 * (np.sin(slope) - 0.1 * np.cos(slope)) * sliding.time**2 / 2
    assert sliding.rows[0, -2] == pytest.approx(distance, rel=0.01)
    assert (bad.status, bad.bad_input) == ("failed", True)
    assert still.rows[0, -2] < 1e-4


def test_resumed_rounds_run_only_what_had_not_ended(tmp_path):
    ran, summary = [], {}

    def job(scenes, device, progress):
        slopes = [scene.simulation.slope for scene in scenes.values()]
        if slopes == [4] and "stopped" not in ran:
            ran.append("stopped")
            raise KeyboardInterrupt
        ran.extend(slopes)
        return [VariantEnd("finished", values=np.array([slope, np.nan])) for slope in slopes]

    def study(rounds):
        lists = [[{"simulation.slope": slope} for slope in slopes] for slopes in ([1, 2], [3, 4, 5])]
        return [end.values[0] for changes in lists for end in rounds.run(changes, job)]

    grid, folder = Grid(Template.of("tip_or_slide"), TYPICAL), StudyFolder(tmp_path, False, "study.json")
    with pytest.raises(KeyboardInterrupt), begin_rounds(grid, folder, summary, [], 1, DEVICE, Sharing(1)) as rounds:
        study(rounds)
    folder = StudyFolder(tmp_path, True, "study.json")
    with contextlib.closing(folder.folder):
        folder.folder.take_over()
        with resume_rounds(TYPICAL, folder, summary, 1, DEVICE, Sharing(1)) as rounds:
            assert study(rounds) == [1, 2, 3, 4, 5]
    assert ran == [1, 2, 3, "stopped", 4, 5]
