"""Runs the work before and after a loop's body beside it, in order and a few steps deep."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
HandOver = Callable[[Callable[[], object]], None]
# Steps take unequal times, and slack keeps every thread busy. Decoded frames are large.
_AHEAD, _BEHIND = 2, 8


@contextlib.contextmanager
def read_ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, each made on another thread while those before it are in use."""

    def take() -> Item | None:
        return next(items, None)

    def ahead() -> Iterator[Item]:
        coming = deque(thread.submit(take) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(take))
            yield item

    with ThreadPoolExecutor(1, "read") as thread:
        yield ahead()


def one_behind(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each only once the next has been made."""
    held = deque[Item]()
    for item in items:
        held.append(item)
        if len(held) > 1:
            yield held.popleft()
    yield from held


@contextlib.contextmanager
def write_behind() -> Iterator[HandOver]:
    """Yields a function that hands a job to another thread.

    The block ends when all jobs are done, and with the first one's error, also after Ctrl-C.
    """
    running: deque[Future[object]] = deque()

    def hand_over(job: Callable[[], object]) -> None:
        running.append(thread.submit(job))
        while len(running) > _BEHIND:
            running[0].result()
            running.popleft()

    with ThreadPoolExecutor(1, "write") as thread:
        try:
            yield hand_over
        finally:
            for job in running:
                job.result()
