"""A scene whose keys are yet to be varied."""

import contextlib
import copy
import itertools
import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.keys import split_key
from tachphys.scene.names import plain
from tachphys.scene.overrides import apply_overrides
from tachphys.scene.reading import LISTS, find_scene, listed_tables, read_tables, resolve_meshes
from tachphys.scene.table import BadKey
from tachphys.scene.writing import scene_tables

_MOST_VALID_TABLES = 4096


@dataclass(frozen=True, eq=False)
class Template:
    """A scene before validation, which it need pass only once the varied keys are set."""

    tables: dict[str, Any]
    source: str

    @classmethod
    def of(cls, scene: Scene | str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Self:
        if isinstance(scene, Scene):
            tables, source = scene_tables(scene), scene.source
        elif isinstance(scene, str | os.PathLike):
            path, source = find_scene(scene)
            tables = resolve_meshes(read_tables(path, source), path.parent)
        else:
            raise InputError(f"scene must be a Scene, a file or a shipped scene's name, not {type(scene).__name__}.")
        try:
            apply_overrides(tables, overrides or {})
        except BadKey as fault:
            raise BadKey(fault.problem, fault.path, source) from None
        return cls(tables, source)

    def scenes(self, changes: Iterable[Mapping[str, Any]], root: Path) -> list[Scene | InputError]:
        """A scene for each set of overrides, or what is wrong with it. Mesh paths are relative to `root`."""
        makers = _makers.setdefault(self, {})
        if root not in makers:
            makers[root] = _SceneMaker(resolve_meshes(copy.deepcopy(self.tables), root), self.source)
        maker = makers[root]
        scenes: list[Scene | InputError] = []
        for overrides in changes:
            meshes = {key: root / name for key, name in overrides.items() if names_a_file(key, name)}
            try:
                scenes.append(maker.scene({**overrides, **meshes}))
            except InputError as error:
                scenes.append(error)
        return scenes


_makers: weakref.WeakKeyDictionary[Template, dict[Path, "_SceneMaker"]] = weakref.WeakKeyDictionary()
"""They outlast a batch, or each would validate every value of the grid's last axis again."""


def names_a_mesh(key: str, value: object) -> bool:
    return key.partition(".")[2] == "mesh" and isinstance(value, str)


def names_a_robot(key: str, value: object) -> bool:
    return key.partition(".")[2] == "file" and isinstance(value, str)


def names_a_file(key: str, value: object) -> bool:
    return names_a_mesh(key, value) or names_a_robot(key, value)


class _SceneMaker:
    """Validating is a good part of a small scene's whole run, so a table that was valid once is used again."""

    def __init__(self, tables: dict[str, Any], source: str) -> None:
        self._tables, self._source = tables, source
        self._lists = {
            field: [f"pair.{k}" if kind == "pair" else plain(str(table.get("name"))) for k, table in enumerate(found)]
            for kind, field in LISTS.items()
            if (found := listed_tables(tables, kind))
        }
        """What keys call the tables of each list."""
        self._names = ["simulation", "solver", *itertools.chain(*self._lists.values())]
        self._valid: dict[tuple[str, str], Any] = {}
        """By a table's name and the overrides of that table."""
        self._any_scene: Scene | None = None

    def scene(self, overrides: Mapping[str, Any]) -> Scene:
        changes = dict.fromkeys(self._names, "")
        for key, value in overrides.items():
            name = plain(split_key(key)[0])
            changes[name] = changes.get(name, "") + repr((key, value))
        if self._any_scene and all(map(self._valid.get, changes.items())):
            valid = {name: self._valid[name, change] for name, change in changes.items()}
            lists = {field: tuple(map(valid.get, names)) for field, names in self._lists.items()}
            scene = self._any_scene.model_copy(
                update={"simulation": valid["simulation"], "solver": valid["solver"], **lists}
            )
            with contextlib.suppress(BadKey):  # The long way gives the message.
                scene._check_limits()
                scene._check_names()
                return scene
        scene = self._any_scene = Scene._from_tables(copy.deepcopy(self._tables), self._source, overrides)
        if len(self._valid) > _MOST_VALID_TABLES + len(self._names):
            self._valid.clear()
        # A key's name does not tell which table it changes once one is renamed or added, nor if it is a robot's joint.
        if len(changes) == len(self._names) and not any(key.endswith(".name") for key in overrides):
            listed = [table for field in self._lists for table in getattr(scene, field)]
            self._valid.update(zip(changes.items(), (scene.simulation, scene.solver, *listed), strict=True))
        return scene
