import pytest

from tachphys.device import runtime


@pytest.fixture(autouse=True)
def on_the_cpu(request):
    runtime.acquire(request.node, "cpu", "single", 2)
    yield
    runtime.release(request.node)
