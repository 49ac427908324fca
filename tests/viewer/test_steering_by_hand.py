"""What the live view's controls do to tilt_table, against Coulomb's law."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tachphys import Scene
from tachphys.model.records import SLIDING, STUCK
from tachphys.viewer.steering import Steering


@pytest.fixture(params=["impulse", "portable"])
def steering(request):
    with Steering(Scene.load("tilt_table", {"simulation.contact": request.param}), "cpu", "single", None) as opened:
        yield opened


def play(steering, seconds):
    for _ in range(round(steering.scene.simulation.fps * seconds)):
        steering.step()


def block_on_table(steering):
    block, table = steering.simulation.body("block"), steering.simulation.body("table")
    return Rotation.from_quat(table.orientation, scalar_first=True).inv().apply(block.position - table.position)


def test_the_block_slides_only_past_the_friction_angle_and_reset_puts_it_back(steering):
    assert steering.scene_coefficients() == pytest.approx((0.5, 0.35, 0.5))
    start, friction_angle = block_on_table(steering), np.degrees(np.arctan(0.5))
    steering.tilt_target = np.array([0, friction_angle - 0.5])
    play(steering, 3)
    np.testing.assert_allclose(block_on_table(steering), start, atol=1e-3)
    readings = steering.readings(fields=False, contacts=True)
    assert readings.contact[0] == STUCK
    weight = 9.81 * sum(steering.simulation.body(name).mass for name in ("block", "ball"))
    np.testing.assert_allclose(readings.forces.sum(axis=0), [0, 0, weight], atol=0.02 * weight)

    steering.tilt_target = np.array([0, friction_angle + 0.5])
    play(steering, 0.9)
    assert steering.readings(fields=False, contacts=True).contact[0] == SLIDING
    play(steering, 2)
    assert block_on_table(steering)[0] == pytest.approx(0.5 - 0.06, abs=0.005)

    steering.reset()
    assert steering.simulation.time == 0
    np.testing.assert_allclose(block_on_table(steering), start, atol=1e-6)


def test_lowering_friction_acts_in_the_next_frame_and_outlasts_a_change_of_model(steering):
    steering.tilt_target = np.array([-15.0, 0])
    play(steering, 3)
    steering.set_friction(0.1, 0.1)
    play(steering, 0.1)
    expected = 0.1 * 9.81 * (np.sin(np.radians(15)) - 0.1 * np.cos(np.radians(15)))
    assert np.linalg.norm(steering.simulation.body("block").velocity) == pytest.approx(expected, rel=0.05)

    other = ({"impulse", "portable"} - {steering.scene.simulation.contact}).pop()
    steering.reset(other)
    assert steering.simulation.scene.simulation.contact == other
    steering.tilt_target = np.array([0, 15.0])
    play(steering, 1.5)
    assert block_on_table(steering)[0] > 0


def test_restitution_sets_the_height_of_the_next_bounce(steering):
    steering.set_restitution(0.9)
    play(steering, 0.25)
    heights = [(steering.step(), steering.simulation.body("ball").position[2] - 0.05)[1] for _ in range(10)]
    assert max(heights) == pytest.approx(0.2 * 0.9**2, rel=0.04)


def test_a_dragged_body_comes_to_the_pointer_and_falls_when_let_go(steering):
    block = steering.simulation.body("block")
    steering.pull(0, block.position + np.array([0, 0, 0.03]), np.array([0.2, -0.2, 0.33]))
    play(steering, 1.5)
    np.testing.assert_allclose(block.position, [0.2, -0.2, 0.3], atol=1e-3)
    steering.release()
    play(steering, 0.1)
    assert block.velocity[2] == pytest.approx(-0.981, rel=0.01)
