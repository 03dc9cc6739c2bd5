"""Runs requests side by side."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def at_once(work: Callable[[_Item], _Result], items: Iterable[_Item], width: int) -> list[_Result]:
    """The results in order, or the earliest item's failure. Nothing is begun after a failure.

    A ThreadPoolExecutor would keep Ctrl-C waiting until each of its requests had timed out.
    """
    waiting = deque(enumerate(items))
    results: dict[int, _Result] = {}
    failures: dict[int, BaseException] = {}

    def run() -> None:
        while not failures:
            try:
                place, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = work(item)
            except BaseException as error:
                failures[place] = error

    if len(waiting) == 1:
        return [work(waiting[0][1])]
    threads = [threading.Thread(target=run, daemon=True) for _ in range(min(width, len(waiting)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()
    if failures:
        raise failures[min(failures)]
    return [results[place] for place in range(len(results))]
