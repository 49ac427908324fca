"""tachphys doctor"""

import platform

from tachphys import __version__
from tachphys.cli.terminal import aligned, say
from tachphys.errors import SimulationError


def doctor() -> None:
    """Say which backends work here, and why others do not."""
    from importlib.metadata import version

    from tachphys.device.backends import probe_backends
    from tachphys.device.compiler import compiler

    kernels = f"{compiler().title()} {version(compiler())}"
    versions = f"tachphys {__version__}, {kernels}, Python {platform.python_version()}"
    say(f"{versions}, {platform.system()} {platform.machine()}", "")
    statuses = probe_backends()
    say(*aligned([[status.name, "works" if status.works else "unavailable", status.detail] for status in statuses]))
    if not any(status.works for status in statuses):
        raise SimulationError("No backend works here, so nothing can be simulated. See the reasons above.")
