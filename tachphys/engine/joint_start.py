"""Moves links, before the first step, to where their mimics and limits hold, keeping every loop closed.

Each link's move is a rigid motion in world axes: that of its parent, after its own along its joint as it was given.
"""

import math
import warnings

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.joint_tables import ABOUT, CLOSURE, LIMIT, SWING
from tachphys.engine.joint_plan import FREE_COMPONENTS, JointPlan, JointRow
from tachphys.errors import InputError, TachphysWarning
from tachphys.model import turns
from tachphys.model.mechanisms import WORLD
from tachphys.scene import Scene

Move = tuple[Floats, Floats]
"""A quaternion, and then a shift in metres."""
_STILL: Move = np.array([1.0, 0, 0, 0]), np.zeros(3)
_AS_GIVEN, _ASSEMBLED = 1e-5, 1e-9
"""In radians, or sizes of the mechanism: an error that is left to the solver, and one that counts as none."""
_ROUNDS, _LONGEST_STRIDE, _NUDGE = 200, 0.2, 1e-7
_LEADING = 1e-4
"""The share of a move that a joint with a motor, or that another mimics, takes if the rest can."""


def moved(move: Move, point: Floats) -> Floats:
    return np.asarray(turns.to_matrix(move[0]) @ point + move[1])


class _Assembly:
    """Its unknowns are the changes of the joints' freedoms and the free roots', in radians or the mechanism's size."""

    def __init__(self, plan: JointPlan, number: int) -> None:
        self._plan, self._mechanism, self._size = plan, plan.mechanisms[number], plan.sizes[number]
        self.rows = [row for row in plan.rows[number] if row.kind in (CLOSURE, LIMIT)]
        self.freedoms = [
            (link.joint, k) for link in self._mechanism.links if link.joint is not None for k in self._free(link.joint)
        ]

        self.roots = [link.body for link in self._mechanism.links if link.joint is None]
        self.count = len(self.freedoms) + SWING * len(self.roots)

    def _free(self, j: int) -> tuple[int, ...]:
        return FREE_COMPONENTS[self._plan.joints[j].type]

    def _axes(self, j: int) -> Floats:
        axis = np.array(self._plan.joints[j].axis or (1.0, 0, 0))
        return np.asarray(np.vstack([axis / math.hypot(*axis), np.linalg.svd(axis[None])[2][1:]]))

    def moves(self, changes: Floats) -> dict[int, Move]:
        plan, amounts, moves = self._plan, dict(zip(self.freedoms, changes, strict=False)), {WORLD: _STILL}
        for link in self._mechanism.links:
            moves[link.body] = parent = moves[WORLD if link.parent is None else link.parent]
            if (j := link.joint) is not None:
                way = 1 if plan.children[j] == link.body else -1
                slide, angle = (
                    way * np.reshape([amounts.get((j, k), 0.0) for k in range(SWING)], (2, 3)) @ self._axes(j)
                )
                turn = turns.from_vector(angle)
                shift = plan.anchors[j] - turns.to_matrix(turn) @ plan.anchors[j] + self._size * slide
                moves[link.body] = turns.compose(parent[0], turn), moved(parent, shift)
            else:
                slide, angle = changes[len(self.freedoms) :].reshape(-1, 2, 3)[self.roots.index(link.body)]
                turn, centre = turns.from_vector(angle), plan.centres[link.body]
                moves[link.body] = turn, centre - turns.to_matrix(turn) @ centre + self._size * slide
        return moves

    def _places(self, j: int, moves: dict[int, Move]) -> Floats:
        """(7,): the components of a joint that closes a loop, from its start, in the unknowns' units."""
        plan = self._plan
        parent, child = moves.get(plan.parents[j], _STILL), moves[plan.children[j]]
        axes = self._axes(j) @ turns.to_matrix(parent[0]).T
        span = moved(child, plan.anchors[j]) - moved(parent, plan.parent_anchors[j])
        angle = turns.turn_between(parent[0], child[0])
        linear = [np.linalg.norm(span) - plan.spans[j], 0, 0] if plan.joints[j].type == "distance" else axes @ span
        return np.array([*np.divide(linear, self._size), *axes @ angle, np.linalg.norm(angle)])

    def _error(self, row: JointRow, places: dict[tuple[int, int], float]) -> float:
        place, scale = 0.0, 0.0
        for j, k, weight in row.coordinate:
            joint, unit = self._plan.joints[j], 1.0 if k >= ABOUT else self._size
            start = joint.start_position * joint.unit * (k in self._free(j))
            place, scale = place + weight * (start + unit * places.get((j, k), 0.0)), scale + abs(weight) * unit
        return float(place - np.clip(place, *row.values)) / (scale or 1.0)

    def errors(self, changes: Floats) -> Floats:
        places = dict(zip(self.freedoms, changes.tolist(), strict=False))
        if changes.any():
            moves = self.moves(changes)
            places |= {(j, k): x for j in self._mechanism.loops for k, x in enumerate(self._places(j, moves).tolist())}
        return np.array([self._error(row, places) for row in self.rows])

    def solve(self) -> Floats:
        """By Gauss–Newton, with the least change."""
        joints, changes = self._plan.joints, np.zeros(self.count)
        leaders = {joint.mimic.joint for joint in joints if joint.mimic} | {
            joint.name for joint in joints if joint.motor
        }
        shares = np.array(
            [_LEADING if joints[j].name in leaders and not joints[j].mimic else 1 for j, _ in self.freedoms]
        )
        shares = np.pad(shares.astype(float), (0, self.count - len(shares)), constant_values=_LEADING)
        for _ in range(_ROUNDS if len(changes) else 0):
            if np.abs(errors := self.errors(changes)).max() < _ASSEMBLED:
                break
            slopes = np.column_stack([self.errors(changes + nudge) - errors for nudge in np.diag(_NUDGE + 0 * shares)])
            stride = shares * np.linalg.lstsq(slopes / _NUDGE * shares, -errors, rcond=_LEADING**1.5)[0]
            # Only loops bend the way there.
            changes = changes + stride / max(bool(self._mechanism.loops) * np.abs(stride).max() / _LONGEST_STRIDE, 1)
        return changes


def assemble(scene: Scene, plan: JointPlan) -> dict[int, Move]:
    """The moves of the bodies that must move. Sets `plan.start_angles`."""
    moves: dict[int, Move] = {}
    for number in range(len(plan.mechanisms)):
        assembly = _Assembly(plan, number)
        errors = np.abs(assembly.errors(np.zeros(assembly.count)))
        if errors.max(initial=0) <= _AS_GIVEN:
            continue
        faults = [row for row, error in zip(assembly.rows, errors, strict=True) if error > _AS_GIVEN]
        changes = assembly.solve()
        name = plan.joints[faults[0].coordinate[0][0]].name
        if np.abs(assembly.errors(changes)).max() > _AS_GIVEN:
            key, what = ("limits", "these limits") if len(faults[0].coordinate) == 1 else ("mimic", "this offset")
            raise InputError(
                f"{scene.source}: {name}.{key}: its mechanism cannot be assembled: no pose near the given one closes "
                f"its loops and meets {what}, with the other limits and mimics. Change it, or move the links."
            )
        if outside := [plan.joints[row.coordinate[0][0]].name for row in faults if len(row.coordinate) == 1]:
            message = f"{outside[0]}.limits: the joint starts outside them, at its position 0, and is moved into them."
            warnings.warn(f"{scene.source}: {message}", TachphysWarning, stacklevel=2)
        plan.start_angles |= {
            j: x for (j, k), x in zip(assembly.freedoms, changes.tolist(), strict=False) if k == ABOUT
        }
        moves |= {k: move for k, move in assembly.moves(changes).items() if k != WORLD}
    return moves
