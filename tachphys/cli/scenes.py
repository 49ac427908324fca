"""tachphys scenes"""

from pathlib import Path
from typing import Annotated

import typer

from tachphys.cli.terminal import aligned, say
from tachphys.errors import InputError


def scenes(
    copy: Annotated[
        str | None, typer.Option("--copy", metavar="NAME", help="Write this scene out, with its meshes, to edit.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="PATH", help="The copy's .toml file, or its folder.", show_default="NAME.toml"),
    ] = None,
) -> None:
    """List the shipped scenes, or copy one to edit."""
    from tachphys.scene.shipped import copy_shipped, describe, shipped_scenes

    if copy is not None:
        files = copy_shipped(copy, out or Path())
        say(*(f"Wrote {file}" for file in files), f"Edit it, then: tachphys run {files[-1]}")
    elif out is not None:
        raise InputError("--out says where a copy goes. Add --copy NAME.")
    else:
        say(*aligned([[name, describe(path)] for name, path in shipped_scenes().items()]))
        say("", "Run one with 'tachphys run NAME'; copy one to edit with 'tachphys scenes --copy NAME'.")
