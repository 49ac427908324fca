"""Gives new worlds the starts of their pieces."""

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.positions import join, split
from tachphys.core.tables import RIGID
from tachphys.engine.worlds import Worlds
from tachphys.model import turns
from tachphys.studies.fitting.freedoms import Freedoms, turned


def place(worlds: Worlds, tracked: list[int], starts: Floats, frames: Ints) -> None:
    """Due before anything has looked at them. `frames` (worlds,) are those of the scene at which they start."""
    ensemble = worlds.ensemble
    for number, layout in enumerate(ensemble.layouts):
        which, freedoms = np.flatnonzero(ensemble.layout_of == number), Freedoms(layout, tracked)
        if freedoms.count:
            filled = freedoms.filled(starts[which])
            _write_bodies(worlds, which, freedoms, filled, frames[which] / ensemble.fps[which])
            _write_joints(worlds, which, freedoms, filled)
    if frames.any():
        _wind_clocks(worlds, frames)


def _write_bodies(worlds: Worlds, which: Ints, freedoms: Freedoms, starts: Floats, times: Floats) -> None:
    arena, layout = worlds.arena, freedoms.layout
    states = (*freedoms.poses(starts, times), *freedoms.twists(starts, times))
    for column, k in enumerate(freedoms.bodies):
        position, orientation, velocity, spin = (each[:, column] for each in states)
        nodes = which[:, None], np.arange(layout.node_count[k]) + layout.first_node[k]
        with arena.editing("node") as node:
            arms: Floats = np.zeros((len(which), 1, 3))
            if layout.kind[k] < RIGID:
                given = join(node.cell[nodes][0], node.offset[nodes][0], layout.cell_size) - layout.origin[k]
                arms = turned(orientation[:, None], (given @ layout.rotation[k] - layout.centre[k])[None])
            node.cell[nodes], node.offset[nodes] = split(position[:, None] + arms, layout.cell_size)
            node.velocity[nodes] = velocity[:, None] + turns.cross(spin[:, None], arms)
        if layout.kind[k] == RIGID:
            rotation = turns.to_matrix(orientation)
            inertia = rotation @ layout.bodies[k].inertia @ rotation.swapaxes(1, 2)
            with arena.editing("body") as body:
                body.orientation[which, k], body.rotation[which, k] = orientation, rotation
            with arena.editing("rotor") as rotor:
                row = which, layout.first_node[k] - layout.node_ends[RIGID - 1] + 1
                rotor.spin[row], rotor.momentum[row] = spin, (inertia * spin[:, None]).sum(2)
                rotor.inverse_inertia[row] = np.linalg.inv(inertia)


def _write_joints(worlds: Worlds, which: Ints, freedoms: Freedoms, starts: Floats) -> None:
    arena, plan = worlds.arena, freedoms.layout.joints
    for link in freedoms.links:
        if plan and (j := link.joint) is not None and plan.joints[j].type != "weld":
            (angle, rate), row = starts[:, :, freedoms.places[link.body]].swapaxes(0, 1), (which, plan.order.index(j))
            rate = np.pad(rate, ((0, 0), (0, 3 - rate.shape[1])))
            if plan.joints[j].type == "ball" and plan.parents[j] >= 0:
                rate = turned(plan.facing[plan.parents[j]] * [1, -1, -1, -1], rate)
            with arena.editing("joint_state") as joint:
                joint.rate[row] = joint.heading[row] = rate
                if plan.joints[j].type == "hinge":
                    whole = np.rint(angle[:, 0] / (2 * np.pi))
                    joint.turns[row], joint.angle[row] = whole, angle[:, 0] - 2 * np.pi * whole


def _wind_clocks(worlds: Worlds, frames: Ints) -> None:
    """Drivers and motors take their poses and targets from the frame's number."""
    seen = worlds.start()
    seen.index[:], seen.time[:] = frames, frames / worlds.ensemble.fps
    for number, layout in enumerate(worlds.ensemble.layouts):
        which = worlds.ensemble.layout_of == number
        for k, motion in layout.motions.items():
            seen.position[which, k], seen.orientation[which, k], _ = motion.at(seen.time[which])
    worlds.changed |= frames > 0
    worlds.look_again(np.arange(len(frames)))
