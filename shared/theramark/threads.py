"""Blocks of work that release the GIL, on a few threads. They need no executor, since nothing has to be sent."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_THREADS = min(os.cpu_count() or 1, 4)
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")


def in_threads(work: Callable[[_Item], _Value], items: Sequence[_Item]) -> Iterator[_Value]:
    """Yield `work(item)` for each item, in order. Only a few are ever under way, so stopping is quick."""
    with ThreadPoolExecutor(_THREADS) as threads:
        for first in range(0, len(items), _THREADS):
            yield from threads.map(work, items[first : first + _THREADS])
