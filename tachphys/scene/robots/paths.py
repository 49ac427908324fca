"""Finds the files that a robot's file names. They were often written on another machine, or for ROS."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

_PACKAGE = re.compile(r"(?:(?:package|model)://+|(?:file://)?\$\((?:find|find-pkg-share) +)([^/)]+)\)?/+(.*)")
_NEAR = 3
"""A package that goes by another name is looked for in this many folders, from the file's own upwards."""


def find_file(name: str, folders: Iterable[Path]) -> Path | None:
    """`folders` are those that a relative name may start from, the likeliest first."""
    folders, name = list(folders), name.strip().replace("\\", "/")
    for spelling in dict.fromkeys((name, unquote(name))):
        for place in _places(spelling, folders):
            if found := _in_any_case(place):
                return found
    return None


def _places(name: str, folders: list[Path]) -> Iterator[Path]:
    if packaged := _PACKAGE.fullmatch(name):
        package, name = packaged.groups()
        yield from (root / name for folder in folders for root in _package_roots(package, folder))
    else:
        name = re.sub(r"^file:(//)?|^package://", "", name)
    yield from (folder / name for folder in folders)
    near = [above for folder in folders for above in (folder, *folder.parents)[:_NEAR]]
    if packaged:
        yield from (folder / name for folder in near)
    elif re.match(r"/|[A-Za-z]:/", name):
        # An absolute path on its author's machine: its last folders may have been copied along with the file.
        parts = name.split("/")
        yield from (folder.joinpath(*parts[start:]) for start in range(1, len(parts) - 1) for folder in near)
    else:
        yield folders[0].parent / name  # From the package's root, above urdf/.


def _package_roots(package: str, folder: Path) -> Iterator[Path]:
    for above in (folder, *folder.parents):
        if package in (above.name, _package_name(above)):
            yield above
        yield above / package
    for variable, inside in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        for root in map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep))):
            yield root if root.name == package else root / inside / package


def _package_name(folder: Path) -> str | None:
    with contextlib.suppress(OSError):
        if found := re.search(rb"<name>\s*(\S+?)\s*</name>", (folder / "package.xml").read_bytes()):
            return found[1].decode(errors="replace")
    return None


def _in_any_case(path: Path) -> Path | None:
    """Files made on Windows say link.STL for link.stl."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            return path
        wanted = path.name.casefold()
        return next(
            (each for each in sorted(path.parent.iterdir()) if each.name.casefold() == wanted and each.is_file()), None
        )
    return None
