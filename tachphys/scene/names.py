"""Finds bodies by name."""

import unicodedata
from collections.abc import Iterable

from tachphys.errors import InputError
from tachphys.scene.table import suggest


def plain(name: str) -> str:
    """One spelling for each accent: a terminal and an editor may use different code points for the same letter."""
    return unicodedata.normalize("NFC", name)


class BodyNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._indices = {plain(name): index for index, name in enumerate(names)}

    def index(self, name: str) -> int:
        name = plain(str(name))
        if name not in self._indices:
            raise InputError(f"No body is called {name!r}. {suggest(name, self._indices)}")
        return self._indices[name]
