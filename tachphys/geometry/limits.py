"""Sizes past which input is refused, so that a typing error ends in a message and does not exhaust the memory."""

from tachphys.errors import InputError

MAX_NODES = 20_000_000
MAX_TETRAHEDRA = 20_000_000
MAX_GRAINS = 10_000_000
MAX_FILE_BYTES = 2 * 1024**3


def check_count(count: float, limit: int, things: str, remedy: str) -> None:
    if not count <= limit:
        number = f"{count:,.0f}" if count < 1e15 else f"{count:.3g}"
        raise InputError(f"it needs about {number} {things}, and the limit is {limit:,}. {remedy}")
