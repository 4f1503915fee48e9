"""Turning a score into a call, and how often the call is right. A score at or above the threshold is positive."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Array, Floats
from theramark.errors import InputError, NotEstimableError
from theramark.stats.checks import flags
from theramark.stats.estimate import Estimate, proportion, wald
from theramark.stats.roc import roc_curve


class CallAccuracy(BaseModel):
    """Shares have Clopper and Pearson's intervals. A figure that has no patients is None, and has a reason."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    accuracy: Estimate
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    ppv: Estimate | None = None
    npv: Estimate | None = None
    kappa: Estimate | None = None
    not_estimable: dict[str, str] = {}


def specificity_threshold(outcome: Array, score: Floats, specificity: float) -> float:
    """The most sensitive threshold with at least this specificity, midway between two observed scores.

    If no score achieves it, the threshold lies just above them all and calls nobody.
    """
    if not 0 < specificity <= 1:
        raise InputError("A specificity lies above 0, and at most 1.")
    curve = roc_curve(outcome, score)
    best = int(np.argmax(np.where(curve.specificity >= specificity - 1e-12, curve.sensitivity, -1)))
    if best == 0:
        return float(np.nextafter(curve.thresholds[1], np.inf))
    return curve.threshold_at(best)


def call_accuracy(outcome: ArrayLike, called: ArrayLike) -> CallAccuracy:
    """Sensitivity, specificity, predictive values and kappa of the calls `called`, which are 0 or 1."""
    outcome = flags(outcome, "outcome")
    called = flags(called, "call", len(outcome))
    neither, false, missed, found = np.bincount(2 * outcome + called, minlength=4).tolist()
    result = CallAccuracy(
        true_positives=found,
        false_positives=false,
        false_negatives=missed,
        true_negatives=neither,
        accuracy=proportion(found + neither, len(outcome)),
    )
    for name, right, wrong, reason in (
        ("sensitivity", found, missed, "No patient responded."),
        ("specificity", neither, false, "Every patient responded."),
        ("ppv", found, false, "No patient was called positive."),
        ("npv", neither, missed, "Every patient was called positive."),
    ):
        if right + wrong:
            setattr(result, name, proportion(right, right + wrong))
        else:
            result.not_estimable[name] = reason
    try:
        result.kappa = kappa(outcome, called)
    except NotEstimableError as error:
        result.not_estimable["kappa"] = str(error)
    return result


def kappa(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Cohen's agreement of two lists of 0 and 1, with Fleiss, Cohen and Everitt's normal interval."""
    first = flags(first, "call")
    second = flags(second, "call", len(first))
    if first.std() == 0 or second.std() == 0:
        raise NotEstimableError("Kappa needs both positives and negatives on each side.")
    agree = first == second
    # Each patient's chance of agreeing by luck with the other side's margin, summed over the two sides.
    luck = np.where(first, second.mean(), 1 - second.mean()) + np.where(second, first.mean(), 1 - first.mean())
    chance = luck.mean() / 2
    value = (agree.mean() - chance) / (1 - chance)
    return wald(value, np.std(agree - (1 - value) * luck) / (1 - chance) / np.sqrt(len(first))).clipped(-1, 1)
