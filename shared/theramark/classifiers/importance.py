"""What each feature is worth to a model, measured on patients that it never saw."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pandas as pd

from theramark.arrays import Floats, derive_seed
from theramark.encoding.covariates import variable_of
from theramark.stats.roc import auc
from theramark.validation.importance import losses_when_shuffled
from theramark.validation.response import Validated

SHUFFLES, MOST_VARIABLES = 10, 20
_MOST_PATIENTS = 500


def permutation_importance(validated: Validated, seed: int) -> pd.DataFrame:
    """For the final model's leading variables, the held-out AUC lost when one is shuffled among a fold's patients.

    The loss is the mean over the first repeat's folds, and its deviation is over shuffles. A category's levels
    are shuffled together. A fold whose model did not use the variable loses nothing.
    """
    final, folds = validated.final.pipeline, np.asarray(validated.held_out.folds)[0]
    weights: dict[str, float] = defaultdict(float)
    for name, importance in zip(final.encoder.names, final.importance, strict=True):
        weights[variable_of(name)] += importance
    variables = sorted(weights, key=lambda name: -weights[name])[:MOST_VARIABLES]
    lost = np.zeros((folds.max() + 1, len(variables), SHUFFLES))
    random = np.random.default_rng(derive_seed(seed, "importance"))
    for fold, fit in enumerate(validated.fold_fits[: len(lost)]):
        rows = np.flatnonzero(folds == fold)
        # A large fold is thinned evenly within each class.
        rows = rows[np.argsort(validated.held_out.outcome[rows], kind="stable")]
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_PATIENTS)).round().astype(int)]
        used = np.array([variable_of(name) for name in fit.pipeline.encoder.names])
        inputs, metric = [used == name for name in variables], partial(_auc_of_each, validated.held_out.outcome[rows])
        lost[fold] = losses_when_shuffled(fit.pipeline, validated.training.take(rows), inputs, metric, SHUFFLES, random)
    uses = Counter(name for fit in validated.fold_fits for name in set(map(variable_of, fit.pipeline.encoder.names)))
    table = {
        "feature": variables,
        "auc_lost": lost.mean(axis=(0, 2)),
        "deviation": lost.mean(axis=0).std(axis=1, ddof=1),
        "fold_share": [uses[name] / len(validated.fold_fits) for name in variables],
    }
    return pd.DataFrame(table).sort_values("auc_lost", ascending=False, kind="stable")


def _auc_of_each(response: Floats, scores: Floats) -> Floats:
    return np.array([auc(response, each) for each in scores])
