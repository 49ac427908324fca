"""What the commands that simulate have in common."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tachphys.cli.options import Backend, Precision
from tachphys.cli.terminal import progress_bar
from tachphys.errors import SimulationError

if TYPE_CHECKING:
    from tachphys.results import Result
    from tachphys.scene import Scene

RUNS = Path("runs")
LISTED_BODIES = 8
"""How many moving bodies a printed table lists; the CSV files hold them all."""


@contextlib.contextmanager
def chosen_folder(out: Path | None, scene: "Scene") -> Iterator[Path]:
    """--out, or else a new numbered folder."""
    if out is not None:
        yield out
        return
    from tachphys.results.folder import numbered_folder

    source = Path(scene.source)
    name = source.absolute().parent.name.lstrip("0123456789-") if source.name == "scene.toml" else source.stem
    with numbered_folder(RUNS, name) as folder:
        yield folder


@dataclass(frozen=True)
class Runner:
    """Calls tachphys.run with a command's options and a progress bar."""

    backend: Backend
    precision: Precision
    threads: int | None
    overwrite: bool
    frames: bool
    quiet: bool

    def run(self, scene: "Scene", folder: Path, title: str, on_frame: Callable[[], None] = lambda: None) -> "Result":
        recorded = 0
        try:
            with progress_bar(title, self.quiet) as show:
                from tachphys.simulation import run

                def progress(frame: int, last_frame: int) -> None:
                    nonlocal recorded
                    recorded = frame + 1
                    on_frame()
                    show(frame, last_frame)

                return run(
                    scene,
                    folder,
                    backend=self.backend.value,
                    precision=self.precision.value,
                    threads=self.threads,
                    overwrite=self.overwrite,
                    frames=self.frames,
                    progress=progress,
                )
        except (KeyboardInterrupt, SimulationError) as stop:
            if recorded:
                stop.add_note(f"The frames so far are kept in {folder}.")
            raise
