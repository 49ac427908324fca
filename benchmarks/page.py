"""The tables that evidence.py keeps in docs/benchmarks.md. A table is a list of rows, each a dict by heading."""

import re
import sys

from harness import ROOT, machine, markdown_table

PAGE = ROOT / "docs" / "benchmarks.md"


def _place(name):
    page = PAGE.read_text(encoding="utf-8")
    if not (found := re.search(rf"<!-- evidence: {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)):
        sys.exit(f"{PAGE} has no place for the table {name}.")
    return page[: found.start(1)], found[1], page[found.end(1) :]


def read_table(name):
    lines = [line for line in _place(name)[1].splitlines() if line.startswith("|")]
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return [dict(zip(cells[0], row, strict=True)) for row in cells[2:]]


def as_text(rows):
    header = list(dict.fromkeys(heading for row in rows for heading in row))
    return markdown_table(header, [[row.get(heading, "") for heading in header] for row in rows])


def write_table(name, rows, timed):
    before, _, after = _place(name)
    PAGE.write_text(before + as_text(rows) + f"\n\nOn {machine()}." * timed + "\n" + after, encoding="utf-8")
