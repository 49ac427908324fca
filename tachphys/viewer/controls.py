"""The panel of controls: how its events arrive, and what it says."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from queue import Empty, SimpleQueue
from typing import Any

import viser

from tachphys.pictures import palette

TYPING_HINT = "A typed number applies on Enter, or when you leave its box."
_PATIENCE = 2.0
"""Seconds of work on one frame before the status says so."""


class Inbox:
    """Hands the browser's events to the thread that owns the simulation, in the order in which they came."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[Any], object], Any]] = SimpleQueue()

    def relay(self, handler: Callable[[Any], object]) -> Callable[[Any], Any]:
        # viser keeps the order only of callbacks that are coroutines.
        async def callback(event: Any) -> None:
            if event.client is not None:  # Else it is the echo of a value that we set ourselves.
                self._queue.put((handler, event))

        return callback

    def add_buttons(self, gui: viser.GuiApi, actions: Mapping[str, Callable[[], object]]) -> None:
        """A row of buttons. The row holds only its latest click, so which one it was is noted at once."""

        async def callback(event: Any) -> None:
            action = actions[event.target.value]
            self._queue.put((lambda _: action(), event))

        gui.add_button_group("", list(actions)).on_click(callback)

    def handle(self, wait: float) -> bool:
        """Handles all that has come, waiting up to `wait` seconds for the first. Returns whether there was any."""
        try:
            events = [self._queue.get(timeout=max(wait, 0))]
        except Empty:
            return False
        events += [self._queue.get() for _ in range(self._queue.qsize())]
        for handler, event in events:
            handler(event)
        return True


class Status:
    """The status line. A thread of its own counts the seconds while the simulation's thread is busy."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._line, self._lock = gui.add_html(""), threading.Lock()
        self._task: tuple[str, float] | None = None
        threading.Thread(target=self._count, daemon=True).start()

    def say(self, html: str) -> None:
        self._line.content = paragraph(html)

    @contextmanager
    def busy(self, task: str, *, at_once: bool = False) -> Iterator[None]:
        """Names the task, which is HTML, if it takes long."""
        self._task = task, time.perf_counter()
        if at_once:
            self._say_busy(task, 0)
        try:
            yield
        finally:
            with self._lock:
                self._task = None

    def _count(self) -> None:
        while True:
            time.sleep(0.5)
            with self._lock:
                if self._task and (seconds := time.perf_counter() - self._task[1]) > _PATIENCE:
                    self._say_busy(self._task[0], seconds)

    def _say_busy(self, task: str, seconds: float) -> None:
        # A bar with no value keeps moving even while the compiler holds up all of Python's threads.
        self.say(f'{task}<br><progress style="width: 70%"></progress> {seconds:.0f} s')


def set_value(control: Any, value: object) -> None:
    """Moves a control. viser's types call `value` read-only, though setting it is the documented way."""
    if control.value != value:
        control.value = value


def paragraph(html: str) -> str:
    return f'<div style="padding: 0 0.9em 0.6em; font-size: 0.82em; overflow-wrap: anywhere">{html}</div>'


def failure(text: str) -> str:
    return f'<span style="color: {palette.WARNING_INK}">{escape(text)}</span>'
