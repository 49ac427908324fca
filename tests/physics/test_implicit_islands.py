"""Under implicit steps, bodies that touch nothing else leave a body's motion as it is without them."""

import numpy as np
import pytest
from rigs import OPTIONS, acceleration, below, box, close, coulomb, drift, floor, run, slab

import tachphys

pytestmark = pytest.mark.slow

STEP = {"dt": 1 / 240, "fps": 20}
DYNAMIC = ["backward-euler", "newmark", "tr-bdf2"]
FAR = {
    "many": box("far", 0.08, (9, 9, 0.04), repeat={"count": [8, 6, 1], "spacing": [0.25, 0.25, 0]}),
    "heavy": box("far", 0.2, (9, 9, 0.1), mass=1e8),
    "small": box("far", 0.002, (2, 2, 0.001)),
    "pressed": box("far", 0.1, (9, 9, 0.05), mass=1, force=[0, 0, -1e4]),
}
LIMIT = 2e-5


def stack(ratio):
    return [box("under", 0.08, (0.003, 0, 0.04), mass=1), box("top", 0.08, (0, 0, 0.12), mass=ratio)]


def tower():
    column = {"count": [1, 1, 7], "spacing": [0, 0, 0.08]}
    return [box("under", 0.08, (0, 0, 0.04), repeat=column), box("top", 0.08, (0, 0, 0.6))]


def stiff_slab(friction):
    return slab(young=1e9, friction=friction, self_contact=False, resolution=0.05) | {"name": "top"}


def runs(bodies, duration, far=FAR, **settings):
    """Alone, and then with each far body."""
    for others in ([], *([body] for body in far.values())):
        result = run([*bodies, *others, floor()], duration, **STEP, **settings)
        assert result.summary["unconverged_steps"] == 0
        yield result


@pytest.mark.parametrize("integrator", [*DYNAMIC, "quasi-static"])
@pytest.mark.parametrize(
    ("bodies", "slope"),
    [(stack(100), 0), (stack(1000), 0), (tower(), 1), pytest.param([stiff_slab(0.5)], 20, marks=pytest.mark.slow)],
    ids=["100 to 1", "1000 to 1", "tower", "slab"],
)
def test_what_should_stand_still_does(bodies, slope, integrator):
    for result in runs(bodies, 0.4, slope=slope, integrator=integrator):
        below(drift(result, "top", 0), 2e-6)


def test_a_falling_body_does_not_let_a_quasi_static_slab_slip():
    falling = {"falling": box("far", 0.1, (9, 9, 0.5))}
    for result in runs([stiff_slab(0.5)], 0.1, falling, slope=20, integrator="quasi-static"):
        below(drift(result, "top", 0), 2e-6)
    below(abs(result.body("far").position[-1, 2] - 0.05), LIMIT)


@pytest.mark.parametrize("integrator", DYNAMIC)
@pytest.mark.parametrize(
    "body",
    [box("top", 0.08, (0, 0, 0.04), friction=0.15), pytest.param(stiff_slab(0.15), marks=pytest.mark.slow)],
    ids=["cube", "slab"],
)
def test_what_should_slide_does(body, integrator):
    results = list(runs([body], 0.5, slope=18, integrator=integrator))
    for result in results:
        close(acceleration(result, "top", 0.1, 0.5)[0], coulomb(18, 0.15), 1e-3)
    if integrator != "tr-bdf2" or body["kind"] == "rigid":  # which allows a stiff body 1e-3 of its loads
        paths = np.array([result.body("top").position for result in results])
        below(np.abs(paths - paths[0]).max(), LIMIT)


def test_a_tolerance_in_metres_holds_for_each_island():
    bodies = [box("top", 0.08, (0, 0, 0.04), friction=0.15), FAR["heavy"], floor()]
    settings = {"duration": 0.5, "slope": 18, "integrator": "backward-euler", **STEP}
    result = tachphys.run(
        tachphys.Scene(simulation=settings, solver={"tolerance": 1e-9}, bodies=bodies), frames=False, **OPTIONS
    )
    close(acceleration(result, "top", 0.1, 0.5)[0], coulomb(18, 0.15), 1e-3)


def test_the_barriers_gap_and_creep_are_those_of_the_bodies_that_touch():
    """A cube of side a rests under d̂ = 3e-4 a from the floor, and creeps at ε (1 − √(1 − tan θ / μ))."""
    cube = box("top", 0.2, (0, 0, 0.1), friction=0.5)
    far = FAR | {"large": box("far", 30, (90, 90, 15))}
    del far["many"]
    for result in runs([cube], 0.6, far, slope=20, contact="barrier"):
        position = result.body("top").position
        assert 0.5 * 6e-5 < position[-1, 2] - 0.1 < 6e-5
        creep = (position[-1, 0] - position[4, 0]) / 0.4
        close(creep, 1e-4 * (1 - np.sqrt(1 - np.tan(np.radians(20)) / 0.5)), 0.02)
