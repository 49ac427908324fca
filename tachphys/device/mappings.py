"""Guards against a leak that would crash the process on Mesa's software Vulkan driver.

Taichi frees its descriptor sets only when the driver calls their pool full, which this driver never does. Its recent
versions map memory for each set, and Linux allows a process only so many mappings. A new runtime frees them.
"""

from pathlib import Path

from tachphys.errors import SimulationError

_MAPPINGS, _LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
_MOST_IN_A_LAUNCH = 100
"""A bound on the mappings that a launch leaks: one for each loop of the kernel, and for the code between loops."""
_RESERVE = 2000
"""This many mappings are kept free, so that the process can still end the run cleanly."""


class OutOfMappingsError(SimulationError):
    def __init__(self, allowed: int) -> None:
        super().__init__(
            "This software Vulkan driver leaks a memory mapping at every launch, and the process has nearly all the "
            f"{allowed} that vm.max_map_count allows. Use the backend cpu."
        )


def _used_and_allowed() -> tuple[int, int] | None:
    try:
        return _MAPPINGS.read_bytes().count(b"\n"), int(_LIMIT.read_text())
    except OSError:
        return None


def many_have_leaked() -> bool:
    counts = _used_and_allowed()
    return counts is not None and counts[0] > counts[1] / 8


class MappingGuard:
    """Call it before every launch. It counts the mappings only as often as they could have run out."""

    def __init__(self) -> None:
        self._safe_launches = 0

    def __call__(self) -> None:
        if self._safe_launches == 0:
            used, allowed = _used_and_allowed() or (0, 2**62)
            if allowed - used < 2 * _RESERVE:
                raise OutOfMappingsError(allowed)
            self._safe_launches = (allowed - used - _RESERVE) // _MOST_IN_A_LAUNCH
        self._safe_launches -= 1
