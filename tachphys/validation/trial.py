"""A trial is one scene and what theory says of it. A case is the trials of one law."""

import contextlib
import inspect
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from tachphys.engine.support import unsupported
from tachphys.geometry.writing import write_mesh
from tachphys.scene import Scene
from tachphys.scene.settings import CONTACT_MODELS
from tachphys.simulation import Result, run
from tachphys.validation.bodies import Keys
from tachphys.validation.checks import Check

Checks = Iterator[Check]


class Tier(IntEnum):
    """Running a tier runs those before it too."""

    SMALL = 0
    """Quick even on a software Vulkan driver."""
    USUAL = 1
    EXTRA = 2
    """The same law at another size, place or material, or a slow trial."""


SMALL, USUAL, EXTRA = Tier


class Trial:
    """`simulation` takes the keys of [simulation]. A body's `mesh` is a function that makes a `Mesh`, or a file.

    `without` names contact models to leave out although they accept the scene. docs/validation.md says why.
    """

    def __init__(
        self,
        name: str,
        judge: Callable[[Result], Checks],
        bodies: Sequence[Keys],
        duration: float,
        *,
        tier: Tier,
        frames: bool = False,
        without: Sequence[str] = (),
        **simulation: Any,
    ) -> None:
        self.name, self.tier = name, tier
        self._judge, self._bodies, self._frames = judge, bodies, frames
        self._models = [contact for contact in CONTACT_MODELS if contact not in without]
        self._simulation = {"duration": duration, **simulation}

    def models(self) -> list[str]:
        """The contact models that can run it."""
        with self._bodies_with_files() as bodies:
            return [contact for contact in self._models if not unsupported(self._scene(bodies, contact))]

    def run(self, contact: str, **options: Any) -> list[Check]:
        """`options` are those of `tachphys.run`."""
        with self._bodies_with_files() as bodies:
            return list(self._judge(run(self._scene(bodies, contact), frames=self._frames, **options)))

    def _scene(self, bodies: list[Keys], contact: str) -> Scene:
        return Scene(simulation=self._simulation | {"contact": contact}, bodies=bodies)

    @contextlib.contextmanager
    def _bodies_with_files(self) -> Iterator[list[Keys]]:
        makers = dict.fromkeys(body["mesh"] for body in self._bodies if callable(body.get("mesh")))
        with tempfile.TemporaryDirectory(prefix="tachphys-") as folder:
            files = {make: Path(folder, f"{k}.vtu") for k, make in enumerate(makers)}
            for make, file in files.items():
                write_mesh(make(), file)
            yield [body | {"mesh": files[body["mesh"]]} if body.get("mesh") in files else body for body in self._bodies]


@dataclass(frozen=True)
class Case:
    name: str
    law: str
    trials: tuple[Trial, ...]


def case(trials: Callable[[], Iterable[Trial]]) -> Case:
    """Makes a case of a generator of trials, whose docstring states the law."""
    return Case(trials.__name__, " ".join((inspect.getdoc(trials) or "").split()), tuple(trials()))
