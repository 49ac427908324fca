"""What a study raises beside the errors of its runs."""

from tachphys.errors import SimulationError


class NoResultError(SimulationError):
    """Every run of a study failed of itself, and would fail again if the study were resumed."""
