"""One short scene with every kind of row, which is cheap enough for a software driver."""

import numpy as np
import pytest
import rigs
from mechanisms import four_bar, jaws, joint, run, scene
from rigs import G, below, box, close

from tachphys.device.executors import Spread, WorkerPool
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies


def workshop():
    """A grip that slips, a linkage, and a cart that friction and a limit hold."""
    grip, linkage = jaws(0.8, geared=True), four_bar(a={"motor": {"velocity": 5, "max_force": 50}})
    for body in linkage[0]:
        body["position"][1] += 1
    rail = joint("rail", "slider", "cart", axis=[0, 0, 1], friction=4, limits=[-1e-4, 1])
    return [*grip[0], *linkage[0], box("cart", 0.1, (1, 0, 0), mass=1)], [*grip[1], *linkage[1], rail]


@pytest.mark.small
def test_rows_of_every_kind_hold():
    result = run(*workshop(), 0.02, fps=100)
    close(-result.body("part").velocity[-1, 2], 0.2 * G * 0.02, 5e-3)
    close(result.joint("a").position[-1], 5 * 0.02, 1e-4)
    below(abs(result.joint("rail").position[-1] + 1e-4), 1e-6)
    close(result.joint("rail").force[-1, 2], G, 1e-4)


@pytest.mark.long
@pytest.mark.parametrize("executor", [WorkerPool(), Spread()], ids=["partitions", "colours"])
def test_threads_share_mechanisms_and_get_the_same_bits(executor):
    # A pool has no workers in a small scene.
    crowd = box("crowd", 0.1, (0, 5, 0), repeat={"count": [20, 20, 1], "spacing": [0.2, 0.2, 0]})
    bodies, joints = workshop()
    described = scene([*bodies, crowd], joints, 0.1)

    def end(threads):
        engine = Engine(described, build_bodies(described), rigs.OPTIONS["backend"], "single", threads, executor)
        frames = [engine.advance() for _ in range(6)]
        engine.close()
        return frames[-1]

    one, two = end(1), end(2)
    close(-one.velocity[0, 2], 0.2 * G * 0.1, 5e-3)
    np.testing.assert_array_equal(one.position, two.position)
