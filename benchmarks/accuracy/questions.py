"""Each question runs scenes through `simulate(setup)`, and returns the size of the error in the answer.

`simulate` gives the times of the readings, and the centre of mass of each body at them: (readings, bodies, 3).
"""

from functools import partial

import numpy as np
from sides.cases import Box, _lattice_tetrahedra

from accuracy.setups import Setup, Solid

G = 9.81
CUBE = (0.1, 0.1, 0.1)


def _downhill(heading):
    return np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0])


def _tilted(degrees, heading=0):
    angle = np.radians(degrees)
    return tuple((G * (np.sin(angle) * _downhill(heading) - [0, 0, np.cos(angle)])).tolist())


def _resting(kind):
    """A cube, or a slab of 0.2 × 0.2 × 0.05 m."""
    if kind == "rigid":
        return {"boxes": [Box(CUBE, (0, 0, 0.05))]}
    points = 0.025 * (np.array(list(np.ndindex(9, 9, 3))) - [4, 4, 0])
    tetrahedra = _lattice_tetrahedra(points, np.arange(len(points)).reshape(9, 9, 3))
    return {"solid": Solid(points, tetrahedra, poisson=0.3, damping=0.002)}


def _travel(times, path, start):
    path = path[times > start - 1e-6]
    return np.linalg.norm(path - path[0], axis=1).max()


def creep(kind, simulate):
    times, centres = simulate(Setup(7, gravity=_tilted(20), **_resting(kind)))
    return _travel(times, centres[:, 0], 2)


def slide(kind, simulate):
    """Downhill is along no axis, which shows up a friction cone that is a pyramid."""
    times, centres = simulate(Setup(1.5, friction=0.3, gravity=_tilted(30, 30), **_resting(kind)))
    late = times > 0.5 - 1e-6
    measured = 2 * np.polyfit(times[late], centres[late, 0] @ _downhill(30), 2)[0]
    return abs(measured / (G * (0.5 - 0.3 * 0.75**0.5)) - 1)


def stop(simulate):
    way, distance = _downhill(30), 2**2 / (2 * 0.3 * G)
    _, centres = simulate(
        Setup(1.5, [Box((0.2, 0.15, 0.05), (0, 0, 0.025), velocity=(2 * way).tolist())], friction=0.3)
    )
    return np.linalg.norm((centres[-1, 0] - centres[0, 0] - distance * way)[:2]) / distance


def tip(simulate):
    """By bisection, to 0.001°. The error that it returns is the larger of those at the two ends."""
    exact = np.degrees(np.arctan(1 / 3))
    stands, falls = exact - 10.923, exact + 5.461  # so that no trial is at the exact angle
    for _ in range(14):
        slope = (stands + falls) / 2
        _, centres = simulate(Setup(3, [Box((0.1, 0.1, 0.3), (0, 0, 0.15))], friction=0.8, gravity=_tilted(slope)))
        stands, falls = (stands, slope) if centres[-1, 0, 2] < 0.1 else (slope, falls)
    return max(abs(stands - exact), abs(falls - exact))


def grasp(simulate):
    """The jaws are loose boxes that stand on the floor. Its friction can take up at most a quarter of their push."""
    jaws = [Box((0.04, 0.12, 0.2), (0.07 * way, 0, 0.1), force=(-3 * G * way, 0, 0)) for way in (-1, 1)]
    times, centres = simulate(Setup(7, [Box(CUBE, (0, 0, 0.1)), *jaws]))
    if centres[-1, 0, 2] < 0.055:
        raise FloatingPointError("drops it")
    return _travel(times, centres[:, 0] - centres[:, 1:].mean(1), 2)


def load(simulate):
    _, centres = simulate(Setup(2, [Box(CUBE, (0, 0, 0.05)), Box(CUBE, (0, 0, 0.15), density=1e5)]))
    if centres[-1, 1, 2] < 0.1:
        raise FloatingPointError("collapses")
    return abs(0.15 - centres[-1, 1, 2])


QUESTIONS = {
    "creep": (partial(creep, "rigid"), "rigid", "m"),
    "soft_creep": (partial(creep, "soft"), "soft", "m"),
    "slide": (partial(slide, "rigid"), "rigid", "%"),
    "soft_slide": (partial(slide, "soft"), "soft", "%"),
    "stop": (stop, "rigid", "%"),
    "tip": (tip, "rigid", "°"),
    "grasp": (grasp, "rigid", "m"),
    "load": (load, "rigid", "m"),
}
"""The function, the kind of its bodies, and the unit of its error."""
