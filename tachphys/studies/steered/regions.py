"""One region in all the worlds of a batch."""

from typing import TYPE_CHECKING

from tachphys.arrays import Floats
from tachphys.results.region_history import REGION_COLUMNS
from tachphys.studies.steered.state import BatchState

if TYPE_CHECKING:
    from tachphys.engine.observation import Observations


class Regions:
    """Reads copies, with the world as the first axis."""

    __slots__ = ("_index", "_state")

    def __init__(self, state: BatchState, index: int) -> None:
        self._state, self._index = state, index

    @property
    def name(self) -> str:
        return self._state.scenes[0].regions[self._index].name

    @property
    def count(self) -> Floats:
        """(worlds,): the grains, particles and rigid bodies whose centres are inside. NaN where a world has failed."""
        return self._read("count")

    @property
    def mass(self) -> Floats:
        """(worlds,): theirs, in kilograms."""
        return self._read("mass")

    @property
    def removed(self) -> Floats:
        """(worlds,): the mass that it has removed so far."""
        return self._read("removed")

    def _read(self, column: str) -> Floats:
        def of_squad(seen: "Observations") -> Floats:
            assert seen.region_readings is not None
            return seen.region_readings[:, self._index, REGION_COLUMNS.index(column)]

        return self._state.read(of_squad)

    def __repr__(self) -> str:
        return f"<region {self.name!r} of {self._state.fleet.count:,} worlds>"
