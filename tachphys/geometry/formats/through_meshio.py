"""Binary Medit, which meshio decodes, and the guard that a library's reader runs under."""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tachphys.geometry.formats.contents import BadMesh, Contents, checked, truncated
from tachphys.geometry.formats.scanning import whole


@contextlib.contextmanager
def decoding(format_name: str) -> Iterator[None]:
    """The libraries print, warn, raise anything and even exit on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    except (BadMesh, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        detail = str(error)[:120] or type(error).__name__
        raise BadMesh(f"it is damaged, truncated or not {format_name} ({detail!r}). Export it again.") from None


def read_binary_medit(data: bytes, path: Path) -> Contents:
    import meshio

    with decoding("binary Medit"), tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "copy.meshb")).write_bytes(data)
        mesh = meshio.medit.read(copy)
        contents = Contents(np.asarray(mesh.points, np.float64).reshape(len(mesh.points), 3))
    for block in mesh.cells:
        contents.add(block.type, checked(whole(block.data), len(mesh.points)))
    if not contents.solids and not contents.faces:
        raise truncated("it has no cells")
    return contents
