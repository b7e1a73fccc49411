"""Runs the library on a thread of its own, since only Python's main thread receives Ctrl-C."""

import html
import logging
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ._context import Context
from ._library import PROGRESS, library

T = TypeVar("T")
Progress = Callable[[str, float], object]

POLL_SECONDS = 0.1
BAR_DELAY_SECONDS = 0.5
INTERRUPTS_TO_ABANDON = 3

logger = logging.getLogger("modsel")


class _ProgressBar:
    """Shows progress in a notebook or on a terminal, and nowhere else."""

    def __init__(self) -> None:
        self.due = time.monotonic() + BAR_DELAY_SECONDS
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        self.in_notebook = hasattr(shell, "kernel")
        self.display: Any = None
        self.on_terminal = False

    def __call__(self, stage: str, done: float) -> None:
        if time.monotonic() < self.due:
            return
        if self.in_notebook:
            value = f' value="{done:.3f}"' if done else ""
            self._show(f"<progress{value}></progress> {html.escape(stage)}")
        elif sys.stderr and sys.stderr.isatty():
            self.on_terminal = True
            share = f" {done:.0%}" if done else ""
            print(f"\r{stage}{share}\033[K", end="", file=sys.stderr, flush=True)

    def _show(self, markup: str) -> None:
        from IPython.display import display  # type: ignore[import-not-found, unused-ignore]

        bundle = {"text/html": markup, "text/plain": ""}
        if self.display:
            self.display.update(bundle, raw=True)
        else:
            self.display = display(bundle, raw=True, display_id=True)

    def clear(self) -> None:
        if self.display:
            self._show("")
        if self.on_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)


class Worker(Generic[T]):
    """One piece of work on one context. Notes and progress reach the thread that waits."""

    def __init__(self, context: Context, quiet: bool, progress: Progress | None = None) -> None:
        self.context = context
        self.quiet = quiet
        self.bar = _ProgressBar()
        self.progress = progress or (None if quiet else self.bar)
        self.interrupted = False
        self._latest: tuple[str, float] | None = None
        self._interrupts = 0
        self._interrupts_handled = 0
        self._abandoned = False
        self._finished = threading.Event()
        self._values: list[T] = []
        self._failures: list[BaseException] = []

    def _on_progress(self, _: int, stage: bytes | None, done: float) -> bool:
        self._latest = ((stage or b"working").decode(), done)
        # Each Ctrl-C is passed on once: the first only ends a search, which is then ranked.
        if self._interrupts_handled < self._interrupts:
            self._interrupts_handled += 1
            return True
        return self._abandoned

    def _work(self, work: Callable[[], T]) -> None:
        callback = PROGRESS(self._on_progress)
        library.modsel_context_on_progress(self.context, callback, None)
        try:
            self._values.append(work())
        except BaseException as failure:
            self._failures.append(failure)
        finally:
            library.modsel_context_on_progress(self.context, PROGRESS(), None)
            self._finished.set()

    def _relay(self) -> None:
        while self.context.notes:
            note = self.context.notes.pop(0)
            if not self.quiet:
                self.bar.clear()
                logger.warning("note: %s", note)
        if self.progress and self._latest:
            self.progress(*self._latest)

    def _wait(self) -> None:
        finished = False
        while not finished:
            try:
                finished = self._finished.wait(POLL_SECONDS)
                self._relay()
            except KeyboardInterrupt:
                self.interrupted = True
                self._interrupts += 1
                if self._interrupts >= INTERRUPTS_TO_ABANDON:
                    raise

    def run(self, work: Callable[[], T]) -> T:
        """If this returns though Ctrl-C was pressed, `interrupted` says so."""
        try:
            threading.Thread(target=self._work, args=(work,), name="modsel", daemon=True).start()
            self._wait()
        finally:
            self._abandoned = True
            self.bar.clear()
        if not self._failures:
            return self._values.pop()
        if self.interrupted:
            raise KeyboardInterrupt
        raise self._failures.pop()


def run(context: Context, work: Callable[[], T], quiet: bool = False) -> T:
    """For work that has no partial result."""
    worker: Worker[T] = Worker(context, quiet)
    value = worker.run(work)
    if worker.interrupted:
        raise KeyboardInterrupt
    return value
