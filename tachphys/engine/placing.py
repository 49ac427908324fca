"""Puts a rigid body of a lone world in a new state between frames, with all that is joined to it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.implicit_tables import EULER
from tachphys.core.joint_tables import BALL, DISTANCE, HINGE, WELD
from tachphys.core.positions import CELL_LIMIT, join, split
from tachphys.core.tables import RIGID
from tachphys.device.arena import Arena
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observations
from tachphys.engine.worlds import Worlds
from tachphys.model import turns
from tachphys.model.mechanisms import WORLD
from tachphys.scene.names import plain
from tachphys.scene.table import BadKey

_SAME_POSE = 1e-6
"""In sizes or radians. A pose that was read and is given back is no new one, though it may have been rounded."""


@dataclass(frozen=True)
class RigidState:
    """Of one body, or with the body as first axis. The position is that of the centre of mass."""

    position: Floats
    orientation: Floats
    velocity: Floats
    angular_velocity: Floats

    @classmethod
    def of(cls, seen: Observations, bodies: int | Ints) -> Self:
        return cls(*(getattr(seen, field.name)[0, bodies].copy() for field in fields(cls)))

    def carried(self, old: "RigidState", new: "RigidState") -> Self:
        """These bodies when one of them goes from `old` to `new`, if they keep their motion relative to it."""
        turn = turns.compose(new.orientation, old.orientation * [1, -1, -1, -1])
        back, arms = turns.to_matrix(turn).T, self.position - old.position
        slip = self.velocity - old.velocity - np.cross(old.angular_velocity, arms)
        return type(self)(
            new.position + arms @ back,
            turns.compose(turn, self.orientation),
            new.velocity + np.cross(new.angular_velocity, arms @ back) + slip @ back,
            new.angular_velocity + (self.angular_velocity - old.angular_velocity) @ back,
        )


def _joined_to(layout: Layout, body: int) -> tuple[Ints, str | None]:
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
    return np.array(sorted(found)), anchor


def _check_pose(layout: Layout, bodies: Ints, anchor: str | None, positions: Floats) -> None:
    if anchor:
        raise BadKey(f"cannot give it a new pose, as the joint {anchor!r} holds its mechanism in place. Use a motor.")
    names = {plain(layout.bodies[k].name) for k in bodies}
    for k in layout.soft:
        if any(plain(pin.body or "") in names for pin in layout.bodies[k].spec.pin):
            raise BadKey(f"cannot give it a new pose, as the soft body {layout.bodies[k].name!r} rides on it.")
    if np.abs(positions).max() >= (edge := CELL_LIMIT * layout.cell_size):
        raise BadKey(f"is outside this scene's world, which ends {edge:,.0f} m from the origin.", ("position",))


def set_state(worlds: Worlds, body: int, given: dict[str, Floats]) -> bool:
    """`given` has some fields of RigidState. Returns whether the pose is new. A refusal changes nothing."""
    seen, layout = worlds.start(), worlds.ensemble.layouts[0]
    old = RigidState.of(seen, body)
    new = RigidState(**vars(old) | given)
    shift = np.abs(new.position - old.position).max() / layout.size[body]
    moves = max(shift, np.abs(turns.to_matrix(new.orientation) - turns.to_matrix(old.orientation)).max()) > _SAME_POSE
    bodies, anchor = _joined_to(layout, body)
    if anchor:
        bodies = np.array([body])
    state = RigidState.of(seen, bodies).carried(old, new)
    if moves:
        _check_pose(layout, _joined_to(layout, body)[0], anchor, state.position)

    for name, values in vars(state).items():
        if not anchor or name.endswith("velocity"):
            getattr(seen, name)[0, bodies] = values
    if not anchor and given.keys() & {"position", "orientation"}:
        _write_poses(worlds.arena, layout, seen, bodies)
    for number, mechanism in enumerate(layout.joints.mechanisms if layout.joints else ()):
        if body in (links := [link.body for link in mechanism.links]):
            bodies = np.array(links)
            _restart_mechanism(worlds.arena, layout, seen, number)
    _write_velocities(worlds, layout, seen, bodies)
    worlds.changed[0] = True
    return bool(moves)


def _write_poses(arena: Arena, layout: Layout, seen: Observations, bodies: Ints) -> None:
    for k in set(bodies.tolist()) - layout.carriers.keys():  # a carrier can only have been given the pose that it has
        cell, offset = split(seen.position[0, k], layout.cell_size)
        arena.write("node", int(layout.first_node[k]), 1, cell=cell, offset=offset)
        arena.write("body", k, 1, orientation=seen.orientation[0, k], rotation=turns.to_matrix(seen.orientation[0, k]))


def _write_velocities(worlds: Worlds, layout: Layout, seen: Observations, bodies: Ints) -> None:
    """With the energies that the next frame is judged against."""
    arena, first_turning = worlds.arena, worlds.arena.read("world").first_turning.item()
    for k in bodies.tolist():
        node, velocity, spin = int(layout.first_node[k]), seen.velocity[0, k], seen.angular_velocity[0, k]
        rotation = turns.to_matrix(seen.orientation[0, k])
        inertia = rotation @ layout.bodies[k].inertia @ rotation.T
        whole, arm = inertia, rotation @ (layout.centre[k] - layout.bodies[k].centre_of_mass)
        if k in layout.carriers:
            whole = rotation @ layout.carriers[k].inertia @ rotation.T
        arena.write("node", node, 1, velocity=velocity + np.cross(spin, arm))
        rotor = {"spin": spin, "momentum": whole @ spin, "inverse_inertia": np.linalg.inv(whole)}
        arena.write("rotor", node - first_turning + 1, 1, **rotor)
        seen.speed[0, k] = np.linalg.norm(velocity)
        seen.kinetic[0, k] = (layout.mass[k] * velocity @ velocity + spin @ inertia @ spin) / 2
        seen.potential[0, k] = -layout.mass[k] * seen.position[0, k] @ worlds.ensemble.gravity[0]
        if worlds.has.implicit:  # Its earlier steps no longer tell anything of the next.
            for unknown in (node, layout.node_ends[-1] + node - layout.node_ends[RIGID - 1]):
                arena.write("unknown", unknown, 1, last_move=0, last_change=0, last_impulse=0)
    if worlds.has.implicit:
        arena.write("clock", last_rule=EULER)


def _restart_mechanism(arena: Arena, layout: Layout, seen: Observations, number: int) -> None:
    """Its velocities belong with its poses again, as at the start, and its joints' rates follow from them."""
    assert layout.joints and seen.joint_readings is not None
    arena.write("mechanism_state", number, 1, last_dt=0, lag=0)
    still = RigidState(np.zeros(3), np.array([1.0, 0, 0, 0]), np.zeros(3), np.zeros(3))
    for j in layout.joints.mechanisms[number].joints:
        place = layout.joints.order.index(j)
        row = arena.read("joint", place, 1)
        child, parent = (still if k == WORLD else RigidState.of(seen, k) for k in (row.child.item(), row.parent.item()))
        base = join(row.cell[0], row.offset[0], layout.cell_size) if parent is still else parent.position
        facing, kind = turns.to_matrix(parent.orientation), row.type.item()
        anchor = child.position + turns.to_matrix(child.orientation) @ row.child_lever[0]
        axis = anchor - base - facing @ row.parent_lever[0] if kind == DISTANCE else facing @ row.axis[0]
        axis /= np.linalg.norm(axis) or 1
        spin, slip = child.angular_velocity - parent.angular_velocity, child.velocity - parent.velocity
        slip += np.cross(child.angular_velocity, anchor - child.position)
        slip -= np.cross(parent.angular_velocity, anchor - base)
        rate = spin @ facing if kind == BALL else [axis @ (spin if kind == HINGE else slip) * (kind != WELD), 0, 0]
        arena.write("joint_state", place, 1, rate=rate)
        seen.joint_readings[0, j, 1] = np.linalg.norm(rate) if kind == BALL else rate[0]
