"""What a run leaves behind: written as it goes, and read back as a Result."""

from tachphys.results.history import BodyHistory
from tachphys.results.result import Result
from tachphys.results.topology import Topology

__all__ = ["BodyHistory", "Result", "Topology"]
