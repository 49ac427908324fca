"""Will it stick or slide? Bodies on a plane, against Coulomb's law."""

from collections.abc import Iterator

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import G, Keys, box, cube, floor, grain, on_slope, slab
from tachphys.validation.checks import near, nil, no_creep, no_overlap, slides_at
from tachphys.validation.readings import acceleration, drift
from tachphys.validation.trial import EXTRA, SMALL, USUAL, Checks, Tier, Trial, case

_TILTED: Keys = {"tilt": "plane"}
_FAR: Keys = {"tilt": "plane", "heading": 200, "away": 10}
_ELSEWHERE: Keys = {"tilt": "plane", "heading": 61, "away": 3}
_PLACES: list[tuple[str, Keys, Tier]] = [
    ("tilted gravity", {}, SMALL),
    ("tilted plane", {"tilt": "plane", "heading": 37}, EXTRA),
    ("tilted plane, 10 m out", _FAR, USUAL),
    ("tilted gravity, 10 m out", {"heading": 113, "away": 10}, EXTRA),
]
_SIZES = (0.004, 3.0)
_HEADINGS = ((0, EXTRA), (29, USUAL))


def coulomb(degrees: float, friction: float) -> float:
    """The acceleration of a body that slides down a slope."""
    return float(G * (np.sin(np.radians(degrees)) - friction * np.cos(np.radians(degrees))))


def _sticks(
    name: str,
    tier: Tier,
    moving: Keys,
    place: Keys,
    degrees: float = 20,
    limit: float = 1e-6,
    watched: tuple[float, float] = (2, 7),
) -> Trial:
    bodies, gravity, _ = on_slope([moving], degrees, **place)
    start, end = watched

    def judge(result: Result) -> Checks:
        yield no_creep(result, drift(result, moving["name"], start), end - start, limit)

    return Trial(name, judge, bodies, end, tier=tier, gravity=gravity)


def _slides(
    name: str,
    tier: Tier,
    moving: Keys,
    place: Keys,
    degrees: float = 30,
    friction: float = 0.3,
    share: float = 1e-3,
    overlap: float | None = None,
) -> Trial:
    bodies, gravity, downhill = on_slope([moving], degrees, **place)

    def judge(result: Result) -> Checks:
        measured = acceleration(result, moving["name"])
        yield slides_at(result, measured @ downhill, coulomb(degrees, friction), share)
        sideways = np.linalg.norm(np.cross(measured, downhill)) / np.linalg.norm(measured)
        yield nil("angle from downhill", np.degrees(sideways), 0.05, "°")
        if overlap:
            yield no_overlap(result, overlap)

    return Trial(name, judge, bodies, 1.5, tier=tier, gravity=gravity)


@case
def stick() -> Iterator[Trial]:
    """A body stays put on a slope below its friction angle."""
    for where, place, tier in _PLACES:
        yield _sticks(f"cube, {where}", tier, cube(friction=0.5), place)
    for size in _SIZES:
        steel = box("cube", size, (0, 0, size / 2), friction=0.8, density=7800)
        yield _sticks(f"{size:g} m cube", EXTRA, steel, _ELSEWHERE, 35)
    for where, place, tier in _PLACES[:3]:
        yield _sticks(f"soft slab, {where}", USUAL if tier == SMALL else EXTRA, slab(friction=0.5), place)
    yield _sticks("stiff slab, 10 m out", EXTRA, slab(friction=0.5, young=1e8, damping=None), _FAR, limit=1e-5)
    yield _sticks("particle", SMALL, grain("particle", 0.005, (0, 0, 0.007), friction=0.5), {}, watched=(0.5, 1.5))


@case
def slide() -> Iterator[Trial]:
    """A body slides straight down a steeper slope, at g (sin θ − μ cos θ)."""
    for where, place, tier in _PLACES:
        yield _slides(f"cube, {where}", tier, cube(friction=0.3), place, overlap=1e-4)
    for size in _SIZES:
        yield _slides(
            f"{size:g} m cube", EXTRA, box("cube", size, (0, 0, size / 2), friction=0.15), _ELSEWHERE, 12, 0.15
        )
    for where, place, tier in _PLACES:
        yield _slides(f"soft slab, {where}", tier if tier == SMALL else EXTRA, slab(friction=0.3), place, overlap=1e-6)
    yield _slides("stiff slab, 10 m out", EXTRA, slab(friction=0.3, young=1e8, damping=None), _FAR, share=5e-3)
    yield _slides("particle", SMALL, grain("particle", 0.005, (0, 0, 0.007), friction=0.3), {})


@case
def friction_angle() -> Iterator[Trial]:
    """On a slope with tan θ = 0.5, a cube sticks at μ = 0.51 and slides at 0.49."""
    degrees = np.degrees(np.arctan(0.5))
    for heading, tier in _HEADINGS:
        rough, smooth = (cube(friction=friction, rotation=[0, 0, heading]) for friction in (0.51, 0.49))
        yield _sticks(f"0.51, turned {heading}°", tier, rough, _TILTED, degrees)
        yield _slides(f"0.49, turned {heading}°", tier, smooth, _TILTED, degrees, 0.49, share=1e-2)


@case
def static_friction() -> Iterator[Trial]:
    """Between the two friction angles a body at rest stays, and one that is pushed slides under kinetic friction."""
    push = {"velocity": [0.1, 0, 0]}
    for heading, tier in _HEADINGS:
        resting, turned = cube(friction={"static": 0.6, "kinetic": 0.3}, rotation=[0, 0, heading]), f"turned {heading}°"
        yield _sticks(f"cube on 25°, {turned}", EXTRA, resting, _TILTED, 25)
        yield _sticks(f"cube on 30.5°, {turned}", tier, resting, _TILTED, 30.5)
        yield _slides(f"cube on 31.5°, {turned}", tier, resting, _TILTED, 31.5)
        yield _slides(f"cube pushed on 25°, {turned}", tier, resting | push, _TILTED, 25)
    soft = slab(friction={"static": 0.9, "kinetic": 0.2})
    yield _sticks("soft slab on 15°", EXTRA, soft, {}, 15)
    yield _slides("soft slab pushed on 15°", EXTRA, soft | push, {}, 15, 0.2)


def _combines(rule: str, a: float | None, b: float | None, combined: float) -> Trial:
    def judge(result: Result) -> Checks:
        yield slides_at(result, acceleration(result, "cube")[0], coulomb(30, combined))

    name = f"{rule} of {a} and {b}".lower()
    tier = USUAL if rule == "average" else EXTRA
    return Trial(name, judge, [cube(friction=a), floor(friction=b)], 1.5, tier=tier, slope=30, friction_combine=rule)


@case
def friction_combine() -> Iterator[Trial]:
    """A cube slides under the coefficient that the scene's rule makes of its own and the floor's."""
    yield _combines("geometric", 0.1, 0.4, 0.2)
    yield _combines("average", 0.1, 0.4, 0.25)
    yield _combines("min", 0.1, 0.4, 0.1)
    yield _combines("max", 0.1, 0.4, 0.4)
    yield _combines("product", 0.5, 0.4, 0.2)
    yield _combines("geometric", 0, np.inf, 0)
    yield _combines("product", np.inf, 0, 0)
    yield _combines("min", np.inf, 0.3, 0.3)
    yield _combines("product", None, 0.3, 0.3)
    yield _combines("product", None, None, 0.5)


def _stops(dt: float, heading: float) -> Trial:
    way = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0])
    flat = box("box", (0.2, 0.15, 0.05), (0, 0, 0.025), velocity=list(2 * way), friction=0.3)
    distance = 2**2 / (2 * 0.3 * G)

    def judge(result: Result) -> Checks:
        path = result.body("box").position
        yield near("distance", (path[-1] - path[0]) @ way, distance, 0.01, "m")
        yield nil("miss of the spot", np.linalg.norm(path[-1] - path[0] - distance * way), 0.01 * distance, "m")
        yield nil("lift", path[:, 2].max() - 0.025, 1e-4, "m")

    tier = USUAL if heading and dt == 0.004 else EXTRA
    return Trial(f"heading {heading}°, dt = {dt}", judge, [flat, floor()], 1, tier=tier, dt=dt)


@case
def stopping() -> Iterator[Trial]:
    """A box launched along a floor stops after v² / 2μg."""
    return (_stops(dt, heading) for heading in (0, 33) for dt in (0.004, 0.001, 0.00025))
