"""A folder that tachphys writes into, perhaps beside the user's own files."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from tachphys.errors import InputError, OutputError
from tachphys.results.durable import draft_name, is_out_of_room, written_whole
from tachphys.results.locks import FolderInUseError, FolderLock, is_locked_here

LEDGER = ".tachphys-files"
"""Lists what tachphys wrote in a folder, one path a line; a path that ends in / is a run folder with its own list."""
_ENTRY = re.compile(r"(frames/|meshes/)?[^/\\:\0]+|[^/\\:\0]+/")


class OutputFolder:
    """Nothing is ever replaced or deleted here unless the folder's ledger says that tachphys wrote it."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool) -> None:
        self.shown = Path(path)
        self.path = self.shown.absolute()
        self._overwrite = overwrite
        self._created: list[Path] = []
        self._lock: FolderLock | None = None
        self._whole_files: set[str] = set()
        self._ledger_is_ours = False

    def check(self, names: Iterable[str]) -> None:
        """Raises InputError unless these files may be written. Changes nothing."""
        with self._refusing():
            nearest = next(path for path in (self.path, *self.path.parents) if os.path.lexists(path))
            if not nearest.is_dir():
                raise InputError(f"{self.shown}: cannot be a folder, as {nearest} is a file. Choose another --out.")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise InputError(f"{self.shown}: no permission to write in {nearest}. Choose another --out.")
            if self._lock is None:
                self._refuse_if_in_use()
            ours = set(_read_ledger(self.path))
            if ours and not self._overwrite:
                raise InputError(
                    f"{self.shown} already holds a run. Choose another --out, or replace it with --overwrite "
                    "(in Python, overwrite=True)."
                )
            for name in names:
                path = self.path / name
                if os.path.lexists(path) and name not in ours:
                    self._refuse_to_replace(name)
                if os.path.lexists(path.parent) and not path.parent.is_dir():
                    self._refuse_to_replace(path.parent.name)
            if self._lock is None:
                self._refuse_held_files()

    def _refuse_if_in_use(self, keep: Collection[str] = ()) -> None:
        """Whether here, in the run folders inside but for those in `keep`, or by the comparison that this is in."""
        if self._lock is None and self.path.is_dir():
            _lock(self.path, self.shown).release()
        for entry in _read_ledger(self.path):
            if entry.endswith("/") and entry not in keep and (self.path / entry).is_dir():
                _lock(self.path / entry, self.shown / entry).release()
        real = self.path.resolve()
        with contextlib.suppress(PermissionError):  # The folder above need not be the user's to read.
            if f"{real.name}/" in _read_ledger(real.parent) and not is_locked_here(real.parent):
                _lock(real.parent, real.parent).release()

    def _refuse_held_files(self, keep: Collection[str] = ()) -> None:
        """Windows deletes no file that a program holds open. Finding one half way would leave neither run whole."""
        for entry in _read_ledger(self.path):
            if entry.endswith("/") and entry not in keep:
                OutputFolder(self.shown / entry, True)._refuse_held_files()
            elif "/" not in entry:
                try:
                    (self.path / entry).replace(self.path / entry)  # This fails just where deleting would.
                except PermissionError:
                    raise InputError(
                        f"{self.shown / entry} is held open by another program, so it cannot be replaced. Close it, "
                        "or choose another --out."
                    ) from None

    def _refuse_to_replace(self, name: str) -> None:
        raise InputError(
            f"{self.shown / name} is in the way. tachphys did not write it, so not even --overwrite replaces it. "
            "Move it, or choose another --out."
        )

    def start(self, keep: Collection[str] = ()) -> None:
        """Creates the folder, and deletes what an earlier run wrote there, except the entries in `keep`."""
        with self._refusing():
            self._created = [path for path in (self.path, *self.path.parents) if not os.path.lexists(path)]
            self.path.mkdir(parents=True, exist_ok=True)
            self.take_over(keep)
            self._refuse_held_files(keep)
            _delete_written(self.path, keep)
            (self.path / LEDGER).write_text("".join(f"{entry}\n" for entry in keep), encoding="utf-8")
            self._ledger_is_ours = True

    def take_over(self, keep: Collection[str] = ()) -> None:
        """Makes sure that no other run writes here any more, or will until `close`. `keep` is as for `start`."""
        with self._refusing():
            self._lock = self._lock or _lock(self.path, self.shown)
            try:
                self._refuse_if_in_use(keep)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    def discard(self) -> None:
        """Undoes `start` and all that was written since."""
        with contextlib.suppress(OSError):
            _delete_written(self.path)
            self.close()
            for path in self._created:
                path.rmdir()

    def has_written(self, name: str) -> bool:
        return os.path.lexists(self.path / name) and name in _read_ledger(self.path)

    def delete(self, name: str) -> None:
        """Only if it is there, and listed."""
        if self.has_written(name):
            (self.path / name).unlink()

    def delete_drafts(self) -> None:
        """Those that a killed run left. The drafts of pictures are named after its process, and are not listed."""
        for path in self.path.glob(".*"):
            if re.fullmatch(r"\.draft-[0-9]+\.(png|html)", path.name):
                path.unlink()
            elif path.suffix == ".new":
                self.delete(path.name)

    @property
    def holds_a_run(self) -> bool:
        return (self.path / LEDGER).exists()

    def claim(self, name: str) -> Path:
        """Where to write a file. It is listed first, so that even a killed run leaves nothing unlisted."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with (self.path / LEDGER).open("a", encoding="utf-8") as ledger:
            ledger.write(
                f"{name}\n" if self._ledger_is_ours else f"\n{name}\n"
            )  # A full disk may have cut a line short.
        self._ledger_is_ours = True
        return path

    def claim_whole(self, name: str) -> Path:
        """Like `claim`, for a file that is written by way of a draft, perhaps many times."""
        if name not in self._whole_files:
            self.claim(draft_name(name))
            self.claim(name)
            self._whole_files.add(name)
        return self.path / name

    def replacing(self, name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """The file to write, which takes its place only when it is whole."""
        return written_whole(self.claim_whole(name))

    def written_files(self) -> list[Path]:
        """What an earlier run wrote here, and in the run folders inside."""
        with self._refusing():
            entries = _read_ledger(self.path)
        inner = [OutputFolder(self.path / entry, False) for entry in entries if entry.endswith("/")]
        files = [self.path / entry for entry in entries if not entry.endswith("/")]
        return files + [file for folder in inner for file in folder.written_files()]

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Reports a full disk and the like as a failure of the machine."""
        try:
            yield
        except OSError as error:
            remedy = "Make room." if is_out_of_room(error) else "Check the folder and its permissions."
            raise OutputError(f"{self.shown}: cannot be written: {error.strerror or error}. {remedy}") from None

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self.shown
            raise InputError(f"{place}: cannot be written: {error.strerror}. Choose another --out.") from None


def _lock(folder: Path, shown: Path) -> FolderLock:
    try:
        return FolderLock(folder)
    except FolderInUseError:
        remedy = "Close its Simulation first." if is_locked_here(folder) else "Let it end, or stop it."
        raise InputError(f"{shown} is being written by a run that is still going. {remedy}") from None


def _read_ledger(folder: Path) -> list[str]:
    """The listed entries that still exist. A ledger can be edited, so no entry may lead out of its folder."""
    if not (folder / LEDGER).is_file():
        return []
    lines = dict.fromkeys((folder / LEDGER).read_text(encoding="utf-8", errors="replace").split("\n"))
    inside = [line for line in lines if _ENTRY.fullmatch(line) and line.rstrip("/").split("/")[-1] not in (".", "..")]
    return [
        entry
        for entry in inside
        if os.path.lexists(folder / entry) and not ("/" in entry and (folder / entry.split("/")[0]).is_symlink())
    ]


def _delete_written(folder: Path, keep: Collection[str] = ()) -> None:
    entries = [entry for entry in _read_ledger(folder) if entry not in keep]
    for entry in entries:
        if entry.endswith("/"):
            _delete_written(folder / entry)
        else:
            (folder / entry).unlink()
    (folder / LEDGER).unlink(missing_ok=True)
    for name in {entry.split("/")[0] for entry in entries if "/" in entry}:
        with contextlib.suppress(OSError):  # It stays if the user has put something in it.
            (folder / name).rmdir()


def safe_file_name(text: str) -> str:
    """Something like `text` that is one short path component on every system."""
    return re.sub(r"[^\w.=+-]+", "_", text)[:60].strip("._") or "run"


@contextlib.contextmanager
def numbered_folder(parent: Path, name: str) -> Iterator[Path]:
    """A new folder such as runs/003-name. It is removed again if nothing gets written in it."""
    parent_is_new = not parent.exists()
    try:
        parent.mkdir(exist_ok=True)
        numbers = [int(found[0]) for path in parent.iterdir() if (found := re.match(r"[0-9]+(?=-)", path.name))]
        number = max(numbers, default=0) + 1
        while True:
            folder = parent / f"{number:03d}-{safe_file_name(name)}"
            try:
                folder.mkdir()
                break
            except FileExistsError:  # Another run took the number just now.
                number += 1
    except OSError as error:
        raise InputError(f"{parent.absolute()}: cannot be written: {error.strerror}. Give --out.") from None
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()
            if parent_is_new:
                parent.rmdir()
