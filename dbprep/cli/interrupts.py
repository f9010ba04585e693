"""Ctrl-C during a query. While DuckDB waits for another of its threads, Python's handler does not run."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_ctrl_c(stop: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ours, pythons = socket.socketpair()

    def listen() -> None:
        while signals := ours.recv(64):
            if signal.SIGINT in signals:
                stop()

    pythons.setblocking(False)
    earlier = signal.set_wakeup_fd(pythons.fileno())
    (listener := threading.Thread(target=listen, daemon=True)).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        pythons.close()
        listener.join()
        ours.close()
