"""What is present in each world and what its regions hold, in double precision, for a scene with regions or sources."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.bodies.readings import CHUNK
from tachphys.core.tables import PARTICLES, RIGID
from tachphys.core.tolerances.collision import INLET_OVERTIME
from tachphys.core.traffic_tables import PRESENT, REMOVED
from tachphys.device.arena import Arena
from tachphys.engine.ensemble import Ensemble, lengths
from tachphys.engine.layout import Layout, mesh_of
from tachphys.model import turns

_LEAST_SHORTFALL = 1.5
"""In grains. A source pours whole ones, so it may be short of half of one when it is not choked at all."""


class _Nodes(NamedTuple):
    """Those that can move, in their order."""

    body: Ints
    mass: Floats
    moment: Floats
    """(nodes, 3): the mass times the place from the rest centre."""
    chunk: Ints
    """That of a rigid body is one past the last."""

    @classmethod
    def of(cls, layout: Layout) -> "_Nodes":
        parts, chunks = [], 0
        for k in layout.clouds:
            mass, points = layout.node_masses(k), mesh_of(layout.bodies[k]).points
            moment = mass[:, None] * (points - mass @ points / mass.sum())
            parts.append((np.full(len(mass), k), mass, moment, chunks + np.arange(len(mass)) // CHUNK))
            chunks += -(-len(mass) // CHUNK)
        rigid = layout.of_kind(RIGID)
        parts.append((rigid, layout.mass[rigid], np.zeros((len(rigid), 3)), np.full(len(rigid), chunks)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Population:
    """Its arrays of nodes hold those of all the worlds, end to end. Sums go in that order, one at a time."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, layout = ensemble, ensemble.layouts[0]
        self.has_traffic, self._regions = layout.has_traffic, len(layout.regions)
        by_layout = [_Nodes.of(each) for each in ensemble.layouts]
        counts = np.array([len(each.body) for each in by_layout])[ensemble.layout_of]
        self._world = np.repeat(np.arange(ensemble.count), counts)
        self._node = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        self._nodes = _Nodes(*map(np.concatenate, zip(*(by_layout[k] for k in ensemble.layout_of), strict=True)))
        self._kind = ensemble.kind[self._nodes.body].astype(np.int8)
        self._chunks = ensemble.by_layout(lambda each: (-(-each.node_count[each.clouds] // CHUNK)).sum())
        self._low = ensemble.by_layout(lambda each: [region.min for region in each.regions])
        self._high = ensemble.by_layout(lambda each: [region.max for region in each.regions])
        self._sink_of = ensemble.by_layout(
            lambda each: np.where(removes := [r.remove for r in each.regions], np.cumsum(removes) - 1, -REMOVED - 1)
        )
        self._start = ensemble.by_layout(lambda each: each.origin + turns.rotated(each.rotation, each.centre))
        self._sources = ensemble.by_layout(lambda each: [_source_row(each, k) for k in range(len(each.bodies))])
        self.is_source: Bools = self._sources[..., 0] > 0
        """(worlds, bodies)."""
        self.told = np.zeros((*ensemble.mass.shape, 2), bool)
        """Whether a source has been said to be choked, and to have run out."""
        self._status: Ints = np.broadcast_to(PRESENT, len(self._node))
        self._present: Ints | slice = slice(None)

    def read(self, arena: Arena) -> None:
        """Due before the other methods, after each attempt at a frame."""
        if self.has_traffic:
            with arena.viewing("presence") as presence:
                self._status = presence.status[self._world, self._node]
            self._present = np.flatnonzero(self._status == PRESENT)

    def _by_body(self, which: Ints | slice) -> Floats:
        worlds, bodies = self._ensemble.mass.shape
        places = self._world[which] * bodies + self._nodes.body[which]
        return np.bincount(places, self._nodes.mass[which], worlds * bodies).reshape(worlds, bodies).astype(float)

    def masses(self) -> Floats:
        """(worlds, bodies): of what is present."""
        return self._by_body(self._present)

    def chunk_sums(self) -> Floats:
        """(chunks, 4), of all the worlds: the mass that is present, and its moment about the rest centre."""
        which = np.flatnonzero((self._status == PRESENT) & (self._kind < RIGID))
        chunks = (np.cumsum(self._chunks) - self._chunks)[self._world[which]] + self._nodes.chunk[which]
        columns = self._nodes.mass[which], *self._nodes.moment[which].T
        return np.column_stack([np.bincount(chunks, column, self._chunks.sum()) for column in columns]).astype(float)

    def region_readings(self, arena: Arena, centres: Floats) -> Floats:
        """(worlds, regions, 3): count, mass and mass removed. `centres` are those of the bodies."""
        count, readings = self._ensemble.count, np.zeros((self._ensemble.count, self._regions, 3))
        grains, rigid = (np.flatnonzero((self._status == PRESENT) & (self._kind == k)) for k in (PARTICLES, RIGID))
        with arena.viewing("node") as node:
            rows = self._world[grains], self._node[grains]
            places = node.cell[rows] * self._ensemble.cell_size[rows[0], None] + node.offset[rows]
        places = np.concatenate([places, centres[self._world[rigid], self._nodes.body[rigid]]])
        counted, gone = np.concatenate([grains, rigid]), np.flatnonzero(self._status >= REMOVED)
        worlds, masses = self._world[counted], self._nodes.mass[counted]
        each = worlds if count > 1 else 0
        for r in range(self._regions):
            inside = ((places >= self._low[each, r]) & (places <= self._high[each, r])).all(1)
            taken = gone[self._status[gone] == REMOVED + self._sink_of[self._world[gone], r]]
            readings[:, r, 0] = np.bincount(worlds[inside], minlength=count)
            readings[:, r, 1] = np.bincount(worlds[inside], masses[inside], count)
            readings[:, r, 2] = np.bincount(self._world[taken], self._nodes.mass[taken], count)
        return readings

    def last_centres(self, before: Floats | None) -> Floats:
        """(worlds, bodies, 3): where a body is said to be while nothing of it is present."""
        return self._start if before is None else before

    def inlet_speeds(self, time: Floats) -> Floats:
        """(worlds, bodies): that of the grains which are still to come."""
        return np.where(time[:, None] < self._sources[..., 1], lengths(self._sources[..., 3:]), 0.0)

    def warnings(self, time: Floats, dt: Floats, accepted: Bools) -> Iterator[tuple[int, str]]:
        """Each with its world, and once for a source."""
        if not (watched := self.is_source & accepted[:, None]).any():
            return
        ensemble, (rate, until, grain) = self._ensemble, np.moveaxis(self._sources[..., :3], -1, 0)
        poured = self._by_body(np.flatnonzero((self._status == PRESENT) | (self._status >= REMOVED)))
        asked, late = rate * np.minimum(time[:, None], until), (time - INLET_OVERTIME * dt)[:, None]
        overdue = np.minimum(rate * np.minimum(late, until), ensemble.mass) - poured
        is_choked = overdue > np.where(late > until, 1e-9 * ensemble.mass, _LEAST_SHORTFALL * grain)
        has_run_out = asked > ensemble.mass + _LEAST_SHORTFALL * grain
        for w, k, kind in np.argwhere(
            np.stack([is_choked, has_run_out], -1) & watched[..., None] & ~self.told
        ).tolist():
            self.told[w, k, kind], variant = True, ensemble.variants[w]
            what = (
                f"it is choked. By t = {time[w]:g} s it has poured {poured[w, k]:.3g} kg of the {asked[w, k]:.3g} kg "
                "that its rate asks for, as grains or bodies leave no room in its inlet. Widen the shape, raise the "
                "velocity, move it clear of the heap, or lower the rate.",
                f"it has run out by t = {time[w]:g} s, as it has grains only for the scene's duration of "
                f"{variant.scene.simulation.duration:g} s. Lengthen simulation.duration.",
            )[kind]
            yield w, f"{variant.scene.source}: {variant.layout.bodies[k].name}.source: {what}"


def _source_row(layout: Layout, k: int) -> tuple[float, ...]:
    """Its rate, its `until`, the mass of its largest grain, and its velocity. Zeros for a body that is no source."""
    body = layout.bodies[k]
    if (source := body.spec.source) is None:
        return (0.0,) * 6
    return source.rate, source.until, float(body.masses.max()), *body.spec.velocity
