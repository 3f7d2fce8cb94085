"""How visitors share the processor."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

LONGEST_PAUSE = 1.0  # seconds before each image of a batch, so that a busy server still gets through it

_worker = ThreadPoolExecutor(1)
_pages: set[object] = set()  # being drawn now
_page_finished = threading.Condition()


def in_turn(work: Callable[[], Result]) -> Result:
    """Heavy work runs on one thread, so a crowd costs the memory of one visitor, and each gets every core."""
    return _worker.submit(work).result()


@contextmanager
def drawing_a_page() -> Iterator[None]:
    _pages.add(page := object())
    try:
        yield
    finally:
        with _page_finished:
            _pages.remove(page)
            _page_finished.notify_all()


def give_way() -> None:
    """For work that nobody is waiting to see: it pauses while somebody waits for a page."""
    with _page_finished:
        _page_finished.wait_for(lambda: not _pages, LONGEST_PAUSE)
