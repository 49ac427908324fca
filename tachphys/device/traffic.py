"""Counts what passes between the host and the device. On a GPU each costs microseconds, however little it does."""

from dataclasses import dataclass


@dataclass
class Traffic:
    launches: int = 0
    """Of kernels, besides those that only copy."""
    loops: int = 0
    """Parallel loops in the kernels that were launched."""
    reads: int = 0
    """Times that the host waited for numbers from the device."""


TRAFFIC = Traffic()
"""Of the whole process."""
