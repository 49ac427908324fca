"""Random scenes, and the laws that each must obey. A seed and a family name the same scene on any machine."""

import warnings

import numpy as np
from rigs import G, ball, box, floor, rod, run, torus

import tachphys

FAMILIES = ("rigid", "mixed", "grains", "soft")
ROUND = ("sphere", "cylinder", "capsule", "torus")
ENERGY_GAIN, SINKING, MOMENTUM_ERROR = 0.01, 0.02, 1e-4
"""As shares of the energy and the momentum at the start, and of the scene's size."""
NUDGE, CALM, SAME_PLACE = 1e-3, 1e-2, 0.05
"""In sizes. A scene is calm until nudges have moved a body by CALM. So long, its twins must stay within SAME_PLACE."""


def _shape(random, name, shape, size):
    a, b, c = size * random.uniform(0.4, 1, 3)
    origin = (0, 0, 0)
    return {
        "box": box(name, (a, b, c), origin),
        "sphere": ball(name, a / 2, origin),
        "cylinder": rod(name, "cylinder", a / 2, b, origin),
        "capsule": rod(name, "capsule", a / 4, b / 2, origin),
        "torus": torus(name, origin, major=0.4 * a, minor=0.15 * a),
    }[shape]


def _mover(random, name, kind, shape, size):
    keys = {"density": 10 ** random.uniform(2.7, 3.7), "friction": random.choice([0, 0.2, 0.5, 1]).item()}
    keys |= {"rotation": random.uniform(-180, 180, 3).tolist()}
    if kind == "soft":
        keys |= {
            "kind": kind,
            "young": keys["density"] * G * size * 10 ** random.uniform(2.3, 3),
            "resolution": size / 3,
        }
    else:
        keys["restitution"] = random.choice([0, 0, 0.4, 0.9]).item()
    if kind == "particles":
        return box(name, 0.7 * size, (0, 0, 0), kind, radius=0.11 * size, **keys)
    return (
        _shape(random, name, shape, size)
        | keys
        | {"angular_velocity": (random.normal(size=3) * np.sqrt(G / size)).tolist()}
    )


class RandomScene:
    def __init__(self, family, seed):
        random = np.random.default_rng([FAMILIES.index(family), seed])
        self.family, self.size = family, 10 ** random.uniform(-3, 1)
        solids = [("rigid", "box"), ("rigid", random.choice(ROUND))]
        soft, grains = ("soft", random.choice(["box", "sphere"])), ("particles", "box")
        kinds = {
            "rigid": solids + [("rigid", random.choice(["box", *ROUND])) for _ in range(random.integers(3))],
            "mixed": [*solids, soft, grains],
            "grains": [grains, grains],
            "soft": [soft, ("soft", "box")],
        }[family]
        self.bodies, self.speed = [], np.sqrt(G * self.size)
        for k, place in enumerate(random.permutation(len(kinds))):
            mover = _mover(random, f"body{k}", *kinds[k], self.size)
            mover["position"] = (self.size * np.array([*random.uniform(-0.6, 0.6, 2), 1 + 1.8 * place])).tolist()
            mover["velocity"] = (
                self.speed * random.normal(size=3) * [0.3, 0.3, 1] - [0, 0, self.speed * place]
            ).tolist()
            self.bodies.append(mover)
        duration = 5 * self.size / self.speed
        contact = random.choice(["portable", "impulse"]).item() if family == "rigid" else "portable"
        self.settings = {"duration": duration, "fps": 25 / duration, "contact": contact}
        self.warnings = []

    def run(self, bodies, **settings):
        with warnings.catch_warnings(record=True, action="always", category=tachphys.TachphysWarning) as caught:
            result = run(bodies, **self.settings | settings)
        self.warnings += [str(each.message) for each in caught if each.category is tachphys.TachphysWarning]
        return result

    def paths(self, bodies):
        """(frames, bodies, 3), in sizes."""
        result = self.run([*bodies, floor()])
        return np.stack([result.body(each["name"]).position for each in self.bodies], 1) / self.size


def _mirrored(each):
    """In the plane y = 0."""
    flips = {"position": [1, -1, 1], "velocity": [1, -1, 1], "rotation": [-1, 1, -1], "angular_velocity": [-1, 1, -1]}
    return each | {key: np.multiply(each[key], flip).tolist() for key, flip in flips.items()}


def _nudged(each, random, size):
    turn = np.degrees(NUDGE) * random.normal(size=3)
    shift = NUDGE * size * random.normal(size=3)
    return each | {"position": (each["position"] + shift).tolist(), "rotation": (each["rotation"] + turn).tolist()}


def _twins(scene):
    """How far each twin strays from the scene while that is calm."""
    random, paths = np.random.default_rng(0), scene.paths(scene.bodies)
    nudged = [scene.paths([_nudged(each, random, scene.size) for each in scene.bodies]) for _ in range(3)]
    calm = np.maximum.accumulate(np.abs(nudged - paths).max((0, 2, 3))) < CALM
    far = [box(f"far{k}", scene.size, np.array([40 + 3 * k, 0, 0.5]) * scene.size) for k in range(5)]
    twins = {
        "mirrored": scene.paths([_mirrored(each) for each in scene.bodies]) * [1, -1, 1],
        "reordered": scene.paths(scene.bodies[::-1]),
        "joined by far bodies": scene.paths(far + scene.bodies),
    }
    return {name: (np.abs(twin - paths)[calm].max(initial=0), SAME_PLACE) for name, twin in twins.items()}


def measure(scene):
    """Each law's error and its limit, by name."""
    result = scene.run([*scene.bodies, floor()], frames=True)
    seen = result.all_bodies
    energy = (seen.kinetic + seen.potential + seen.elastic).sum(1)
    lowest = min(result.fields(k).points[:, 2].min() for k in range(len(result.time)))
    errors = {
        "energy": ((energy - np.minimum.accumulate(energy)).max() / energy[0], ENERGY_GAIN),
        "floor": (-lowest / scene.size, SINKING),
    }
    # The floor stays, far below, so that no other kernels are needed.
    free = scene.run([*scene.bodies, floor(position=(0, 0, -100 * scene.size))], gravity=[0, 0, 0])
    masses = np.array([each["mass"] or 0 for each in free.summary["bodies"]])
    momenta = masses[:, None] * free.all_bodies.velocity
    errors["momentum"] = np.abs(momenta.sum(1) - momenta[0].sum(0)).max() / np.abs(momenta[0]).sum(), MOMENTUM_ERROR
    return errors | (_twins(scene) if scene.family == "rigid" else {})


def broken(errors):
    return {law: error for law, (error, limit) in errors.items() if not error < limit}
