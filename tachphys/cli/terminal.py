"""What the commands print. Nothing here reads users' text as markup."""

import contextlib
import logging
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TextIO

from tachphys.device.progress import listening

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CHOICES = logging.getLogger("tachphys.backend")


def say(*lines: str) -> None:
    _write(sys.stdout, "\n".join(lines))


def complain(*sentences: str) -> None:
    _write(sys.stderr, " ".join(sentences))


def _write(stream: TextIO, text: str) -> None:
    """Control codes from a file are shown, not obeyed, and a letter that the terminal lacks is no error."""
    text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, errors="backslashreplace").decode(encoding) + "\n")
    stream.flush()


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Lines of a plain table, never cut to fit, so that it survives a pipe. The columns in `right` align right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if column in right else cell + padding

    return ["  ".join(padded(column, cell) for column, cell in enumerate(row)).rstrip() for row in rows]


def metres(length: float) -> str:
    """To a tenth of a millimetre, with no minus sign on zero."""
    return f"{length:z.4f}" if abs(length) < 1e6 else f"{length:.4g}"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


class _EachLineOnce(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (line := record.getMessage()) not in self._said:
            self._said.add(line)
            say(line)


@contextlib.contextmanager
def saying_choices() -> Iterator[None]:
    """Prints what `auto` chose, and why."""
    handler, level = _EachLineOnce(), _CHOICES.level
    _CHOICES.addHandler(handler)
    _CHOICES.setLevel(logging.INFO)
    try:
        yield
    finally:
        _CHOICES.removeHandler(handler)
        _CHOICES.setLevel(level)


def _log_compiling(done: int, total: int) -> None:
    """In place of a bar, a line at the start and one for every tenth kernel."""
    if done == 0:
        _CHOICES.info("Compiling %s, which later runs reuse.", counted(total, "kernel"))
    elif done % 10 == 0 and done < total:
        _CHOICES.info("Compiled %d of %d.", done, total)


@contextlib.contextmanager
def progress_bar(title: str, unit: str, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """Yields the `progress` of a run or a sweep. The bar is drawn on standard error, and only on a terminal."""
    if quiet:
        _CHOICES.setLevel(logging.WARNING)  # until the command ends
    if quiet or not sys.stderr.isatty():
        with listening(_log_compiling):
            yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[stage]}", markup=False),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(_CONTROL.sub("", title), total=None, stage="setting up")

        def show(done: int, total: int) -> None:
            stage = f"{unit} {done:,} of {total:,}" if done < total else "writing results"
            bar.update(task, completed=done, total=total + 1e-3, stage=stage)

        def show_compiling(done: int, total: int) -> None:
            bar.update(kernels, completed=done, total=total, stage=f"kernel {done} of {total}", visible=done < total)

        kernels = bar.add_task("compiling", stage="", visible=False)
        with listening(show_compiling):
            yield show
