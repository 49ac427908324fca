"""Bodies that touch nothing."""

from collections.abc import Iterator

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import ORIGIN, WEIGHTLESS, G, ball, box, slab
from tachphys.validation.checks import above, near, nil
from tachphys.validation.readings import change, drift, energy, rotations, spin_momentum
from tachphys.validation.trial import EXTRA, SMALL, USUAL, Checks, Trial, case


@case
def free_flight() -> Iterator[Trial]:
    """A thrown brick follows a parabola and keeps its angular momentum; spun about its middle axis, it turns over."""

    def judge(result: Result) -> Checks:
        momentum = spin_momentum(result, "brick")
        miss = np.abs(result.body("brick").position[-1] - [2, 0, 6 - 2 * G]).max()
        yield nil("miss of the parabola", miss, 1e-3, "m")
        yield nil("change of angular momentum", change(momentum) / np.linalg.norm(momentum[0]), 5e-3)
        yield nil("change of energy", np.ptp(energy(result)) / energy(result)[0], 1e-3)
        yield above("reversal of the axis", -rotations(result, "brick").apply([0, 1, 0])[:, 1].min(), 0.9)

    brick = box("brick", (0.05, 0.1, 0.2), ORIGIN, velocity=[1, 0, 3], angular_velocity=[0.3, 15, 0.2])
    yield Trial("brick", judge, [brick], 2, tier=SMALL)


@case
def torque() -> Iterator[Trial]:
    """A torque spins a sphere up at τ / I."""

    def judge(result: Result) -> Checks:
        x, y, z = result.body("ball").angular_velocity[-1]
        yield near("spin about x", x, 0.01 / 0.008, 1e-3, "rad/s")
        yield nil("spin about y", y, 1e-5, "rad/s")
        yield near("spin about z", z, 0.02 / 0.008, 1e-3, "rad/s")

    yield Trial(
        "sphere", judge, [ball("ball", 0.1, ORIGIN, mass=2, torque=[0.01, 0, 0.02])], 1, tier=SMALL, **WEIGHTLESS
    )


@case
def soft_spin() -> Iterator[Trial]:
    """A free soft body keeps its angular momentum. A rigid motion neither strains it nor is damped."""

    def keeps_momentum(result: Result) -> Checks:
        tetrahedra, rest = result.topology.tetrahedra, result.fields(0).points
        volumes = np.linalg.det(rest[tetrahedra[:, 1:]] - rest[tetrahedra[:, :1]])
        masses = np.bincount(tetrahedra.ravel(), np.repeat(volumes, 4))
        first, last = (masses @ np.cross(fields.points, fields.velocity) for fields in map(result.fields, (0, -1)))
        yield nil("change of angular momentum", np.linalg.norm(last - first) / np.linalg.norm(first), 5e-3)

    def keeps_energy(result: Result) -> Checks:
        kinetic = result.body("slab").kinetic
        yield nil("change of kinetic energy", kinetic[-1] / kinetic[30] - 1, 1e-4)

    def rests(result: Result) -> Checks:
        yield nil("elastic energy", result.body("slab").elastic.max(), 1e-9, "J")
        yield nil("drift", drift(result, "slab", 0), 1e-7, "m")

    for material in ("neo-hookean", "corotated"):
        for damping in (0, 0.002):
            keys = {"damping": {"stiffness": damping}, "material": material, "resolution": 0.05}
            tier = USUAL if damping and material == "neo-hookean" else EXTRA
            name, tumbling = f"{material}, damping {damping}", slab(angular_velocity=[3, 5, 8], **keys)
            yield Trial(name, keeps_momentum, [tumbling], 2, tier=tier, frames=True, **WEIGHTLESS)
    spinning = slab(angular_velocity=[0, 0, 10], young=1e6, resolution=0.05)
    yield Trial("steady spin", keeps_energy, [spinning], 2, tier=EXTRA, **WEIGHTLESS)
    turned = slab(rotation=[31, -70, 115], position=(10, -4, 2))
    yield Trial("turned, at rest", rests, [turned], 0.2, tier=EXTRA, **WEIGHTLESS)


@case
def terminal_speed() -> Iterator[Trial]:
    """Under mass damping α a body ends up falling at g / α."""

    def judge(result: Result) -> Checks:
        yield near("speed", -result.body("cube").velocity[-1, 2], G / 20, 1e-4, "m/s")

    falling = box("cube", 0.1, ORIGIN, "soft", young=1e4, resolution=0.05, damping={"mass": 20})
    yield Trial("soft cube", judge, [falling], 1, tier=USUAL)
