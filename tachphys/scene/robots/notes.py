"""Gathers what a user should know of a file into a few warnings."""

from collections.abc import Iterable

_MOST_NAMED = 12


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


class Notes:
    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}
        self._unused: dict[str, None] = {}

    def add(self, sentence: str, name: str = "") -> None:
        """All the names that are added with one sentence take the place of its {}."""
        self._names.setdefault(sentence, []).append(name)

    def unused(self, what: str) -> None:
        self._unused[what] = None

    def sentences(self) -> tuple[str, ...]:
        unused = [f"these are not supported, and are ignored: {', '.join(self._unused)}."] if self._unused else []
        return (*(sentence.replace("{}", listed(names)) for sentence, names in self._names.items()), *unused)
