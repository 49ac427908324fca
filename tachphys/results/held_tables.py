"""Tables that a spreadsheet holds open. Windows then lets nobody else write them, so the rows go to a stand-in."""

import contextlib
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from tachphys.errors import TachphysWarning
from tachphys.results.folder import OutputFolder


def _stand_in(name: str) -> str:
    return f"{Path(name).stem}.latest.csv"


def latest(folder: Path, name: str) -> str:
    """The name of the file that holds a table's rows: its own, unless it has a stand-in."""
    return _stand_in(name) if OutputFolder(folder, False).has_written(_stand_in(name)) else name


def open_table(folder: OutputFolder, name: str, mode: str) -> IO[bytes]:
    """To add to a table or cut it short. If it is held, a copy takes its place until `put_in_place`."""
    if latest(folder.path, name) == name:
        try:
            return (folder.path / name).open(mode)
        except PermissionError:
            if (folder.path / _stand_in(name)).exists():
                raise  # That is the user's own file.
        with folder.replacing(_stand_in(name)) as copy:
            if mode != "wb":
                with (folder.path / name).open("rb") as held:
                    shutil.copyfileobj(held, copy)
    return (folder.path / _stand_in(name)).open(mode)


@contextlib.contextmanager
def replacing_table(folder: OutputFolder, name: str) -> Iterator[IO[bytes]]:
    """Like `folder.replacing`, for a table that is written whole."""
    is_users_own = (folder.path / _stand_in(name)).exists() and latest(folder.path, name) == name
    with folder.replacing(name if is_users_own else _stand_in(name)) as file:
        yield file
    put_in_place(folder, name)


def put_in_place(folder: OutputFolder, name: str) -> None:
    """Gives a stand-in its table's name, or else warns. It does nothing if there is none."""
    if (stand_in := latest(folder.path, name)) == name:
        return
    try:
        (folder.path / stand_in).replace(folder.claim(name))
    except PermissionError:
        warnings.warn(
            f"{folder.shown / name} is held open by another program, and is out of date. The results are in "
            f"{stand_in}, which `tachphys resume` will put in its place once it is closed.",
            TachphysWarning,
            stacklevel=2,
        )
