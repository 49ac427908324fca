"""Where a Result gets its data: from memory, or from a run folder as it is needed."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import InputError
from tachphys.model.records import Fields
from tachphys.results.bodies_csv import read_bodies_csv
from tachphys.results.summary import read_summary
from tachphys.results.topology import Topology
from tachphys.results.vtu import frame_name, read_fields, read_topology
from tachphys.scene import Scene
from tachphys.scene.reading import read_tables, resolve_meshes

Table = tuple[Floats, Floats]
"""Times (frames,) and rows (frames, bodies, columns)."""
_READ_AT_ONCE_BYTES = 16 * 2**20


def _ends_of(table: Table) -> Table:
    return table[0][[0, -1]], table[1][[0, -1]]


@dataclass(frozen=True, eq=False)
class MemoryStore:
    scene: Scene
    table: Table
    topology: Topology
    frames: list[Fields]
    """Empty if they were not kept."""

    @property
    def ends(self) -> Table:
        return _ends_of(self.table)

    @property
    def has_frames(self) -> bool:
        return bool(self.frames)

    def fields(self, index: int) -> Fields:
        kept = self.frames[index]
        return Fields(kept.points.copy(), kept.velocity.copy(), kept.contact.copy(), kept.von_mises.copy())


class FolderStore:
    def __init__(self, folder: Path, summary: dict[str, Any] | None = None, ends: Table | None = None) -> None:
        """The run that wrote the folder passes on what it still holds, which saves reading large files back."""
        self.folder = folder.absolute()
        self._ends = ends
        with self._reading("summary.json") as path:
            self.summary = summary or read_summary(path)
        with self._reading("bodies.csv") as path:
            size = path.stat().st_size
        # A small table is read now, so that the Result outlives a temporary folder. A long run's waits until asked for.
        if size <= _READ_AT_ONCE_BYTES:
            _ = self.table

    @cached_property
    def table(self) -> Table:
        with self._reading("bodies.csv") as path:
            return read_bodies_csv(path, len(self.summary["bodies"]))

    @property
    def ends(self) -> Table:
        return self._ends or _ends_of(self.table)

    @cached_property
    def scene(self) -> Scene:
        path = self.folder / "scene.toml"
        return Scene._from_tables(resolve_meshes(read_tables(path, str(path)), self.folder), str(path))

    @property
    def has_frames(self) -> bool:
        return (self.folder / frame_name(0)).is_file()

    @cached_property
    def topology(self) -> Topology:
        copies = [body.repeat.copies if body.repeat else 1 for body in self.scene.bodies]
        radii = np.repeat([body.radius or 0.0 for body in self.scene.bodies], copies)
        if len(radii) != len(self.summary["bodies"]):
            raise InputError(f"{self.folder / 'scene.toml'}: its bodies were changed after the run. Run it again.")
        with self._reading(frame_name(0)) as path:
            return read_topology(path, radii)

    def fields(self, index: int) -> Fields:
        topology = self.topology
        with self._reading(frame_name(index)) as path:
            return read_fields(path, topology)

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.folder / name
        try:
            yield path
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}. The run folder is incomplete.") from None
        except ValueError as error:
            raise InputError(f"{path}: cannot be used: {error}. Run the scene again.") from None
