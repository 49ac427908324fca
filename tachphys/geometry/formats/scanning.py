"""Strict, vectorised reading of numbers from text and bytes. No count in a header is trusted with memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, truncated

_CHUNK_BYTES = 1 << 22


def plain_text(text: bytes, comment: bytes | None = b"#") -> bytes:
    """With line feeds for line ends, and nothing from `comment` to the end of its line."""
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        raise BadMesh(
            f"it holds a zero byte or other binary data where text belongs, in line {line:,}. Check its suffix, or "
            "export it again."
        )
    # Microsoft's C library writes NaN as -nan(ind) or 1.#QNAN, whose # must not pass for a comment.
    if b"#" in text:
        text = re.sub(rb"1\.#(?:QNAN|SNAN|IND|INF|QO|IO|[QIRJ]\b)\d*(?:e\+0+)?", b"nan", text)
    if b"(" in text:
        text = re.sub(rb"(nan|NAN)\(\w*\)", b"nan", text)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if comment is not None and comment in text:
        text = re.sub(re.escape(comment) + rb"[^\n]*", b"", text)
    return text


def shown(word: bytes) -> str:
    return repr(word[:40].decode("utf-8", "replace"))


def chunks(text: bytes) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, since a list of words is many times larger than its text."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _CHUNK_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def number(word: bytes) -> float:
    try:
        return float(word.lower().replace(b"d", b"e"))  # Fortran writes 1.0D+00
    except ValueError:
        hint = "Use a point for decimals." if re.fullmatch(rb"[-+]?\d+,\d\S*", word) else "Export it again."
        raise BadMesh(f"{shown(word)} stands where a number belongs. {hint}") from None


def numbers(text: bytes) -> Floats:
    parts = [np.empty(0)]
    for chunk in chunks(text):
        words = chunk.split()
        try:
            parts.append(np.fromiter(map(float, words), float, len(words)))
        except ValueError:
            parts.append(np.array([number(word) for word in words]))
    return np.concatenate(parts)


def whole(values: NDArray[Any]) -> Ints:
    if values.dtype.kind == "f":
        wrong = ~(np.abs(values) < 2**53) | (values != np.floor(values))
        if wrong.any():
            raise BadMesh(f"{values[wrong][0]:g} stands where an index or a count belongs. Export it again.")
    return values.astype(np.int64)


def count_in(word: bytes) -> int:
    if not word.isdigit() or len(word) > 30:
        raise BadMesh(f"{shown(word)} stands where a count belongs. Export it again.")
    return int(word)


def ranks(sizes: Ints) -> Ints:
    """0 … size − 1 for each size, end to end."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def words_per_line(text: bytes) -> Ints:
    """For the lines that are not blank."""
    counts = [np.empty(0, np.int64)]
    for chunk in chunks(text):
        letters = np.frombuffer(b" " + chunk, np.uint8)
        space = letters <= ord(" ")
        starts = np.flatnonzero(space[:-1] > space[1:])
        per_line = np.diff(np.searchsorted(starts, np.flatnonzero(letters == ord("\n"))), prepend=0, append=len(starts))
        counts.append(per_line[per_line > 0])
    return np.concatenate(counts)


@dataclass(frozen=True)
class Table:
    """Lines of numbers, of any lengths."""

    values: Floats
    starts: Ints
    lengths: Ints

    @classmethod
    def parse(cls, text: bytes) -> "Table":
        lengths = words_per_line(text)
        return cls(numbers(text), np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Bools) -> "Table":
        return Table(self.values, self.starts[rows], self.lengths[rows])

    def expect(self, count: int, things: str) -> None:
        if len(self) < count:
            raise truncated(f"{count:,} {things} are announced and {len(self):,} follow")
        if len(self) > count:
            raise BadMesh(f"its header announces {count:,} {things}, but {len(self):,} follow. Correct the count.")

    def columns(self, first: int | Ints, count: int, things: str) -> Floats:
        """(lines, count), starting at column `first`, which may differ from line to line."""
        self._need(first, count, things)
        return self.values[(self.starts + first)[:, None] + np.arange(count)]

    def lists(self, first: int | Ints, sizes: Ints, things: str) -> Floats:
        """`sizes[i]` numbers of each line, end to end."""
        self._need(first, sizes, things)
        return self.values[np.repeat(self.starts + first, sizes) + ranks(sizes)]

    def _need(self, first: int | Ints, sizes: int | Ints, things: str) -> None:
        short = (self.lengths < first + sizes) | (np.minimum(first, sizes) < 0)
        if short.any():
            raise truncated(f"entry {short.argmax() + 1:,} of its {things} has too few numbers")


class Cursor:
    """Takes numbers one run after another, from bytes or from the numbers of a text."""

    def __init__(self, source: bytes | Floats, position: int = 0, byte_order: str = "<") -> None:
        self.source, self.position, self.byte_order = source, position, byte_order

    def take(self, count: int, code: str, things: str) -> NDArray[Any]:
        """`code` is a NumPy type, such as "i4"; integers come back as int64 and the rest as float64."""
        dtype = np.dtype(self.byte_order + code)
        if isinstance(self.source, bytes):
            values = self.records(count, dtype, things)
        else:
            values = self.source[self._advance(count, things) : self.position]
        return whole(values) if dtype.kind in "iu" else values.astype(np.float64)

    def records(self, count: int, dtype: np.dtype[Any], things: str) -> NDArray[Any]:
        return np.frombuffer(self.source, dtype, count, self._advance(count * dtype.itemsize, things))

    def integers(self, count: int, code: str, things: str) -> list[int]:
        return [int(value) for value in self.take(count, code, things)]

    def _advance(self, length: int, things: str) -> int:
        if not 0 <= length <= len(self.source) - self.position:
            raise truncated(f"it ends within its {things}")
        self.position += length
        return self.position - length
