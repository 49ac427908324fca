"""A run's bodies summed up frame by frame, in one pass that holds only a few frames at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures import palette
from tachphys.pictures.actors import body_tables
from tachphys.results.recorded_run import RecordedRun

ENERGIES = ("kinetic", "potential", "elastic")


@dataclass(frozen=True)
class Sizes:
    """The length of a vector of each body, in every frame."""

    mean: Floats
    """Over the free bodies, by mass."""
    by_table: dict[str, Floats]
    """The mean over the copies of each free [[body]]; empty if there are more of those than colours."""


@dataclass(frozen=True)
class Series:
    """The first axis of every array is the frame."""

    centre_of_mass: Floats
    energy: dict[str, Floats]
    """Each of ENERGIES, of all bodies."""
    speed: Sizes
    force: Sizes

    @classmethod
    def of(cls, result: RecordedRun, mass: Floats) -> Self:
        shares = mass / (mass.sum() or 1)
        tables = {spec.name: bodies for spec, bodies in body_tables(result.scene) if spec.kind != "fixed"}
        tables = tables if len(tables) <= len(palette.DISTINCT) else {}
        frames, start = len(result.time), 0
        centre, energy, sizes = np.empty((frames, 3)), np.empty((3, frames)), np.empty((2, 1 + len(tables), frames))
        for block in result._blocks():
            these = slice(start, start := start + len(block.position))
            centre[these] = np.einsum("fbi,b->fi", block.position, shares)
            energy[:, these] = [getattr(block, name).sum(axis=1) for name in ENERGIES]
            for rows, vectors in zip(sizes, (block.velocity, block.force), strict=True):
                lengths = np.linalg.norm(vectors, axis=2)
                rows[:, these] = [lengths @ shares, *(lengths[:, bodies].mean(axis=1) for bodies in tables.values())]
        speed, force = (Sizes(rows[0], dict(zip(tables, rows[1:], strict=True))) for rows in sizes)
        return cls(centre, dict(zip(ENERGIES, energy, strict=True)), speed, force)
