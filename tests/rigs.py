"""Bodies, scenes and measurements that the physics tests share. Most come from the validation cases."""

import tachphys
from tachphys.validation.bodies import G, ball, body, box, cube, floor, on_slope, rod, slab, torus  # noqa: F401
from tachphys.validation.cases.friction import coulomb  # noqa: F401
from tachphys.validation.readings import (  # noqa: F401
    acceleration,
    described,
    drift,
    energy,
    peaks,
    rotations,
    spin_momentum,
    tilt,
)

OPTIONS = {"backend": "cpu"}


def scene(bodies, duration=1.0, pairs=(), **simulation):
    return tachphys.Scene(simulation=dict(duration=duration, **simulation), bodies=bodies, pairs=pairs)


def run(bodies, duration, *, frames=False, precision="single", **simulation):
    return tachphys.run(scene(bodies, duration, **simulation), frames=frames, precision=precision, **OPTIONS)


def simulation(bodies, **settings):
    return tachphys.Simulation(scene(bodies, **settings), **OPTIONS)


def below(value, limit):
    """Asserts, and prints the figure for `pytest -s`."""
    print(f"[{value:.3g} < {limit:.3g}]", end=" ")
    assert value < limit


def close(value, expected, share):
    below(abs(value / expected - 1), share)


def passes(trial, contact):
    """Runs a trial of the validation package, and asserts every check."""
    checks = trial.run(contact, **OPTIONS)
    print(*(f"[{check.quantity}: {check.error:.3g} < {check.limit:.3g}]" for check in checks), end=" ")
    assert checks
    assert [check for check in checks if not check.passed] == []
