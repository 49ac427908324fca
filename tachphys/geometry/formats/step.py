"""STEP, cut into triangles by Open CASCADE through cascadio: every part of an assembly, in place, in metres."""

import functools
import importlib.util
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from tachphys.errors import TachphysWarning
from tachphys.geometry.cells import without_unused
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions, truncated
from tachphys.geometry.formats.gltf import gltf_assembly
from tachphys.geometry.text import decoded
from tachphys.geometry.welding import proper, weld_seams

# A facet turns by at most half this angle, in radians, and strays by this share of its face's or edge's size. So a part
# is cut alike at any size.
_ANGLE, _STRAY = 0.2, 0.002
_MOST_SECONDS = 600
# Open CASCADE prints to the terminal, and may crash on a damaged file, so it gets a process of its own.
_PROGRAM = f"""
import sys, cascadio
fineness = dict(tol_linear={_STRAY}, tol_angular={_ANGLE}, tol_relative=True)
sys.exit(cascadio.step_to_glb(*sys.argv[1:], **fineness, use_parallel=False))
"""


def read_step(data: bytes, path: Path) -> Contents:
    if b"ISO-10303-21" not in data[:4096]:
        raise BadMesh("it is not a STEP file: it does not start with 'ISO-10303-21'. Check its suffix.")
    if b"END-ISO-10303-21" not in data:
        raise truncated("'END-ISO-10303-21' is missing")
    if importlib.util.find_spec("cascadio") is None:
        raise BadMesh(
            'reading STEP needs the extra "step". Install it with: pip install "tachphys[step]". '
            "Or export the part as STL or 3MF."
        )
    glb, log = _converted(data)
    # Open CASCADE reads on past a fault, with made-up values for what it lost.
    if b"Incorrect Syntax" in log:
        raise BadMesh("it is damaged: some of its entries are not valid STEP. Copy or export it again.")
    assembly = gltf_assembly(glb, path)
    assembly.parts = [(_sewn(part), matrix) for part, matrix in assembly.parts if part.faces]
    if not assembly.parts:
        raise BadMesh("it has no solids or surfaces, or keeps its parts in other files. Export it as one file.")
    if b"ERR" in log:
        doubt = f"{path}: some of its entries are missing or faulty, so its shape may be wrong. Check it."
        warnings.warn(doubt, TachphysWarning, stacklevel=2)
    return assembly.joined(Conventions("m", converted=True))


def _sewn(part: Contents) -> Contents:
    """Each face comes with vertices of its own, so joining them is part of reading and not a repair."""
    triangles, _ = weld_seams(part.points, proper(part.polygons()[1].reshape(-1, 3)))
    points, triangles = without_unused(part.points, triangles)
    sewn = Contents(points)
    sewn.add("triangle", triangles)
    return sewn


@functools.lru_cache(maxsize=4)
def _converted(data: bytes) -> tuple[bytes, bytes]:
    """As GLB, and what was printed on the way. A run reads its meshes more than once."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "part.step"), Path(folder, "part.glb")
        source.write_bytes(data)
        command = [sys.executable, "-P", "-c", _PROGRAM, str(source), str(target)]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired:
            raise BadMesh(f"cutting it into triangles took over {_MOST_SECONDS} s. Export it as STL or 3MF.") from None
        if done.returncode or not target.exists():
            detail = decoded(done.stderr).strip().rpartition("\n")[2][:200] or "no shape was found"
            raise BadMesh(f"Open CASCADE cannot read it ({detail!r}). Export its solids again, or as STL or 3MF.")
        return target.read_bytes(), done.stdout
