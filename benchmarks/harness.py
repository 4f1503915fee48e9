"""Timing and printing shared by the benchmarks. Run each from the project's root: `python -m benchmarks.NAME`."""

import itertools
import os
import platform
import re
import subprocess
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import psutil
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
    """The most memory that this process has held. `getrusage` would count its parent's too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def in_new_process(work):
    """What `work()` returns in a process of its own, and the most megabytes that the process holds."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak, work).result()


def _with_peak(work):
    return work(), peak_megabytes()


def run_command(line):
    """A command's seconds, the most megabytes that it and its children hold, and what it prints. It must succeed."""
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with watching_memory(process.pid) as held:
            seconds, (printed, errors) = timed(process.communicate)
        assert not process.returncode, errors
    return seconds, max(held), printed


def heading(title):
    print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})")


@contextmanager
def watching_memory(pid):
    """Yields a list, to which the megabytes held by a process and all that it started are added as they change."""
    family, seen, done = [psutil.Process(pid)], [0], threading.Event()

    def watch():
        for look in itertools.count():
            with suppress(psutil.Error):
                # Listing the processes costs far more than reading them.
                if look % 20 == 0:
                    family[1:] = family[0].children(recursive=True)
                first, *others = (each.memory_info() for each in family)
                # Libraries and Ray's object store are in memory once, however many processes map them.
                seen.append((first.rss + sum(each.rss - each.shared for each in others)) >> 20)
            if done.wait(0.05):
                return

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()
