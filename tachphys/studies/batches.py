"""Runs one batch of variants in this process, be it the user's or a worker's, and tells how each ended."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tachphys.arrays import Floats
from tachphys.engine.support import unsupported
from tachphys.errors import InputError, TachphysError
from tachphys.results.history import COLUMNS, BodyHistory
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.scene import Scene
from tachphys.scene.names import plain
from tachphys.simulation.batch import Finished, batch_size, run_together
from tachphys.simulation.gathering import FATE_COLUMNS
from tachphys.simulation.options import Progress
from tachphys.studies.measures import Measure, Value, numeric_readings
from tachphys.studies.outcomes import JOINTED, outcome, tilt, verdicts
from tachphys.studies.template import Template

BODY_COLUMNS = (*COLUMNS, "moved", "tilt")
Device = tuple[str, str, int | None]
"""The backend, the precision and the threads."""


@dataclass(frozen=True, slots=True, eq=False)
class VariantEnd:
    status: str
    """Finished, failed or skipped; or pending, in a sweep that was stopped."""
    reason: str = ""
    """Why it did not finish."""
    bad_input: bool = False
    names: Sequence[str] = ()
    """Of the bodies that are not fixed, if it finished."""
    rows: Floats = field(default_factory=lambda: np.empty((0, len(BODY_COLUMNS))))
    """BODY_COLUMNS for each of those."""
    time: float = 0.0
    max_penetration: float = 0.0
    unconverged_steps: int = 0
    warnings: Sequence[str] = ()
    joints: dict[str, str] = field(default_factory=dict)
    """The child of each joint by the joint's name, if it finished."""
    joint_rows: Floats = field(default_factory=lambda: np.empty((0, len(JOINT_COLUMNS))))
    values: Floats = field(default_factory=lambda: np.empty(0))
    """Whatever else the `Job` made of the run, along one axis."""
    slip: Sequence[float] = ()
    """For each of `names`, in metres; NaN for particles. This and the next two are empty in an older checkpoint."""
    at_rest: Sequence[bool] = ()
    verdicts: Sequence[str] = ()
    measures: dict[str, Value] = field(default_factory=dict)
    """Those that were asked for, by their text."""
    poses: Sequence[int] = ()
    """For each of `names`, once a random sweep has ended: its resting pose, from 1, or 0 for none."""


Ends = dict[int, VariantEnd]
"""By the number of the variant."""
Job = Callable[[Mapping[int, Scene], Device, Progress | None], Iterable[VariantEnd]]
"""Runs some scenes, given by their variants' numbers, and tells how each ended. Dask pickles it for its workers."""


def run_to_the_end(
    scenes: Mapping[int, Scene], device: Device, progress: Progress | None, measures: Sequence[Measure] = ()
) -> Iterable[VariantEnd]:
    """The `Job` that keeps the last frame."""
    (backend, precision, threads), readings = device, numeric_readings(measures)
    endings = run_together(
        [*scenes.values()], backend=backend, precision=precision, threads=threads, progress=progress, readings=readings
    )
    return ends_of(endings, measures)


def measuring(measures: Sequence[Measure]) -> Job:
    """The `Job` that also keeps some measures."""
    return functools.partial(run_to_the_end, measures=tuple(measures))


class Variants(Protocol):
    """Numbered changes to one scene: a grid, a random sample or a list."""

    @property
    def template(self) -> Template: ...

    def __len__(self) -> int: ...

    def overrides(self, numbers: Sequence[int]) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Batch:
    template: Template
    overrides: dict[int, dict[str, Any]]
    job: Job = run_to_the_end

    @classmethod
    def of(cls, variants: Variants, numbers: Sequence[int], job: Job = run_to_the_end) -> "Batch":
        return cls(variants.template, dict(zip(numbers, variants.overrides(numbers), strict=True)), job)

    def room(self, root: Path, device: Device) -> int:
        """How many variants like the first sound one of these the device takes at once."""
        for overrides in self.overrides.values():
            (scene,) = self.template.scenes([overrides], root)
            if isinstance(scene, Scene) and not unsupported(scene):
                with contextlib.suppress(TachphysError):  # The variant's own row will say so.
                    return batch_size(scene, *device[:2])
        return 1

    def run(self, root: Path, device: Device, progress: Progress | None = None) -> Ends:
        """Meshes lie under `root`. `progress` counts frames."""
        ends: Ends = {}
        scenes: dict[int, Scene] = {}
        for number, scene in zip(self.overrides, self.template.scenes(self.overrides.values(), root), strict=True):
            if isinstance(scene, InputError):
                ends[number] = failed(scene)
            elif reason := unsupported(scene):
                ends[number] = VariantEnd("skipped", reason)
            else:
                scenes[number] = scene
        if scenes:
            ends |= zip(scenes, self.job(scenes, device, progress), strict=True)
        # A reason reads the same wherever the meshes were unpacked.
        place = f"{root}{os.sep}"
        return {n: replace(end, reason=end.reason.replace(place, "")) if end.reason else end for n, end in ends.items()}


def failed(error: TachphysError) -> VariantEnd:
    return VariantEnd("failed", str(error), isinstance(error, InputError))


def _body_rows(endings: Sequence[Finished]) -> Floats:
    """BODY_COLUMNS for the bodies that are not fixed, end to end. NumPy is slow on one variant at a time."""
    if not endings:
        return np.empty((0, len(BODY_COLUMNS)))
    free = np.array([kind != "fixed" for ending in endings for kind in ending.kinds])
    first = np.concatenate([ending.first_rows for ending in endings])[free]
    last = np.concatenate([ending.last_rows for ending in endings])[free]
    uprightness = np.concatenate([ending.uprightness for ending in endings])[free]
    moved = np.linalg.norm(BodyHistory.from_rows(last).position - BodyHistory.from_rows(first).position, axis=1)
    return np.column_stack([last, moved, list(map(tilt, uprightness.tolist()))])


def _fates(endings: Sequence[Finished]) -> tuple[list[float], list[bool], list[str]]:
    """The slip, rest and verdict of the same bodies."""
    free = np.array([kind != "fixed" for ending in endings for kind in ending.kinds], bool)
    children = [set(ending.joints.values()) for ending in endings]
    jointed = np.array([name in own for each, own in zip(endings, children, strict=True) for name in each.names], bool)
    fates = np.concatenate([np.empty((0, len(FATE_COLUMNS))), *(ending.fates for ending in endings)])[free]
    slip, at_rest = (fates[:, FATE_COLUMNS.index(name)] for name in ("slip", "at_rest"))
    return slip.tolist(), (at_rest > 0).tolist(), verdicts(fates, jointed[free]).tolist()


def _word(measure: Measure, end: VariantEnd) -> str:
    """Empty if the variant has no such body."""
    names = [plain(name) for name in end.names]
    if measure.reading.name not in names:
        return ""
    k = names.index(measure.reading.name)
    words = {
        "outcome": JOINTED if end.verdicts[k] == JOINTED else outcome(*end.rows[k, len(COLUMNS) :][:2]),
        "verdict": end.verdicts[k],
        "at_rest": str(end.at_rest[k]).lower(),
    }
    return words[measure.reading.column]


def ends_of(endings: Sequence[Finished | TachphysError], measures: Sequence[Measure] = ()) -> Iterator[VariantEnd]:
    """The endings must have the `numeric_readings` of the measures."""
    finished, start = [ending for ending in endings if isinstance(ending, Finished)], 0
    rows, (slip, at_rest, words) = _body_rows(finished), _fates(finished)
    for ending in endings:
        if isinstance(ending, TachphysError):
            yield failed(ending)
            continue
        names = [name for name, kind in zip(ending.names, ending.kinds, strict=True) if kind != "fixed"]
        own, numbers = slice(start, start + len(names)), iter(ending.values.tolist())
        end = VariantEnd(
            "finished",
            names=names,
            rows=rows[own],
            time=ending.time,
            max_penetration=ending.max_penetration,
            unconverged_steps=ending.unconverged_steps,
            warnings=ending.warnings,
            joints=ending.joints,
            joint_rows=ending.joint_rows,
            slip=slip[own],
            at_rest=at_rest[own],
            verdicts=words[own],
        )
        end.measures.update({each.text: _word(each, end) if each.words else next(numbers) for each in measures})
        yield end
        start += len(names)
