"""The numbers recorded for each body in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Columns, Floats
from tachphys.model.records import BodyStates

COLUMNS_OF = {
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
    "orientation": ("qw", "qx", "qy", "qz"),
    "angular_velocity": ("wx", "wy", "wz"),
    "force": ("fx", "fy", "fz"),
    "kinetic": ("kinetic",),
    "potential": ("potential",),
    "elastic": ("elastic",),
    "torque": ("tx", "ty", "tz"),
    "pin_force": ("pin_fx", "pin_fy", "pin_fz"),
    "peak_force": ("peak_force",),
}
COLUMNS = tuple(column for columns in COLUMNS_OF.values() for column in columns)
ADDED_COLUMNS = COLUMNS[COLUMNS.index("tx") :]
"""Those that the first release did not write. Its folders give NaN for them."""


def widened(rows: Floats, place: int) -> Floats:
    """Rows of the first release, with NaN for the added columns from `place` on."""
    return np.insert(rows, [place] * len(ADDED_COLUMNS), np.nan, axis=-1)


def frame_rows(frame: BodyStates) -> Floats:
    """(bodies or frames, len(COLUMNS))."""
    rows: Floats = np.column_stack([getattr(frame, quantity) for quantity in COLUMNS_OF]).astype(np.float64)
    return rows + 0.0  # Adding zero turns -0.0 into 0.0.


@dataclass(frozen=True, eq=False)
class BodyHistory(BodyStates):
    """A body through a run. The first axis is the frame; units are SI and axes are the world's."""

    @classmethod
    def from_rows(cls, rows: Floats) -> Self:
        """Views of `rows`, whose last axis is COLUMNS."""
        quantities = {}
        for quantity, columns in COLUMNS_OF.items():
            first = COLUMNS.index(columns[0])
            quantities[quantity] = rows[..., first : first + len(columns)] if len(columns) > 1 else rows[..., first]
        return cls(**quantities)


@dataclass(frozen=True, eq=False)
class TimedHistory(BodyHistory):
    """One body through a run, with the times of its frames."""

    time: Floats
    """(frames,), in seconds."""

    def table(self) -> Columns:
        """The body's rows of bodies.csv, without its name, as `pandas.DataFrame` takes them."""
        return {"time": self.time.copy()} | dict(zip(COLUMNS, frame_rows(self).T, strict=True))
