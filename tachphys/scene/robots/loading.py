"""From a robot's file to its description, which is kept for as long as none of its files changes."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tachphys.errors import InputError
from tachphys.scene.robots.assembly import CannotAssemble, assembled
from tachphys.scene.robots.compiling import Compiled, compile_document
from tachphys.scene.robots.couplings import control_index, read_actuators, read_equalities, read_tendons
from tachphys.scene.robots.description import Description, Keyframe
from tachphys.scene.robots.documents import read_document
from tachphys.scene.robots.filters import read_pairs
from tachphys.scene.robots.kinematics import FREEDOMS, as_drawn
from tachphys.scene.robots.links import Tree, read_tree
from tachphys.scene.robots.poses import triple
from tachphys.scene.table import BadKey
from tachphys.scene.values import ZERO

_MOST_KEPT = 32
_USUAL_GRAVITY = (0.0, 0.0, -9.81)
_Stamps = dict[Path, tuple[int, int] | None]
_kept: dict[tuple[Path, str | None], tuple[Description, _Stamps]] = {}


def describe(path: Path, base: str | None) -> Description:
    description, stamps = _kept.get((path, base), (None, {}))
    if description is None or stamps != _stamps(stamps):
        try:
            description = _read(path, base)
        except BadKey:
            raise
        except InputError as error:
            raise BadKey(f"{path}: {error}", ("file",)) from None
        made = (file for link in description.links for file in link.body.mesh_files().values())
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        _kept[path, base] = description, _stamps([*description.document.sources, *description.document.meshes, *made])
    return description


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in stamps:
        with contextlib.suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


def _read(path: Path, base: str | None) -> Description:
    compiled = compile_document(read_document(path))
    tree, option = read_tree(compiled, base), compiled.model.opt
    loops, couplings = read_equalities(compiled, tree)
    actuators, left_out = read_actuators(compiled)
    gravity = ZERO if compiled.disables("gravity") else triple(option.gravity)
    if option.density or option.viscosity:
        compiled.notes.unused("the forces of a fluid (density, viscosity, wind)")
    description = Description(
        compiled.document,
        tuple(tree.links),
        tuple(loops),
        tuple(compiled.extras.followers),
        (*couplings, *read_tendons(compiled), *actuators),
        {compiled.name("keyframe", k): _keyframe(compiled, tree, k) for k in range(compiled.model.nkey)},
        gravity=None if gravity == _USUAL_GRAVITY else gravity,
        left_out=left_out,
        hollow=tuple(compiled.hollow),
    )
    start = as_drawn(description.links)
    with contextlib.suppress(CannotAssemble):  # A scene may give a pose that can be.
        start = assembled(description, start, {})
    pairs = read_pairs(compiled, tree, loops, start)
    return replace(description, pairs=tuple(pairs), notes=compiled.notes.sentences())


def _keyframe(compiled: Compiled, tree: Tree, k: int) -> Keyframe:
    model, settings, speeds, drawn = compiled.model, {}, {}, as_drawn(tree.links)
    for joint, link in tree.of_joint.items():
        freedoms = FREEDOMS[tree.links[link].mount.type]
        settings[link] = tuple(model.key_qpos[k][model.jnt_qposadr[joint] :][: len(drawn[link])].tolist())
        speeds[link] = tuple(model.key_qvel[k][model.jnt_dofadr[joint] :][:freedoms].tolist())
    actuators = [a for a in range(len(model.actuator_trntype)) if 0 <= control_index(model, a) < model.nu]
    controls = {compiled.name("actuator", a): float(model.key_ctrl[k][control_index(model, a)]) for a in actuators}
    return Keyframe(settings, speeds, controls)
