"""The starts that agree best with how the tracked bodies begin, and the directions in which they are uncertain."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.studies.fitting.freedoms import Freedoms

_ROUNDS, _LONGEST_TURN = 40, 1.0
_VAGUE = np.array([[100.0, 3.0], [100.0, 30.0]])
"""How far a length or an angle, and their rates, may be from the scene's if the recording says nothing of them."""
_NUDGES = (1e-6, 1e-3)
_SHUT = 1e-3
"""Loops are closed to this share of the least error of measurement."""
_TELLING = 10.0
"""The recording tells of a direction if it has this many times the information of that vague guess."""


@dataclass(frozen=True)
class Sightings:
    """The tracked bodies where each piece begins. Arrays are (pieces, tracked bodies, ...), with NaN for unknown."""

    bodies: list[int]
    times: Floats
    """(pieces,), by the scene's clock."""
    poses: Floats
    """A position and a quaternion."""
    twists: Floats
    """A velocity and a spin."""
    errors: Floats
    """(pieces, bodies, 2, 6): the standard errors of both."""


def _solve(
    misfit: Callable[[Floats], Floats], given: Floats, vague: Floats, nudge: float, stride: Floats
) -> tuple[Floats, Floats]:
    """Gauss–Newton for all pieces at once. `misfit` takes (pieces, n, coordinates). Returns the Jacobian too."""
    guess, count = given, given.shape[1]
    for _ in range(_ROUNDS):
        found = np.nan_to_num(misfit(guess[:, None] + nudge * np.eye(count + 1, count, -1)))
        slopes = ((found[:, 1:] - found[:, :1]) / nudge).swapaxes(1, 2)
        rows = np.concatenate([slopes * vague, np.broadcast_to(np.eye(count), (len(guess), count, count))], 1)
        wanted = np.concatenate([found[:, 0], (guess - given) / vague], 1)
        step = -(np.linalg.pinv(rows) @ wanted[..., None])[..., 0] * vague
        guess = guess + step / np.maximum(np.abs(step / stride).max(1, keepdims=True), 1)
        if np.abs(step).max() < nudge:
            break
    return guess, slopes


def _directions(slopes: Floats, vague: Floats, measured: int) -> Floats:
    """(pieces, directions, coordinates), each one standard error long, or zero if the recording does not tell."""
    scaled = slopes * vague
    information = scaled.swapaxes(1, 2) @ scaled
    # Rounding must not mix the axes, since a floor makes the response to height very unlike the others.
    sizes = np.sqrt(np.einsum("pii->pi", information))
    information *= np.abs(information) > 1e-9 * sizes[:, None] * sizes[..., None]
    _, vectors = np.linalg.eigh(information)
    seen, closing = ((part @ vectors) ** 2 for part in (scaled[:, :measured], scaled[:, measured:]))
    seen, closing = seen.sum(1), closing.sum(1)
    lengths = (seen > np.maximum(_TELLING, closing)) / np.sqrt(np.maximum(seen, _TELLING))
    return np.asarray(vectors.swapaxes(1, 2) * lengths[..., None] * vague)


def _first_guess(freedoms: Freedoms, seen: Sightings) -> Floats:
    guess = np.tile(freedoms.given[0], (len(seen.times), 1))
    for link in freedoms.links:
        if link.joint is None and link.body in seen.bodies:
            pose = seen.poses[:, seen.bodies.index(link.body)]
            own = np.column_stack([pose[:, :3], turns.turn_between(np.array([[1.0, 0, 0, 0]]), pose[:, 3:])])
            guess[:, freedoms.places[link.body]] = np.where(np.isnan(own), guess[:, freedoms.places[link.body]], own)
    return guess


def _within_limits(freedoms: Freedoms, places: Floats) -> None:
    """A recording cannot tell whole turns of a hinge apart, but its limits may."""
    plan = freedoms.layout.joints
    for link in freedoms.links:
        if plan and link.joint is not None and (joint := plan.joints[link.joint]).type == "hinge":
            middle = np.radians(sum(joint.limits or (0, 0)) / 2 - joint.start_position * bool(joint.limits))
            angle = places[:, freedoms.places[link.body]]
            angle -= 2 * np.pi * np.rint((angle - (middle if np.isfinite(middle) else 0)) / (2 * np.pi))


def estimate_starts(freedoms: Freedoms, seen: Sightings) -> tuple[Floats, Floats]:
    """The starts (pieces, 2, coordinates), and their uncertain directions (pieces, directions, 2, coordinates)."""
    pieces, count = len(seen.times), freedoms.count
    if not count:
        return np.zeros((pieces, 2, 0)), np.zeros((pieces, 0, 2, 0))
    tracked = [place for place, k in enumerate(seen.bodies) if k in freedoms.bodies]
    links = [freedoms.bodies.index(seen.bodies[place]) for place in tracked]
    times, errors = seen.times.repeat(count + 1), seen.errors[:, tracked].repeat(count + 1, 0)
    poses, twists = (each[:, tracked].repeat(count + 1, 0) for each in (seen.poses, seen.twists))
    shut = _SHUT * np.fmin.reduce(errors, (0, 1, 3), initial=1.0)
    starts = np.tile(freedoms.given, (pieces, 1, 1))
    starts[:, 0] = _first_guess(freedoms, seen)

    def misfit(order: int, trials: Floats) -> Floats:
        tried = starts.repeat(count + 1, 0)
        tried[:, order] = trials.reshape(-1, count)
        if order:
            misses = np.concatenate(freedoms.twists(tried, times), -1)[:, links] - twists
        else:
            position, orientation = (each[:, links] for each in freedoms.poses(tried, times))
            misses = np.concatenate([position - poses[..., :3], turns.turn_between(poses[..., 3:], orientation)], -1)
        gaps = (freedoms.gap_rates if order else freedoms.gaps)(tried, times) / shut[order]
        both = np.concatenate([(misses / errors[:, :, order]).reshape(len(tried), -1), gaps], 1)
        return both.reshape(pieces, count + 1, -1)

    directions, told = np.zeros((pieces, 2, count, 2, count)), np.zeros((pieces, 2, count), bool)
    for order in range(2):
        vague = _VAGUE[order, freedoms.is_angle.astype(int)]
        stride = np.where(freedoms.is_angle & (order == 0), _LONGEST_TURN, np.inf)
        guess = starts[:, order].copy()
        starts[:, order], slopes = _solve(functools.partial(misfit, order), guess, vague, _NUDGES[order], stride)
        directions[:, order, :, order] = _directions(slopes, vague, 6 * len(tracked))
        told[:, order] = ((slopes * vague) ** 2).sum(1) > _TELLING
    _within_limits(freedoms, starts[:, 0])
    directions = directions.reshape(pieces, 2 * count, 2, count) * told[:, None]
    # Those in use come first.
    used = directions.any((2, 3))
    order_of_use = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(1).max()]
    return np.where(told, starts, np.nan), directions[np.arange(pieces)[:, None], order_of_use]
