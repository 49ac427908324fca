"""Follows worlds through their frames, and keeps the few numbers that studies judge them by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.model import turns
from tachphys.results.history import COLUMNS_OF
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.results.region_history import REGION_COLUMNS
from tachphys.scene.names import plain

if TYPE_CHECKING:
    from tachphys.engine.ensemble import Ensemble
    from tachphys.engine.observation import Observations
    from tachphys.engine.worlds import Worlds

FATE_COLUMNS = ("moved", "tilt", "slip", "at_rest", "turn", "carried", "carrier_turn", "is_ball")
"""What became of a body, in metres, degrees and 0 or 1. Those from `slip` on are described in `Slips` and `Rest`."""
_PLACES = {
    column: (quantity, k if len(columns) > 1 else ...)
    for quantity, columns in COLUMNS_OF.items()
    for k, column in enumerate(columns)
}
_COMBINE: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum, "mean": np.add}


@dataclass(frozen=True)
class Reading:
    """One number from each run."""

    kind: str
    """Of thing that is read: a key of `_KINDS`."""
    name: str
    column: str
    statistic: str = ""
    """Max, min or mean over the frames, or nothing for the last frame."""


class _Kind(NamedTuple):
    places: Callable[["Ensemble", str], Ints]
    """(worlds,): the number of the thing with a name, or −1 in a world that has none."""
    values: Callable[["Gatherer", "Observations", str], Floats]
    """(worlds, things): a column in the latest frame."""


def _place(names: Sequence[str], name: str) -> int:
    return next((k for k, each in enumerate(names) if plain(each) == name), -1)


def _body_places(ensemble: "Ensemble", name: str) -> Ints:
    return ensemble.by_layout(lambda each: _place([body.name for body in each.bodies], name))


def _joint_places(ensemble: "Ensemble", name: str) -> Ints:
    scenes = (ensemble.variants[world].scene for world in ensemble.first_with)
    places = np.array([_place([joint.name for joint in scene.expanded_joints()], name) for scene in scenes])
    return places.take(ensemble.layout_of)


def _body_values(gatherer: "Gatherer", seen: "Observations", column: str) -> Floats:
    if column in FATE_COLUMNS:
        return gatherer.latest(column)
    quantity, part = _PLACES[column]
    return np.asarray(getattr(seen, quantity) if part is ... else getattr(seen, quantity)[..., part])


def _joint_values(gatherer: "Gatherer", seen: "Observations", column: str) -> Floats:
    assert seen.joint_readings is not None
    return seen.joint_readings[..., JOINT_COLUMNS.index(column)]


def _region_places(ensemble: "Ensemble", name: str) -> Ints:
    return ensemble.by_layout(lambda each: _place([region.name for region in each.regions], name))


def _region_values(gatherer: "Gatherer", seen: "Observations", column: str) -> Floats:
    assert seen.region_readings is not None
    return seen.region_readings[..., REGION_COLUMNS.index(column)]


_KINDS = {
    "body": _Kind(_body_places, _body_values),
    "joint": _Kind(_joint_places, _joint_values),
    "region": _Kind(_region_places, _region_values),
}


def _degrees(cosines: Floats) -> Floats:
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


class Gatherer:
    """Call `watch` at the start and after every attempt at a frame. Arrays have the world as their first axis."""

    def __init__(self, readings: Sequence[Reading] = ()) -> None:
        self._readings, self._has_begun = readings, False

    def _begin(self, worlds: "Worlds") -> None:
        from tachphys.simulation.rest import Rest  # These import Taichi.
        from tachphys.simulation.slip import Slips

        self._ensemble, self._has_begun = worlds.ensemble, True
        self._first = self._last = worlds.start()
        self._slips, self._rest = Slips(worlds), Rest(worlds)
        self._uprightness = np.ones(worlds.ensemble.mass.shape)
        self._places = [_KINDS[each.kind].places(worlds.ensemble, each.name) for each in self._readings]
        self._totals = [self._read(k) for k in range(len(self._readings))]

    def watch(self, worlds: "Worlds") -> None:
        with np.errstate(all="ignore"):  # a world that has failed may hold anything
            if not self._has_begun:
                self._begin(worlds)
                return
            before, self._last = self._last, worlds.start()
            which = self._last.index > before.index
            speed = self._rest.speeds_between(before, self._last)
            self._rest.add(speed, which, self._slips.add(worlds, before, which & self._rest.is_stirring(speed)))
            self._uprightness = np.minimum(self._uprightness, self._alignment())
            for k, reading in enumerate(self._readings):
                if combine := _COMBINE.get(reading.statistic):
                    combine(self._totals[k], self._read(k), out=self._totals[k], where=which)

    def _alignment(self) -> Floats:
        return turns.z_alignment(self._first.orientation, self._last.orientation)

    def latest(self, column: str) -> Floats:
        """(worlds, bodies): one of FATE_COLUMNS in the latest frame. Here `tilt` is that of this frame alone."""
        match column:
            case "moved":
                return np.asarray(np.linalg.norm(self._last.position - self._first.position, axis=-1))
            case "tilt":
                return _degrees(self._alignment())
            case "at_rest":
                return self._rest.at_rest.astype(float)
            case "is_ball":
                return self._ensemble.by_layout(lambda each: each.is_ball.astype(float))
            case "turn" | "carrier_turn":
                return np.asarray(np.degrees(getattr(self._slips, column)))
        return np.asarray(getattr(self._slips, column))

    def _read(self, k: int) -> Floats:
        reading, places = self._readings[k], self._places[k]
        if (places < 0).all():
            return np.full(len(places), np.nan)
        values = _KINDS[reading.kind].values(self, self._last, reading.column)
        return np.where(places < 0, np.nan, values[np.arange(len(places)), places] + 0.0)

    def fates(self) -> Floats:
        """(worlds, bodies, len(FATE_COLUMNS)), with the greatest `tilt` of any frame."""
        with np.errstate(all="ignore"):
            columns = [_degrees(self._uprightness) if name == "tilt" else self.latest(name) for name in FATE_COLUMNS]
        return np.stack(columns, -1)

    def values(self) -> Floats:
        """(worlds, readings). NaN in a world that has nothing of that name."""
        values = np.empty((self._ensemble.count, len(self._readings)))
        for k, reading in enumerate(self._readings):
            frames = self._last.index + 1 if reading.statistic == "mean" else 1
            values[:, k] = self._totals[k] / frames if reading.statistic else self._read(k)
        return values
