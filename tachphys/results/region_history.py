"""The numbers recorded for each region in each frame."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Columns, Floats
from tachphys.model.records import RegionStates

REGION_COLUMNS = ("count", "mass", "removed")


def region_rows(states: RegionStates) -> Floats:
    """(..., len(REGION_COLUMNS))."""
    return np.stack([states.count, states.mass, states.removed], -1, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class RegionHistory(RegionStates):
    """One region through a run, with the times of its frames."""

    time: Floats
    """(frames,), in seconds."""

    def table(self) -> Columns:
        """The region's rows of regions.csv, without its name, as `pandas.DataFrame` takes them."""
        return {name: getattr(self, name).copy() for name in ("time", *REGION_COLUMNS)}
