"""A sweep's own copies of its robots' files, kept with its meshes."""

import copy
from dataclasses import replace
from pathlib import Path

from tachphys.errors import InputError
from tachphys.model.robot_copies import copy_robots
from tachphys.scene.reading import listed_tables
from tachphys.scene.robots.documents import Document, read_document
from tachphys.studies.grid import Grid
from tachphys.studies.grid_meshes import MESHES
from tachphys.studies.template import names_a_robot


def with_own_robots(grid: Grid, root: Path) -> Grid:
    """Adds to root/meshes, and returns the grid with paths relative to `root`."""
    if not listed_tables(grid.template.tables, "robot"):
        return grid
    tables = copy.deepcopy(grid.template.tables)
    varied = [value for key, values in grid.values.items() for value in values if names_a_robot(key, value)]
    # A file that every variant replaces need not exist.
    robots = [robot for robot in listed_tables(tables, "robot") if Path(robot.get("file", "")).is_file()]
    paths = dict.fromkeys(Path(name).absolute() for name in (*(robot["file"] for robot in robots), *varied))
    copies = copy_robots(list(map(_document, paths)), root / MESHES)

    def copy_of(name: str | Path) -> str:
        return copies[Path(name).absolute()].relative_to(root).as_posix()

    for robot in robots:
        robot["file"] = copy_of(robot["file"])
    template = replace(grid.template, tables=tables)
    return replace(grid, template=template, mesh_copies=grid.mesh_copies | {name: copy_of(name) for name in varied})


def _document(path: Path) -> Document:
    try:
        return read_document(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
