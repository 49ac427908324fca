"""Flat arrays on the device, and copies between them and the host."""

import ctypes
import mmap
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Ints
from tachphys.device.cuda import copy_bytes
from tachphys.device.language import FEW_THREADS, cuda_address, host_view, ti, zeros

_FEW_NUMBERS, _MANY_THREADS = 256 * FEW_THREADS, 2**15
_PIECE = 2**16
"""Numbers that `move` takes at a time."""
_ARGUMENTS = {
    **dict.fromkeys(("source", "target", "rows", "reals", "ints", "parcel"), ti.types.ndarray(ndim=1)),
    **dict.fromkeys(("as_bits", "to_parcel", "threads"), ti.template()),
}


def copy_kernel(function: Any) -> Any:
    """A kernel whose arguments are arrays, compile-time values or integers, as their names say."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    function.__annotations__ = {name: _ARGUMENTS.get(name, int) for name in names}
    return ti.kernel(function)


@copy_kernel
def _copy_many(source, first, target, target_first, count):  # type: ignore[no-untyped-def]
    for k in range(count):
        target[target_first + k] = source[first + k]


@copy_kernel
def _copy_few(source, first, target, target_first, count):  # type: ignore[no-untyped-def]
    for thread in range(FEW_THREADS):
        for turn in range((count - thread + FEW_THREADS - 1) // FEW_THREADS):
            k = thread + turn * FEW_THREADS
            target[target_first + k] = source[first + k]


@copy_kernel
def _copy_rows(source, target, rows, matrices, threads):  # type: ignore[no-untyped-def]
    """`rows` starts with four numbers for each matrix, as in `copy_rows`."""
    for thread in range(threads):
        for j in range(matrices):
            k, width = thread, rows[4 * j + 1]
            while k < width * (rows.shape[0] - 4 * matrices):
                row = rows[4 * matrices + k // width]
                target[rows[4 * j + 2] + row * rows[4 * j + 3] + k % width] = source[
                    rows[4 * j] + row * width + k % width
                ]
                k += threads


class Buffer:
    """It starts as zeros."""

    def __init__(self, dtype: type, size: int) -> None:
        self.device = zeros({"float32": ti.f32, "float64": ti.f64, "int32": ti.i32}[dtype.__name__], size)
        self.dtype, self.size = dtype, size
        self.view, self.cuda_address = host_view(self.device, dtype), cuda_address(self.device)


End: TypeAlias = Buffer | NDArray[Any]


def copy(source: End, first: int, target: End, target_first: int, count: int) -> None:
    """Between flat, contiguous arrays of one type."""
    if count == 0:
        return
    ends = (source, target)
    source_view, target_view = (end.view if isinstance(end, Buffer) else end for end in ends)
    if source_view is not None and target_view is not None:
        target_view[target_first : target_first + count] = source_view[first : first + count]
    elif any(isinstance(end, Buffer) and end.cuda_address for end in ends):
        size = np.dtype(source.dtype).itemsize
        start, target_start = (end.cuda_address if isinstance(end, Buffer) else end.ctypes.data for end in ends)
        on_device = (isinstance(end, Buffer) for end in ends)
        copy_bytes(start + int(first) * size, target_start + int(target_first) * size, int(count) * size, *on_device)
    else:
        source_array, target_array = (end.device if isinstance(end, Buffer) else end for end in ends)
        kernel = _copy_few if count < _FEW_NUMBERS else _copy_many
        kernel(source_array, first, target_array, target_first, count)


def move(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy a part of a `Buffer.view` that is no longer needed onto zeros, without ever holding both in memory."""
    for first in range(0, len(source), _PIECE):
        piece = source[first : first + _PIECE]
        if piece.view(np.int32).any():  # else the target's pages can stay unwritten
            target[first : first + len(piece)] = piece
        start = -(-piece.ctypes.data // mmap.PAGESIZE) * mmap.PAGESIZE
        size = (piece.ctypes.data + piece.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
        if sys.platform == "linux" and size > 0:
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def copy_rows(source: Buffer, target: Buffer, matrices: Sequence[tuple[int, int, int, int]], rows: Ints) -> None:
    """The same rows of some matrices, into others that are at least as wide. On a GPU it is one launch.

    Each is given as its start and width in the source, and those in the target.
    """
    if source.view is None or target.view is None:
        threads = FEW_THREADS if sum(each[1] for each in matrices) * len(rows) < _FEW_NUMBERS else _MANY_THREADS
        listed = np.concatenate([np.ravel(matrices), rows]).astype(np.int32)
        _copy_rows(source.device, target.device, listed, len(matrices), threads)
        return
    height = int(rows.max()) + 1
    chosen = slice(None) if len(rows) == height else rows  # a slice copies with no array in between
    for first, width, target_first, target_width in matrices:
        matrix = target.view[target_first : target_first + height * target_width].reshape(height, target_width)
        matrix[chosen, :width] = source.view[first : first + height * width].reshape(height, width)[chosen]
