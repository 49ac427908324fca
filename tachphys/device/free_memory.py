"""How much more of the machine's memory this process can take."""

import contextlib
import ctypes
import math
import sys
from pathlib import Path

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def free_bytes(reserved: float = 0) -> float:
    """The least that the machine, a container or a batch system, and `ulimit` leave.

    `reserved` is address space that is yet to be taken but not filled, which only `ulimit` counts.
    """
    import psutil

    used = psutil.Process().memory_info()
    left = [psutil.virtual_memory().available + psutil.swap_memory().free, _group_limit() - used.rss]
    if sys.platform == "linux":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                left.append(limit - taken - reserved)
    return float(max(min(left), 0))


def _group_limit() -> float:
    """The least limit of Linux's control groups, of either version, that this process is in."""
    limits = [math.inf]
    for line in _OWN_GROUPS.read_text(errors="replace").splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers == "" or "memory" in controllers.split(","):
            name, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # There is no such file, or it says "max".
                    limits.append(int((_GROUPS / controllers / folder / name).read_text()))
    return min(limits)


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.0f} GB" if 1e12 <= size < 1e18 else f"{size / 1e9:.3g} GB"


def return_freed_memory() -> None:
    """Glibc keeps what the process has freed, where the tables cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
