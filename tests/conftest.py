import signal
import threading

import pytest
import rigs


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"], help="where the physics tests run")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the commands that some tests start and then interrupt.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)
    rigs.OPTIONS["backend"] = config.getoption("--backend")
    config.addinivalue_line("markers", "small: a physics test that is quick even on a software Vulkan driver")


def pytest_report_header(config):
    return f"tachphys: physics tests on {config.getoption('--backend')}"


@pytest.fixture(params=["portable", "impulse"])
def contact(request):
    return request.param
