"""Point clouds as XYZ or CSV: the columns that a line names x, y and z, or else the first three."""

import re
from pathlib import Path

import numpy as np

from tachphys.geometry.formats.contents import BadMesh, Contents
from tachphys.geometry.formats.scanning import plain_text

# A spreadsheet's #N/A or #REF! is a missing value, not a comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")
_AXES = ("x", "y", "z")
_MOST_TITLE_LINES = 10


def read_points(data: bytes, path: Path) -> Contents:
    text = _COMMENT.sub("", plain_text(data, comment=None).decode("utf-8", "replace"))
    lines = [line for line in text.split("\n") if line.strip(" \t,;")]
    columns = [0, 1, 2]
    separator = _separator(lines[0]) if lines else None
    for number, line in enumerate(lines[:_MOST_TITLE_LINES]):
        names = [name.strip(' \t"/').lower() for name in line.split(_separator(line))]
        if set(_AXES) <= set(names):
            columns, separator, lines = [names.index(axis) for axis in _AXES], _separator(line), lines[number + 1 :]
            break
    if not lines:
        return Contents(np.empty((0, 3)))
    try:
        return Contents(np.loadtxt(lines, delimiter=separator, usecols=columns, comments=None, quotechar='"', ndmin=2))
    except ValueError as error:
        raise BadMesh(
            f"it is not a list of points ({str(error)[:120].rstrip('.')}). Give x, y and z on every line, with a "
            "point for decimals, and name their columns so if there is a header."
        ) from None


def _separator(line: str) -> str | None:
    """None is white space. Where that or semicolons part the columns, a comma is a decimal comma, and is refused."""
    if ";" in line:
        return ";"
    return "," if "," in line and not re.search(r"\d,\d+\s+[-+\d]", line) else None
