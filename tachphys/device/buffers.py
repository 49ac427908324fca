"""Flat arrays on the device, and copies between them and the host."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Ints
from tachphys.device.cuda import copy_bytes
from tachphys.device.language import FEW_THREADS, cuda_address, host_view, ti

_ARGUMENTS = {
    **dict.fromkeys(("source", "target", "rows", "reals", "ints", "parcel"), ti.types.ndarray(ndim=1)),
    **dict.fromkeys(("as_bits", "to_parcel"), ti.template()),
}


def copy_kernel(function: Any) -> Any:
    """A kernel whose arguments are arrays, compile-time flags or integers, as their names say."""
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
def _copy_rows(source, first, pitch, target, target_first, target_pitch, width, rows):  # type: ignore[no-untyped-def]
    for k in range(width * rows.shape[0]):
        row = rows[k // width]
        target[target_first + row * target_pitch + k % width] = source[first + row * pitch + k % width]


class Buffer:
    """It starts as zeros."""

    def __init__(self, dtype: type, size: int) -> None:
        self.device = ti.ndarray({"float32": ti.f32, "float64": ti.f64, "int32": ti.i32}[dtype.__name__], size)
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
        kernel = _copy_few if count < 256 * FEW_THREADS else _copy_many
        kernel(source_array, first, target_array, target_first, count)


def copy_rows(source: Buffer, at: tuple[int, int], target: Buffer, to: tuple[int, int], rows: Ints) -> None:
    """Some rows of one matrix into another that is at least as wide. Each is given as its start and width."""
    (first, width), (target_first, target_width) = at, to
    if width == 0 or len(rows) == 0:
        return
    if len(rows) == 1:
        row = int(rows[0])
        copy(source, first + row * width, target, target_first + row * target_width, width)
    elif source.view is None or target.view is None:
        _copy_rows(source.device, first, width, target.device, target_first, target_width, width, rows.astype(np.int32))
    else:
        height = int(rows.max()) + 1
        matrix = target.view[target_first : target_first + height * target_width].reshape(height, target_width)
        matrix[rows, :width] = source.view[first : first + height * width].reshape(height, width)[rows]
