"""What the camera looks at while bodies move. It knows nothing of the browser."""

import numpy as np

from tachphys.arrays import Floats
from tachphys.pictures.actors import Snapshot
from tachphys.pictures.stage import Stage

_REACH = 0.5
"""In sizes of the view: how far from its middle a body is still well within the picture."""
_EASING = 0.85
"""The share of the way back to the bodies that is left after each picture."""


class Follower:
    """Points are (3,), in upright axes."""

    def __init__(self, stage: Stage, centre: Floats, size: float) -> None:
        """`size` is what the view takes in, in metres."""
        self.centre, self._stage, self._size = centre, stage, size
        self._free = np.concatenate([actor.bodies for actor in stage.actors if actor.moves_freely] or [np.arange(1)])
        self._lowest_start = (stage.first.position[self._free] @ stage.upright[2]).min()
        self._held = False
        self._lag: Floats | None = np.zeros(3)
        """From the bodies to the centre; None if it is yet to be measured."""
        start = self._target(stage.first)
        self._allowed = max(_REACH, 0 if start is None else self._strayed(start) + 0.1)

    def hold(self) -> None:
        """Stands still until `release`."""
        self._held = True

    def release(self) -> None:
        self._held = False
        self.ease()

    def ease(self) -> None:
        """Makes the way to the bodies a glide instead of a jump."""
        self._lag = None

    def is_losing(self, snapshot: Snapshot) -> bool:
        """Whether the bodies are about to leave the picture."""
        if self._held or (target := self._target(snapshot)) is None:
            return False
        return self._strayed(target) > self._allowed

    def follow(self, snapshot: Snapshot) -> Floats:
        """Moves the centre, for one picture."""
        if not self._held and (target := self._target(snapshot)) is not None:
            self._lag = _EASING * (self.centre - target if self._lag is None else self._lag)
            self.centre = target + self._lag
        return self.centre

    def _strayed(self, point: Floats) -> float:
        """From the centre, in sizes of the view. A window may be narrower than it is high."""
        return float(np.linalg.norm((point - self.centre) * [1.4, 1.4, 1])) / self._size

    def _target(self, snapshot: Snapshot) -> Floats | None:
        """The middle of the free bodies, without those that have dropped off all scenery. None if all have."""
        places = snapshot.position[self._free] @ self._stage.upright.T
        places = places[places[:, 2] > self._abyss(snapshot)]
        if not len(places):
            return None
        # Bodies that part company have nothing between them, so the view stays with the nearest.
        nearest = places[np.linalg.norm(places - self.centre, axis=1).argmin()]
        rest = places.mean(axis=0) - nearest
        reach = 0.9 * _REACH * self._size
        target: Floats = nearest + rest * reach / max(float(np.linalg.norm(rest)), reach)
        return target

    def _abyss(self, snapshot: Snapshot) -> float:
        if len(self._stage.supports[0]) or not (scenery := self._stage.probes(snapshot, free=False)):
            return -np.inf
        return float(min(self._lowest_start, *(points[:, 2].min() for points in scenery)) - 0.25 * self._size)
