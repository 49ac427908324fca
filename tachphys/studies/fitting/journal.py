"""The checkpoint of a fit: what each of its rounds came to. A fit resumes by going through them again."""

import zipfile
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Floats
from tachphys.errors import InputError
from tachphys.results.folder import OutputFolder
from tachphys.results.interrupts import interrupts_deferred

CHECKPOINT = "checkpoint.npz"


class Journal:
    def __init__(self, folder: OutputFolder | None, plan: str) -> None:
        """`plan` is a digest of all that the results depend on."""
        self._folder, self._plan, self._count = folder, plan, 0
        self._arrays: dict[str, Floats] = {}
        if folder and (path := folder.shown / CHECKPOINT).exists():
            remedy = f"delete {CHECKPOINT} to resume from the start."
            try:
                with np.load(path) as stored:
                    self._arrays = dict(stored)
                is_ours = str(self._arrays.pop("plan")) == plan
            except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
                raise InputError(f"{path} is damaged. Put a whole copy there, or {remedy}") from None
            if not is_ours:
                raise InputError(
                    f"The scene, the recording or fit.json has changed since {path} was written. Undo that, or {remedy}"
                )

    def round(self, work: Callable[[], Sequence[ArrayLike]]) -> list[Floats]:
        """What `work` gave in this round before, or else what it gives now."""
        self._count += 1
        prefix = f"{self._count}."
        if f"{prefix}0" not in self._arrays:
            self._arrays |= {f"{prefix}{k}": np.array(each, float) for k, each in enumerate(work())}
            if self._folder:
                with interrupts_deferred(), self._folder.writing(), self._folder.replacing(CHECKPOINT) as file:
                    np.savez(file, plan=self._plan, **self._arrays)  # type: ignore[arg-type]
        return [values.copy() for name, values in self._arrays.items() if name.startswith(prefix)]
