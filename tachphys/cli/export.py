"""tachphys export"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from tachphys.cli import options
from tachphys.cli.terminal import say
from tachphys.errors import InputError


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .usdc file, or .usda for text.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
    quiet: options.QuietOption = False,
) -> None:
    """Write a run as a USD animation, which Blender opens."""
    from tachphys.pictures.files import check_destination
    from tachphys.results import RecordedRun

    check_destination(out, (".usdc", ".usda", ".usd"), overwrite)
    if find_spec("pxr") is None:
        raise InputError('Writing USD needs the usd extra: pip install ".[usd]" in a clone of tachphys.')
    from tachphys.pictures.usd import write_usd

    write_usd(RecordedRun.load(folder), out)
    if not quiet:
        say(f"Wrote {out}")
