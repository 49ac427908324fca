"""Finds out which backends work on this machine. Taichi is tried in a subprocess, since a bad driver can crash it."""

import ctypes
import functools
import os
import platform
import struct
import subprocess
import sys
from dataclasses import dataclass, field

from tachphys.device import cuda

GPU_BACKENDS = ("cuda", "vulkan")
BACKENDS = (*GPU_BACKENDS, "cpu")
_PROBE_SECONDS = 120
_VULKAN_CPU_DEVICE, _VULKAN_LOCAL_HEAP = 4, 1


@dataclass(frozen=True)
class BackendStatus:
    name: str
    works: bool
    detail: str
    """The device's name, or why the backend does not work."""
    software: bool = False
    """Whether a driver emulates the GPU on the CPU."""
    memory: int = field(default=0, repr=False, compare=False)
    """In bytes; 0 if it is not known."""
    multiprocessors: int = field(default=0, repr=False, compare=False)
    """The number of a CUDA device's streaming multiprocessors."""
    driver_version: int = field(default=0, repr=False, compare=False)


def _cuda_device() -> BackendStatus:
    if (library := cuda.driver()) is None:
        return BackendStatus("cuda", False, "no NVIDIA driver (libcuda) is installed")
    if (found := cuda.describe_device(library)) is None:
        return BackendStatus("cuda", False, "the NVIDIA driver finds no GPU")
    name, memory, multiprocessors, version = found
    return BackendStatus("cuda", True, name, memory=memory, multiprocessors=multiprocessors, driver_version=version)


def _vulkan_memory(loader: ctypes.CDLL, handle: ctypes.c_void_p) -> int:
    """The largest heap on the device itself."""
    # VkPhysicalDeviceMemoryProperties: the number of heaps is at byte 260; each is then a size and flags, in 16 bytes.
    properties = ctypes.create_string_buffer(520)
    loader.vkGetPhysicalDeviceMemoryProperties(handle, properties)
    (count,) = struct.unpack_from("I", properties, 260)
    heaps = [struct.unpack_from("QI", properties, 264 + 16 * k) for k in range(count)]
    return int(max((size for size, flags in heaps if flags & _VULKAN_LOCAL_HEAP), default=0))


def _host_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0


def _vulkan_device() -> BackendStatus:
    loader = cuda.load_library("libvulkan.so.1", "vulkan-1.dll", "libvulkan.dylib", "libMoltenVK.dylib")
    if loader is None:
        return BackendStatus("vulkan", False, "no Vulkan loader (libvulkan) is installed")
    # VkInstanceCreateInfo is 64 bytes, all zero here but for its type.
    request, instance = (ctypes.c_uint32 * 16)(1), ctypes.c_void_p()
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)):
        return BackendStatus("vulkan", False, "no Vulkan driver is installed")
    count, handles = ctypes.c_uint32(16), (ctypes.c_void_p * 16)()
    loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = []
    for handle in handles[: count.value]:
        # VkPhysicalDeviceProperties: the driver's version is at byte 4, the type at byte 16 and the name at byte 20.
        properties = ctypes.create_string_buffer(2048)
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        software = int.from_bytes(properties.raw[16:20], sys.byteorder) == _VULKAN_CPU_DEVICE
        name = properties.raw[20:276].split(b"\0")[0].decode(errors="replace")
        version = int.from_bytes(properties.raw[4:8], sys.byteorder)
        devices.append((software, name, _vulkan_memory(loader, ctypes.c_void_p(handle)), version))
    loader.vkDestroyInstance(instance, None)
    if not devices:
        return BackendStatus("vulkan", False, "the Vulkan driver finds no device")
    software, name, memory, version = min(devices, key=lambda device: device[0])
    name += ", a software driver" * software
    return BackendStatus("vulkan", True, name, software, memory, driver_version=version)


@functools.cache
def find_device(backend: str) -> BackendStatus:
    """What the driver reports, without starting Taichi."""
    if backend == "cpu":
        return BackendStatus("cpu", True, platform.processor() or platform.machine(), memory=_host_memory())
    return _cuda_device() if backend == "cuda" else _vulkan_device()


@functools.cache
def probe(backend: str) -> BackendStatus:
    """Whether a kernel really runs on a backend."""
    device = find_device(backend)
    if not device.works:
        return device
    command = [sys.executable, "-c", f"from tachphys.device.runtime import self_test; self_test({backend!r})"]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired:
        return BackendStatus(backend, False, f"a test kernel did not finish within {_PROBE_SECONDS} s")
    if trial.returncode == 0:
        return device
    reason = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return BackendStatus(backend, False, f"a test kernel failed on {device.detail}: {reason}")


def probe_backends() -> list[BackendStatus]:
    return [probe(backend) for backend in BACKENDS]
