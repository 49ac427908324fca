"""Runs the pieces of a recording with whatever values and starts the optimisers ask for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError, TachphysError
from tachphys.simulation.options import Progress
from tachphys.studies.errors import NoResultError
from tachphys.studies.fitting.journal import Journal
from tachphys.studies.fitting.pieces import Pieces
from tachphys.studies.fitting.ranges import Ranges
from tachphys.studies.fitting.tracks import Tracking
from tachphys.studies.rounds import Rounds

_RUNS_IN_A_VARIANT = 32
"""Workers share a round out by its variants."""
Request = tuple[Floats, Floats]
"""The keys (keys,), from 0 to 1, and the starts (pieces, 2, coordinates)."""


@dataclass
class Simulator:
    rounds: Rounds
    ranges: Ranges
    journal: Journal
    fps: float
    batch: int | None
    progress: Progress | None
    runs: int = 0
    expected: int = 0
    """A guess at the runs in all."""
    warnings: list[str] = field(default_factory=list)
    failure: TachphysError | None = None
    """These two are of the last call of `misses`."""

    def expect(self, more: int) -> None:
        self.expected = self.runs + more

    def _report(self, done: int) -> None:
        if self.progress:
            self.progress(done, max(self.expected, done + done // 10 + 1))

    def round(self, work: Callable[[], Sequence[ArrayLike]]) -> list[Floats]:
        """Does the work unless the checkpoint has its results."""
        *results, runs = self.journal.round(lambda: [*work(), self.runs])
        self.runs = int(runs)
        self._report(self.runs)
        return results

    def misses(self, pieces: Pieces, which: Ints, requests: Sequence[Request], **settings: Any) -> Floats:
        """(requests, which, samples, bodies, directions), as `Tracking` defines them."""
        targets, changes, numbers, starts = pieces.targets, [], [], []
        seconds = float(targets.first_frames.max() + np.nanmax(targets.frames) + 2) / self.fps
        timing = {f"simulation.{key}": value for key, value in dict(settings, fps=self.fps, duration=seconds).items()}
        for unit, start in requests:
            for first in range(0, len(which), _RUNS_IN_A_VARIANT):
                changes.append(self.ranges.overrides(unit) | timing)
                numbers.append(which[first : first + _RUNS_IN_A_VARIANT])
                starts.append(start[first : first + _RUNS_IN_A_VARIANT])
        count = len(requests) * len(which)
        job = Tracking(targets, numbers, starts, self.batch)
        ends = self.rounds.run(changes, job, lambda done, total: self._report(self.runs + count * done // total), False)
        self.runs += count
        self.warnings = list(dict.fromkeys(warning for end in ends for warning in end.warnings))
        faults = [end for end in ends if end.reason]
        self.failure = None
        if faults:
            is_input = faults[0].bad_input or faults[0].status == "skipped"
            self.failure = (InputError if is_input else NoResultError)(faults[0].reason)
        size = int(np.prod(targets.shape))
        values = [
            end.values if end.status == "finished" else np.full(len(each) * size, np.inf)
            for end, each in zip(ends, numbers, strict=True)
        ]
        return np.concatenate(values).reshape(len(requests), len(which), *targets.shape)
