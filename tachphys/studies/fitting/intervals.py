"""Each key's interval, and whether the recording determines it at all."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import HOST_TINY, Bools, Floats
from tachphys.studies.fitting.linearising import MANY_PIECES, Linear, Point, run
from tachphys.studies.fitting.refining import Refiner, key_step
from tachphys.studies.fitting.spread import Spread

_VAGUE = 0.5
"""An interval over this share of its range leaves a key undetermined."""
_AT_A_BOUND = 1e-6
_CAUTION = 1.5
"""Times the error of the time step, which is then covered as often as the noise is."""
_PRESSING = 1.0
"""A key presses on its bound if a step beyond would gain this much χ²."""
_FIRST_RUNG, _RUNG_RATIO, _FINEST = 2.5, 3.0, 1e-3


@dataclass(frozen=True)
class Intervals:
    """Arrays are (keys,), and keys go from 0 to 1. Flags are 0 or 1."""

    low: Floats
    high: Floats
    undetermined: Floats
    on_bound: Floats
    mimics: Floats
    """(keys, keys): the other keys that can stand in for each."""
    pending: Floats
    """The step that the fit would take next, in half widths."""
    noise: Floats
    """The rise in the loss that chance could give."""


def _agree(near: Floats, far: Floats, spread: Spread) -> bool:
    """Whether slopes over two strides are one slope, and not the rounding or the curvature of a flat direction."""
    lengths = np.linalg.norm(near), np.linalg.norm(far)
    if near @ far > 0.7 * lengths[0] * lengths[1] and 0.6 * lengths[0] < lengths[1] < 1.7 * lengths[0]:
        return True
    # In chaotic motion they agree only on average.
    products = (spread.of_samples(near) * spread.of_samples(far)).sum(1)
    is_near_in_size = 0.3 * lengths[0] < lengths[1] < 1.7 * lengths[0]
    return bool(len(products) >= MANY_PIECES and is_near_in_size and products.sum() > 2.5 * np.linalg.norm(products))


def _rises(refiner: Refiner, linear: Linear, units: list[Floats]) -> Floats:
    """(units, 2): in χ² with the present weights, and in the loss. The starts follow as far as they are linear."""
    found = run(refiner.simulator, refiner.pieces, [(unit, linear.point.shifts) for unit in units])
    costs = []
    for misses in (linear.misses, *found):
        taken = linear.by_starts @ linear.start_step(linear.weighed(misses))[..., None]
        left = misses + taken.reshape(misses.shape) / np.maximum(linear.roots, HOST_TINY)
        squares = np.inf if np.isinf(left[linear.roots > 0]).any() else (linear.weighed(left) ** 2).sum()
        costs.append([squares, linear.loss(left).sum()])
    return np.asarray(np.subtract(costs[1:], costs[0]))


def _plateaus(
    refiner: Refiner, linear: Linear, firsts: Floats, allowed: Floats, is_flat: Bools
) -> tuple[Floats, Floats]:
    """(2, keys) each: how far down and up each key alone fits as well, and where it was first seen not to.

    Slopes cannot see this. A block that has barely moved fits any friction above some value.
    """
    unit = linear.point.unit
    room = np.array([unit, 1 - unit])
    fitting, failing, ways = np.zeros_like(room), room.copy(), np.array([-1, 1])
    rungs, going = np.minimum(firsts, room), room > 0
    halvings = np.zeros(room.shape, int)
    while going.any():
        tried = np.argwhere(going)
        units = [(unit + ways[side] * rungs[side, k] * (np.arange(len(unit)) == k)).clip(0, 1) for side, k in tried]
        fits = np.zeros_like(going)
        squares, losses = _rises(refiner, linear, units).T
        fits[going] = np.where(is_flat[tried[:, 1]], losses, squares) < allowed[tried[:, 1]]
        fitting, failing = np.where(fits, rungs, fitting), np.where(going & ~fits, rungs, failing)
        halvings += going & (~fits | (halvings > 0))
        rungs = np.where(halvings > 0, (fitting + failing) / 2, np.minimum(_RUNG_RATIO * rungs, room))
        # A key whose slopes are too rough to tell may still be held closely.
        is_narrow = (fitting == 0) & is_flat & (failing > _FINEST) & bool(linear.point.shifts.size)
        rungs, halvings = np.where(is_narrow, failing / _RUNG_RATIO, rungs), halvings.clip(0, np.where(is_narrow, 1, 9))
        # Only the edge of a plateau is worth finding closely.
        is_wide = (fitting > 0).any(0) & (failing - fitting > 0.01) & (failing.sum(0) > 0.2)
        going = (fitting < room) & np.where(halvings > 0, is_narrow | (is_wide & (halvings <= 4)), True)
    return fitting, failing


def _coarseness(refiner: Refiner, linear: Linear, step_scale: float) -> Floats:
    """(pieces, n): twice what half the time step changes, which is about the whole error of a first-order step."""
    point = linear.point
    (finer,) = run(refiner.simulator, refiner.pieces, [(point.unit, point.shifts)], step_scale=step_scale / 2)
    return 2 * linear.weighed(finer, linear.misses)


def find_intervals(refiner: Refiner, point: Point, step_scale: float) -> Intervals:
    pieces, unit, keys = refiner.pieces, point.unit, len(point.unit)
    near = refiner.linear(point)
    spread = Spread(near, pieces.trials)
    far = Spread(Linear(refiner.simulator, pieces, point, refiner.floor, -2.0, near), pieces.trials)
    coarseness, step = _coarseness(refiner, near, step_scale), np.abs(key_step(near, 1e-6))
    noise = 4 * spread.inflation * max(near.loss.usual, 1)
    widths, alone, allowed, shares = np.full(keys, np.inf), np.full(keys, np.inf), np.full(keys, noise), []
    leans, presses = np.zeros((2, keys), bool)
    for k in range(keys):
        (part, mimicked), (other, _) = spread.own_part(k), far.own_part(k)
        shares.append(mimicked)
        # Only the other keys' bounds may keep this one in its place.
        leans[k] = (part[len(part) - keys + 1 :] ** 2).sum() > (part**2).sum() / 2
        if _agree(part, other, spread):
            information = float(min(part @ other, part @ part))
            width = spread.half_width(part, information)
            push = (spread.of_samples(part) * spread.values).sum() * (1 if unit[k] < 0.5 else -1)
            presses[k] = push > np.sqrt(_PRESSING * part @ part)
            bias = (spread.of_samples(part) * coarseness).sum() / (part @ part)
            widths[k], allowed[k] = np.hypot(width, _CAUTION * bias), information * width**2
        part, other = spread.slopes[..., k].ravel(), far.slopes[..., k].ravel()
        if _agree(part, other, spread):
            alone[k] = spread.half_width(part, float(part @ other))

    pending, widths = step / np.maximum(widths, HOST_TINY), np.hypot(widths, step)
    is_vague = np.minimum(unit + widths, 1) - np.maximum(unit - widths, 0) > _VAGUE
    is_mimicked = (is_vague | leans) & (alone < widths / 3) & (alone < _VAGUE / 4)
    firsts = np.where(is_vague, _VAGUE / 3, np.maximum(_FIRST_RUNG * widths, point.key_steps / 10))
    # A key that is flat here has only the plateau to go by.
    is_flat = np.isinf(widths) & ~is_mimicked
    fitting, failing = _plateaus(refiner, near, firsts, np.where(is_vague, noise, allowed), is_flat)
    reach = np.where(is_flat | (fitting > 0), failing, widths)
    reach = np.where(is_flat, reach, np.maximum(reach, widths))
    low, high = (
        np.where(is_mimicked, 0, unit - reach[0]).clip(0, 1),
        np.where(is_mimicked, 1, unit + reach[1]).clip(0, 1),
    )
    is_open = (fitting >= np.array([unit, 1 - unit])) & (fitting > 2 * _FIRST_RUNG * np.where(is_flat, 0, widths))
    undetermined = is_mimicked | (high - low > _VAGUE) | is_open.any(0)
    on_bound = (np.minimum(unit, 1 - unit) < _AT_A_BOUND) & (presses | ~undetermined)
    sizes = np.linalg.norm(spread.slopes, axis=(0, 1))
    mimics = is_mimicked[:, None] & (np.abs(shares) * sizes > 0.1 * sizes[:, None])
    found = low, high, undetermined, on_bound, mimics, pending * ~undetermined, noise
    return Intervals(*(np.array(each, float) for each in found))
