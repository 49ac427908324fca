"""The recorded run that users get."""

from tachphys.results import RecordedRun


class Result(RecordedRun):
    """A recorded run, from `tachphys.run` or `Result.load`. Arrays are copies, in SI units and world axes.

    In a notebook it shows itself as a report.
    """

    def _repr_html_(self) -> str:
        from tachphys.pictures.report import notebook_html  # This imports Matplotlib.

        return notebook_html(self)
