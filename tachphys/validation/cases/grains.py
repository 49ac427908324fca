"""Single grains, which spin, against the theory of rigid spheres."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tachphys.simulation import Result
from tachphys.validation.bodies import G, Keys, ball, floor, on_slope
from tachphys.validation.checks import near, nil, within
from tachphys.validation.trial import EXTRA, USUAL, Checks, Tier, Trial, case


def placed_grain(radius: float, height: float = 0.0, **keys: Any) -> Keys:
    """One that spins, whose lowest point is at that height. Its shape leaves it no choice of place."""
    return ball("grain", 1.000001 * radius, (0, 0, radius + height), "grains", count=1, **keys) | {"radius": radius}


def _rolls(radius: float, degrees: float, friction: float, lever: float, tier: Tier) -> Trial:
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    bodies, gravity, downhill = on_slope([placed_grain(radius, friction=friction, rolling_friction=lever)], degrees)
    speeding = turning = max(5 / 7 * G * (sine - lever / radius * cosine), 0.0)
    if G * sine - speeding > friction * G * cosine:
        speeding, turning = G * (sine - friction * cosine), 2.5 * G * cosine * (friction - lever / radius)

    def judge(result: Result) -> Checks:
        body, time = result.body("grain"), result.time[-1]
        travel = (body.position[-1] - body.position[0]) @ downhill
        if not speeding:
            yield nil("travel", travel / radius, 1e-4, "radii")
            return
        yield near("acceleration", body.velocity[-1] @ downhill / time, speeding, 1e-3, "m/s²")
        yield near("travel", travel, speeding * time**2 / 2, 5e-3, "m")
        yield near("spin", np.linalg.norm(body.angular_velocity[-1]), turning * time / radius, 1e-3, "rad/s")

    name = f"r = {radius:g} m on {degrees:g}°, μ = {friction:g}, δ = {lever:g} m"
    return Trial(name, judge, bodies, round(7 * math.sqrt(radius), 1), tier=tier, gravity=gravity)


@case
def grain_rolls() -> Iterator[Trial]:
    """A grain rolls down a slope at 5/7 g (sin θ − δ/r cos θ), or slides if friction cannot spin it up that fast."""
    yield _rolls(0.005, 20, 0.5, 0, USUAL)
    yield _rolls(0.005, 20, 0.5, 0.001, USUAL)
    yield _rolls(0.005, 20, 0.5, 0.002, USUAL)
    yield _rolls(0.005, 40, 0.1, 0, USUAL)
    yield _rolls(0.0002, 5, 0.5, 0, EXTRA)
    yield _rolls(0.3, 30, 0.5, 0.03, EXTRA)


def _glances(friction: float, spin: float, tier: Tier) -> Trial:
    radius, height, forward, restitution, duration = 0.005, 0.05, 1.0, 0.6, 0.2
    landing = math.sqrt(2 * G * height)
    slip = forward - spin * radius
    lost = math.copysign(min(friction * (1 + restitution) * landing, 2 / 7 * abs(slip)), slip)
    keys = {"velocity": [forward, 0, 0], "angular_velocity": [0, spin, 0], "friction": friction}

    def judge(result: Result) -> Checks:
        body, rising = result.body("grain"), restitution * landing - G * (duration - landing / G)
        yield within("forward speed", body.velocity[-1, 0], forward - lost, 2e-3, "m/s")
        yield within("upward speed", body.velocity[-1, 2], rising, 2e-3, "m/s")
        yield near("spin", body.angular_velocity[-1, 1], spin + 2.5 * lost / radius, 5e-3, "rad/s")

    bodies = [placed_grain(radius, height, restitution=restitution, **keys), floor()]
    return Trial(f"μ = {friction:g}, spin {spin:g} rad/s", judge, bodies, duration, tier=tier)


@case
def grain_glances() -> Iterator[Trial]:
    """In an oblique bounce, friction takes μ (1 + e) of the landing speed from a grain, or 2/7 of its slip if less."""
    yield _glances(0.1, 0, USUAL)
    yield _glances(0.5, 0, USUAL)
    yield _glances(0.5, 500, EXTRA)
