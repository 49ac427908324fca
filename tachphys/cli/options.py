"""The arguments and options that several commands share."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tachphys.errors import InputError

if TYPE_CHECKING:
    from tachphys.scene import Scene
    from tachphys.studies.template import Template


class Backend(StrEnum):
    AUTO = "auto"
    CUDA = "cuda"
    VULKAN = "vulkan"
    CPU = "cpu"


class Precision(StrEnum):
    SINGLE = "single"
    DOUBLE = "double"


SceneArgument = Annotated[
    str,
    typer.Argument(
        metavar="SCENE",
        help="A scene file, a shipped scene, a mesh to drop on a slope, or a robot.",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="The folder to write.", show_default="a new one under runs/"),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace the run that is already in --out.")]
BackendOption = Annotated[
    Backend,
    typer.Option("--backend", case_sensitive=False, help="auto takes a GPU only where it should be faster."),
]
ThreadsOption = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="CPU threads.", show_default="automatic")
]
PrecisionOption = Annotated[
    Precision, typer.Option("--precision", case_sensitive=False, help="Of the numbers on the device.")
]
NoFramesOption = Annotated[bool, typer.Option("--no-frames", help="Write no frames/ and no pictures.")]
QuietOption = Annotated[bool, typer.Option("--quiet", help="Print only warnings and errors.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change the scene, as in simulation.dt=1e-3 or torus.position.z=0.3. May be repeated.",
    ),
]
BatchOption = Annotated[
    int | None,
    typer.Option("--batch", metavar="N", min=1, help="Variants that run at once.", show_default="to fit the device"),
]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, help="Share the batches among N processes here. Needs Dask."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Hand the batches to the workers of this Dask scheduler."),
]


def split_assignment(text: str, option: str, example: str) -> tuple[str, str]:
    """KEY=VALUE as two texts. A key always holds a dot, and a body's name before that dot may hold an equals sign."""
    dot = text.find(".")
    equals = text.find("=", dot) if dot >= 0 else -1
    if equals < 0 or not text[equals + 1 :].strip():
        raise InputError(f"{option} {text}: give a table or body, a key and a value, as in {option} {example}")
    return text[:equals].strip(), text[equals + 1 :].strip()


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    """The values of --set, by key, in the order in which they apply."""
    from tachphys.scene.overrides import parse_value

    overrides: dict[str, Any] = {}
    for assignment in assignments or []:
        key, text = split_assignment(assignment, "--set", "torus.friction=0.3")
        overrides.pop(key, None)
        overrides[key] = parse_value(text)
    return overrides


def parse_varied(assignments: list[str] | None) -> dict[str, str]:
    """The text of each --vary, by key."""
    varied: dict[str, str] = {}
    for assignment in assignments or []:
        key, text = split_assignment(assignment, "--vary", "torus.friction=0,inf")
        if key in varied:
            raise InputError(f"--vary {key} is given twice. Put all its values in one, between commas.")
        varied[key] = text
    return varied


_ROBOT_SUFFIXES = (".urdf", ".xml", ".mjcf", ".xacro")


def load_template(scene: str, overrides: dict[str, Any]) -> "Template":
    from tachphys.studies.template import Template

    return Template.of(load_scene(scene) if is_mesh_file(scene) else scene, overrides)


def is_mesh_file(scene: str) -> bool:
    """Whether SCENE names a mesh or a robot, around which a scene is made."""
    if Path(scene).suffix.lower() in ("", ".toml"):
        return False
    if Path(scene).suffix.lower() in _ROBOT_SUFFIXES:
        return True
    from tachphys.geometry.formats import holds_a_mesh

    return holds_a_mesh(Path(scene))


def scene_loader(scene: str, assignments: list[str] | None) -> "Callable[[Mapping[str, Any]], Scene]":
    """Gives the scene that SCENE and --set stand for, with further overrides on top."""
    from tachphys.scene import Scene
    from tachphys.scene.writing import with_overrides

    overrides = parse_overrides(assignments)
    load: Callable[[Mapping[str, Any]], Scene] = partial(Scene.load, scene)
    if Path(scene).suffix.lower() in _ROBOT_SUFFIXES:
        from tachphys.model.robot_scene import robot_scene

        load = partial(with_overrides, robot_scene(Path(scene)))
    elif is_mesh_file(scene):
        from tachphys.model.drop_scene import drop_scene

        load = partial(with_overrides, drop_scene(Path(scene)))
    return lambda more: load({key: value for key, value in overrides.items() if key not in more} | dict(more))


def load_scene(scene: str, assignments: list[str] | None = None) -> "Scene":
    """The scene that SCENE and --set stand for."""
    return scene_loader(scene, assignments)({})
