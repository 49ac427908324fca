"""The coordinates of a start: the pose of each free body that was tracked, and the joints of its mechanism.

A start is (2, count): the coordinates and their rates, in metres and radians. A free body has its centre of mass and
the rotation vector of its orientation, with its velocity and spin as rates. NaN stands for the scene's own value.
"""

from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.joint_tables import ABOUT, CLOSURE
from tachphys.engine.joint_plan import FREE_COMPONENTS
from tachphys.engine.layout import Layout
from tachphys.model import turns
from tachphys.model.mechanisms import FREEDOMS, WORLD, Link

Pose = tuple[Floats, Floats]
"""Positions (n, 3) and quaternions (n, 4)."""
_UNTURNED, _UNDONE = np.array([1.0, 0, 0, 0]), np.array([1.0, -1, -1, -1])
_INSTANT = 1e-6
"""In seconds. Velocities are differences of poses over this long."""


def turned(turn: Floats, vector: Floats) -> Floats:
    twice = 2 * turns.cross(turn[..., 1:], vector)
    return np.asarray(vector + turn[..., :1] * twice + turns.cross(turn[..., 1:], twice))


class Freedoms:
    def __init__(self, layout: Layout, tracked: Sequence[int]) -> None:
        """A pinned soft body, and whatever carries one, has none: it can only start as the scene says.

        Nor has anything in a scene with a source, since what that has poured is not recorded.
        """
        tracked = () if layout.sources else tracked
        self.layout, plan = layout, layout.joints
        mechanisms = plan.mechanisms if plan else []
        self._mechanisms = [
            number
            for number, each in enumerate(mechanisms)
            if any(link.body in tracked for link in each.links)
            and not any(link.body in layout.carriers for link in each.links)
        ]
        held = {link.body for each in mechanisms for link in each.links} | layout.carriers.keys()
        self.links = [link for number in self._mechanisms for link in mechanisms[number].links]
        self.links += [Link(k, None, None) for k in tracked if k not in held and not layout.bodies[k].spec.pin]
        self.bodies = [link.body for link in self.links]
        self.places: dict[int, slice] = {}
        """The coordinates that each body adds to its parent's."""
        turning: list[bool] = []
        for link in self.links:
            kind = plan.joints[link.joint].type if plan and link.joint is not None else ""
            added = [kind != "slider"] * FREEDOMS[kind] if kind else [False] * 3 + [True] * 3
            self.places[link.body] = slice(len(turning), len(turning) + len(added))
            turning += added
        self.count, self.is_angle = len(turning), np.array(turning, bool)
        self._centres = plan.centres if plan else layout.origin + turned(layout.orientation, layout.centre)
        self._facing = plan.facing if plan else layout.orientation
        self.given = np.zeros((2, self.count))
        """The scene's own start."""
        for link in self.links:
            self.given[:, self.places[link.body]] = self._given(link)

    def axis(self, j: int) -> Floats:
        assert self.layout.joints
        axis = np.array(self.layout.joints.joints[j].axis or (1.0, 0, 0))
        return np.asarray(axis / np.linalg.norm(axis))

    def _twist(self, k: int, point: Floats) -> Floats:
        """(2, 3): the velocity at a point, and the spin, that the scene gives a body."""
        if k == WORLD:
            return np.zeros((2, 3))
        spec = self.layout.bodies[k].spec
        spin = np.array(spec.angular_velocity, float)
        return np.array([spec.velocity + turns.cross(spin, point - self._centres[k]), spin])

    def _given(self, link: Link) -> Floats:
        k, j, plan = link.body, link.joint, self.layout.joints
        if j is None or plan is None:
            pose = self._centres[k], turns.turn_between(_UNTURNED, self._facing[k])
            return np.array([np.concatenate(pose), self._twist(k, self._centres[k]).ravel()])
        slip, spin = self._twist(plan.children[j], plan.anchors[j]) - self._twist(plan.parents[j], plan.anchors[j])
        rates = {"hinge": [spin @ self.axis(j)], "slider": [slip @ self.axis(j)], "ball": spin, "weld": []}
        rate = np.array(rates[plan.joints[j].type], float)
        return np.array([np.full(len(rate), plan.start_angles.get(j, 0.0)), rate])

    def filled(self, starts: Floats) -> Floats:
        return np.where(np.isnan(starts), self.given, starts)

    def _moves(self, starts: Floats, times: Floats, lapse: float) -> dict[int, Pose]:
        """For each body, the shift and the turn about the world's origin that take it from where the scene has it."""
        plan, count = self.layout.joints, len(starts)
        moves: dict[int, Pose] = {WORLD: (np.zeros((count, 3)), np.tile(_UNTURNED, (count, 1)))}

        def to(k: int, position: Floats, orientation: Floats) -> Pose:
            turn = turns.compose(orientation, self._facing[k][None] * _UNDONE)
            return position - turned(turn, self._centres[k]), turn

        for k, motion in self.layout.motions.items():
            moves[k] = to(k, *motion.at(times + lapse)[:2])
        for link in self.links:
            place, change = starts[:, 0, self.places[link.body]], lapse * starts[:, 1, self.places[link.body]]
            if (j := link.joint) is None or plan is None:
                facing = turns.compose(turns.from_vector(change[:, 3:]), turns.from_vector(place[:, 3:]))
                moves[link.body] = to(link.body, place[:, :3] + change[:, :3], facing)
                continue
            is_child, kind, (shift, turn) = plan.children[j] == link.body, plan.joints[j].type, moves[WORLD]
            if kind == "slider":
                shift = (place + change) * self.axis(j) * (1 if is_child else -1)
            elif kind != "weld":
                place, change = (place * self.axis(j), change * self.axis(j)) if kind == "hinge" else (place, change)
                turn = turns.compose(turns.from_vector(change), turns.from_vector(place)) * (1 if is_child else _UNDONE)
                shift = plan.anchors[j] - turned(turn, plan.anchors[j])
            base, facing = moves.get(plan.parents[j] if is_child else plan.children[j], moves[WORLD])
            moves[link.body] = base + turned(facing, shift), turns.compose(facing, turn)
        return moves

    def poses(self, starts: Floats, times: Floats, lapse: float = 0.0) -> Pose:
        """(n, bodies, 3) and (n, bodies, 4), from filled starts at these times of the scene, or `lapse` after them."""
        moves = self._moves(starts, times, lapse)
        shift, turn = (np.stack([moves[k][part] for k in self.bodies], 1) for part in range(2))
        return shift + turned(turn, self._centres[self.bodies]), turns.compose(turn, self._facing[self.bodies][None])

    def twists(self, starts: Floats, times: Floats) -> tuple[Floats, Floats]:
        """Velocities and spins, each (n, bodies, 3)."""
        (before, facing), (after, turn) = self.poses(starts, times), self.poses(starts, times, _INSTANT)
        return (after - before) / _INSTANT, turns.turn_between(facing, turn) / _INSTANT

    def gaps(self, starts: Floats, times: Floats, lapse: float = 0.0) -> Floats:
        """(n, closures): by how much, in metres, the loops are open and the coupled joints out of step."""
        plan, columns = self.layout.joints, [np.empty((len(starts), 0))]
        moves = self._moves(starts, times, lapse) if self._mechanisms else {}
        for number in self._mechanisms if plan else ():
            assert plan
            for row in (row for row in plan.rows[number] if row.kind == CLOSURE):
                place = sum(weight * self._component(moves, j, k) for j, k, weight in row.coordinate)
                lever = plan.sizes[number] if row.coordinate[0][1] >= ABOUT else 1.0
                columns.append(np.reshape(lever * (place - row.values[0]), (-1, 1)))
        return np.concatenate(columns, 1)

    def gap_rates(self, starts: Floats, times: Floats) -> Floats:
        return (self.gaps(starts, times, _INSTANT) - self.gaps(starts, times)) / _INSTANT

    def _component(self, moves: dict[int, Pose], j: int, k: int) -> Floats:
        """(n,): a joint's place along (k < 3) or about one of its axes."""
        plan = self.layout.joints
        assert plan
        (base, facing), (shift, turn) = moves.get(plan.parents[j], moves[WORLD]), moves[plan.children[j]]
        joint = plan.joints[j]
        span = shift + turned(turn, plan.anchors[j]) - base - turned(facing, plan.parent_anchors[j])
        start = joint.start_position * joint.unit * (k in FREE_COMPONENTS[joint.type])
        if joint.type == "distance":
            return np.asarray(start + np.linalg.norm(span, axis=1) - plan.spans[j])
        axes = np.vstack([self.axis(j), np.linalg.svd(self.axis(j)[None])[2][1:]])
        vector = span if k < ABOUT else turns.turn_between(facing, turn)
        return np.asarray(start + (turned(facing, axes[k % 3]) * vector).sum(1))
