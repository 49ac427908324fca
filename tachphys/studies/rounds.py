"""Runs lists of variants of one scene, one list after another, for a study that chooses each from the results so far.

Such a study resumes by starting again: as it asks for the same lists, those that have ended come from the checkpoint.
"""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tachphys.results.interrupts import interrupts_deferred
from tachphys.simulation.options import Progress
from tachphys.studies.batches import Device, Ends, Job, VariantEnd, Variants, run_to_the_end
from tachphys.studies.grid import Grid
from tachphys.studies.grid_meshes import with_own_meshes
from tachphys.studies.grid_robots import with_own_robots
from tachphys.studies.sharing import Runner, Sharing
from tachphys.studies.study_folder import StudyFolder, digest
from tachphys.studies.template import Template


@dataclass(frozen=True)
class VariantList:
    template: Template
    changes: Sequence[Mapping[str, Any]]
    """The overrides of each variant, with values such as a scene file holds."""

    def __len__(self) -> int:
        return len(self.changes)

    def overrides(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        return [dict(self.changes[number]) for number in numbers]


class Rounds:
    """From `begin_rounds` or `resume_rounds`."""

    def __init__(
        self, template: Template, root: Path, runner: Runner, batch: int | None, folder: StudyFolder | None
    ) -> None:
        self.template, self.root = template, root
        """The scene, and the folder that its meshes' paths start from."""
        self._runner, self._batch, self._folder = runner, batch, folder
        self._logged, self._count = folder.read_checkpoint() if folder else {}, 0

    @property
    def backends(self) -> list[str]:
        return sorted(self._runner.backends)

    def run(
        self,
        changes: Sequence[Mapping[str, Any]],
        job: Job = run_to_the_end,
        progress: Progress | None = None,
        logged: bool = True,
    ) -> list[VariantEnd]:
        """How each variant ended. One that fails raises nothing, so look at its status.

        `progress(done, variants)` counts within this list. A study that keeps its own checkpoint passes `logged=False`.
        """
        self._count += logged
        name = digest(self._count, changes) if logged else ""
        ends = self._logged.pop(name, {})
        folder = self._folder if logged else None
        variants = VariantList(self.template, changes)
        for _ in carry_on(variants, job, ends, self._runner, self.root, self._batch, folder, progress, name):
            pass
        return [ends[number] for number in range(len(changes))]


def carry_on(
    variants: Variants,
    job: Job,
    ends: Ends,
    runner: Runner,
    root: Path,
    batch: int | None,
    folder: StudyFolder | None,
    progress: Progress | None,
    round_name: str = "",
) -> Iterator[Ends]:
    """Runs the variants that `ends` lacks. Yields each batch once it has been added to that and to the checkpoint."""

    def report(more: int) -> None:
        if progress:
            progress(len(ends) + more, len(variants))

    left = [number for number in range(len(variants)) if number not in ends]
    report(0)
    for some in runner.run(variants, job, root, left, batch, report) if left else ():
        with interrupts_deferred():
            if folder:
                folder.note(some, round_name)
            ends |= some
        yield some
        report(0)


@contextlib.contextmanager
def begin_rounds(
    typical: Grid,
    folder: StudyFolder | None,
    summary: dict[str, Any],
    results: Sequence[str],
    plan: object,
    device: Device,
    sharing: Sharing,
) -> Iterator[Rounds]:
    """Refuses bad input, starts the backend or the cluster, and only then writes the folder.

    Args:
        typical: variants like those to come, about as many as in a round. `auto` chooses the backend by them.
        summary: is written to the folder, once it has gained `scene`, `backend` and `precision`.
        results: the names of the other files that the study will write there.
        plan: all that the results depend on but the scene and the precision, as JSON takes it.
    """
    number, example = typical.example(Path())
    if folder:
        folder.check(results)
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tachphys-")))
        typical = with_own_robots(with_own_meshes(typical, number, root), root)
        runner, template = stack.enter_context(sharing.runner(device, typical, root)), typical.template
        backend = min(runner.backends) if sharing.scheduler is None else device[0]
        summary |= {"scene": example.source, "backend": backend, "precision": device[1]}
        if folder:
            stack.enter_context(contextlib.closing(folder.folder))
            with interrupts_deferred():
                folder.start(template, root, summary, results)
            template, root = folder.read_template(example.source, plan, device[1]), folder.folder.path
        yield Rounds(template, root, runner, sharing.batch, folder)


@contextlib.contextmanager
def resume_rounds(
    typical: dict[str, list[str]],
    folder: StudyFolder,
    summary: dict[str, Any],
    plan: object,
    device: Device,
    sharing: Sharing,
) -> Iterator[Rounds]:
    """`typical` has the labels of `begin_rounds`'s grid. The caller has taken the folder over, and closes it."""
    with folder.folder.writing():
        folder.folder.delete_drafts()
    root = folder.folder.path
    grid = Grid(folder.read_template(summary["scene"], plan, device[1]), typical)
    grid.example(root)
    with sharing.runner(device, grid, root) as runner:
        yield Rounds(grid.template, root, runner, sharing.batch, folder)
