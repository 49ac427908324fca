"""Cutting surfaces along contours, against areas in closed form."""

import numpy as np
import pytest

from tachphys.viewer.bands import cut_at_integers


def areas(corners):
    """Signed, in the plane of the first two values."""
    return np.linalg.det(corners[:, 1:, :2] - corners[:, :1, :2]) / 2


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 0, 1)])
def test_a_right_triangle_is_cut_into_trapezia(order):
    pieces, bands = cut_at_integers(np.array([[[0.0, 0], [3, 0], [0, 3]]])[:, order], 0)
    np.testing.assert_allclose(np.bincount(bands, areas(pieces)), [2.5, 1.5, 0.5])


@pytest.mark.parametrize("step", [1e-6, 0.5, 1])
def test_pieces_lie_within_their_band_and_cover_their_triangle_facing_as_it_does(step):
    """Coarse steps put corners on contours, and level with each other."""
    for corners in np.random.default_rng(1).uniform(-3, 3, (200, 1, 3, 3)):
        corners[..., 2] = step * np.round(corners[..., 2] / step)
        pieces, bands = cut_at_integers(corners, 2)
        assert np.abs(pieces[..., 2] - bands[:, None] - 0.5).max() < 0.5 + 1e-9
        assert (areas(pieces) / areas(corners) > -1e-9).all()
        assert areas(pieces).sum() == pytest.approx(areas(corners)[0])
