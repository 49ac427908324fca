"""Colliders that exclude each other pass through each other, and still meet everything else."""

import pytest
from rigs import below, box, floor, run

from tachphys.validation.bodies import block, grain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("rigid", {}),
        ("soft", {}),
        ("particles", {}),
        ("soft", {"integrator": "backward-euler"}),
        ("rigid", {"contact": "barrier"}),
    ],
    ids=str,
)
def test_an_excluded_body_falls_through_a_shelf_that_holds_its_twin(kind, settings):
    twins = [
        grain(name, 0.02, (x, 0, 0.051)) if kind == "particles" else block(name, kind, 0.04, (x, 0, 0.051), 0.04)
        for name, x in (("through", -0.1), ("held", 0.1))
    ]
    bodies = [*twins, box("shelf", (0.4, 0.2, 0.02), (0, 0, 0.02), "fixed"), floor()]
    result = run(bodies, 0.4, pairs=[{"bodies": ["through", "shelf"], "collide": False}], **settings)
    below(abs(result.body("through").position[-1, 2] - 0.02), 1e-3)
    below(abs(result.body("held").position[-1, 2] - 0.05), 1e-3)
