"""Compiles units side by side, each in one of a few other processes."""

import contextlib
import os
import pickle
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, cast

from tachphys.device.native.units import Recipe
from tachphys.device.source import IMPORTED_SOURCE, PACKAGE
from tachphys.device.threads import available_cores
from tachphys.errors import SimulationError

_MOST_WORKERS, _UNITS_FOR_A_WORKER = 6, 3
_START = (
    "import os, sys; sys.path[:] = sys.argv[1:]; answers = os.fdopen(os.dup(1), 'wb'); os.dup2(2, 1); "
    "from tachphys.device.native.worker import main; main(answers)"
)
"""The answers get the pipe to themselves, whatever a library prints."""


def _search_path() -> list[str]:
    """This process's, on which the package may no longer lie if the working folder has changed."""
    places = [str(Path(place).absolute()) for place in sys.path]
    return places if str(PACKAGE.parent) in places else [str(PACKAGE.parent), *places]


class _Worker:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tachphys-"))
        self._complaints = Path(folder, "complaints")
        settings = {name: value for name, value in os.environ.items() if not name.startswith("TI_")}
        with self._complaints.open("wb") as complaints:
            # In a group of its own, it is not sent the Ctrl-C that this process may have chosen to put off.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *_search_path()],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                cwd=folder,
                env=settings | {"TI_OFFLINE_CACHE": "0", "TI_OFFLINE_CACHE_FILE_PATH": folder},
                process_group=0,
            )
        stack.enter_context(self._process)
        stack.callback(self._process.kill)
        with contextlib.suppress(OSError):  # This thread may be held to one core.
            os.sched_setaffinity(self._process.pid, available_cores())
        self.answers = cast(IO[bytes], self._process.stdout)
        self._reader = stack.enter_context(open(self.answers.fileno(), "rb", closefd=False))  # noqa: SIM115

    def send(self, message: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` will say why.
            cast(IO[bytes], self._process.stdin).write(message)

    def receive(self) -> tuple[dict[str, str], bytes]:
        try:
            return cast(tuple[dict[str, str], bytes], pickle.load(self._reader))
        except (EOFError, pickle.UnpicklingError):
            status, said = self._process.wait(), self._complaints.read_text(errors="replace").strip()[-3000:]
            raise SimulationError(f"Kernels could not be compiled: {said or f'status {status}'}.") from None


def compiled(recipe: Recipe, numbers: Sequence[int]) -> Iterator[tuple[int, dict[str, str], bytes]]:
    """Each unit as it is done: its number, the features that it read, and its object file."""
    waiting = list(reversed(numbers))
    with contextlib.ExitStack() as stack:
        busy = stack.enter_context(selectors.DefaultSelector())

        def give_work(worker: _Worker) -> None:
            if waiting:
                worker.send(b"%d\n" % waiting[-1])
                busy.register(worker.answers, selectors.EVENT_READ, (worker, waiting.pop()))

        count = min(len(available_cores()), _MOST_WORKERS, -(-len(numbers) // _UNITS_FOR_A_WORKER))
        for worker in [_Worker(stack) for _ in range(count)]:
            worker.send(pickle.dumps((IMPORTED_SOURCE, recipe)))
            give_work(worker)
        while busy.get_map():
            for key, _ in busy.select():
                worker, number = busy.unregister(key.fileobj).data
                read, code = worker.receive()
                give_work(worker)
                yield number, read, code
