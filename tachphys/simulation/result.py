"""The recorded run that users get."""

from tachphys.arrays import Floats
from tachphys.results import RecordedRun


class Result(RecordedRun):
    """A recorded run, from `tachphys.run` or `Result.load`. Arrays are copies, in SI units and world axes.

    In a notebook it shows itself as a report.
    """

    _fates: Floats | None = None
    """(bodies, len(FATE_COLUMNS)), if it came from `run_judged`. A run folder does not hold them."""

    def _repr_html_(self) -> str:
        from tachphys.pictures.report import notebook_html  # This imports Matplotlib.

        return notebook_html(self)
