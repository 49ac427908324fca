"""What keyframes ask of the time step: where their velocity jumps, and where they swing to and fro."""

import numpy as np

from tachphys.arrays import HOST_TINY, Floats

_SAME_RATE = 1e-9
"""Two legs whose rates differ by less than this share are one: the keyframe between them lies on their line."""
_RIPPLE = 0.1
"""A swing of velocity that is under this share of the velocity itself is noise in a recorded path, and no cycle."""


def _cycles(times: Floats, velocity: Floats) -> tuple[Floats, Floats, Floats]:
    """For each leg, of the cycles that it is in: the period, or inf; a like sine's peak acceleration; and their legs.

    `velocity` is (legs,). A cycle runs from one reversal of the acceleration to the next but one.
    """
    period, (acceleration, detail) = np.full(len(velocity), np.inf), np.zeros((2, len(velocity)))
    change = np.diff(velocity)
    changing = np.flatnonzero(np.abs(change) > _SAME_RATE * np.abs(velocity).max())
    peaks = changing[1:][np.diff(np.sign(change[changing])) != 0]
    for first, middle, last in zip(peaks, peaks[1:], peaks[2:], strict=False):
        swing = min(abs(velocity[middle] - velocity[first]), abs(velocity[middle] - velocity[last]))
        if swing > _RIPPLE * abs(velocity[middle]):
            length = times[last + 1] - times[first + 1]
            # It takes in the legs within a period on either side, which lead into a train of cycles and out of it.
            start, end = np.searchsorted(times, [times[first + 1] - length, times[last + 1] + length])
            legs = slice(start, max(end - 1, last + 1))
            period[legs] = np.minimum(period[legs], length)
            acceleration[legs] = np.maximum(acceleration[legs], np.pi * swing / length)
            detail[legs] = np.maximum(detail[legs], last - first)
    return period, acceleration, detail


def _jumps(velocity: Floats) -> Floats:
    before = np.vstack([np.zeros(3), velocity[:-1]])
    change, early, late = np.linalg.norm([velocity - before, before, velocity], axis=2)
    return np.asarray(change / (np.maximum(early, late) + HOST_TINY))


class Legs:
    """The straight stretches between keyframes. The last lasts for ever, and in it the body is at rest."""

    def __init__(self, times: Floats, keys: Floats) -> None:
        """`keys` is (times, 9): position, Euler angles in degrees, and surface velocity."""
        rates = np.vstack([np.diff(keys, axis=0) / np.diff(times)[:, None], np.zeros(9)])
        jumps = (np.abs(np.diff(rates, axis=0)) > _SAME_RATE * np.abs(rates[1:] + rates[:-1])).any(1)
        kept = np.concatenate([[True], jumps])
        self.starts, rates, belt = times[kept], rates[kept], keys[kept, 6:]
        self.velocity = rates[:, :3]
        """(legs, 3), in m/s."""
        self.spin = np.radians(np.abs(rates[:, 3:6]).sum(1))
        """(legs,): a bound on the angular speed, in rad/s."""
        self.length = np.append(np.diff(self.starts), np.inf)
        """(legs,), in seconds."""
        self.jump = np.maximum(_jumps(rates[:, :3]), _jumps(rates[:, 3:6]))
        """(legs,): the change of velocity or spin with which each starts, over the greater of the two speeds."""
        velocities = np.column_stack([self.velocity, belt, np.radians(rates[:, 3:6])])
        periods, accelerations, details = np.array([_cycles(self.starts, each) for each in velocities.T]).transpose(
            1, 2, 0
        )
        self.period = periods.min(1)
        """(legs,): of the quickest motion to and fro that each is part of, in seconds; inf if there is none."""
        self.detail = np.where(details[:, 3:6].any(1), np.inf, details.max(1))
        """(legs,): how many legs make up that period. A belt's velocity has no jumps, and counts as inf."""
        self.shaking, self.rocking = (np.linalg.norm(part, axis=1) for part in np.split(accelerations, [6], axis=1))
        """(legs,): the peak acceleration of that motion, in m/s² and in rad/s²."""
