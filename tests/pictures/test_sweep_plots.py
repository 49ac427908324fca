"""sweep.png shows each outcome where it belongs, for a grid of any shape."""

import numpy as np
import pytest
from viewing import HOSTILE, centroid, pixels

from tachphys.pictures import palette
from tachphys.pictures.sweep_axes import COLOURS
from tachphys.pictures.sweep_data import SweepData
from tachphys.pictures.sweep_plots import write_sweep_plot


def drawn(tmp_path, labels, bodies, outcome):
    outcome = np.broadcast_to(outcome, (*map(len, labels.values()), len(bodies)))
    moved = np.select([outcome == "", outcome == "stuck"], [np.nan, 0], 0.3)
    write_sweep_plot(SweepData(HOSTILE, labels, bodies, outcome, moved, 100 * moved), tmp_path / "plot.png")
    image = pixels(tmp_path / "plot.png")
    return {name: (image == np.rint(255 * palette.rgb(colour))).all(axis=2) for name, colour in COLOURS.items()}


def test_a_map_has_its_first_key_across_and_its_values_in_order(tmp_path):
    outcome = np.array([["toppled", "slid"], ["", "stuck"]])[..., None]
    seen = drawn(tmp_path, {"simulation.slope": ["40", "5"], "a.friction": ["inf", "0"]}, ["a"], outcome)
    stuck, slid, toppled = (centroid(seen[name]) for name in ("stuck", "slid", "toppled"))
    assert np.rint((slid - stuck) / 250).tolist() == [1, 0]
    assert np.rint((toppled - slid) / 250).tolist() == [0, -1]


@pytest.mark.parametrize(
    ("others", "bodies"),
    [({}, 1), ({}, 3), ({}, 40), ({"b.mass": ["1"]}, 1), ({"b.x": ["1", "2"], "b.mesh": [HOSTILE, "c"]}, 2)],
)
def test_every_outcome_is_shown(tmp_path, others, bodies):
    outcome = np.array(["stuck", "slid", "toppled", ""]).reshape(4, *[1] * (len(others) + 1))
    names = [f"_{HOSTILE}{number}" for number in range(bodies)]
    seen = drawn(tmp_path, {"b.young": ["1e3", "1e4", "1e5", "1e6"], **others}, names, outcome)
    assert min(mask.sum() for mask in seen.values()) > 3000


@pytest.mark.parametrize("labels", [{"a.b": ["1"]}, {"a.b": ["x", "y"]}, {"a.b": ["1", "1"], "a.c": ["0", "inf"]}])
def test_a_sweep_with_no_result_is_drawn_as_such(tmp_path, labels):
    assert drawn(tmp_path, labels, [], np.array(""))[""].sum() > 3000
