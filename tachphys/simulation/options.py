"""The options of everything that simulates, checked before Taichi is imported."""

from collections.abc import Callable

from tachphys.scene.table import reading_key
from tachphys.scene.values import read_choice, read_count

BACKENDS = ("auto", "cuda", "vulkan", "cpu")
PRECISIONS = ("single", "double")
Progress = Callable[[int, int], object]
"""Called with how much is done, and how much there is."""


def read_device_options(backend: str, precision: str, threads: int | None) -> tuple[str, str, int | None]:
    with reading_key("backend"):
        backend = str(read_choice(backend, BACKENDS))
    with reading_key("precision"):
        precision = str(read_choice(precision, PRECISIONS))
    with reading_key("threads"):
        threads = None if threads is None else read_count(threads)
    return backend, precision, threads
