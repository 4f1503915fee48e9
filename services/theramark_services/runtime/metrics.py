"""Every Prometheus metric. Labels hold only names of methods, codes, analyses and models: never a patient's data."""

from collections.abc import Sized

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
# Tenths suit a probability; a risk or a benefit has a scale of its own, of either sign.
_SCORES = (-100, -10, -3, -2, -1, -0.5, -0.2, -0.1, *(tenth / 10 for tenth in range(11)), 2, 3, 10, 30, 100, 1000)

REQUESTS = Counter("theramark_requests", "Calls finished, by gRPC status.", ["method", "code"], registry=REGISTRY)
LATENCY = Histogram("theramark_request_seconds", "A call's duration.", ["method"], buckets=_SECONDS, registry=REGISTRY)
JOBS = Gauge("theramark_jobs", "Jobs in the database. Every replica reports the same.", ["state"], registry=REGISTRY)
JOBS_ENDED = Counter(
    "theramark_job_runs", "Runs of a job that ended in this process.", ["analysis", "outcome"], registry=REGISTRY
)
PREDICTIONS = Counter(
    "theramark_predictions", "Samples that were clean, flagged or refused.", ["model", "outcome"], registry=REGISTRY
)
SCORES = Histogram(
    "theramark_prediction_score", "The probability, risk or benefit.", ["model"], buckets=_SCORES, registry=REGISTRY
)
BATCH_SIZE = Histogram(
    "theramark_batch_size", "Samples scored together.", buckets=(1, 2, 4, 8, 16, 32, 64, 256), registry=REGISTRY
)


def count_prediction(model: str, value: float | None, flags: Sized) -> None:
    """`value` is None for a sample that was refused."""
    PREDICTIONS.labels(model, "refused" if value is None else "flagged" if len(flags) else "clean").inc()
    if value is not None:
        SCORES.labels(model).observe(value)
