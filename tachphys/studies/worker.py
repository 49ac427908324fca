"""The tasks that a Dask worker runs for a sweep. They use no file but those that come with them."""

import functools
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeVar

from tachphys.errors import InputError
from tachphys.studies.batches import Batch, Device, Ends
from tachphys.studies.scheduling import Demands, chosen_device, device_held, slices
from tachphys.version import __version__

_Value = TypeVar("_Value")
_DEVICE_THREAD = ThreadPoolExecutor(1, "tachphys")
"""A worker may run tasks on many threads, and Taichi's runtime is for one."""


@dataclass(frozen=True)
class Parcel:
    """Files by their paths. Dask would search a bare dict for tasks."""

    files: dict[str, bytes]

    def opened(self) -> Self:
        return self


@dataclass(frozen=True)
class Request:
    """The device that a sweep asks for, and what `auto` is to choose by."""

    device: Device
    demands: Demands = ()


def start(version: str, request: Request) -> str:
    """Returns the backend that the request comes to here."""
    if version != __version__:
        raise InputError(f"it has tachphys {__version__}, not {version}. Install the same version everywhere.")
    return _on_the_device(lambda root, held: held[0], Parcel({}), request)


def room(examples: Batch, meshes: Parcel, request: Request) -> int:
    return _on_the_device(examples.room, meshes, request)


def run(batch: Batch, meshes: Parcel, request: Request) -> tuple[str, Ends]:
    """Returns the backend too. The batch is split if it was sized for a larger device than this one."""

    def work(root: Path, held: Device) -> tuple[str, Ends]:
        ends: Ends = {}
        for part in slices(list(batch.overrides), batch.room(root, held) if len(batch.overrides) > 1 else 1):
            ends |= replace(batch, overrides={number: batch.overrides[number] for number in part}).run(root, held)
        return held[0], ends

    return _on_the_device(work, meshes, request)


@functools.cache
def _device_for(request: Request) -> Device:
    """A worker chooses once for all the tasks of a sweep."""
    return chosen_device(request.device, lambda: request.demands)


def _on_the_device(work: Callable[[Path, Device], _Value], meshes: Parcel, request: Request) -> _Value:
    def task() -> _Value:
        with tempfile.TemporaryDirectory(prefix="tachphys-") as root, device_held(_device_for(request)) as held:
            for name, data in meshes.files.items():
                Path(root, name).parent.mkdir(exist_ok=True)
                Path(root, name).write_bytes(data)
            return work(Path(root), held)

    return _DEVICE_THREAD.submit(task).result()
