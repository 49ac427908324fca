"""Runs a scene again with half the step and with finer meshes, and tells which of its results have settled."""

import contextlib
import csv
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats
from tachphys.errors import TachphysError
from tachphys.results.bodies_csv import spreadsheet_text
from tachphys.results.folder import OutputFolder
from tachphys.results.history import COLUMNS, frame_rows
from tachphys.results.recorders import FolderRecorder
from tachphys.scene import Scene
from tachphys.scene.writing import with_overrides
from tachphys.simulation import Result
from tachphys.studies.compare import refuse_to_delete_meshes
from tachphys.studies.refinements import Refinement, Refinements
from tachphys.studies.settling import JOINT_QUANTITIES, QUANTITIES, TOLERANCE, JointYardstick, Yardstick

TABLE, PLOT, OWN_RUN = "converge.csv", "converge.png", "as-given"
SETTLED, UNRESOLVED, CHAOTIC, UNKNOWN = "settled", "unresolved", "chaotic", "unknown"
PEAK_NOTE = (
    "peak_force in a rigid impact is an impulse over a step: it grows as the step shrinks, and does not converge."
)
RunScene = Callable[[Scene, Path, str, Callable[[], None]], Result]
"""Simulates a scene into a folder under a title, and calls its last argument whenever a frame has been recorded."""
_CHAOTIC_SHARE = 0.1
"""A value is chaotic if the nudge moves it by this share of what the half step does, and by more than is tolerated."""
_POSITION, _POTENTIAL, _PEAK = map(QUANTITIES.index, ("position", "potential", "peak_force"))


@dataclass
class Convergence:
    names: list[str]
    yardstick: Yardstick
    half_step: Refinement
    finer_mesh: Refinement | None
    nudge: Refinement
    joints: JointYardstick
    values: dict[str, Floats] = field(default_factory=dict)
    """(bodies, columns) in the last frame of each further run that finished, by its label."""
    joint_values: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """Why the others failed."""

    def shares(self, refinement: Refinement | None) -> Floats:
        """(bodies, quantities): how far each moved for its scale; zero if there is no such run."""
        if refinement is None or refinement.label not in self.values:
            return np.zeros_like(self.yardstick.scales)
        return self.yardstick.shares(self.values[refinement.label])

    @property
    def refined(self) -> Floats:
        """(bodies, quantities): the greater share, of the half step and the finer mesh."""
        return np.maximum(self.shares(self.half_step), self.shares(self.finer_mesh))

    @property
    def joints_settled(self) -> Bools:
        """(joints, JOINT_QUANTITIES)."""
        settled = np.full(self.joints.values.shape, self.is_complete)
        for label, values in self.joint_values.items():
            if label != self.nudge.label:
                settled &= self.joints.shares(values) <= TOLERANCE
        return settled

    @property
    def is_complete(self) -> bool:
        return not self.failures.keys() - {self.nudge.label}

    @property
    def verdicts(self) -> NDArray[np.str_]:
        """(bodies, quantities)."""
        settled, nudged = self.refined <= TOLERANCE, self.shares(self.nudge)
        chaotic = nudged > np.maximum(TOLERANCE, _CHAOTIC_SHARE * self.shares(self.half_step))
        chaotic[:, _POTENTIAL] &= chaotic[:, _POSITION]  # The nudge tilts gravity, and so moves this by itself.
        return np.select([settled, chaotic], [SETTLED if self.is_complete else UNKNOWN, CHAOTIC], UNRESOLVED)

    def bodies_that_are(self, verdict: str) -> Bools:
        """(bodies,): those with a value that is so. The peak force is left out, since it need not converge."""
        return np.asarray(np.delete(self.verdicts == verdict, _PEAK, axis=1).any(1))

    def bodies_moved_by(self, refinement: Refinement) -> Bools:
        """(bodies,): those with a value that it moves too far, the peak force aside."""
        return np.asarray(np.delete(self.shares(refinement) > TOLERANCE, _PEAK, axis=1).any(1))

    @property
    def worst_first(self) -> list[int]:
        """The bodies. Those that have settled keep the scene's order."""
        worst = np.delete(self.refined, _PEAK, axis=1).max(1)
        return list(np.argsort(-np.maximum(worst, TOLERANCE), kind="stable").tolist())


def converge(scene: Scene, out: Path, run: RunScene, *, overwrite: bool, frames: bool) -> Convergence:
    """A further run that fails is noted, and the rest go on."""
    folder, refinements = OutputFolder(out, overwrite), Refinements(scene)
    half_step, finer_mesh, nudge = refinements.half_step, refinements.finer_mesh, refinements.nudge
    folder.check([TABLE, *[PLOT] * frames])
    for name in (OWN_RUN, *(each.name for each in (half_step, finer_mesh, nudge) if each)):
        FolderRecorder(out / name, overwrite, frames)  # Checks that it is free.
    refuse_to_delete_meshes([scene], folder)
    started = False

    def start_folder() -> None:
        """An earlier study goes only once this one is known to run."""
        nonlocal started
        if not started:
            folder.start(keep=[f"{OWN_RUN}/"])
            started = True

    def try_to_run(refinement: Refinement) -> None:
        try:
            with folder.writing():
                inner = out / folder.claim(f"{refinement.name}/").name
            result = run(with_overrides(scene, refinement.overrides), inner, refinement.label, lambda: None)
            study.values[refinement.label] = frame_rows(result._at(-1))
            study.joint_values[refinement.label] = JointYardstick.read(result)
        except TachphysError as error:
            study.failures[refinement.label] = str(error)

    with contextlib.closing(folder):
        own = run(scene, out / OWN_RUN, "as given", start_folder)
        yardstick = Yardstick(own, refinements.bodies)
        study = Convergence(own.body_names, yardstick, half_step, finer_mesh, nudge, JointYardstick(own, yardstick))
        try_to_run(half_step)
        if finer_mesh:
            try_to_run(finer_mesh)
        if study.bodies_that_are(UNRESOLVED).any():
            try_to_run(nudge)
        with folder.writing():
            _write_table(study, folder.claim(TABLE))
            if frames:
                _write_plot(study, Path(scene.source).stem, folder.claim(PLOT))
    return study


def _write_table(study: Convergence, path: Path) -> None:
    yardstick = study.yardstick
    others = [study.values.get(each.label) if each else None for each in (study.half_step, study.finer_mesh)]
    settled = np.full(yardstick.values.shape, study.is_complete)
    for values in others:
        if values is not None:
            settled &= yardstick.column_shares(values) <= TOLERANCE
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["body", "quantity", "value", "with_half_step", "with_finer_mesh", "settled"])
        for b, name in enumerate(study.names):
            for c, column in enumerate(COLUMNS):
                cells = ["" if values is None else values.item(b, c) for values in (yardstick.values, *others)]
                table.writerow([spreadsheet_text(name), column, *cells, "true" if settled[b, c] else "false"])
        others = [study.joint_values.get(each.label) if each else None for each in (study.half_step, study.finer_mesh)]
        for (j, c), is_settled in np.ndenumerate(study.joints_settled):
            cells = ["" if values is None else values.item(j, c) for values in (study.joints.values, *others)]
            table.writerow(
                [spreadsheet_text(study.joints.names[j]), JOINT_QUANTITIES[c], *cells, str(is_settled).lower()]
            )


def _write_plot(study: Convergence, title: str, path: Path) -> None:
    from tachphys.pictures.convergence_plots import Changes, write_convergence_plot  # This imports Matplotlib.

    order = study.worst_first
    shares = {label: study.yardstick.shares(values)[order] for label, values in study.values.items()}
    changes = Changes([study.names[b] for b in order], QUANTITIES, shares, study.verdicts[order], TOLERANCE)
    write_convergence_plot(changes, title, PEAK_NOTE, path)
