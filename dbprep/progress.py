"""Showing that long work goes on: a bar in a terminal or a notebook, and log lines elsewhere."""

import logging
import sys
import time
from typing import Any

_BAR_AFTER, _LOG_EVERY = 2.0, 10.0  # seconds


class Progress:
    """Quick work shows nothing."""

    def __init__(self, what: str, unit: str, total: int | None = None) -> None:
        self._what, self._unit, self._total = what, unit, total
        self._is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + (_BAR_AFTER if self._is_watched else _LOG_EVERY)
        self._bar: Any = None

    def show(self, done: int, note: str) -> None:
        if (now := time.monotonic()) < self._due:
            return
        if not self._is_watched:
            logging.getLogger("dbprep").info("%s: %d %s, %s", self._what, done, self._unit, note)
            self._due = now + _LOG_EVERY
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._what, unit=f" {self._unit}", total=self._total, initial=done, leave=False
            )
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
