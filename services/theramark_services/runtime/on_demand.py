"""Keeps short work in this process, since starting Ray would take longer than doing it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

from theramark.analysis.executor import Executor, Item, Shared, Value, run_task

# To start Ray and its workers, have them import Theramark, and stop them.
_START_SECONDS = 9
# A stage's first task also loads kernels and libraries, which may take this long.
_LOADING_SECONDS = 5
# A stage's first few tasks may be its longest, so it runs here for this long before it is judged.
_TRIAL_SECONDS = 3


class OnDemand:
    """Runs tasks here until their times show that `executor` is worth starting, and from then on there."""

    def __init__(self, executor: Executor, started: Callable[[], bool]) -> None:
        self._executor, self._started, self._spent = executor, started, 0.0

    @property
    def workers(self) -> int:
        return self._executor.workers

    def map(self, task: Callable[[Shared, Item], Value], shared: Shared, items: Sequence[Item]) -> Iterator[Value]:
        seconds: list[float] = []
        while (left := items[len(seconds) :]) and not (self._started() or self._worth_starting(seconds, len(left))):
            start = time.perf_counter()
            value = run_task(task, shared, left[0])
            seconds.append(time.perf_counter() - start)
            self._spent += seconds[-1]
            yield value
        if left:
            yield from self._executor.map(task, shared, left)

    def _worth_starting(self, seconds: list[float], left: int) -> bool:
        """Whether workers would save their start on the tasks left, or would have on those already run here."""
        if left == 1:
            return False
        each = min(seconds) if len(seconds) > 1 else sum(seconds) - _LOADING_SECONDS
        ahead = each * (left - math.ceil(left / self.workers)) if sum(seconds) >= _TRIAL_SECONDS else 0
        return max(ahead, self._spent * (1 - 1 / self.workers)) > _START_SECONDS
