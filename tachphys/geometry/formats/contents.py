"""What a reader hands over: a file's nodes, faces and cells as written, before any repair."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.limits import MAX_FILE_BYTES
from tachphys.geometry.repair_log import RepairLog
from tachphys.geometry.text import decoded

SOLID_SIZES = {"tetra": (4, 10), "pyramid": (5, 13, 14), "wedge": (6, 15, 18), "hexahedron": (8, 20, 27)}
"""The numbers of nodes that each kind of volume cell may have. Corners come first, in VTK's order."""
_CURVED_FACES = {
    ("triangle", 6): [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]],
    ("quad", 8): [[0, 4, 7], [1, 5, 4], [2, 6, 5], [3, 7, 6], [4, 5, 6], [4, 6, 7]],
    ("quad", 9): [[0, 4, 8, 7], [1, 5, 8, 4], [2, 6, 8, 5], [3, 7, 8, 6]],
}


class BadMesh(Exception):
    """Why a file cannot be used. The caller adds the file's name."""


@dataclass(frozen=True)
class Conventions:
    """What a file says of its own lengths and axes."""

    units: str | None = None
    """Those of the points as they are handed over, such as "m", if the file or its format says."""
    converted: bool = False
    """Whether the reader has turned the file's own unit into metres, so that no other may be applied."""
    up: str = "z"


@dataclass(eq=False)
class Contents:
    points: Floats
    """(n, 3), in the file's order."""
    solids: list[tuple[str, Ints]] = field(default_factory=list)
    """Blocks of volume cells, each with its key of SOLID_SIZES."""
    faces: list[tuple[Ints, Ints]] = field(default_factory=list)
    """Blocks of polygons: the number of corners of each, and the corners' nodes end to end."""
    uvs: Floats | None = None
    """(corners, 2): texture coordinates, with v upwards."""
    conventions: Conventions = field(default_factory=Conventions)
    repairs: RepairLog = field(default_factory=RepairLog)
    """What had to be passed over to read it."""
    radii: Floats | None = None
    """(n,), if the file gives its points radii: in the units of the points, and NaN where one is not a number."""

    def add(self, kind: str, cells: Ints) -> None:
        """Take a block of cells: a key of SOLID_SIZES, "triangle", "quad" or "polygon"; "line"s are passed over."""
        size = cells.shape[1]
        if kind == "line" or len(cells) == 0:
            return
        if size in SOLID_SIZES.get(kind, ()):
            self.solids.append((kind, cells))
        elif (kind, size) in _CURVED_FACES:
            parts = np.array(_CURVED_FACES[kind, size])
            self.add("polygon", cells[:, parts].reshape(-1, parts.shape[1]))
        elif kind == "polygon" or (kind, size) in (("triangle", 3), ("quad", 4)):
            self.faces.append((np.full(len(cells), size), cells.reshape(-1)))
        else:
            raise unsupported_cells(f"{kind} cells of {size} nodes")

    def drop_short_faces(self) -> None:
        """Those with fewer than three corners."""
        if all((sizes >= 3).all() for sizes, _ in self.faces):
            return
        sizes, corners = self.polygons()
        if not (sizes >= 3).any() and not self.solids:
            raise BadMesh("all its faces are degenerate: none has three corners. Export it again.")
        kept = np.repeat(sizes >= 3, sizes)
        self.faces = [(sizes[sizes >= 3], corners[kept])]
        self.uvs = None if self.uvs is None else self.uvs[kept]
        self.repairs.note("dropped", int((sizes < 3).sum()), "degenerate face", tail=" of fewer than three corners")

    def polygons(self) -> tuple[Ints, Ints]:
        """All of `faces` as one block."""
        sizes, corners = zip((np.empty(0, np.int64), np.empty(0, np.int64)), *self.faces, strict=True)
        return np.concatenate(sizes), np.concatenate(corners)


def unsupported_cells(which: str) -> BadMesh:
    return BadMesh(
        f"it has {which}, which cannot be read. Save it with first- or second-order tetrahedra, hexahedra, "
        "wedges or pyramids."
    )


def truncated(what: str) -> BadMesh:
    return BadMesh(f"it is truncated, or its header claims more than it holds: {what}. Copy or export it again.")


def read_bytes(path: Path) -> bytes:
    try:
        if not path.exists():
            raise BadMesh("the file does not exist. Check its path.")
        if not path.is_file():
            raise BadMesh("it is a folder or a device, not a file. Check its path.")
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise BadMesh(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. Simplify the mesh.")
        data = path.read_bytes()
    except OSError as error:
        raise BadMesh(f"it cannot be opened ({error.strerror}). Check its path and permissions.") from None
    _check_not_empty(data)
    if b"version https://git-lfs" in data[:32]:
        raise BadMesh("it is a Git LFS pointer, not the mesh itself. Fetch the mesh with `git lfs pull`.")
    return data


def _check_not_empty(data: bytes) -> None:
    if not data or data.isspace():
        raise BadMesh("the file is empty. Copy or export it again.")


def as_utf8(text: str) -> bytes:
    """A text file as readers take it, without the padding or DOS end mark that some programs leave after it."""
    utf8 = text.rstrip("\0\x1a").encode()
    _check_not_empty(utf8)
    return utf8


def read_companion(path: Path, name: str, binary: bool = False) -> bytes:
    """Read the file that `path` refers to as `name`. Text comes back in UTF-8."""
    relative = Path(name.replace("\\", "/"))
    # Companions are copied into run folders, which get shared: a mesh must not be able to name any file it likes.
    if relative.is_absolute() or ".." in relative.parts or not name.isprintable():
        raise BadMesh(f"it refers to {name!r}, outside its own folder. Put that file beside it, and name it so.")
    companion = path.parent / relative
    if not companion.exists():
        raise BadMesh(f"its companion file {name} is missing. Put it in the same folder.")
    try:
        return read_bytes(companion) if binary else as_utf8(decoded(read_bytes(companion), companion))
    except BadMesh as fault:
        raise BadMesh(f"its companion {name}: {fault}") from None


def with_includes(
    data: bytes,
    path: Path,
    cleaned: Callable[[bytes], bytes],
    pattern: bytes,
    name_in: Callable[[re.Match[bytes]], bytes],
) -> bytes:
    """The `cleaned` text, with each match of `pattern` replaced by the file that it names."""
    files = size = 0

    def expanded(data: bytes, depth: int) -> bytes:
        nonlocal files, size
        files, size = files + 1, size + len(data)
        if depth > 8 or files > 1000 or size > MAX_FILE_BYTES:
            raise BadMesh("the files that it includes include each other, or are too many. Join them into one.")

        def included(match: re.Match[bytes]) -> bytes:
            return expanded(read_companion(path, decoded(name_in(match))), depth + 1)

        return re.sub(pattern, included, cleaned(data))

    return expanded(data, 0)


class NodeNumbers:
    """From the labels that a file gives its nodes, in any order and with gaps, to rows of its points."""

    def __init__(self, labels: Ints) -> None:
        self._order = np.argsort(labels, kind="stable")
        self._sorted = labels[self._order]
        twice = self._sorted[1:][self._sorted[1:] == self._sorted[:-1]]
        if len(twice):
            raise BadMesh(f"node {twice[0]} is defined twice. Renumber the nodes, or export it again.")

    def rows(self, labels: Ints) -> Ints:
        places = np.searchsorted(self._sorted, labels)
        known = places < len(self._sorted)
        known[known] = self._sorted[places[known]] == labels[known]
        if not known.all():
            raise out_of_range(int(labels[~known][0]), len(self._sorted))
        return self._order[places]


def out_of_range(index: int, nodes: int) -> BadMesh:
    return BadMesh(f"an index is out of range: node {index} is not among its {nodes:,} nodes. Export it again.")


def checked(indices: Ints, nodes: int, first: int = 0) -> Ints:
    """Indices that count from `first`, made to count from 0."""
    wrong = (indices < first) | (indices >= nodes + first)
    if wrong.any():
        raise out_of_range(int(indices[wrong][0]), nodes)
    return indices - first
