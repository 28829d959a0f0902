"""Stopping in the middle of an item, for a host that has no worker to kill. Its check raises to cancel."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from shotwright.ambient import Ambient

POLL_SECONDS = 0.1

_check = Ambient[Callable[[], None] | None](None)
cancellable = _check.being


def heed() -> None:
    """Long loops call this on every turn."""
    if check := _check.get():
        check()


def pause(seconds: float) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        heed()
        time.sleep(min(left, POLL_SECONDS))


def waiting_for[T](work: Callable[[], T]) -> T:
    """For a call that blocks, and touches nothing shared. After a cancel it is left to end by itself."""
    if not _check.get():
        return work()
    result: Future[T] = Future()

    def do() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=do, daemon=True).start()
    while not wait([result], POLL_SECONDS).done:
        heed()
    return result.result()
