"""Runs many scenes to their ends as independent worlds."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import TachphysError, TachphysWarning
from tachphys.model import turns
from tachphys.model.bodies import build_bodies
from tachphys.model.records import Frame
from tachphys.scene import Scene
from tachphys.scene.advice import warn_about
from tachphys.simulation.options import read_device_options


@dataclass(frozen=True)
class Finished:
    """How one scene ended. It can be pickled."""

    first: Frame
    last: Frame
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    steps: int
    unconverged_steps: int
    max_penetration: float
    """The deepest overlap in any frame, in metres."""
    warnings: tuple[str, ...]
    uprightness: Floats
    """(bodies,): the least `turns.z_alignment` of any frame with the first. A body may tumble and end upright."""


def batch_size(scene: Scene, backend: str = "auto", precision: str = "single") -> int:
    """How many variants of a scene to run at once."""
    return 1


def run_together(
    scenes: Sequence[Scene],
    *,
    backend: str = "auto",
    precision: str = "single",
    threads: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> list[Finished | TachphysError]:
    """Each scene's ending, or the error that stopped that scene alone. A backend that cannot start is raised.

    `progress(done, total)` is called as frames are taken, counted over all scenes. It cancels the runs by raising.
    """
    device = read_device_options(backend, precision, threads)
    from tachphys.device import runtime
    from tachphys.engine import Engine

    total, done = sum(scene.last_frame for scene in scenes), 0
    endings: list[Finished | TachphysError] = []

    def finish(scene: Scene, caught: list[warnings.WarningMessage]) -> Finished:
        warn_about(scene)
        bodies = build_bodies(scene)
        engine = Engine(scene, bodies, *device)
        try:
            engine.compile()
            first, deepest = engine.frame, engine.frame.penetration
            upright = np.ones(len(bodies))
            for index in range(scene.last_frame):
                deepest = max(deepest, engine.advance().penetration)
                upright = np.minimum(upright, turns.z_alignment(first.orientation, engine.frame.orientation))
                if progress:
                    progress(done + index + 1, total)
            names, kinds = tuple(body.name for body in bodies), tuple(body.kind for body in bodies)
            said = tuple(dict.fromkeys(str(each.message) for each in caught if each.category is TachphysWarning))
            counts = engine.steps, engine.unconverged_steps
            return Finished(first, engine.frame, names, kinds, *counts, deepest, said, upright)
        finally:
            engine.close()

    runtime.acquire(finish, *device)
    try:
        for scene in scenes:
            with warnings.catch_warnings(record=True, action="always", category=TachphysWarning) as caught:
                try:
                    endings.append(finish(scene, caught))
                except TachphysError as error:
                    endings.append(error)
            done += scene.last_frame
    finally:
        runtime.release(finish)
    return endings
