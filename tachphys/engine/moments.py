"""The state of all the worlds of a batch: kept in memory so that some can go back to it, or as arrays for a file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats, Ints
from tachphys.device.copies import TableCopy, read_logically
from tachphys.engine.checkpoint import Saved, kept_tables, on_host
from tachphys.engine.migrations import State
from tachphys.engine.motors import Drives
from tachphys.engine.world import contact_rows
from tachphys.engine.worlds import CAPACITIES, Worlds
from tachphys.model.motion import MOVE


def _host_arrays(worlds: Worlds) -> State:
    """Not copies."""
    seen = {f"frame.{name}": values for name, values in worlds.start().arrays().items()}
    return seen | on_host(worlds) | {"driven": worlds.ensemble.driven, "steps_too_long": worlds.timetabler.warned}


def _take_back(worlds: Worlds, which: Ints, host: State, moves: dict[int, Floats], drives: Drives | None) -> None:
    """All but the tables."""
    for key, values in _host_arrays(worlds).items():
        values[which] = host[key][which]
    for k in worlds.ensemble.moves.keys() | moves.keys():
        now = worlds.ensemble.moves.setdefault(k, np.full((worlds.ensemble.count, MOVE), np.nan))
        now[which] = moves[k][which] if k in moves else np.nan
    if worlds.motors and drives:
        worlds.motors.take(which, drives)
    worlds.retrying[which], worlds.watch.sinkings[which] = False, 0
    for world in np.intersect1d(list(worlds.failures), which).tolist() if worlds.failures else ():
        del worlds.failures[world]
    worlds.snapshots.forget()


class Moment:
    def __init__(self, worlds: Worlds) -> None:
        self._worlds, self._host = worlds, {key: values.copy("K") for key, values in _host_arrays(worlds).items()}
        self._tables = TableCopy(worlds.arena, kept_tables(worlds.arena))
        self._moves = {k: moves.copy() for k, moves in worlds.ensemble.moves.items()}
        self._drives = worlds.motors.drives.copy() if worlds.motors else None

    def go_back(self, which: Ints) -> None:
        """They go on from there bit for bit, even if they have failed since."""
        self._tables.put_back(self._worlds.arena, which)
        _take_back(self._worlds, which, self._host, self._moves, self._drives)


def save(worlds: Worlds) -> State:
    """The names are those of a lone world's checkpoint, and arrays have the world as their first axis."""
    arena, exchanges = worlds.arena, worlds.arena.exchanges()
    state = {key: values.copy() for key, values in _host_arrays(worlds).items()}
    for name in kept_tables(arena):
        rows = read_logically(arena, name, exchanges)
        state |= {f"table.{name}.{column}": getattr(rows, column) for column in rows.table.columns}
        state[f"rows.{name}"] = np.array(arena.capacities[name])
    state |= {f"move.{k}": moves for k, moves in worlds.ensemble.moves.items()}
    if worlds.motors:
        drives = worlds.motors.drives
        state |= {"motor_laws": drives.laws, "motor_counts": drives.counts}
        state |= {f"motor_knots.{k}": schedule for k, schedule in enumerate(drives.schedules)}
    return state


def restoring(worlds: Worlds, state: Mapping[str, NDArray[Any]]) -> Callable[[], None]:
    """Checks what `save` made, and returns what takes the worlds to it."""
    arena, count = worlds.arena, worlds.ensemble.count
    saved, drives = Saved(state, worlds.ensemble.variants[0].scene.source), None
    host = {key: saved.array(key, *now.shape) for key, now in _host_arrays(worlds).items()}
    rows = {name: saved.number(f"rows.{name}") for name in kept_tables(arena)}
    tables = {
        (name, label): saved.array(
            f"table.{name}.{label}", count, *[rows[name]] * (name != arena.schema.single), *column.shape
        )
        for name in rows
        for label, column in arena.schema.tables[name].columns.items()
    }
    bodies = [k for k in worlds.ensemble.solids.tolist() if f"move.{k}" in saved]
    moves = {k: saved.array(f"move.{k}", count, MOVE) for k in bodies}
    if worlds.motors:
        now = worlds.motors.drives
        schedules = [saved.array(f"motor_knots.{k}", count, None, 2) for k in range(len(now.schedules))]
        laws, counts = saved.array("motor_laws", *now.laws.shape), saved.array("motor_counts", *now.counts.shape)
        drives = Drives(laws, counts, schedules)
    saved.refuse_unread()

    def restore() -> None:
        arena.grow(rows)
        arena.grow(contact_rows(arena.capacities, *(int(tables["world", name].max()) for name in CAPACITIES)))
        arena.set_exchanges(np.arange(count), np.arange(arena.schema.directory_size)[None])
        for name in rows:
            with arena.editing(name) as records:
                records = records if name == arena.schema.single else records[:, : rows[name]]
                for label in records.table.columns:
                    getattr(records, label)[:] = tables[name, label]
        _take_back(worlds, np.arange(count), host, moves, drives)

    return restore
