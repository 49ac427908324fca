import pytest
from mesh_samples import TEXTS, binaries


@pytest.fixture(scope="session")
def bricks(tmp_path_factory):
    """The bytes of one brick in every format, by file name."""
    return {name: text.encode() for name, text in TEXTS.items()} | binaries(tmp_path_factory.mktemp("bricks"))
