"""The CPU's threads."""

import contextlib
import functools
import itertools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait


def available_cores() -> list[int]:
    """Those of the main thread. On Linux only."""
    return sorted(os.sched_getaffinity(os.getpid()))


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread_over_cores(thread_ids: set[int]) -> None:
    """Pin each worker to a core. Linux tends to wake them all on one, and a short loop ends before it moves them."""
    for thread_id, core in zip(sorted(thread_ids), itertools.cycle(sorted(os.sched_getaffinity(0))), strict=False):
        with contextlib.suppress(OSError):  # it may have ended
            os.sched_setaffinity(thread_id, {core})


def _serve(calls: "queue.SimpleQueue[Callable[[], None]]", core: int | None) -> None:
    if core is not None:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {core})
    while True:
        calls.get()()


@functools.cache
def _thread(number: int, core: int | None, process: int) -> "queue.SimpleQueue[Callable[[], None]]":
    """Its queue of calls. Threads do not outlive a fork, so each process has its own.

    Those of `concurrent.futures` would refuse work once the main thread has ended.
    """
    calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    threading.Thread(target=_serve, args=(calls, core), name=f"tachphys-{number}", daemon=True).start()
    return calls


def _call(work: Callable[[int], None], k: int, outcome: "Future[None]") -> None:
    try:
        work(k)
        outcome.set_result(None)
    except BaseException as error:
        outcome.set_exception(error)


def on_threads(count: int, work: Callable[[int], None]) -> None:
    """`work(k)` for each k below `count`, all at once. It returns or raises only when all have ended.

    None runs on the caller's thread, where a Ctrl-C could be raised inside a call from machine code and be lost.
    """
    cores = available_cores()
    queues = [_thread(k, cores[k] if count == len(cores) else None, os.getpid()) for k in range(count)]
    outcomes: list[Future[None]] = []
    try:
        for k, calls in enumerate(queues):
            outcome: Future[None] = Future()
            calls.put(functools.partial(_call, work, k, outcome))
            outcomes.append(outcome)
        for outcome in outcomes:
            outcome.result()
    except BaseException:
        wait(outcomes)
        raise
