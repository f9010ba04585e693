"""Showing that long work goes on: a bar in a terminal or a notebook, and log lines elsewhere."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

_BAR_AFTER, _LOG_EVERY, _TICK = 2.0, 10.0, 0.25  # seconds


class Progress:
    """Quick work shows nothing."""

    def __init__(self, what: str, unit: str, total: int | None = None) -> None:
        self._what, self._unit, self.total = what, unit, total
        self._is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + (_BAR_AFTER if self._is_watched else _LOG_EVERY)
        self._bar: Any = None

    def show(self, done: int, note: str) -> None:
        if (now := time.monotonic()) < self._due:
            return
        if not self._is_watched:
            count = f"{done} of {self.total}" if self.total else str(done)
            logging.getLogger("dbprep").info("%s: %s %s, %s", self._what, count, self._unit, note)
            self._due = now + _LOG_EVERY
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._what,
                unit=f" {self._unit}",
                total=self.total,
                initial=done,
                leave=False,
                miniters=0,
            )
        self._bar.total, self._bar.n = self.total, done
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def watched(what: str, unit: str, look: Callable[[], tuple[int, int | None, str]]) -> Iterator[None]:
    """For work that waits on the database. Another thread looks at what is done, the total and a note."""
    finished = threading.Event()

    def watch() -> None:
        with closing(Progress(what, unit)) as progress:
            while not finished.wait(_TICK):
                done, progress.total, note = look()
                progress.show(done, note)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def watched_queries(what: str, share: Callable[[], float | None], note: str) -> AbstractContextManager[None]:
    """By the share of the running query that is done. Where that is not known, the time shows alone."""

    def look() -> tuple[int, int | None, str]:
        done = share()
        return (0, None, "still running") if done is None else (int(100 * done), 100, note)

    return watched(what, "percent", look)
