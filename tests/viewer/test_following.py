"""The live view keeps its bodies in the picture. No browser is attached: events are handed to the view directly."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest
from viewing import CUBE, FLOOR

from tachphys import Scene

pytest.importorskip("viser", reason="the view extra is not installed")

from tachphys.viewer.display import SHOWN_SIZE
from tachphys.viewer.live import LiveView
from tachphys.viewer.server import serving
from tachphys.viewer.steering import Steering

pytestmark = pytest.mark.slow

BELT = {"name": "belt", "kind": "fixed", "shape": {"type": "box", "size": [3, 0.3, 0.04]}, "position": [1.3, 0, -0.02]}


@contextlib.contextmanager
def live(*bodies, **simulation):
    scene = Scene(bodies=list(bodies), simulation={"duration": 1, "fps": 20, **simulation})
    with Steering(scene, "cpu", "single", None) as steering, serving("127.0.0.1", 0, lambda _: None) as server:
        yield LiveView(server, steering, pytest.fail)


def play(view, frames):
    """(frames, bodies): how far each is from the middle of the picture, whose half height is 0.62."""
    distances = []
    for _ in range(frames):
        view._step()
        view._show()
        places = view._steering.readings(fields=False, contacts=False).snapshot.position
        distances.append(np.linalg.norm(view._display.placement.shown(places), axis=1) / SHOWN_SIZE)
    return np.array(distances)


def drag(view, phase):
    event = SimpleNamespace(phase=phase, instance_index=0, start_position=(0, 0, 0), end_position=(0, 0, 0.3))
    view._drag(view._display.nodes[0], event)


def test_the_camera_stands_still_for_a_drag_and_follows_again_after_it_or_a_reset():
    with live(CUBE | {"friction": 0.1}, FLOOR, slope=30) as view:
        play(view, 2)
        before = view._display.placement.origin
        drag(view, "start")
        play(view, 10)
        assert np.array_equal(view._display.placement.origin, before)
        drag(view, "end")
        assert play(view, 40)[-1, 0] < 0.01
        drag(view, "start")
        view._reset()
        assert play(view, 40)[:, 0].max() < 0.01
        assert view._looks.follow.value


def test_a_body_on_a_belt_is_followed_until_it_drops_off_the_end():
    with live(CUBE | {"friction": 1}, BELT | {"surface_velocity": [1, 0, 0]}) as view:
        assert not view._looks.follow.value
        assert play(view, 50)[:, 0].max() < 0.62
        assert play(view, 40)[-1, 0] > 5
        np.testing.assert_allclose(view._display.placement.origin, [2.8, 0, 0], atol=0.5)
        view._reset()
        assert not view._looks.follow.value

        view._looks._choose_follow()
        assert play(view, 30)[-1, 0] > 2


def test_of_two_bodies_that_part_one_stays_in_the_picture():
    other = CUBE | {"name": "other", "position": [0.2, 0, 0.05], "velocity": [2, 0, 0]}
    with live(CUBE, other, FLOOR | {"friction": 0}) as view:
        distances = play(view, 60)[-1, :2]
        assert distances.min() < 0.62 and distances.max() > 2
