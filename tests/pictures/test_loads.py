"""The plots of forces, torques and pin reactions, against statics and impulses."""

import numpy as np
import pytest
from viewing import CUBE, FLOOR, JELLY, cube_on_slope, run

from tachphys.pictures.curves import Curve
from tachphys.pictures.loads import load_charts
from tachphys.pictures.recording import Recording
from tachphys.pictures.report import report_html
from tachphys.results.history import ADDED_COLUMNS, COLUMNS

G = 9.81


def curves(charts, title):
    return {curve.label: curve.y for chart in charts if chart.title.startswith(title) for curve in chart.curves}


def test_a_fixed_body_shows_the_force_and_torque_that_it_bears_and_an_idle_one_is_left_out():
    plate = {"name": "plate", "kind": "fixed", "shape": {"type": "box", "size": [1, 1, 0.1]}, "position": [0, 0, -0.05]}
    result = run(CUBE | {"position": [0.3, 0, 0.05], "mass": 2}, plate, plate | {"name": "idle", "position": [5, 0, 0]})
    charts = load_charts([("", Recording(result))])[""]
    force, torque = (curves(charts, title) for title in ("Contact force, averaged", "Contact torque"))
    assert {name: values[-1] for name, values in force.items()} == pytest.approx({"cube": 2 * G, "plate": 2 * G}, 0.01)
    assert torque["plate"][-1] == pytest.approx(0.3 * 2 * G, rel=0.01)
    assert not curves(charts, "Pin")


def test_the_peak_of_a_rigid_impact_stands_above_the_average_and_is_said_not_to_converge():
    result = run(CUBE | {"position": [0, 0, 0.2], "mass": 1}, FLOOR)
    charts = load_charts([("", Recording(result))])[""]
    peak, average = (curves(charts, title)["floor"].max() for title in ("Peak", "Contact force"))
    impulse = np.sqrt(2 * G * 0.15)
    assert impulse * 20 <= average * 1.05 and average < impulse * 20 + 1.5 * G
    assert peak > 0.4 * impulse / result.summary["dt"] and peak > 2 * average
    assert "an impulse over a step, and does not converge" in report_html([("", result)], 5_000_000)


@pytest.mark.slow
def test_pins_bear_the_weight_of_a_hanging_body():
    pin = {"min": [-1, -1, 0.049], "max": [1, 1, 1]}
    hanging = JELLY | {"position": [0, 0, 0.3], "velocity": [0, 0, 0], "pin": [pin], "mass": 1}
    charts = load_charts([("", Recording(run(hanging, FLOOR, duration=2)))])[""]
    assert curves(charts, "Pin")["jelly"][1:].mean() == pytest.approx(G, rel=0.05)


def test_a_comparison_gives_each_loaded_fixed_body_a_curve_for_each_variant():
    groups = load_charts([("slips", Recording(cube_on_slope(0.0))), ("holds", Recording(cube_on_slope(1.0)))])
    force = {name: values[-1] for name, values in curves(groups["floor"], "Contact force").items()}
    assert force == pytest.approx({"slips": G * np.cos(np.pi / 6), "holds": G}, rel=0.01)


def test_what_an_older_run_did_not_record_is_not_plotted():
    result = run(CUBE, FLOOR)
    result._store.table[1][..., [COLUMNS.index(name) for name in ADDED_COLUMNS]] = np.nan
    assert [chart.title for chart in load_charts([("", Recording(result))])[""]] == [
        "Contact force, averaged over each frame"
    ]


def test_thinning_keeps_a_peak_beside_frames_that_were_not_recorded():
    values = np.r_[np.full(505, np.nan), 0, 7, np.zeros(493)]
    times, kept = Curve("", np.arange(1000.0), values, "", ()).thinned(20)
    assert len(times) <= 22 and kept[times == 506] == 7
