"""Tetrahedra are put in an order of the engine's own, which nothing that is read back may show."""

import numpy as np
from rigs import OPTIONS, box, scene

from tachphys.core.positions import join, split
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies

YOUNG, POISSON = 1e4, 0.3


def test_each_element_reports_its_own_stress_and_a_body_their_energy():
    """Against Smith's energy in NumPy, from a squeeze to a threefold stretch."""
    keys = {"young": YOUNG, "poisson": POISSON, "resolution": 0.02, "self_contact": False}
    described = scene([box("cube", 0.1, (0, 0, 0), "soft", **keys)], gravity=[0, 0, 0])
    (body,) = build_bodies(described)
    engine = Engine(described, [body], **OPTIONS)
    node, cell_size = engine._arena.read("node"), engine._layout.cell_size
    rest = join(node.cell, node.offset, cell_size)
    points = rest * np.exp(9 * rest[:, [1, 2, 0]] + 4 * rest)
    cell, offset = split(points, cell_size)
    engine._arena.write("node", cell=cell, offset=offset)
    von_mises, elastic = engine.fields().von_mises, engine.frame.elastic[0]
    engine.close()

    corners = body.mesh.tetrahedra
    before, after = (np.swapaxes(each[corners[:, 1:]] - each[corners[:, :1]], 1, 2) for each in (rest, points))
    deformation = after @ np.linalg.inv(before)
    shear, lame = YOUNG / (2 + 2 * POISSON), YOUNG * POISSON / ((1 + POISSON) * (1 - 2 * POISSON))
    stretch, volume = (deformation**2).sum((1, 2)), np.linalg.det(deformation)
    assert len(corners) > 512 and stretch.min() < 1 and stretch.max() > 12
    density = 2 / 3 * shear * (stretch - 3 - np.log((stretch + 1) / 4)) - shear * (volume - 1)
    density += (lame + 5 / 6 * shear) / 2 * (volume - 1) ** 2
    np.testing.assert_allclose(elastic, density @ np.linalg.det(before) / 6, rtol=1e-5)
    squares = np.linalg.svd(deformation, compute_uv=False) ** 2
    spread = np.sqrt(((squares - np.roll(squares, 1, 1)) ** 2).sum(1) / 2)
    np.testing.assert_allclose(von_mises, 4 / 3 * shear * stretch / (stretch + 1) * spread / abs(volume), rtol=1e-3)
