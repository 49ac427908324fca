"""The labels along a sweep's axes."""

import numpy as np
import pytest

from tachphys.pictures.ticks import round_ticks, rounded, what_differs


@pytest.mark.parametrize("count", [8, 12, 50])
def test_a_range_gets_round_ticks_where_those_values_lie(count):
    places, texts = round_ticks([f"{value:.12g}" for value in np.linspace(0, 30, count)])
    assert texts == ["0", "5", "10", "15", "20", "25", "30"]
    np.testing.assert_allclose(places, np.linspace(0, count - 1, 7))


def test_a_few_typed_values_are_kept_and_long_ones_rounded_until_they_differ():
    assert round_ticks(["0.125", "0.25", "0.375"]) is None
    assert round_ticks(["0", "3.33333333333", "6.66666666667", "10"])[1] == ["0", "2", "4", "6", "8", "10"]
    assert rounded(["1e5", "12.8571428571", "inf", "0.125", "12345.678"]) == ["1e5", "12.9", "inf", "0.125", "12300"]
    assert rounded(["1.000011", "1.000022"]) == ["1.00001", "1.00002"]


@pytest.mark.parametrize(
    ("labels", "values", "form"),
    [
        (["[0,0,-1.5]", "[0, 0.0, 2e-3]"], ["-1.5", "2e-3"], "[0, 0, z]"),
        (["[1,5,0.33333333]", "[2,5,0]"], ["1, 0.333", "2, 0"], "[x, 5, z]"),
        (["{static=0.5,kinetic=0.3}", "{static=inf,kinetic=0.3}"], ["0.5", "inf"], "{static=a, kinetic=0.3}"),
        (["parts/long/cap1.stl", "parts/long/cap2.stl"], ["cap1.stl", "cap2.stl"], ""),
        (["[1,2]", "[1,2,3]"], ["[1,2]", "[1,2,3]"], ""),
    ],
)
def test_labels_keep_only_what_differs(labels, values, form):
    assert what_differs(labels) == (values, form)
