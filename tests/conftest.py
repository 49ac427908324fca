import signal
import threading

import pytest
import rigs

from tachphys.device.mappings import OutOfMappingsError


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"], help="where the physics tests run")
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the commands that some tests start and then interrupt.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)
    rigs.OPTIONS["backend"] = config.getoption("--backend")
    config.addinivalue_line("markers", "small: a physics test that is quick even on a software Vulkan driver")
    config.addinivalue_line("markers", "long: left out unless --long is given, to keep CI within half an hour")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OutOfMappingsError:
        pytest.skip("too many launches for this version of Mesa's software driver")


def pytest_report_header(config):
    return f"tachphys: physics tests on {config.getoption('--backend')}"


@pytest.fixture(params=["portable", "impulse"])
def contact(request):
    return request.param
