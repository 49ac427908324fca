"""What became of each variant of a comparison, in words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tachphys.pictures.lettering import counted, length_text

_NAMED_BODIES = 3


@dataclass(frozen=True)
class BodyOutcome:
    name: str
    outcome: str
    """The verdict on it, or else in an older folder its outcome."""
    moved: float
    """The straight distance from where it started, in metres."""
    slip: float = math.nan

    @property
    def distance(self) -> str:
        """With the slip, where that is not what the distance would suggest."""
        differs = self.outcome == "slid" and abs(self.slip - self.moved) > self.slip / 10
        return length_text(self.moved, 3) + (f" (slipped {length_text(self.slip, 3)})" if differs else "")


@dataclass(frozen=True)
class Verdict:
    label: str
    status: str
    """Finished, failed or skipped."""
    reason: str = ""
    """Why it did not finish."""
    bodies: Sequence[BodyOutcome] = ()
    folder: str = ""
    """The name of its run folder, if it finished."""

    @property
    def _judged(self) -> Sequence[BodyOutcome]:
        """The children of joints have no outcome to speak of."""
        return [body for body in self.bodies if body.outcome != "jointed"]

    @property
    def outcome(self) -> str:
        """Such as "box toppled", or "12 stuck, 3 slid" for many bodies."""
        if self.bodies and not self._judged:
            return f"{len(self.bodies):,} jointed"
        if len(self._judged) <= _NAMED_BODIES:
            return ", ".join(f"{body.name} {body.outcome}" for body in self._judged)
        tally = Counter(body.outcome for body in self._judged)
        return ", ".join(f"{count:,} {outcome}" for outcome, count in tally.most_common())

    @property
    def distance(self) -> str:
        """Of each body that `outcome` names, or else of the farthest."""
        if 0 < len(self._judged) <= _NAMED_BODIES or not self.bodies:
            return ", ".join(body.distance for body in self._judged)
        return f"up to {length_text(max(body.moved for body in self._judged or self.bodies), 3)}"


def tally_text(verdicts: Sequence[Verdict]) -> str:
    """Such as "3 variants: 2 finished, 1 skipped"."""
    tally = Counter(verdict.status for verdict in verdicts)
    parts = [f"{tally[status]} {status}" for status in ("finished", "skipped", "failed") if tally[status]]
    return f"{counted(len(verdicts), 'variant')}: {', '.join(parts)}"


def absences(verdicts: Sequence[Verdict]) -> list[str]:
    """A sentence for each variant that has no picture."""
    unfinished = (verdict for verdict in verdicts if verdict.status != "finished")
    return [f"{verdict.status.capitalize()} {verdict.label}: {verdict.reason}" for verdict in unfinished]
