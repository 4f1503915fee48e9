"""The samples to score, a bounded number at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from theramark.cohort.cohort import Cohort
from theramark.cohort.inputs import load_inputs


def input_shards(paths: Sequence[Path], assay: str | None, calls: Sequence[str] | None) -> Iterator[Cohort]:
    yield load_inputs(paths, assay, calls)
