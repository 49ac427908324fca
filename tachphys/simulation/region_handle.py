"""One region of a running simulation."""

from tachphys.simulation.state import LiveState


class RegionHandle:
    """Reads the region as it is now."""

    __slots__ = ("_index", "_name", "_state")

    def __init__(self, state: LiveState, index: int, name: str) -> None:
        self._state, self._index, self._name = state, index, name

    @property
    def name(self) -> str:
        return self._name

    @property
    def count(self) -> int:
        """The grains, particles and rigid bodies whose centres are inside."""
        return int(self._state.frame.regions.count[self._index])

    @property
    def mass(self) -> float:
        """Theirs, in kilograms."""
        return float(self._state.frame.regions.mass[self._index])

    @property
    def removed(self) -> float:
        """The mass that it has removed so far."""
        return float(self._state.frame.regions.removed[self._index])

    def __repr__(self) -> str:
        return f"<region {self.name!r}>"
