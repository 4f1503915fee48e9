"""The paper's comparison of models × feature sets, on the folds that gave the headline figure."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from theramark.arrays import Floats
from theramark.errors import NotEstimableError
from theramark.stats.association import wilcoxon
from theramark.stats.folds import corrected_mean
from theramark.survival.features import CLINICAL
from theramark.survival.learner import CellName
from theramark.validation.survival import ValidatedSurvival
from theramark.validation.survival_accuracy import Predicted, mean_of_folds


def compare_cells(validated: ValidatedSurvival, names: Sequence[CellName]) -> dict[str, Any]:
    """Each cell's figures; the best by Uno's C against each other cell; its relapse calls against clinical only."""
    standard = {name: _standard_scores(validated, name) for name in names}
    cells = {name: validated.predicted_from(each) for name, each in standard.items() if np.isfinite(each).all()}
    uno = {name: cell.by_fold(cell.uno) for name, cell in cells.items()}
    chosen = Counter((member.features, member.method) for fit in validated.fold_fits for member in fit.details.members)
    found: dict[str, Any] = {
        "cells": [
            _named(name)
            | {
                "uno_c": mean_of_folds(uno[name]),
                "c_index": cell.estimate(cell.harrell),
                "integrated_brier": cell.estimate(cell.integrated_brier),
                "chosen_in_folds": chosen[name],
            }
            for name, cell in cells.items()
        ],
        "cells_not_fitted": [_named(name) for name in names if name not in cells],
        "against_best": [],
        "relapse_calls": [],
    }
    if estimable := [name for name in cells if mean_of_folds(uno[name])]:
        best = max(estimable, key=lambda name: np.nanmean(uno[name]))
        found["best"] = _named(best)
        found["against_best"] = [_named(name) | _paired(uno[best], uno[name]) for name in estimable if name != best]
        if genomic := [name for name in estimable if name[0] != CLINICAL and (CLINICAL, name[1]) in cells]:
            best = max(genomic, key=lambda name: np.nanmean(uno[name]))
            found["relapse_calls"] = [_named(best) | each for each in _calls(cells[best], cells[CLINICAL, best[1]])]
    return found


def _named(name: CellName) -> dict[str, Any]:
    return {"features": name[0], "method": name[1]}


def _standard_scores(validated: ValidatedSurvival, name: CellName) -> Floats:
    plan = validated.plan
    scores = np.full(plan.folds.shape, np.nan)
    for (repeat, fold), fit in zip(plan.splits, validated.fold_fits, strict=True):
        if name in fit.details.others:
            held_out = plan.folds[repeat] == fold
            scores[repeat, held_out] = fit.details.others[name][held_out[held_out | ~plan.trains]]
    return scores[:, plan.trains]


def _calls(genomic: Predicted, clinical: Predicted) -> list[dict[str, Any]]:
    return [
        {"time": at, "accuracy": mean_of_folds(ours), "clinical_accuracy": mean_of_folds(theirs)}
        | _paired(ours, theirs)
        for at in genomic.times.horizons
        for ours, theirs in [(genomic.by_fold(genomic.calls(at)), clinical.by_fold(clinical.calls(at)))]
        if mean_of_folds(ours)
    ]


def _paired(first: Floats, second: Floats) -> dict[str, Any]:
    """The paper's signed-rank tests, which take the folds to be independent, and a test that does not."""
    both = np.isfinite(first - second)
    try:
        two_sided, one_sided = (wilcoxon(first[both], second[both], side).p for side in ("two-sided", "greater"))
    except NotEstimableError:
        two_sided = one_sided = 1.0
    return {"difference": corrected_mean(first - second), "wilcoxon_p": two_sided, "wilcoxon_one_sided_p": one_sided}
