"""Finds where the other joints must be for a pose to close a robot's loops and keep its couplings."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.robots.description import Description, Setting
from tachphys.scene.robots.kinematics import advanced, first_freedoms, jacobian, link_poses
from tachphys.scene.robots.poses import Pose, product, undone

_CLOSED, _NEARLY_CLOSED = 1e-11, 2e-6
"""In metres or radians. The search ends at the first. A planar loop with rounded numbers gets to the second."""
_STRIDE = 0.2
"""In radians. Joints go to their places in strides, so that a linkage stays on the branch on which it was drawn."""
_MOST_STRIDES, _ITERATIONS = 64, 60
_SINGULAR = 1e-7
"""A direction that is this much weaker than the strongest is one of a loop's redundant rows."""
ROUNDING = {"hinge": math.radians(0.1), "slider": 1e-4}
"""How far a position that was typed may be from what was meant."""


class CannotAssemble(Exception):
    """It says what stays open, and by how much."""


def assembled(description: Description, start: Sequence[Setting], given: Mapping[int, Setting]) -> list[Setting]:
    """`given` holds the settings of some links. The others move from `start` as little as they must."""
    links = description.links
    settings = [_within_limits(description, k, setting) for k, setting in enumerate(start)]
    if not description.loops and not description.couplings():
        return [given.get(k, setting) for k, setting in enumerate(settings)]
    begin = {k: settings[k][0] for k in given if links[k].mount.is_scalar}
    turns = [abs(given[k][0] - begin[k]) for k in begin if links[k].mount.type == "hinge" and description.loops]
    strides = min(math.ceil(max(turns, default=0) / _STRIDE) or 1, _MOST_STRIDES)
    for stride in range(1, strides + 1):
        on_the_way = {k: (begin[k] + (given[k][0] - begin[k]) * stride / strides,) for k in begin if stride < strides}
        settings = _closed(
            description, [{**given, **on_the_way}.get(k, each) for k, each in enumerate(settings)], given
        )
    gaps, _, names = _gaps(description, settings)
    if np.abs(gaps).max() <= _NEARLY_CLOSED:
        return settings
    eased = _closed(description, settings, {})
    is_near = all(abs(eased[k][0] - given[k][0]) <= ROUNDING[links[k].mount.type] for k in begin)
    if is_near and np.abs(_gaps(description, eased)[0]).max() <= _NEARLY_CLOSED:
        return eased
    worst = int(np.abs(gaps).argmax())
    raise CannotAssemble(names[worst].format(abs(gaps[worst]) * 1e3, math.degrees(abs(gaps[worst]))))


def _within_limits(description: Description, link: int, setting: Setting) -> Setting:
    mount = description.links[link].mount
    return (min(max(setting[0], mount.limits[0]), mount.limits[1]),) if mount.is_scalar else setting


def _closed(description: Description, settings: list[Setting], held: Mapping[int, Setting]) -> list[Setting]:
    """By Gauss–Newton steps of least norm."""
    links, starts = description.links, first_freedoms(description.links)
    for _ in range(_ITERATIONS):
        gaps, rates, _ = _gaps(description, settings)
        if np.abs(gaps).max() <= _CLOSED:
            break
        stopped = set(held)
        # A joint that is at a limit, and would pass it, is held too.
        for _ in links:
            for k in stopped:
                rates[:, starts[k] : starts[k + 1]] = 0
            step = np.linalg.lstsq(rates, -gaps, rcond=_SINGULAR)[0]
            blocked = {
                k
                for k, link in enumerate(links)
                if link.mount.is_scalar and k not in stopped and step[starts[k]]
                if settings[k][0] == link.mount.limits[int(step[starts[k]] > 0)]
            }
            if not blocked:
                break
            stopped |= blocked
        longest = float(np.abs(step).max(initial=0))
        if longest <= _CLOSED:
            break
        step *= min(1, _STRIDE / longest) if description.loops else 1
        settings = [
            each
            if k in stopped
            else _within_limits(description, k, advanced(each, step[starts[k] : starts[k + 1]].tolist()))
            for k, each in enumerate(settings)
        ]
    return settings


def _gaps(description: Description, settings: Sequence[Setting]) -> tuple[Floats, Floats, list[str]]:
    """Gaps (rows,), their rates (rows, freedoms), and for each a message that takes millimetres and degrees."""
    links, joints = description.links, description.joints()
    starts, poses = first_freedoms(links), link_poses(links, settings, Pose())
    gaps: list[float] = []
    rates: list[Floats] = []
    names: list[str] = []
    for coupling in description.couplings():
        gaps.append(sum(weight * settings[joints[joint]][0] for joint, weight in coupling.terms) - coupling.length)
        rates.append(np.zeros(starts[-1]))
        for joint, weight in coupling.terms:
            rates[-1][starts[joints[joint]]] += weight
        amount = "{1:.3g}°" if links[joints[coupling.terms[0][0]]].mount.type == "hinge" else "{0:.3g} mm"
        coupled = _escaped(" and ".join(joint for joint, _ in coupling.terms))
        names.append(f"the coupling of {coupled} is out by {amount}")
    for loop in description.loops:
        child, parent = poses[loop.child].then(loop.on_child), poses[loop.parent].then(loop.on_parent)
        w, *twist = product(child.orientation, undone(parent.orientation))
        rows = 6 if loop.type == "weld" else 3
        apart = [a - b for a, b in zip(child.position, parent.position, strict=True)]
        gaps += [*apart, *(math.copysign(2, w) * part for part in twist)][:rows]
        moving = jacobian(links, poses, loop.child, child.position) - jacobian(
            links, poses, loop.parent, parent.position
        )
        rates += list(moving[:rows])
        loop_name = f"the loop {_escaped(loop.name)}"
        names += ([f"{loop_name} stays open by {{0:.3g}} mm"] * 3 + [f"{loop_name} is twisted by {{1:.3g}}°"] * 3)[
            :rows
        ]
    return np.array(gaps), np.array(rates), names


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
