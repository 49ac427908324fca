"""A few scenes against closed forms, with kernels compiled by Quadrants. They need TACHPHYS_COMPILER=quadrants.

Compiling is most of the cost, so there is one for each way in which the CPU runs a scene.
"""

import numpy as np
import pytest
from rigs import G, acceleration, close, coulomb, cube, floor, run, scene, slab

import tachphys
from tachphys.device.compiler import compiler

pytestmark = pytest.mark.skipif(compiler() != "quadrants", reason="TACHPHYS_COMPILER is not quadrants")


def test_columns_of_cubes_bear_their_weight_in_a_pool_of_threads():
    result = run([cube(repeat={"count": [6, 6, 3], "spacing": [0.15, 0.15, 0.1]}), floor()], 0.3)
    close(-result.body("floor").force[-1, 2], 6 * 6 * 3 * G, 0.001)


def test_a_soft_slab_slides_by_coulombs_law():
    result = run([slab(friction=0.3, self_contact=False), floor()], 1.5, slope=30)
    close(acceleration(result, "slab")[0], coulomb(30, 0.3), 0.001)


def test_a_batch_of_cubes_sticks_or_slides_by_coulombs_law():
    frictions = [0.1, 0.3, 0.5, 0.7]
    swept = tachphys.sweep(scene([cube(), floor()], 0.5, slope=30), {"cube.friction": frictions}, backend="cpu")
    expected = [0.5 * max(coulomb(30, friction), 0) for friction in frictions]
    np.testing.assert_allclose(swept.body("cube").velocity[:, 0], expected, rtol=0.001, atol=1e-6)
