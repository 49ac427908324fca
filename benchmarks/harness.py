"""What the benchmarks share: subprocesses with a time limit, the machine's description, and Markdown tables."""

import contextlib
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent


def _kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()


def run_limited(command, seconds, **options):
    """Exit status (None if time ran out), output and errors. A command that is stopped takes its children with it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with subprocess.Popen([str(word) for word in command], start_new_session=True, **pipes, **options) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
            return process.returncode, output, errors
        except BaseException as error:
            _kill(process)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            return None, *process.communicate()


def last_line(text):
    return (text.strip().splitlines() or ["no message"])[-1]


def measure(command, seconds=None, **options):
    """The JSON object that a command prints last. Its `status` is "ok", or says what went wrong."""
    code, output, errors = run_limited(command, seconds, **options)
    if code is None:
        return {"status": f"stopped after {seconds:.0f} s"}
    if code:
        return {"status": f"failed ({code}): {last_line(errors)[:200]}"}
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])


def answer(measurement, serve):
    """Prints a measurement for `measure`, or one for each request of `served`."""
    for _ in sys.stdin if serve else range(1):
        print("\n" + json.dumps(measurement()), flush=True)


class Server:
    """Like `measure`, for a command that stays running between measurements, and so starts and compiles only once."""

    def __init__(self, command, seconds):
        self._command, self._seconds, self._process = [*map(str, command), "--serve"], seconds, None

    def measure(self):
        if not self._process:  # not before its turn, or it would disturb the timing of another
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors, "bufsize": 0}
            self._process = subprocess.Popen(self._command, start_new_session=True, env=environment(), **pipes)
        alarm, began = threading.Timer(self._seconds, _kill, [self._process]), time.monotonic()
        alarm.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(b"\n")
            for line in self._process.stdout:
                if line.startswith(b"{"):
                    return json.loads(line)
            code = self._process.wait()
        except BaseException:
            _kill(self._process)
            raise
        finally:
            alarm.cancel()
        if time.monotonic() - began >= self._seconds:
            return {"status": f"stopped after {self._seconds:.0f} s"}
        self._errors.seek(0)
        return {"status": f"failed ({code}): {last_line(self._errors.read().decode(errors='replace'))[:200]}"}

    def close(self):
        """The command ends by itself, since that is when Taichi writes its cache of kernels."""
        if self._process:
            self._process.communicate()
            self._errors.close()


def environment():
    """For a child that imports these modules, the tests' measure of overlap, and this checkout's tachphys."""
    paths = [str(BENCHMARKS), str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")]), str(ROOT)]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def median_run(runs):
    """The run with the median time of stepping (the slower, of two), or the first that failed."""
    failed = [run for run in runs if run["status"] != "ok"]
    return failed[0] if failed else sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine():
    name = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next(line.split(":", 1)[1].strip() for line in lines if line.startswith("model name"))
    return f"{name}, {cores()} cores, {platform.system()}, Python {platform.python_version()}"


def markdown_table(header, rows):
    lines = []
    for row in (header, ["---"] * len(header), *rows):
        cells = [str(cell).replace("|", "/") for cell in row] + [""] * (len(header) - len(row))
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def print_table(header, rows):
    print(f"\n{markdown_table(header, rows)}\n", flush=True)


def chosen(parser, names, known):
    """The cases named on the command line, or all of them."""
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(known)}")
    return names or list(known)


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
