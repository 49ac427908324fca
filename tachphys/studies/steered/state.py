"""What a Batch shares with the handles on its bodies and joints."""

import contextlib
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError, SimulationError, TachphysError, TachphysWarning
from tachphys.results.interrupts import interrupts_deferred
from tachphys.scene import Scene
from tachphys.studies.steered.arguments import Chosen, Selection

if TYPE_CHECKING:
    from tachphys.engine.fleet import Fleet
    from tachphys.engine.observation import Observations
    from tachphys.engine.steering import Steering

_PATIENCE_SECONDS = 3.0
"""How long Ctrl-C waits for a frame to end, so that the worlds can go on."""
_LISTED = 5
_NUMBER = re.compile(r"\d[\d.,]*(e[-+]?\d+)?")


class BatchState:
    fleet: "Fleet"

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes, self.closed = scenes, False
        """One for each world, or one for all."""
        self.max_forces: dict[int, Floats] = {}
        """By joint: what a robot's file allows its motor in each world."""
        self.said: list[tuple[int, str]] = []
        """The warnings that are yet to be given, each with its world."""

    def open_fleet(self) -> "Fleet":
        if self.closed:
            raise InputError("This batch is closed. Use it inside its `with` block, or start a new one.")
        return self.fleet

    def read(self, column: Callable[["Observations"], Floats]) -> Floats:
        return self.blanked(self.fleet.gather(lambda worlds: column(worlds.start())))

    def blanked(self, values: Floats) -> Floats:
        """With NaN for the worlds that have failed."""
        if any(squad.worlds.failures for squad in self.fleet.squads):
            values[self.fleet.failed] = np.nan
        return values

    def choose(self, worlds: Selection) -> Chosen:
        return Chosen(worlds, self.open_fleet().failed)

    def steer(self, chosen: Chosen, change: Callable[["Steering", Ints, Ints | slice], None]) -> None:
        """`change(steering, rows, places)` sets some rows of a squad from those places in the caller's arrays."""
        with interrupts_deferred():
            for squad, rows, places in self.fleet.split(chosen.worlds):
                change(squad.steering, rows, places)

    @contextlib.contextmanager
    def running(self) -> Iterator["Fleet"]:
        """For a call that launches kernels. Its warnings wait until all the worlds are between frames again."""
        fleet = self.open_fleet()
        had_failed = fleet.failed
        with interrupts_deferred(_PATIENCE_SECONDS):
            try:
                yield fleet
            except BaseException as error:
                self.said.clear()
                if not isinstance(error, InputError):
                    why = f" {error}" if isinstance(error, TachphysError) else ""
                    stopped = SimulationError(f"It was stopped in the middle of a frame.{why}")
                    fleet.fail(dict.fromkeys(range(fleet.count), stopped))
                raise
        if failed := np.flatnonzero(fleet.failed & ~had_failed).tolist():
            failures = fleet.failures
            self.said += [(w, f"{failures[w]} A world that has failed reads NaN until it is reset.") for w in failed]
        self.warn()

    def warn(self) -> None:
        """Once for the worlds whose messages differ only in their numbers."""
        alike: dict[str, dict[int, str]] = defaultdict(dict)
        for world, message in sorted(self.said):
            alike[_NUMBER.sub("", message)].setdefault(world, message)
        self.said.clear()
        for (first, message), *others in (each.items() for each in alike.values()):
            listed = ", ".join(str(world) for world, _ in others[:_LISTED])
            listed += f" and {len(others) - _LISTED:,} more" * (len(others) > _LISTED)
            also = f" (and likewise {listed})" * bool(others)
            warnings.warn(f"World {first}{also}: {message}", TachphysWarning, stacklevel=5)
