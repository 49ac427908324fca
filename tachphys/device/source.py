"""Which source this process has imported, so that no code compiled from another is run."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).absolute().parents[1]
DIGEST_LENGTH = 32


def digest(*parts: bytes | str) -> str:
    joined = b"\0".join(part if isinstance(part, bytes) else part.encode() for part in parts)
    return hashlib.sha256(joined).hexdigest()[:DIGEST_LENGTH]


_WITHOUT_KERNELS = {"cli", "viewer", "validation", "studies", "simulation", "pictures", "results"}
"""The layers above the engine. Kernels cannot import them, so a change there compiles nothing again."""

_FILES = [
    file
    for file in sorted(PACKAGE.rglob("*.py"))
    if file.is_file() and file.relative_to(PACKAGE).parts[0] not in _WITHOUT_KERNELS
]
IMPORTED_SOURCE = digest(*map(Path.read_bytes, _FILES)) if _FILES else None
"""None if the package is not in plain files, as in an archive. It is taken before any kernel code is imported."""
