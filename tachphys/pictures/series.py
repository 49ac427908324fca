"""A run's bodies summed up frame by frame, holding only a few frames at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.actors import body_tables
from tachphys.results.history import BodyHistory
from tachphys.results.recorded_run import RecordedRun

ENERGIES = ("kinetic", "potential", "elastic")
SIZED = ("velocity", "force", "peak_force", "torque", "pin_force")
_MOST_FIXED = 12


@dataclass(frozen=True)
class Sizes:
    """The size of one quantity in every frame. Several bodies give their mean, but the greatest of their peaks."""

    of_free: Floats
    """Over the free bodies, a mean being by mass."""
    by_table: dict[str, Floats]
    """Over the copies of each free [[body]], unless there are more than colours, and of the most loaded fixed ones."""

    def of(self, table: str) -> Floats:
        """NaN if that one was not kept."""
        return self.by_table.get(table, self.of_free * np.nan)


@dataclass(frozen=True)
class Series:
    """The first axis of every array is the frame."""

    centre_of_mass: Floats
    energy: dict[str, Floats]
    """Each of ENERGIES, of all bodies."""
    sizes: dict[str, Sizes]
    """Each of SIZED."""
    fixed_loads: dict[str, float]
    """For each fixed [[body]], the greatest force of contacts or pins on any of its copies, in newtons."""

    @classmethod
    def of(cls, result: RecordedRun, mass: Floats) -> Self:
        shares = mass / (mass.sum() or 1)
        every = body_tables(result.scene)
        tables = {spec.name: bodies for spec, bodies in every if spec.kind != "fixed"}
        tables = tables if len(tables) <= len(palette.DISTINCT) else {}
        fixed = {spec.name: bodies for spec, bodies in every if spec.kind == "fixed"}
        greatest = np.zeros(len(mass))
        for block in result._blocks() if fixed else ():
            for quantity in ("force", "peak_force", "pin_force"):
                greatest = np.fmax(greatest, np.fmax.reduce(_sizes(block, quantity)))
        loads = {name: float(greatest[bodies].max()) for name, bodies in fixed.items()}
        tables |= {name: fixed[name] for name in sorted(loads, key=lambda name: -loads[name])[:_MOST_FIXED]}

        frames, start = len(result.time), 0
        centre, energy = np.empty((frames, 3)), np.empty((3, frames))
        sizes = {quantity: np.empty((1 + len(tables), frames)) for quantity in SIZED}
        for block in result._blocks():
            these = slice(start, start := start + len(block.position))
            centre[these] = np.einsum("fbi,b->fi", block.position, shares)
            energy[:, these] = [getattr(block, name).sum(axis=1) for name in ENERGIES]
            for quantity, rows in sizes.items():
                each = _sizes(block, quantity)
                if quantity == "peak_force":
                    rows[0, these], over = (each * (shares > 0)).max(axis=1), np.max
                else:
                    rows[0, these], over = each @ shares, np.mean  # type: ignore[assignment]
                for row, bodies in zip(rows[1:], tables.values(), strict=True):
                    row[these] = over(each[:, bodies], axis=1)
        named = {name: Sizes(rows[0], dict(zip(tables, rows[1:], strict=True))) for name, rows in sizes.items()}
        return cls(centre, dict(zip(ENERGIES, energy, strict=True)), named, loads)


def _sizes(block: BodyHistory, quantity: str) -> Floats:
    """(frames, bodies)."""
    values: Floats = getattr(block, quantity)
    return np.linalg.norm(values, axis=2) if values.ndim == 3 else values
