"""Work beside the main thread, which has to stay free for signals while a write or a request blocks."""

import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

T = TypeVar("T")

# How soon a signal or a failed write is acted on.
_POLL_SECONDS = 0.1


def in_thread(work: Callable[[], T]) -> futures.Future[T]:
    """Unlike an executor's, this thread does not keep the command from exiting."""
    future: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def completes(future: futures.Future[Any], *, unless: Callable[[], object]) -> bool:
    """Wait for it, and give up once `unless` is true."""
    while not unless():
        if futures.wait([future], _POLL_SECONDS).done:
            return True
    return False
