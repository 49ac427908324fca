"""Writing a file whole or not at all."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tachphys.errors import InputError


def check_destination(path: Path, suffixes: Collection[str], overwrite: bool) -> None:
    """Refuses a command's --out before any work is done."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(suffixes)}.")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"--out {path} is a folder. Give a file's name.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists. Choose another --out, or replace it with --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, with the same suffix, that takes its place once the block ends without an error."""
    draft = path.absolute().with_name(f".draft-{os.getpid()}{path.suffix.lower()}")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except (PermissionError, FileExistsError, NotADirectoryError, FileNotFoundError) as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another --out.") from None
    try:
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
