"""When a command with no --workers starts Ray. The clock is the test's own."""

from types import SimpleNamespace

import pytest

from theramark_services.runtime import on_demand


class Elsewhere:
    workers = 2

    def map(self, task, shared, items):
        return ((item, "there") for item in items)


@pytest.fixture
def run_here(monkeypatch):
    """How many tasks of each stage stay in this process, given each one's seconds."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(on_demand, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def task(shared, item):
        clock.now += item[1]
        return item, "here"

    def count(*stages, started=False):
        executor, counts = on_demand.OnDemand(Elsewhere(), lambda: started), []
        for items in (list(enumerate(stage)) for stage in stages):
            done, places = zip(*executor.map(task, None, items), strict=True)
            assert list(done) == items
            counts.append(places.count("here"))
        return counts

    return count


@pytest.mark.parametrize(
    ("stages", "here"),
    [
        ([[5] + [0.1] * 35, [0.1] * 18], [36, 18]),
        ([[0.7] * 180], [5]),
        ([[0.1] * 21 + [0.01] * 180], [201]),
        ([[10] * 6], [1]),
        ([[1] * 12, [1] * 12], [12, 7]),
        ([[60, 60], [60], [60, 60]], [2, 1, 0]),
        ([[12] * 4], [2]),
    ],
    ids=[
        "short after a slow first task",
        "many",
        "long first",
        "long",
        "short stages that add up",
        "one left",
        "three on two",
    ],
)
def test_only_work_that_outlasts_the_start_goes_to_workers(run_here, stages, here):
    assert run_here(*stages) == here


def test_a_running_ray_takes_even_short_work(run_here):
    assert run_here([0.1] * 5, started=True) == [0]
