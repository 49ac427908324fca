import signal
import threading

import pytest
import rigs

from tachphys.device.mappings import OutOfMappingsError


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"], help="where the physics tests run")
    parser.addoption("--slow", action="store_true", help="run the tests marked slow instead of the others")
    parser.addoption("--long", action="store_true", help="also run the tests marked long")
    parser.addoption("--gpu-path", action="store_true", help="run the tests marked gpu_path instead of the others")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the commands that some tests start and then interrupt.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)
    rigs.OPTIONS["backend"] = config.getoption("--backend")
    config.addinivalue_line("markers", "small: a physics test that is quick even on a software Vulkan driver")
    config.addinivalue_line("markers", "slow: left out of a plain run, to keep that within five minutes")
    config.addinivalue_line("markers", "long: left out unless --long is given, to keep CI within 45 minutes")
    config.addinivalue_line("markers", "gpu_path: checks the CUDA path without a GPU, and spends minutes compiling")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if item.get_closest_marker("long") and not config.getoption("--long"):
            return False
        if item.get_closest_marker("gpu_path") or config.getoption("--gpu-path"):
            return bool(item.get_closest_marker("gpu_path")) == config.getoption("--gpu-path")
        # Tests that are chosen by a marker, a path or --long are run whether they are slow or not.
        is_chosen = config.option.markexpr or config.args_source == pytest.Config.ArgsSource.ARGS or config.option.long
        return bool(item.get_closest_marker("slow")) == config.option.slow or (is_chosen and not config.option.slow)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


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
