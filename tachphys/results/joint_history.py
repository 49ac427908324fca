"""The numbers recorded for each joint in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tachphys.arrays import Columns, Floats
from tachphys.model.records import JointStates

JOINT_COLUMNS_OF = {
    "position": ("position",),
    "velocity": ("velocity",),
    "effort": ("effort",),
    "force": ("fx", "fy", "fz"),
    "torque": ("tx", "ty", "tz"),
}
JOINT_COLUMNS = tuple(column for columns in JOINT_COLUMNS_OF.values() for column in columns)
_LINEAR_TYPES = ("slider", "distance")


def joint_units(joint_type: str) -> tuple[str, str]:
    """Of a recorded position and of an effort."""
    return ("m", "N") if joint_type in _LINEAR_TYPES else ("rad", "N·m")


def joint_rows(states: JointStates) -> Floats:
    """(..., len(JOINT_COLUMNS))."""
    scalars = np.stack([states.position, states.velocity, states.effort], -1)
    rows: Floats = np.concatenate([scalars, states.force, states.torque], -1, dtype=np.float64)
    return rows + 0.0  # Adding zero turns -0.0 into 0.0.


@dataclass(frozen=True, eq=False)
class JointHistory(JointStates):
    """A joint through a run, or at the end of each variant of a sweep. Units are SI, and axes are the world's."""

    @classmethod
    def from_rows(cls, rows: Floats) -> Self:
        """Views of `rows`, whose last axis is JOINT_COLUMNS."""
        return cls(rows[..., 0], rows[..., 1], rows[..., 2], rows[..., 3:6], rows[..., 6:])


@dataclass(frozen=True, eq=False)
class TimedJointHistory(JointHistory):
    """One joint through a run, with the times of its frames."""

    time: Floats
    """(frames,), in seconds."""

    def table(self) -> Columns:
        """The joint's rows of joints.csv, without its name, as `pandas.DataFrame` takes them."""
        return {"time": self.time.copy()} | dict(zip(JOINT_COLUMNS, joint_rows(self).T, strict=True))
