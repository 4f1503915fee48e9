"""Score a whole cohort, a block at a time, into the rows of a scores file."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from theramark.cohort.assays import OBSERVED
from theramark.cohort.cohort import Cohort
from theramark.errors import InputError
from theramark.models.frozen import FrozenModel, Predictions
from theramark.models.survival_output import SurvivalOutput
from theramark.threads import in_threads

_BLOCK_SAMPLES = 10_000
# The kernels give up the interpreter's lock. Each thread holds a block, so their number bounds the memory.


def with_horizons(model: FrozenModel, horizons: Sequence[float]) -> FrozenModel:
    """A survival model that gives the chance of the event by these times, in its own unit."""
    if not horizons:
        return model
    if not isinstance(output := model.output, SurvivalOutput):
        raise InputError("Only a survival model has horizons.")
    if not all(0 <= horizon <= output.follow_up for horizon in horizons):
        raise InputError(f"A horizon must be within the model's follow-up: 0 to {output.follow_up:g} {output.unit}.")
    return model.model_copy(update={"output": output.model_copy(update={"horizons": list(dict.fromkeys(horizons))})})


def score_blocks(model: FrozenModel, cohort: Cohort, override: bool = False) -> Iterator[pa.Table]:
    """Tables with one row for each sample, in order: `sample_id`, `status`, then the model's columns."""
    if model.intended_use.assays and any(assay.name.casefold() == OBSERVED for assay in cohort.assays):
        raise InputError(
            'assay = "observed" cannot be scored, since each patient\'s result would depend on the others. '
            'Under [mutations], name the panel, or say "training" if it is the model\'s own assay.'
        )

    def scored(start: int) -> pa.Table:
        block = cohort.take(np.arange(start, min(start + _BLOCK_SAMPLES, len(cohort))))
        return _table(model.predict(block, override=override))

    yield from in_threads(scored, range(0, len(cohort), _BLOCK_SAMPLES))


def score(model: FrozenModel, cohort: Cohort, override: bool = False) -> pa.Table:
    """The whole scores file as one table; `.to_pandas()` gives a DataFrame."""
    return pa.concat_tables(score_blocks(model, cohort, override))


def _table(predictions: Predictions) -> pa.Table:
    texts = {
        "flags": ["; ".join(flags) for flags in predictions.flags],
        "contributions": [
            "; ".join([f"{name}={value:.4g} ({effect:+.3f})" for name, value, effect in largest])
            for largest in predictions.contributions
        ],
    }
    columns = {"sample_id": predictions.sample_ids, "status": np.array(predictions.status, dtype=object)}
    columns |= predictions.columns | {"score": predictions.score, "coverage": predictions.coverage}
    arrays = {
        name: pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
        for name, values in columns.items()
    }
    return pa.table(arrays | texts)
