"""Runs one world on the device, frame by frame."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tachphys.engine.engine import Engine

__all__ = ["Engine"]


def __getattr__(name: str) -> Any:
    """Import Taichi only when an engine is wanted, not when a scene is merely checked."""
    if name != "Engine":
        raise AttributeError(name)
    from tachphys.engine.engine import Engine

    return Engine
