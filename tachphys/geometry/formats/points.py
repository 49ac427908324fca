"""Point clouds as text with a point to a line: the columns that a header names x, y and z, or else the first three."""

import csv
import itertools
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats
from tachphys.errors import TachphysWarning
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions
from tachphys.geometry.formats.point_headers import Header, is_number, named_axes, names_an_index
from tachphys.geometry.formats.scanning import plain_text
from tachphys.geometry.text import decoded

# A spreadsheet's #N/A or #REF! is a missing value, not a comment.
_COMMENT = re.compile(r'^((?:[^"#]|"[^"]*")*+)#(?!N/A|[A-Z/0]+[!?]).*')
_COMMENT_LINE = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|//|%)[#/%]*")
# Commas come last: between other separators they are decimal commas, which are refused.
_SEPARATORS = (";", "\t", "|", " ", ",")
_SUMMARY = re.compile(r'(?i)^[\s,;"]*((?:grand )?totals?|sum|mean|average)\b')
_MOST_TITLE_LINES = 50
_REMEDY = "Give x, y and z on every line, with a point for decimals, and name their columns so if there is a header."


def read_points(data: bytes, path: Path) -> Contents:
    lines = decoded(plain_text(data, comment=None)).split("\n")
    try:
        start, above = _first_point(lines)
        separator = _separator(lines[start], above) or ","
        first = _trimmed(next(_rows([lines[start]], separator)))
        header = _header(above, lines[start], first, separator, path)
        points = np.fromiter(_coordinates(lines, start, separator, header.columns, len(first)), float).reshape(-1, 3)
        radii = header.radius and header.radius[1] * _sizes(lines, start, separator, header.radius[0], len(first))
    except csv.Error as error:
        raise BadMesh(f"it is not a list of points ({error}). {_REMEDY}") from None
    counting = len(points) > 3 and points[0, 0] in (0, 1) and (np.diff(points[:, 0]) == 1).all()
    if counting and len(first) > 3 and not header.named:
        _warn(f"{path}: its first column counts the lines, but is taken as x. Name the columns in a header: id x y z.")
    return Contents(points, conventions=Conventions(header.units), radii=radii)


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """One for each line, without its comment."""
    bare = (_COMMENT.sub(r"\1", line) if "#" in line else line for line in lines)
    if separator == " ":
        bare = (line.replace("\t", " ").strip() for line in bare)
    return csv.reader(bare, delimiter=separator, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    return list(itertools.dropwhile(lambda cell: not cell.strip(), row[::-1]))[::-1]


def _is_blank(line: str) -> bool:
    return not line.strip(' \t,;"\u00a0')


def _has_cells(line: str) -> bool:
    return not _is_blank(line) and not _COMMENT_LINE.match(line)


def _separator(line: str, above: list[str]) -> str | None:
    """The one that parts `line` into three numbers or more."""
    for separator in _SEPARATORS:
        cells = _trimmed(next(_rows([line], separator)))
        # Tabs may also be padding, unless a header shows that an empty cell is a column.
        padded = separator == "\t" and any(
            not cell or all(map(is_number, cell.split())) > is_number(cell) for cell in cells
        )
        if padded and not any(
            title.count("\t") == line.count("\t") and named_axes(title.split("\t")) for title in above
        ):
            continue
        if sum(map(is_number, cells)) >= 3 and not (separator == " " and any(cell.endswith(",") for cell in cells)):
            return separator
    return None


def _first_point(lines: list[str]) -> tuple[int, list[str]]:
    """The index of its line, and the titles, comments and headers above it."""
    plain = (k for k, line in enumerate(lines) if _has_cells(line))
    candidates = list(itertools.islice(plain, _MOST_TITLE_LINES))
    # Whatever stands above a header is a title, even if it has numbers.
    header = next((k for k in candidates if any(named_axes(names) for names in _spellings(lines[k]))), -1)
    below = [k for k in candidates if k > header]
    for k in below:
        cells = [cell for cell in re.split(r'[\s,;|"]+', lines[k]) if cell]
        numeric = sum(map(is_number, cells))
        # A line that is mostly numbers is a point, and a fault in it must not make it pass for a title.
        is_point = numeric >= 2 and 2 * numeric > len(cells)
        if header >= 0:
            is_point = numeric > 0
        elif cells == [str(n) for n in range(len(cells))] and lines[k].startswith(","):
            is_point = False  # pandas numbers the columns that have no names.
        elif not is_point and _separator(lines[k], []):
            is_point = all(_separator(lines[j], []) for j in below[below.index(k) + 1 :][:1])
        if is_point:
            return k, [line for line in lines[:k] if not _is_blank(line)]
    raise BadMesh(f"it is not a list of points: none of its first lines has three numbers. {_REMEDY}")


def _spellings(line: str) -> Iterator[list[str]]:
    """The ways to read a line as names. A header need not have the separator of the points."""
    line = _COMMENT_LINE.sub("", line, count=1) if _COMMENT_LINE.match(line) else line
    for text in dict.fromkeys([line, re.sub(r"^[^:=,;\t\"]*[:=]\s+", "", line)]):  # "Columns: id x y z"
        yield from (_trimmed(next(_rows([text], separator))) for separator in ";\t|," if separator in text)
        glued = re.sub(r"\s+(?=[(\[])", "", text)  # "x (mm)" is one name.
        yield next(_rows([glued], " "))
        yield next(_rows([re.sub(r"\s{2,}", "\t", glued.strip())], "\t"))


def _header(above: list[str], line: str, first: list[str], separator: str, path: Path) -> Header:
    """`line` is that of the first point, and `first` its cells."""
    titles = [title for title in above if not _COMMENT_LINE.match(title)]
    comments = [title for title in above if _COMMENT_LINE.match(title)]
    for title in (*titles[::-1], *comments[::-1]):
        readings = [(header, names) for names in _spellings(title) if (header := named_axes(names))]
        for header, names in readings:
            if len(names) == len(first):
                return header
        for header, names in readings:
            # R leaves the column of row names out of its header.
            if len(names) == len(first) - 1 and line.lstrip().startswith('"') and line.count('"') == 2:
                radius = header.radius and (header.radius[0] + 1, header.radius[1])
                return Header([column + 1 for column in header.columns], header.units, True, radius)
            if (
                separator == ","
                and len(first) == 2 * len(names)
                and all(re.fullmatch(r"-?\d+", cell) for cell in first)
            ):
                raise BadMesh("its lines have twice as many cells as its header. Use a point for decimals.")
            if header.columns == [0, 1, 2] or (separator != " " and separator in title and title in titles):
                return Header(header.columns, header.units, radius=header.radius)
        if readings and title in titles:
            raise BadMesh(
                f"its header has {len(readings[0][1])} names and its first point {len(first)} cells. Give each column "
                "one name, in quotes if it holds a space."
            )
    return _unnamed(above, first, path)


def _unnamed(above: list[str], first: list[str], path: Path) -> Header:
    """The first three columns of numbers, after any that a header calls an index."""
    columns = list(itertools.dropwhile(lambda k: not is_number(first[k]), range(len(first))))
    if len(columns) <= 3:
        return Header(columns if len(columns) == 3 else [0, 1, 2])
    names = next((names for title in above[-1:] for names in _spellings(title) if len(names) == len(first)), None)
    if names and names_an_index(names[columns[0]]):
        columns = columns[1:]
    if names and len(columns) > 3:
        taken = ", ".join(repr(names[k][:40]) for k in columns[:3])
        _warn(f"{path}: its header names no columns x, y and z, so {taken} are taken. Rename the right ones if not.")
    return Header(columns[:3])


def _point_rows(lines: list[str], start: int, separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """The index of each point's line, and its cells."""
    kept = [k for k in range(start, len(lines)) if lines[k][:1].isdigit() or _has_cells(lines[k])]
    for k in kept[1:][-3:]:
        if total := _SUMMARY.search(lines[k]):
            raise BadMesh(f"line {k + 1:,} is a row of {total[1]!r}, not a point. Remove it.")
    rows = _rows(map(lines.__getitem__, kept), separator)
    for count, k in enumerate(kept, 1):
        row = next(rows)
        if rows.line_num != count:  # type: ignore[attr-defined]
            raise BadMesh(f"line {k + 1:,} opens a quote that it does not close. {_REMEDY}")
        if (
            separator == "\t"
            and len(row) > width
            and "" in row[:width]
            and len(filled := list(filter(None, row))) == width
        ):
            row = filled
        yield k, row


def _sizes(lines: list[str], start: int, separator: str, column: int, width: int) -> Floats:
    """A cell that is no number gives NaN, which is a fault only where the sizes are used."""

    def size(row: list[str]) -> float:
        try:
            return _coordinate(row, column, 0)
        except BadMesh:
            return math.nan

    return np.fromiter((size(row) for _, row in _point_rows(lines, start, separator, width)), float)


def _coordinates(lines: list[str], start: int, separator: str, columns: list[int], width: int) -> Iterator[float]:
    x, y, z = columns
    for k, row in _point_rows(lines, start, separator, width):
        try:
            yield from (float(row[x]), float(row[y]), float(row[z]))
        except (ValueError, IndexError):
            yield from (_coordinate(row, column, k + 1) for column in columns)


def _coordinate(row: list[str], column: int, line: int) -> float:
    if column >= len(row):
        raise BadMesh(f"it is not a list of points: line {line:,} has too few numbers. {_REMEDY}")
    try:
        return float(row[column].lower().replace("d", "e").replace("−", "-"))  # Fortran writes 1.0D+00
    except ValueError:
        cell = repr(row[column][:40]) if row[column].strip() else "an empty cell"
        raise BadMesh(f"line {line:,} has {cell} where a coordinate belongs. {_REMEDY}") from None


def _warn(message: str) -> None:
    warnings.warn(message, TachphysWarning, stacklevel=2)
