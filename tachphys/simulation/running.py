"""Takes a scene to its end."""

import os
from typing import Any

from tachphys.results.interrupts import termination_unwinding
from tachphys.results.recorders import FolderRecorder, MemoryRecorder
from tachphys.scene import Scene
from tachphys.simulation.gathering import Gatherer
from tachphys.simulation.options import Progress
from tachphys.simulation.result import Result
from tachphys.simulation.simulation import Simulation


class _AlwaysRecorded(Simulation):
    """With no folder to write, keeps its frames in memory."""

    def _recorder(
        self, out: str | os.PathLike[str] | None, overwrite: bool, frames: bool
    ) -> FolderRecorder | MemoryRecorder:
        return super()._recorder(out, overwrite, frames) or MemoryRecorder(frames)


def run(
    scene: Scene | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    backend: str = "auto",
    precision: str = "single",
    threads: int | None = None,
    overwrite: bool = False,
    frames: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Simulates a scene to its end, into the run folder `out` or else into memory.

    The options are those of Simulation. `progress(frame, last_frame)` is called after each frame, from 0 on.
    """
    simulation = _AlwaysRecorded(
        scene, backend, out, precision=precision, threads=threads, overwrite=overwrite, frames=frames
    )
    return run_to_end(simulation, progress)


def run_judged(scene: Scene, out: str | os.PathLike[str], progress: Progress | None = None, **options: Any) -> Result:
    """Like `run`, and also follows how far each body slips and whether it comes to rest."""
    simulation, gatherer = _AlwaysRecorded(scene, out=out, **options), Gatherer()

    def watch(frame: int, last_frame: int) -> None:
        gatherer.watch(simulation._engine._worlds)
        if progress:
            progress(frame, last_frame)

    result = run_to_end(simulation, watch)
    result._fates = gatherer.fates()[0]
    return result


def run_to_end(simulation: Simulation, progress: Progress | None) -> Result:
    """From whichever frame it is at. It must be recording, and is closed afterwards."""
    with termination_unwinding(), simulation:
        last_frame = simulation.scene.last_frame
        while True:
            if progress:
                progress(simulation._state.frame.index, last_frame)
            if simulation._state.frame.index >= last_frame:
                break
            simulation.step()
    return simulation._recording.result()
