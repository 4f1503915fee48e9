"""Timing and printing shared by the benchmarks. Run each from the project's root: `python -m benchmarks.NAME`."""

import os
import platform
import resource
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

DATA = Path(os.environ.get("THERAMARK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_seconds(work, repeats=5):
    """The least processor time of `work()` on one thread, after a first call that may compile."""
    with threadpool_limits(1):
        work()
        return min(timed(work, time.process_time)[0] for _ in range(repeats))


def timed(work, clock=time.perf_counter):
    """The seconds that one call takes, and what it returns."""
    start = clock()
    value = work()
    return clock() - start, value


def peak_megabytes():
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def heading(title):
    print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})")
