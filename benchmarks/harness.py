"""What the benchmarks share: subprocesses with a time limit, the machine's description, and Markdown tables."""

import contextlib
import json
import os
import platform
import signal
import subprocess
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent


def run_limited(command, seconds, **options):
    """Exit status (None if time ran out), output and errors. A command that is stopped takes its children with it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with subprocess.Popen([str(word) for word in command], start_new_session=True, **pipes, **options) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
            return process.returncode, output, errors
        except BaseException as error:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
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
