"""Scenes with the features of the shipped `jaw_gripper`, so that one compiled program runs them all."""

import rigs

import tachphys

_PIN = {"min": [-1, -1, -1], "max": [1, 1, 1], "body": "sign"}
_BYSTANDERS = [
    rigs.box("post", 0.1, (9, 0, 1), "fixed"),
    rigs.ball("sign", 0.1, (9, 0, 2)),
    rigs.box("badge", 0.1, (9, 0, 3), "soft", young=1e4, resolution=0.1, pin=[_PIN]),
]
_THEIR_JOINT = {"name": "nail", "type": "weld", "parent": "post", "child": "sign"}


def scene(bodies, joints, duration, floor=-9, solver=None, **simulation):
    return tachphys.Scene(
        simulation={"duration": duration} | simulation,
        solver=solver or {},
        bodies=[*bodies, *_BYSTANDERS, rigs.floor(position=(0, 0, floor))],
        joints=[*joints, _THEIR_JOINT],
    )


def run(bodies, joints, duration, frames=False, **settings):
    result = tachphys.run(scene(bodies, joints, duration, **settings), frames=frames, **rigs.OPTIONS)
    assert result.summary["unconverged_steps"] == 0
    return result
