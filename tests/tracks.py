"""Recordings made from closed forms, with noise, and the scenes that they belong to."""

import math

import numpy as np
import rigs
from scipy.integrate import solve_ivp

import tachphys

G, SIDE, RADIUS = 9.81, 0.1, 0.03


def block(slope=0.0, **keys):
    return rigs.scene([rigs.box("block", SIDE, **{"position": [0, 0, SIDE / 2]} | keys), rigs.floor()], slope=slope)


def ball(**keys):
    shape = {"type": "sphere", "radius": RADIUS}
    return rigs.scene([{"name": "ball", "kind": "rigid", "shape": shape, "position": [0, 0, 1]} | keys, rigs.floor()])


def slide(time, friction, speed, heading=0.0, start=(0.0, 0.0), slope=0.0):
    """(samples, 3): a block that slides until it stops. On a slope it goes straight down."""
    slowing = G * (friction * math.cos(math.radians(slope)) - math.sin(math.radians(slope)))
    time = np.minimum(time, speed / slowing) if slowing > 0 else time
    way = speed * time - slowing * time**2 / 2
    return np.column_stack([start[0] + way * math.cos(heading), start[1] + way * math.sin(heading), 0 * way + SIDE / 2])


def bounce(time, restitution, height, rising=0.0, speed=0.0, friction=0.0):
    """(samples, 3): a solid ball with no spin at first. Each impact takes μ times its normal impulse from the slip."""
    track, now, x, gap, slip = np.zeros((len(time), 3)), 0.0, 0.0, height, speed
    for _ in range(200):
        lapse = time - now
        flight = np.column_stack([x + speed * lapse, 0 * lapse, np.maximum(gap + rising * lapse - G * lapse**2 / 2, 0)])
        track[lapse >= 0] = flight[lapse >= 0]
        landing = math.sqrt(rising**2 + 2 * G * gap)
        now, x = now + (rising + landing) / G, x + speed * (rising + landing) / G
        lost = min(friction * (1 + restitution) * landing, 2 / 7 * slip)
        speed, slip, gap, rising = speed - lost, slip - 7 / 2 * lost, 0.0, restitution * landing
    return track + np.array([0, 0, RADIUS])


def columns(trials, noise, random):
    """`trials` holds the times and the positions of each."""
    positions = np.concatenate([track for _, track in trials])
    x, y, z = (positions + noise * random.normal(size=positions.shape)).T
    numbers = np.concatenate([np.full(len(time), number) for number, (time, _) in enumerate(trials)])
    return {"trial": numbers, "time": np.concatenate([time for time, _ in trials]), "x": x, "y": y, "z": z}


def swing(time, lengths, angles, damping):
    """(samples, links, 3) by SciPy: a chain of balls of 1 kg on light rods, which hangs from the origin.

    It starts from rest at `angles` from the vertical, and its first hinge is damped.
    """
    lengths, links = np.array(lengths), np.arange(len(lengths))
    below = len(links) - np.maximum.outer(links, links)
    coupling = below * np.outer(lengths, lengths)

    def rates(_, state):
        angle, rate = np.split(state, 2)
        apart = angle[:, None] - angle
        torque = -(coupling * np.sin(apart)) @ rate**2 - np.diag(below) * G * lengths * np.sin(angle)
        torque[0] -= damping * rate[0]
        inertia = coupling * np.cos(apart) + 0.4 * RADIUS**2 * np.eye(len(links))
        return np.append(rate, np.linalg.solve(inertia, torque))

    start = np.append(angles, 0 * lengths)
    angle = solve_ivp(rates, (0, time[-1]), start, "DOP853", time, rtol=1e-10, atol=1e-10).y[: len(links)].T
    return np.stack([lengths * np.sin(angle), 0 * angle, -lengths * np.cos(angle)], -1).cumsum(1)


def chain(lengths):
    depths = np.append(0, np.cumsum(lengths)).tolist()
    bob = {"kind": "rigid", "shape": {"type": "sphere", "radius": RADIUS}, "mass": 1}
    bobs = [bob | {"name": f"bob{k}", "position": [0, 0, -depth]} for k, depth in enumerate(depths[1:])]
    hinges = [
        {"name": f"hinge{k}", "type": "hinge", "child": f"bob{k}", "anchor": [0, 0, -depth], "axis": [0, 1, 0]}
        | ({"parent": f"bob{k - 1}"} if k else {})
        for k, depth in enumerate(depths[:-1])
    ]
    return tachphys.Scene(simulation={"duration": 1}, bodies=bobs, joints=hinges)
