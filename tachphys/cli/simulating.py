"""What the commands that simulate have in common."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tachphys.cli.options import Backend, Precision
from tachphys.cli.terminal import progress_bar
from tachphys.errors import OutputError, SimulationError
from tachphys.studies.errors import NoResultError

if TYPE_CHECKING:
    from tachphys.scene import Scene
    from tachphys.simulation import Result

RUNS = Path("runs")
LISTED_BODIES = 8
"""How many moving bodies a printed table lists; the CSV files hold them all."""


@contextlib.contextmanager
def chosen_folder(out: Path | None, scene_file: str) -> Iterator[Path]:
    """--out, or else a new numbered folder."""
    if out is not None:
        yield out
        return
    from tachphys.results.folder import numbered_folder

    source = Path(scene_file)
    name = source.absolute().parent.name.lstrip("0123456789-") if source.name == "scene.toml" else source.stem
    with numbered_folder(RUNS, name) as folder:
        yield folder


@contextlib.contextmanager
def resumable(folder: Path, title: str, unit: str, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """Yields a progress bar for frames or variants. If the work is stopped, says what is kept and how to go on."""
    begun = False
    try:
        with progress_bar(title, unit, quiet) as show:

            def progress(done: int, total: int) -> None:
                nonlocal begun
                begun = True
                show(done, total)

            yield progress
    except (KeyboardInterrupt, SimulationError) as stop:
        if begun and not isinstance(stop, NoResultError):
            stop.add_note(f"The {unit}s so far are kept in {folder}.")
            # A run that failed of itself would only fail again.
            if unit == "variant" or isinstance(stop, KeyboardInterrupt | OutputError):
                stop.add_note(f"To go on: tachphys resume {shlex.quote(str(folder))}")
        raise


@dataclass(frozen=True)
class Runner:
    """Calls tachphys.run with a command's options and a progress bar."""

    backend: Backend
    precision: Precision
    threads: int | None
    overwrite: bool
    frames: bool
    quiet: bool
    judges: bool = False
    """Whether its results are to know each body's slip and rest."""

    def run(self, scene: "Scene", folder: Path, title: str, on_frame: Callable[[], None] = lambda: None) -> "Result":
        with resumable(folder, title, "frame", self.quiet) as show:
            from tachphys.simulation.running import run, run_judged

            def progress(frame: int, last_frame: int) -> None:
                on_frame()
                show(frame, last_frame)

            return (run_judged if self.judges else run)(
                scene,
                folder,
                backend=self.backend.value,
                precision=self.precision.value,
                threads=self.threads,
                overwrite=self.overwrite,
                frames=self.frames,
                progress=progress,
            )
