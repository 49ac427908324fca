"""Keeps compiled units on disk. Scenes of different kinds share those that read no feature in which they differ."""

import contextlib
import functools
import json
import os
import shutil
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from tachphys.device.native.machine_code import processor
from tachphys.device.native.units import Recipe, Unit
from tachphys.device.source import DIGEST_LENGTH, IMPORTED_SOURCE, digest

_KEPT_SECONDS = 14 * 86400
"""Units of other versions are removed once they have not been used for this long."""


@functools.cache
def _toolchain() -> str:
    return digest(str(IMPORTED_SOURCE), version("taichi"), version("llvmlite"), *processor())


class Store:
    """Each file is named by the digest of its contents, so that one which is damaged or half written is never used."""

    def __init__(self, cache: Path, recipe: Recipe) -> None:
        self._folder, self._features = cache / "tachphys-units" / _toolchain(), recipe.features
        layout = [(name, table.places, list(table.stand_ins)) for name, table in recipe.schema.tables.items()]
        self._build = digest(repr((layout, recipe.precision, recipe.atomic)))
        with contextlib.suppress(OSError):
            os.utime(self._folder)

    def _place(self, unit: Unit) -> Path:
        return self._folder / digest(self._build, unit.identity)

    def fetch(self, unit: Unit) -> bytes | None:
        with contextlib.suppress(OSError):
            for file in self._place(unit).glob("*.unit"):
                contents = file.read_bytes()
                if digest(contents) != file.stem:
                    file.unlink()
                    continue
                read, _, code = contents.partition(b"\n")
                if all(repr(getattr(self._features, name)) == value for name, value in json.loads(read).items()):
                    return code
        return None

    def keep(self, unit: Unit, read: dict[str, str], code: bytes) -> None:
        """A failure only costs a later run some time."""
        contents, place = json.dumps(read).encode() + b"\n" + code, self._place(unit)
        with contextlib.suppress(OSError):
            if not self._folder.exists():
                self._remove_old()
            place.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=place) as scratch:
                Path(scratch, "new").write_bytes(contents)
                Path(scratch, "new").replace(place / f"{digest(contents)}.unit")

    def _remove_old(self) -> None:
        for folder in self._folder.parent.glob("[0-9a-f]" * DIGEST_LENGTH):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
