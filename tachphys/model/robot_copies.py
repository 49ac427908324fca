"""Copies of robots' files that need nothing outside their own folder."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from tachphys.geometry.formats import READERS, self_contained
from tachphys.geometry.formats.contents import read_bytes
from tachphys.geometry.mesh_file import naming
from tachphys.scene.robots.documents import Document

_WHOLE = (".stl", ".obj", ".dae", ".ply", ".msh")
"""These refer to no other file that is read, and so are copied without being opened."""


def copy_robots(documents: Iterable[Document], folder: Path) -> dict[Path, Path]:
    """Adds to `folder`, with no subfolders. Returns the copy that stands for each robot's file."""
    stems = {path.stem.casefold() for path in folder.glob("*")}
    meshes: dict[Path, str] = {}
    copies: dict[Path, Path] = {}

    def free_stem(path: Path) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)[:60]
        numbered = (f"{plain}-{number}" for number in itertools.count(2))
        stem = next(name for name in itertools.chain([plain], numbered) if name.casefold() not in stems)
        stems.add(stem.casefold())
        return stem

    for document in {document.path: document for document in documents}.values():
        folder.mkdir(parents=True, exist_ok=True)
        models = [free_stem(document.path) + (".urdf" if document.is_urdf else ".xml") for _ in document.models]
        for path in (path for path in document.meshes if path not in meshes):
            stem, suffix = free_stem(path), path.suffix.lower()
            with naming(path):
                files = self_contained(path) if suffix in READERS.keys() - _WHOLE else {suffix: read_bytes(path)}
            for each, data in files.items():
                (folder / f"{stem}{each}").write_bytes(data)
            meshes[path] = stem + suffix
        for name, text in zip(
            models, document.standing_alone([meshes[path] for path in document.meshes], models), strict=True
        ):
            (folder / name).write_bytes(text)
        copies[document.path] = folder / models[0]
    return copies
