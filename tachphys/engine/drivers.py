"""Fills the table of poses for the fixed bodies that move, a frame at a time."""

import numpy as np

from tachphys.arrays import Floats
from tachphys.device.arena import Arena
from tachphys.engine.checkpoint import Saved, State
from tachphys.engine.layout import Layout
from tachphys.model import turns
from tachphys.model.motion import Motion
from tachphys.state.positions import split, split_axes
from tachphys.state.tables import FIXED


def write_poses(arena: Arena, layout: Layout, start: float, dt: float, steps: int) -> tuple[Floats, Floats, Floats]:
    """Returns the drivers' velocities, spins and surface velocities in each step, as (steps, drivers, 3)."""
    times = start + dt * np.arange(steps + 2)
    position, orientation, belt = (
        np.stack(part, 1) for part in zip(*(m.at(times) for m in layout.motions.values()), strict=True)
    )
    rotation = turns.to_matrix(orientation)
    velocity, spin = np.diff(position, axis=0) / dt, turns.turn_between(orientation[:-1], orientation[1:]) / dt
    belt = np.einsum("sbij,sbj->sbi", rotation[:-1], belt[1:])
    cell, offset = split(position[:-1], layout.cell_size)
    axes_whole, axes_rest = split_axes(rotation[:-1])
    columns = {
        "body": np.broadcast_to(list(layout.motions), velocity.shape[:2]),
        "cell": cell,
        "offset": offset,
        "velocity": velocity,
        "orientation": orientation[:-1],
        "rotation": rotation[:-1],
        "spin": spin,
        "belt": belt,
        "rotation_rate": np.diff(rotation, axis=0) / dt,
        "axes_whole": axes_whole,
        "axes_rest": axes_rest,
    }
    rows = (steps + 1) * len(layout.motions)
    if rows > arena.capacities["pose"]:
        arena.grow({"pose": rows + rows // 2})
    arena.write("pose", 0, rows, **{name: values.reshape(rows, *values.shape[2:]) for name, values in columns.items()})
    return velocity[:-1], spin[:-1], belt[:-1]


def save_moves(layout: Layout) -> State:
    """The driven bodies, and the last `move_to` of those that have had one."""
    moves = {f"move.{k}": np.hstack(motion.move) for k, motion in layout.motions.items() if motion.move is not None}
    return {"driven": np.array(list(layout.motions), int)} | moves


def saved_motions(saved: Saved, layout: Layout) -> dict[int, Motion]:
    motions = {}
    for k in saved.array("driven", None).tolist():
        if k not in layout.of_kind(FIXED):
            raise saved.misfit("it drives a body that is not fixed")
        motions[k] = Motion(layout.bodies[k].spec)
        if f"move.{k}" in saved:
            (start, duration), position, target, orientation, turn = np.split(
                saved.array(f"move.{k}", 15), [2, 5, 8, 12]
            )
            motions[k].move = (start, duration, position, target, orientation, turn)
    return motions
