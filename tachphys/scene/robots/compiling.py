"""Has MuJoCo parse and compile a document, which resolves its default classes, frames and inertias."""

import contextlib
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import numpy as np

from tachphys.errors import InputError
from tachphys.scene.robots.documents import Document, number_in
from tachphys.scene.robots.masses import NO_INERTIA, NO_MASS, repair_inertia
from tachphys.scene.robots.mesh_files import STAND_IN, can_read, is_hollow, read_surface
from tachphys.scene.robots.mjcf import prepare_mjcf
from tachphys.scene.robots.notes import Notes
from tachphys.scene.robots.urdf import WORLD_LINK, Extras, prepare_urdf


@dataclass(frozen=True)
class Compiled:
    mujoco: Any
    """The module."""
    model: Any
    """Its MjModel."""
    document: Document
    extras: Extras
    files: dict[int, Path | None]
    """By the model's meshes: the file, or None for one that cannot be read. The others have only the model's points."""
    hollow: list[str]
    """The names of a URDF's collision meshes that are far from convex."""
    notes: Notes

    def name(self, kind: str, index: int) -> str:
        """`kind` is MuJoCo's word, such as "joint". What has no name gets that word and its number."""
        name: str = getattr(self.model, {"equality": "eq", "keyframe": "key"}.get(kind, kind))(index).name
        return "world" if name == WORLD_LINK else name or f"{kind}{index}"

    def word(self, enumeration: str, value: int) -> str:
        """Such as "hinge" for the mjtJoint mjJNT_HINGE."""
        return str(getattr(self.mujoco, enumeration)(int(value)).name.partition("_")[2].lower())

    def disables(self, flag: str) -> bool:
        bits = self.mujoco.mjtDisableBit
        return bool(self.model.opt.disableflags & int(getattr(bits, f"mjDSBL_{flag.upper()}", 0)))


def compile_document(document: Document) -> Compiled:
    try:
        import mujoco
    except ImportError:
        raise InputError('reading it needs the robots extra: pip install ".[robots]" in a clone of tachphys.') from None
    notes, roots, extras = Notes(), document.roots(), Extras()
    if document.is_urdf:
        extras = prepare_urdf(roots[0], notes)
    else:
        for root in roots:
            prepare_mjcf(root, notes)
    texts = [tostring(root, encoding="unicode") for root in roots]
    attached = {f"{number}.xml": text.encode() for number, text in enumerate(texts) if number}
    with _reporting(mujoco, document, notes):
        spec = mujoco.MjSpec.from_string(texts[0], include=attached)
        for number, body in enumerate(spec.bodies):
            if number and body.explicitinertial:
                body.iquat = extras.inertia_axes.get(body.name, body.iquat.copy())
                repair_inertia(body, body.name or f"body{number}", notes)
        # MuJoCo refuses a link that moves and has no mass. Such links are found again by these.
        for compiler in [spec.compiler, *(getattr(body, "compiler", spec.compiler) for body in spec.bodies)]:
            compiler.boundmass = max(compiler.boundmass, NO_MASS)
            compiler.boundinertia = max(compiler.boundinertia, NO_INERTIA)
            compiler.balanceinertia = True
        files, hollow = _supply_meshes(mujoco, spec, document, notes)
        model = spec.compile()
    by_index = {model.mesh(name).id: path for name, path in files.items()}
    return Compiled(mujoco, model, document, extras, by_index, hollow, notes)


def _supply_meshes(
    mujoco: Any, spec: Any, document: Document, notes: Notes
) -> tuple[dict[str, Path | None], list[str]]:
    """MuJoCo reads few formats, and slowly. So it is handed points, and only of meshes that are more than looks.

    Returns the files by the names of the meshes, and `Compiled.hollow`.
    """
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    from_geoms = spec.compiler.inertiafromgeom
    least, most = spec.compiler.inertiagrouprange
    weighed, touching = set(), set()
    for geom in spec.geoms:
        inferred = int(from_geoms) == 1 or (int(from_geoms) == 2 and not geom.parent.explicitinertial)
        has_mass = geom.density > 0 if np.isnan(geom.mass) else geom.mass > 0
        if (inferred and has_mass and least <= geom.group <= most) or geom.type != mujoco.mjtGeom.mjGEOM_MESH:
            weighed.add(geom.meshname)
        elif geom.contype or geom.conaffinity or geom.name in paired:
            touching.add(geom.meshname)
    files: dict[str, Path | None] = {}
    hollow = []
    for mesh in spec.meshes:
        if not mesh.file:
            continue
        path = document.meshes[number_in(mesh.file)]
        if path.suffix.lower() == ".msh" and not document.is_urdf:  # MuJoCo's own old format, and not Gmsh's.
            mesh.file = str(path)
            continue
        is_moved = any(mesh.refpos) or any(mesh.refquat[1:])
        if mesh.name in weighed or mesh.name in touching or is_moved:
            points, triangles, is_flat = read_surface(path)
            if is_flat:
                notes.add("these meshes are flat, and are given a thickness: {}.", path.name)
            elif document.is_urdf and is_hollow(points, triangles):
                hollow.append(path.name)
            if not is_flat and not is_moved:
                files[mesh.name] = path
        else:
            points, triangles = STAND_IN
            files[mesh.name] = path if can_read(path) else None
            if not can_read(path):
                notes.add("these visual meshes are in formats that cannot be read, and are left out: {}.", path.name)
        if mesh.name not in weighed:
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It asks for no volume.
        mesh.file, mesh.content_type = "", ""
        mesh.uservert, mesh.userface = points.astype(np.float32).ravel(), triangles.astype(np.int32).ravel()
    return files, hollow


@contextlib.contextmanager
def _reporting(mujoco: Any, document: Document, notes: Notes) -> Iterator[None]:
    """Left alone, MuJoCo prints its warnings, and writes them to a log in the current folder."""
    said: list[str] = []
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(said.append)
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo's parser refuses it: {_plain(str(error), document)}.") from None
    finally:
        mujoco.set_mju_user_warning(before)
    for message in [*said, *(str(each.message) for each in caught or ())]:
        notes.add("MuJoCo's parser warns: {}.", _plain(message, document))


def _plain(message: str, document: Document) -> str:
    """On one line, and without line numbers, which are not those of the user's file."""
    message = re.sub(r"^(XML )?Error: |,? (id \d+, )?line \d+", "", message.strip())
    if document.is_urdf:
        message = re.sub(r"(?<=')(\d+)\.\d+(?=')", lambda found: document.meshes[int(found[1])].name, message)
    return "; ".join(line.strip(" .") for line in message.splitlines() if line.strip())
