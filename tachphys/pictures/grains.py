"""The grains of one frame, whose number changes during a run, and which of them to show if there are too many."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.model.records import Fields
from tachphys.results.topology import Topology

_SLOWEST_SCALE = 0.01
"""In m/s: the least top of a scale of speeds, so that a heap at rest does not show its rounding error as motion."""
_MOST_CELLS = 2**23 - 15
"""A prime, so that rows which wrap round seldom land on each other."""
_SAMPLE = 10_000
_HIDING = 0.12
"""A grain is hidden on a side where others fill more of space than this, as one layer of a bed does in three."""


@dataclass(frozen=True)
class FrameGrains:
    """One row for each grain that exists, in world axes."""

    centres: Floats
    radii: Floats
    speeds: Floats
    bodies: Ints
    rows: Ints
    """Where each lies in `Fields`."""

    @classmethod
    def of(cls, fields: Fields, topology: Topology, bodies: Ints) -> Self:
        """Those of `bodies`, which are of kind "grains"."""
        offsets = topology.point_offsets
        rows = np.concatenate([np.arange(offsets[body], offsets[body + 1], dtype=np.int32) for body in bodies])
        owners = np.repeat(bodies.astype(np.int32), np.diff(offsets)[bodies])
        speeds = np.linalg.norm(fields.velocity[rows], axis=1).astype(np.float32)
        every = cls(fields.points[rows], fields.radius[rows].astype(np.float32), speeds, owners, rows)
        return every[(every.radii > 0) & np.isfinite(every.centres).all(axis=1) & np.isfinite(speeds)]

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, which: Ints | Bools) -> Self:
        return type(self)(*(values[which] for values in vars(self).values()))

    def levels(self, top_speed: float) -> Ints:
        """Each one's place on a scale of speeds, from 0 to 255."""
        levels: Ints = np.rint(255 * np.minimum(self.speeds / top_speed, 1)).astype(np.uint8)
        return levels

    def sample(self, most: int) -> Self:
        """An even share of them, which is of the same grains in every frame as far as possible."""
        if len(self) <= most:
            return self
        scrambled = self.rows.astype(np.uint32) * np.uint32(2654435761)  # Knuth's multiplicative hash
        return self[np.sort(np.argpartition(scrambled, most)[:most])]

    def outermost(self, most: int) -> tuple[Self, float]:
        """The `most` that lie nearest the surface of their bulk, and the factor by which their radii were enlarged.

        That is 1 unless the surface alone has too many. Then a share of those cover as much of a picture as all did.
        """
        if len(self) <= most:
            return self, 1.0
        cover = self._cover()
        exposed = cover < _HIDING
        if (count := int(exposed.sum())) <= most:
            return self[np.sort(np.argpartition(cover, most)[:most])], 1.0
        kept, growth = self[exposed].sample(most), (count / most) ** 0.5
        return replace(kept, radii=kept.radii * growth), growth

    def _cover(self) -> Floats:
        """For each, the share that grains fill of the emptiest of the six cubes beside it, three diameters wide."""
        cubes = self.radii.astype(float) ** 3
        side = 2 * cubes.mean() ** (1 / 3)
        # Far strays would make the grid huge, so it leaves them out. If it is huge all the same, it wraps round.
        low, high = np.quantile(self.sample(_SAMPLE).centres, [0.02, 0.98], axis=0)
        low, high = low - 0.2 * (high - low) - side, high + 0.2 * (high - low) + side
        near = ((self.centres >= low) & (self.centres <= high)).all(axis=1)
        cells = np.minimum((self.centres[near] - low) / side, 2**20).astype(np.int64)
        across, along, up = cells.max(axis=0) + 4
        strides, size = np.array([1, across, across * along]), min(across * along * up, _MOST_CELLS)
        keys = cells @ strides % size
        filled = np.bincount(keys, cubes[near] * (4 / 3 * np.pi / (3 * side) ** 3), size).astype(np.float32)
        for stride in strides:
            filled += np.roll(filled, stride) + np.roll(filled, -stride)
        cover = np.zeros(len(self), np.float32)
        cover[near] = np.min([filled[(keys + 2 * stride) % size] for stride in (*strides, *-strides)], axis=0)
        return cover


NO_GRAINS = FrameGrains(np.empty((0, 3)), np.empty(0), np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))


def top_speed(frames: Iterable[FrameGrains]) -> float:
    """A round top for a scale of speeds, in m/s, which at most 2% of the grains pass in most of these frames.

    Not in all of them, or a brief fall at the start would leave the flow that follows it in one colour.
    """
    tops = [float(np.quantile(grains.speeds, 0.98)) for grains in frames if len(grains)] or [0.0]
    fastest = max(_SLOWEST_SCALE, float(np.quantile(tops, 0.7, method="higher")), max(tops) / 4)
    power = 10.0 ** np.floor(np.log10(fastest))
    return float(power * next(digit for digit in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if digit * power >= 0.999 * fastest))
