"""Bodies, scenes and measurements that the physics tests share."""

import numpy as np
from scipy.spatial.transform import Rotation

import tachphys

G = 9.81
OPTIONS = {"backend": "cpu"}


def body(name, kind, shape, position=(0, 0, 0), **keys):
    return dict(name=name, kind=kind, shape=shape, position=np.asarray(position, float).tolist(), **keys)


def floor(name="floor", position=(0, 0, 0), **keys):
    return body(name, "fixed", {"type": "plane"}, position, **keys)


def box(name, size, position, kind="rigid", **keys):
    return body(name, kind, {"type": "box", "size": (np.ones(3) * size).tolist()}, position, **keys)


def ball(name, radius, position, kind="rigid", **keys):
    return body(name, kind, {"type": "sphere", "radius": radius}, position, **keys)


def rod(name, shape, radius, height, position, kind="rigid", **keys):
    return body(name, kind, {"type": shape, "radius": radius, "height": height}, position, **keys)


def torus(name, position, kind="rigid", major=0.1, minor=0.04, **keys):
    return body(name, kind, {"type": "torus", "major_radius": major, "minor_radius": minor}, position, **keys)


def cube(**keys):
    return box("cube", 0.1, keys.pop("position", (0, 0, 0.05)), **keys)


def slab(**keys):
    keys = {"young": 1e5, "damping": {"stiffness": 0.002}} | keys
    keys = {key: value for key, value in keys.items() if value is not None}
    return box("slab", (0.2, 0.2, 0.05), keys.pop("position", (0, 0, 0.025)), "soft", **keys)


def scene(bodies, duration=1.0, **simulation):
    return tachphys.Scene(simulation=dict(duration=duration, **simulation), bodies=bodies)


def run(bodies, duration, *, frames=False, precision="single", **simulation):
    return tachphys.run(scene(bodies, duration, **simulation), frames=frames, precision=precision, **OPTIONS)


def simulation(bodies, **settings):
    return tachphys.Simulation(scene(bodies, **settings), **OPTIONS)


def on_slope(bodies, degrees, *, tilt="gravity", heading=0.0, away=0.0):
    """Put bodies that stand on z = 0 on a slope. Returns them with the floor, the gravity and the way downhill.

    They stand `away` metres from the origin of the floor, which passes through the world's origin.
    """
    turn = Rotation.from_euler("yz", [degrees, heading], degrees=True)
    heading_only = Rotation.from_euler("z", heading, degrees=True)
    frame = turn if tilt == "plane" else heading_only
    gravity = (
        [0, 0, -G]
        if tilt == "plane"
        else heading_only.apply(Rotation.from_euler("y", -degrees, degrees=True).apply([0, 0, -G]))
    )
    placed = []
    for each in [*bodies, floor()]:
        each = dict(each)
        own = Rotation.from_euler("xyz", each.pop("rotation", [0, 0, 0]), degrees=True)
        offset = away * np.array([0.6, 0.8, 0]) * (each["name"] != "floor")
        each["position"] = frame.apply(each["position"] + offset).tolist()
        each["orientation"] = (frame * own).as_quat(scalar_first=True).tolist()
        if "velocity" in each:
            each["velocity"] = frame.apply(each["velocity"]).tolist()
        placed.append(each)
    return placed, list(gravity), frame.apply([1, 0, 0])


def coulomb(degrees, friction):
    return G * (np.sin(np.radians(degrees)) - friction * np.cos(np.radians(degrees)))


def acceleration(result, name, start=0.5, end=1.5):
    window = (result.time > start - 1e-9) & (result.time < end + 1e-9)
    return 2 * np.polyfit(result.time[window], result.body(name).position[window], 2)[0]


def drift(result, name, start, relative_to=None):
    """The furthest that a body gets from where it was at `start`."""
    position = result.body(name).position
    if relative_to:
        position = position - result.body(relative_to).position
    position = position[result.time > start - 1e-9]
    return np.linalg.norm(position - position[0], axis=1).max()


def energy(result):
    bodies = result.all_bodies
    return (bodies.kinetic + bodies.potential + bodies.elastic).sum(1)


def rotations(result, name):
    return Rotation.from_quat(result.body(name).orientation, scalar_first=True)


def tilt(result, name):
    """In degrees, of the body's z axis from where it began."""
    axes = rotations(result, name).apply([0, 0, 1])
    return np.degrees(np.arccos(np.clip(axes @ axes[0], -1, 1)))


def described(result, name):
    return next(entry for entry in result.summary["bodies"] if entry["name"] == name)


def spin_momentum(result, name):
    """Of a rigid body about its centre, in world axes."""
    turns = rotations(result, name)
    return turns.apply(
        turns.inv().apply(result.body(name).angular_velocity) @ np.array(described(result, name)["inertia"])
    )


def peaks(heights):
    return heights[1:-1][(heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])]


def below(value, limit):
    """Asserts, and prints the figure for `pytest -s`."""
    print(f"[{value:.3g} < {limit:.3g}]", end=" ")
    assert value < limit


def close(value, expected, share):
    below(abs(value / expected - 1), share)
