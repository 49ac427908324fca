"""Fixed bodies that are steered from Python, and what they drag along."""

import numpy as np
import pytest
from rigs import box, close, cube, simulation, slab


@pytest.mark.parametrize("load", [cube(), slab()], ids=["rigid", "soft"])
def test_move_to_drags_by_friction(load):
    with simulation([load, box("belt", (4, 1, 0.1), (0, 0, -0.05), "fixed")]) as sim:
        for frame in range(1, 61):
            sim.body("belt").move_to(position=(0.5 * (frame / 60) ** 2, 0, -0.05))
            sim.step()
        np.testing.assert_allclose(sim.body("belt").position, [0.5, 0, -0.05], atol=1e-9)
        close(sim.body(load["name"]).position[0], 0.5, 0.01)
