"""Parts, and scenes that all compile to the same kernels."""

import itertools

import numpy as np
import rigs

from tachphys.geometry.hulls import convex_hull
from tachphys.geometry.writing import write_mesh


def brick(size, position=(0, 0, 0), **keys):
    return {"shape": {"type": "box", "size": np.multiply(size, [1, 1, 1]).tolist()}, "position": position, **keys}


def sphere(radius, position=(0, 0, 0), **keys):
    return {"shape": {"type": "sphere", "radius": radius}, "position": position, **keys}


def compound(name, parts, position=(0, 0, 0), kind="rigid", **keys):
    return {"name": name, "kind": kind, "parts": parts, "position": position, **keys}


def hull(path, points, **keys):
    write_mesh(convex_hull(np.array(points, float)), path)
    return {"mesh": path, "convex": True, **keys}


def box_corners(size):
    return np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size


class Stage:
    """Adds bodies far above a scene that use every feature of parts, so that each test need not compile its own."""

    def __init__(self, folder):
        self.folder = folder
        far = [hull(folder / "far.obj", box_corners(1.0)), brick(1.0, (1, 0, 0))]
        self._bodies = [compound("far", far, (0, 0, 100), "fixed"), compound("farther", far, (0, 0, 110), "fixed")]
        self._pairs = [{"bodies": ["far", "farther"], "friction": 1, "collide": False}]

    def scene(self, bodies, duration=1.0, pairs=(), **settings):
        return rigs.scene([*bodies, *self._bodies], duration, [*pairs, *self._pairs], **settings)

    def run(self, bodies, duration, pairs=(), **settings):
        return rigs.run([*bodies, *self._bodies], duration, pairs=[*pairs, *self._pairs], **settings)

    def simulation(self, bodies, pairs=(), **settings):
        return rigs.simulation([*bodies, *self._bodies], pairs=[*pairs, *self._pairs], **settings)
