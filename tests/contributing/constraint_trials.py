"""Run by test_examples.py, once the rope is there."""

import numpy as np
import pytest
from rigs import OPTIONS, G, ball, below, box, close, floor, run, scene, simulation

import tachphys
from tachphys.device.executors import Spread, WorkerPool
from tachphys.engine import Engine
from tachphys.model.bodies import build_bodies

HOOK = ball("hook", 0.01, (0, 0, 1), "fixed")


def bob(length, degrees=0.0, **keys):
    angle = np.radians(degrees)
    return ball("bob", 0.02, (length * np.sin(angle), 0, 1 - length * np.cos(angle)), rope=["hook", length], **keys)


def test_a_pendulum_has_its_period():
    result = run([bob(0.2, 5), HOOK], 1.2, fps=500)
    x = result.body("bob").position[:, 0]
    crossings = [
        np.interp(0, x[[k + 1, k]], result.time[[k + 1, k]]) for k in np.flatnonzero(np.diff(x < 0) & (x[1:] < 0))
    ]
    close(crossings[1] - crossings[0], 2 * np.pi * np.sqrt(0.2 / G) * (1 + np.radians(5) ** 2 / 16), 1e-3)


def test_tied_bodies_pass_through_each_other_and_a_slack_rope_does_nothing():
    table = box("table", (1, 1, 0.2), (0, 0, 0.5), "fixed")
    tied, loose = ball("tied", 0.02, (0, 0, 0.65), rope=["table", 5]), ball("loose", 0.02, (0.2, 0, 0.65))
    result = run([tied, loose, table, floor()], 0.5)
    close(result.body("tied").position[-1, 2], 0.02, 1e-3)
    close(result.body("loose").position[-1, 2], 0.62, 1e-3)


@pytest.mark.parametrize("executor", [None, WorkerPool(), Spread()], ids=repr)
def test_a_chain_hangs_its_weight_on_the_hook_beside_contacts(executor):
    if executor and OPTIONS["backend"] != "cpu":
        pytest.skip("these are forced on the CPU")
    names = ["hook", *(f"bead{k}" for k in range(6))]
    beads = [ball(names[k], 0.02, (0, 0, 1 - 0.1 * k), mass=k, rope=[names[k - 1], 0.1]) for k in range(1, 7)]
    count = [10, 10, 1] if executor else [1, 1, 1]  # a pool needs a scene that is worth sharing
    loose = ball("loose", 0.02, (1, 0, 0.03), repeat={"count": count, "spacing": [0.1] * 3})
    described = scene([*beads, loose, HOOK, floor()])
    engine = Engine(described, build_bodies(described), OPTIONS["backend"], executor=executor)
    last = [engine.advance() for _ in range(6)][-1]
    engine.close()
    close(-last.force[-2, 2], 21 * G, 1e-3)
    below(abs(last.position[5, 2] - 0.4), 1e-5)


def test_a_checkpoint_goes_on_bit_for_bit(tmp_path):
    def after_a_frame(running):
        running.step()
        return running.body("bob").position

    with simulation([bob(0.3, 40), HOOK]) as running:
        after_a_frame(running)
        running.save(tmp_path / "saved.npz")
        expected = after_a_frame(running)
    with simulation([bob(0.3, 40), HOOK]) as running:
        running.restore(tmp_path / "saved.npz")
        np.testing.assert_array_equal(after_a_frame(running), expected)


def test_implicit_steps_refuse_it_by_name():
    with pytest.raises(tachphys.InputError, match="a rope needs explicit steps, and this scene takes newmark"):
        run([bob(0.3), HOOK], 0.1, integrator="newmark")
