"""The few calls that go straight to NVIDIA's driver. Taichi's own copies go both ways, and wait twice."""

import ctypes
import functools

from tachphys.errors import SimulationError

_MULTIPROCESSOR_COUNT = 16


def load_library(*names: str) -> ctypes.CDLL | None:
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


@functools.cache
def driver() -> ctypes.CDLL | None:
    return load_library("libcuda.so.1", "libcuda.so", "nvcuda.dll")


def describe_device(library: ctypes.CDLL) -> tuple[str, int, int, int] | None:
    """The first GPU's name, bytes of memory and multiprocessors, and the driver's version. None if there is no GPU."""
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if library.cuInit(0) or library.cuDeviceGet(ctypes.byref(device), 0) or library.cuDeviceGetName(name, 256, device):
        return None
    memory, multiprocessors, version = ctypes.c_size_t(), ctypes.c_int(), ctypes.c_int()
    library.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    library.cuDeviceGetAttribute(ctypes.byref(multiprocessors), _MULTIPROCESSOR_COUNT, device)
    library.cuDriverGetVersion(ctypes.byref(version))
    return name.value.decode(errors="replace"), memory.value, multiprocessors.value, version.value


def _call(name: str, *arguments: object) -> None:
    library = driver()
    assert library is not None
    if status := getattr(library, name)(*arguments):
        text = ctypes.c_char_p()
        library.cuGetErrorString(status, ctypes.byref(text))
        raise SimulationError(
            f"The CUDA driver failed with error {status}: {(text.value or b'').decode(errors='replace')}. "
            "Use the backend cpu, or see `tachphys doctor`."
        )


@functools.cache
def _context() -> ctypes.c_void_p:
    """Taichi's: the first GPU's primary context. Both use its default stream, so copies and launches stay in order."""
    context = ctypes.c_void_p()
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    return context


def copy_bytes(source: int, target: int, size: int, from_device: bool, to_device: bool) -> None:
    """Between two addresses. A copy to the host waits for all that was launched before it."""
    _call("cuCtxSetCurrent", _context())
    name = f"cuMemcpy{'HD'[from_device]}to{'HD'[to_device]}_v2"
    _call(name, ctypes.c_void_p(target), ctypes.c_void_p(source), ctypes.c_size_t(size))
