"""The scene of each world of a batch."""

import hashlib
import os
from collections.abc import Hashable, Mapping, Set
from pathlib import Path
from typing import Any

from tachphys.errors import InputError
from tachphys.scene import Scene
from tachphys.scene.overrides import parse_value
from tachphys.scene.reading import check_meshes_exist
from tachphys.scene.table import shown
from tachphys.scene.transmissions import Actuator
from tachphys.studies.grid import as_in_a_file
from tachphys.studies.template import Template
from tachphys.studies.variants import MAX_VARIANTS, split_values


def _values_of(key: str, values: Any, count: int) -> list[Any]:
    if isinstance(values, str):
        return [parse_value(text) for text in split_values(key, values, max(count, MAX_VARIANTS))]
    try:
        if not isinstance(values, Mapping | Set) and len(values) >= 0:
            return [as_in_a_file(value) for value in values]
    except TypeError:
        pass
    raise InputError(f"vary: {key} needs a list with a value for each world, not {shown(values)}.")


def read_vary(vary: Mapping[str, Any] | None, count: int) -> dict[str, list[Any]]:
    """Each key's value in each world, from a sequence or from text as in --vary."""
    if vary is None:
        return {}
    if not isinstance(vary, Mapping) or not all(isinstance(key, str) for key in vary):
        raise InputError('vary must map keys to a value for each world, as in {"box.friction": [0.2, 0.4]}.')
    columns = {key: _values_of(key, values, count) for key, values in vary.items()}
    for key, values in columns.items():
        if len(values) != count:
            raise InputError(f"vary: {key} needs one value for each of the {count:,} worlds, and has {len(values):,}.")
    return columns


def digest_of(columns: Mapping[str, list[Any]]) -> str:
    return hashlib.sha256(ascii(sorted(columns.items())).encode()).hexdigest()[:16]


def actuators_of(scene: Scene) -> list[str]:
    return [each.name for each in scene.transmissions() if isinstance(each, Actuator)]


def _cast(scene: Scene) -> Hashable:
    bodies = tuple([(body.name, body.kind, body.repeat and body.repeat.count) for body in scene.all_bodies()])
    joints = tuple([(joint.name, joint.type) for joint in scene.expanded_joints()])
    return bodies, joints, tuple(actuators_of(scene)), tuple([region.name for region in scene.regions])


def varied_scenes(scene: Scene | str | os.PathLike[str], columns: Mapping[str, list[Any]]) -> list[Scene]:
    changes = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    scenes: list[Scene] = []
    for world, each in enumerate(Template.of(scene).scenes(changes, Path.cwd())):
        try:
            if isinstance(each, InputError):
                raise each
            check_meshes_exist(each.bodies, each.source)
        except InputError as error:
            raise InputError(f"World {world}: {error}") from None
        scenes.append(each)
    first = _cast(scenes[0])
    if (other := next((world for world, each in enumerate(scenes) if _cast(each) != first), None)) is not None:
        raise InputError(
            f"vary: world {other} has other bodies, joints or actuators than world 0, or other regions. A batch's "
            "worlds must agree in their names, kinds and number."
        )
    return scenes
