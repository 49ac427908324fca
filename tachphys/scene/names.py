"""Finds bodies, joints and actuators by name."""

import unicodedata
from collections.abc import Iterable

from tachphys.errors import InputError
from tachphys.scene.table import suggest


def plain(name: str) -> str:
    """One spelling for each accent: a terminal and an editor may use different code points for the same letter."""
    return unicodedata.normalize("NFC", name)


class Names:
    def __init__(self, names: Iterable[str], noun: str = "body") -> None:
        self._noun = noun
        self._indices = {plain(name): index for index, name in enumerate(names)}

    def index(self, name: str) -> int:
        name = plain(str(name))
        if name not in self._indices:
            remedy = suggest(name, self._indices) if self._indices else "The scene has none."
            raise InputError(f"No {self._noun} is called {name!r}. {remedy}")
        return self._indices[name]
