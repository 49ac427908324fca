"""The host's copies of a GPU's small tables, so that a frame needs one upload and one download.

What the host writes waits here until a kernel is about to run. The first read after that fetches all the tables
that were read in the last few frames, packed into one staging buffer, a *parcel*. Large tables are copied on their own,
and only the rows asked for.
"""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachphys.device.buffers import Buffer, copy, copy_kernel
from tachphys.device.language import ti

_LARGE = 2**18
"""A table of this many numbers is copied on its own, since the copy takes far longer than the wait for the device."""
_REMEMBERED = 4
"""A table that has gone unread for this many downloads is left out of the next."""
_THREADS = 2048


class Span(NamedTuple):
    kind: int
    """0 for the array of reals and 1 for that of integers."""
    start: int
    size: int


@copy_kernel
def _carry(reals, ints, parcel, as_bits, to_parcel):  # type: ignore[no-untyped-def]
    """A parcel holds a count of spans, the spans, and their numbers: as 32 bits each, or else as doubles."""
    for thread in range(_THREADS):
        spans = ti.cast(parcel[0], int)
        first = 1 + 3 * spans
        for span in range(spans):
            kind, start = ti.cast(parcel[1 + 3 * span], int), ti.cast(parcel[2 + 3 * span], int)
            k, size = thread, ti.cast(parcel[3 + 3 * span], int)
            while k < size:
                if ti.static(to_parcel):
                    if kind:
                        parcel[first + k] = ints[start + k]
                    elif ti.static(as_bits):
                        parcel[first + k] = ti.bit_cast(reals[start + k], ti.i32)
                    else:
                        parcel[first + k] = reals[start + k]
                elif kind:
                    ints[start + k] = ti.cast(parcel[first + k], int)
                elif ti.static(as_bits):
                    reals[start + k] = ti.bit_cast(parcel[first + k], ti.f32)
                else:
                    reals[start + k] = parcel[first + k]
                k += _THREADS
            first += size


class _Parcel:
    """Room on the device for some spans, end to end."""

    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self._buffers, self._as_bits = buffers, buffers[0].dtype is np.float32
        self._dtype: type = np.int32 if self._as_bits else np.float64
        self._room: Buffer | None = None
        self._spans: list[Span] = []

    def _fill(self, spans: list[Span], contents: Iterable[NDArray[Any]]) -> Buffer:
        numbers: NDArray[Any] = np.concatenate([[len(spans)], np.ravel(spans), *contents], dtype=self._dtype)
        size = 1 + sum(3 + span.size for span in spans)
        if self._room is None or self._room.size < size:
            self._room = Buffer(self._dtype, 2 * size)
        copy(numbers, 0, self._room, 0, len(numbers))
        self._spans = spans
        return self._room

    def upload(self, contents: dict[Span, NDArray[Any]]) -> None:
        room = self._fill(list(contents), (n.view(np.int32) if self._as_bits else n for n in contents.values()))
        _carry(*(buffer.device for buffer in (*self._buffers, room)), self._as_bits, False)

    def download(self, spans: list[Span]) -> dict[Span, NDArray[Any]]:
        room = self._room if self._room and spans == self._spans else self._fill(spans, ())
        _carry(*(buffer.device for buffer in (*self._buffers, room)), self._as_bits, True)
        ends = list(itertools.accumulate(span.size for span in spans))
        numbers: NDArray[Any] = np.empty(ends[-1], self._dtype)
        copy(room, 1 + 3 * len(spans), numbers, 0, len(numbers))
        unpack = np.ndarray.view if self._as_bits else np.ndarray.astype
        parts = zip(spans, np.split(numbers, ends[:-1]), strict=True)
        return {span: unpack(part, self._buffers[span.kind].dtype) for span, part in parts}


class Mirror:
    """The host's copy of two arrays that start as zeros. `tables` are the spans that are kept or fetched whole."""

    def __init__(self, buffers: Sequence[Buffer], tables: Iterable[Span]) -> None:
        self._buffers, self._tables = buffers, sorted(span for span in tables if span.size)
        self._up, self._down = _Parcel(buffers), _Parcel(buffers)
        self._held: dict[Span, NDArray[Any]] = {}
        self._changed: set[Span] = set()
        self._last_read: dict[Span, int] = {}
        self._handed_over = 0

    def _table_at(self, kind: int, start: int) -> Span:
        return self._tables[bisect.bisect(self._tables, (kind, start, 2**31)) - 1]

    def _hold(self, table: Span) -> NDArray[Any]:
        if not self._handed_over:
            return self._held.setdefault(table, np.zeros(table.size, self._buffers[table.kind].dtype))
        self._last_read[table] = self._handed_over
        if table not in self._held:
            recent = (span for span, when in self._last_read.items() if when > self._handed_over - _REMEMBERED)
            if len(spans := sorted(span for span in recent if span not in self._held)) > 1:
                self._held |= self._down.download(spans)
            else:
                self._held[table] = self._read_directly(*table)
        return self._held[table]

    def _read_directly(self, kind: int, start: int, count: int) -> NDArray[Any]:
        numbers: NDArray[Any] = np.empty(count, self._buffers[kind].dtype)
        copy(self._buffers[kind], start, numbers, 0, count)
        return numbers

    def read(self, kind: int, start: int, count: int) -> NDArray[Any]:
        """A copy of some numbers of one table."""
        if count == 0 or (table := self._table_at(kind, start)).size > _LARGE:
            return self._read_directly(kind, start, count)
        return self._hold(table)[start - table.start :][:count].copy()

    def write(self, kind: int, start: int, numbers: NDArray[Any]) -> None:
        if len(numbers) == 0 or (table := self._table_at(kind, start)).size > _LARGE:
            copy(numbers, 0, self._buffers[kind], start, len(numbers))
            return
        if len(numbers) == table.size:
            self._held[table] = numbers.copy()
        else:
            self._hold(table)[start - table.start :][: len(numbers)] = numbers
        self._changed.add(table)

    def hand_over(self) -> None:
        """Call before the device reads or changes the arrays."""
        if self._changed:
            self._up.upload({span: self._held[span] for span in sorted(self._changed)})
        if self._held or not self._handed_over:
            self._held, self._changed, self._handed_over = {}, set(), self._handed_over + 1
