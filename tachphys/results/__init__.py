"""What a run leaves behind: written as it goes, and read back as a RecordedRun."""

from tachphys.results.history import BodyHistory
from tachphys.results.recorded_run import RecordedRun
from tachphys.results.topology import Topology

__all__ = ["BodyHistory", "RecordedRun", "Topology"]
