"""Puts a rigid body in a new state between frames, with all that is joined to it, in some worlds at once."""

import functools
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.implicit_tables import EULER
from tachphys.core.joint_tables import BALL, DISTANCE, HINGE, WELD
from tachphys.core.positions import CELL_LIMIT, split
from tachphys.core.tables import RIGID
from tachphys.engine.ensemble import dots, greatest, lengths
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observations
from tachphys.engine.worlds import Worlds
from tachphys.model import turns
from tachphys.model.mechanisms import WORLD
from tachphys.model.turns import rotated
from tachphys.scene.names import plain
from tachphys.scene.table import BadKey

_SAME_POSE = 1e-6
"""In sizes or radians. A pose that was read and is given back is no new one, though it may have been rounded."""


def _product(a: Floats, b: Floats) -> Floats:
    """Of (worlds, 3, 3) matrices."""
    return np.asarray(a[:, :, :1] * b[:, :1] + a[:, :, 1:2] * b[:, 1:2] + a[:, :, 2:] * b[:, 2:])


def _of(values: Floats, worlds: Ints) -> Floats:
    """`values[worlds]`, in Fortran order."""
    return values.T.take(worlds, -1).T


@dataclass(frozen=True)
class RigidState:
    """Of one body, with the world as first axis. The position is that of the centre of mass."""

    position: Floats
    orientation: Floats
    velocity: Floats
    angular_velocity: Floats

    @classmethod
    def of(cls, seen: Observations, worlds: Ints, body: int) -> Self:
        if body == WORLD:
            still = np.zeros((len(worlds), 3))
            return cls(still, np.tile([1.0, 0, 0, 0], (len(worlds), 1)), still, still)
        return cls(*(_of(getattr(seen, field.name)[:, body], worlds) for field in fields(cls)))

    @functools.cached_property
    def rotation(self) -> Floats:
        return turns.to_matrix(self.orientation)

    def turn_to(self, new: "RigidState") -> Floats:
        return turns.compose(new.orientation, self.orientation * [1, -1, -1, -1])

    def carried(self, old: "RigidState", new: "RigidState") -> Self:
        """This body when another goes from `old` to `new`, if it keeps its motion relative to that."""
        turn, old_arm = old.turn_to(new), self.position - old.position
        matrix, slip = turns.to_matrix(turn), self.velocity - old.velocity - turns.cross(old.angular_velocity, old_arm)
        arm = rotated(matrix, old_arm)
        return type(self)(
            new.position + arm,
            turns.compose(turn, self.orientation),
            new.velocity + turns.cross(new.angular_velocity, arm) + rotated(matrix, slip),
            new.angular_velocity + rotated(matrix, self.angular_velocity - old.angular_velocity),
        )


@dataclass(frozen=True)
class Placement:
    """What has been checked, and is yet to be written."""

    worlds: Ints
    body: int
    states: dict[int, RigidState]
    """Of the body, and of those that go with it."""
    has_pose: bool
    moved: Ints
    """The worlds in which the pose is new."""


def _joined_to(layout: Layout, body: int) -> tuple[list[int], str | None]:
    """The bodies that joints connect it with, itself among them, and a joint that holds those to something fixed."""
    found, anchor, count = {body}, None, 0
    while layout.joints and len(found) > count:
        count = len(found)
        for joint, parent, child in zip(
            layout.joints.joints, layout.joints.parents, layout.joints.children, strict=True
        ):
            if parent != WORLD and layout.kind[parent] == RIGID:
                found |= {parent, child} if parent in found or child in found else set()
            elif child in found:
                anchor = anchor or joint.name
    return sorted(found), anchor


def _refuse_held(layout: Layout, bodies: list[int], anchor: str | None) -> None:
    if anchor:
        raise BadKey(f"cannot give it a new pose, as the joint {anchor!r} holds its mechanism in place. Use a motor.")
    names = {plain(layout.bodies[k].name) for k in bodies}
    for k in layout.soft:
        if any(plain(pin.body or "") in names for pin in layout.bodies[k].spec.pin):
            raise BadKey(f"cannot give it a new pose, as the soft body {layout.bodies[k].name!r} rides on it.")


def _inertias(layout: Layout, k: int) -> list[Floats]:
    """In body axes: its own, that with the soft nodes that ride on it, and the inverse of that."""
    whole = layout.carriers[k].inertia if k in layout.carriers else layout.bodies[k].inertia
    return [layout.bodies[k].inertia, whole, np.linalg.inv(whole)]


class Placer:
    """For worlds whose bodies are joined and pinned alike, and have as many nodes."""

    def __init__(self, worlds: Worlds) -> None:
        self._worlds, ensemble = worlds, worlds.ensemble
        self._layout = ensemble.layouts[0]
        self._inertias = functools.cache(lambda k: ensemble.by_layout(lambda each: _inertias(each, k)))
        self._arms = functools.cache(
            lambda k: ensemble.by_layout(lambda each: each.centre[k] - each.bodies[k].centre_of_mass)
        )

    def check(self, worlds: Ints, body: int, given: dict[str, Floats]) -> Placement:
        """`given` has some fields of RigidState, with unit quaternions. It changes nothing."""
        seen, ensemble = self._worlds.start(), self._worlds.ensemble
        if seen.mass is not None and not seen.mass[worlds, body].all():
            raise BadKey("cannot bring back a body that a region has removed.")
        old = RigidState.of(seen, worlds, body)
        given = {key: np.asfortranarray(np.broadcast_to(values, vars(old)[key].shape)) for key, values in given.items()}
        new, moves = replace(old, **given), np.zeros(len(worlds), bool)
        if "position" in given:
            moves |= greatest(np.abs(new.position - old.position)) > _SAME_POSE * ensemble.size[worlds, body]
        if "orientation" in given:
            moves |= 2 * lengths(old.turn_to(new)[:, 1:]) > _SAME_POSE
        bodies, anchor = _joined_to(self._layout, body)
        if moves.any():
            _refuse_held(self._layout, bodies, anchor)
        if anchor:
            bodies, new = [body], replace(new, position=old.position, orientation=old.orientation)
        states = {k: new if k == body else RigidState.of(seen, worlds, k).carried(old, new) for k in bodies}
        edge = CELL_LIMIT * ensemble.cell_size[worlds]
        for state in states.values() if moves.any() else ():
            if (outside := moves & (greatest(np.abs(state.position)) >= edge)).any():
                problem = f"is outside this scene's world, which ends {edge[outside][0]:,.0f} m from the origin."
                raise BadKey(problem, ("position",))
        has_pose = not anchor and bool(given.keys() & {"position", "orientation"})
        return Placement(worlds, body, states, has_pose, worlds[moves])

    def place(self, placement: Placement) -> None:
        seen, layout, worlds, states = self._worlds.start(), self._layout, placement.worlds, placement.states
        for k, state in states.items():
            for field in fields(state):
                getattr(seen, field.name)[self._worlds.ensemble.index(worlds), k] = getattr(state, field.name)
            if placement.has_pose and k not in layout.carriers:  # one can only have been given the pose that it has
                cell, offset = split(state.position, self._worlds.ensemble.cell_size[worlds, None])
                self._worlds.write("node", worlds, int(layout.first_node[k]), cell=cell, offset=offset)
                self._worlds.write("body", worlds, k, orientation=state.orientation, rotation=state.rotation)
        for number, mechanism in enumerate(layout.joints.mechanisms if layout.joints else ()):
            if placement.body in (links := [link.body for link in mechanism.links]):
                states = {k: RigidState.of(seen, worlds, k) for k in links}
                self._restart_mechanism(worlds, number, states)
        for k, state in states.items():
            self._write_velocities(worlds, k, state)
        if self._worlds.has.implicit:
            self._worlds.write("clock", worlds, 0, last_rule=EULER)
        self._worlds.changed[worlds] = True
        if len(placement.moved):
            self._worlds.look_again(placement.moved)

    def _write_velocities(self, worlds: Ints, k: int, state: RigidState) -> None:
        """With the energies that the next frame is judged against."""
        seen, layout, ensemble, write = self._worlds.start(), self._layout, self._worlds.ensemble, self._worlds.write
        node, velocity, spin, rotation = (
            int(layout.first_node[k]),
            state.velocity,
            state.angular_velocity,
            state.rotation,
        )
        own, whole, inverse = _of(self._inertias(k), worlds).swapaxes(0, 1)
        own_spin = rotated(back := rotation.swapaxes(1, 2), spin)
        swing = turns.cross(spin, rotated(rotation, self._arms(k)[worlds])) if k in layout.carriers else 0.0
        write("node", worlds, node, velocity=velocity + swing)
        momentum, inverse = rotated(rotation, rotated(whole, own_spin)), _product(_product(rotation, inverse), back)
        rotor = node - layout.node_ends[RIGID - 1] + 1
        write("rotor", worlds, rotor, spin=spin, momentum=momentum, inverse_inertia=inverse)
        mass, squared_speed = ensemble.mass[worlds, k], dots(velocity, velocity)
        seen.speed[worlds, k] = np.sqrt(squared_speed)
        seen.kinetic[worlds, k] = (mass * squared_speed + dots(own_spin, rotated(own, own_spin))) / 2
        seen.potential[worlds, k] = -mass * dots(state.position, _of(ensemble.gravity, worlds))
        if self._worlds.has.implicit:  # Its earlier steps no longer tell anything of the next.
            for unknown in (node, layout.node_ends[-1] + rotor - 1):
                write("unknown", worlds, unknown, last_move=0, last_change=0, last_impulse=0)

    def _restart_mechanism(self, worlds: Ints, number: int, links: dict[int, RigidState]) -> None:
        """Its velocities belong with its poses again, as at the start, and its joints' rates follow from them."""
        seen, plan, cell_size = self._worlds.start(), self._layout.joints, self._worlds.ensemble.cell_size
        assert plan and seen.joint_readings is not None
        self._worlds.write("mechanism_state", worlds, number, last_dt=0, lag=0)
        table = self._worlds.arena.read_all("joint")
        for j in plan.mechanisms[number].joints:
            place, ends = plan.order.index(j), (plan.children[j], plan.parents[j])
            row, (child, parent) = table[worlds, place], (links.get(k) or RigidState.of(seen, worlds, k) for k in ends)
            base = row.cell * cell_size[worlds, None] + row.offset if ends[1] == WORLD else parent.position
            facing, kind = parent.rotation, row.type[0]
            anchor = child.position + rotated(child.rotation, row.child_lever)
            axis = anchor - base - rotated(facing, row.parent_lever) if kind == DISTANCE else rotated(facing, row.axis)
            axis /= np.where((length := lengths(axis)) > 0, length, 1)[:, None]
            spin, slip = child.angular_velocity - parent.angular_velocity, child.velocity - parent.velocity
            slip += turns.cross(child.angular_velocity, anchor - child.position)
            slip -= turns.cross(parent.angular_velocity, anchor - base)
            rate = rotated(facing.swapaxes(1, 2), spin) if kind == BALL else np.zeros_like(spin)
            if kind not in (BALL, WELD):
                rate[:, 0] = dots(axis, spin if kind == HINGE else slip)
            self._worlds.write("joint_state", worlds, place, rate=rate)
            seen.joint_readings[worlds, j, 1] = lengths(rate) if kind == BALL else rate[:, 0]
