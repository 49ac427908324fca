"""Soft bodies strained further than any closed form reaches."""

import numpy as np
import pytest
from rigs import OPTIONS, below, box, energy, run, scene

from tachphys.core.positions import join, split
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies

MATERIALS = ["neo-hookean", "corotated"]
WEIGHTLESS = {"gravity": [0, 0, 0]}


@pytest.mark.parametrize("material", MATERIALS)
def test_a_body_stretched_far_stays_stable(material):
    top = {"min": [-1, -1, 0.0999], "max": [1, 1, 1]}
    keys = {"young": 2e3, "poisson": 0.45, "material": material, "resolution": 0.025, "pin": [top]}
    result = run([box("bar", (0.05, 0.05, 0.2), (0, 0, 0), "soft", **keys)], 2)
    below(result.body("bar").position[:, 2].min(), -0.05)
    below((energy(result) - energy(result)[0]).max(), 1e-3)


@pytest.mark.parametrize("material", MATERIALS)
def test_an_inverted_body_turns_itself_right_way_out(material):
    keys = {"young": 1e4, "material": material, "resolution": 0.05, "damping": {"mass": 20}, "self_contact": False}
    described = scene([box("cube", 0.1, (0, 0, 0), "soft", **keys)], **WEIGHTLESS)
    (body,) = build_bodies(described)
    engine = Engine(described, [body], **OPTIONS)
    engine.compile()
    node, cell_size = engine._arena.read("node"), engine._layout.cell_size
    cell, offset = split(join(node.cell, node.offset, cell_size) * [1, 1, -0.3], cell_size)
    engine._arena.write("node", cell=cell, offset=offset)
    for _ in range(90):
        engine.advance()
    now, rest = (points[body.mesh.tetrahedra] for points in (engine.fields().points, body.mesh.points))
    engine.close()
    np.testing.assert_allclose(*(np.linalg.det(corners[:, 1:] - corners[:, :1]) for corners in (now, rest)), rtol=0.01)
