"""Every measure of a score that the data allow, overall and by subgroup, for patients who played no part in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from theramark.arrays import Bools, Floats
from theramark.errors import InputError, LimitError
from theramark.settings import Settings
from theramark.stats import calibration
from theramark.stats.attempts import Attempts
from theramark.stats.bootstrap import MOST_DRAWS, BootstrapComparison, bootstrap_aucs
from theramark.stats.checks import flags, follow_up, numbers
from theramark.stats.concordance import concordance, concordance_difference
from theramark.stats.estimate import Estimate, Tested
from theramark.stats.roc import delong, delong_difference, youden_threshold
from theramark.stats.thresholds import CallAccuracy, call_accuracy, specificity_threshold
from theramark.stats.time_dependent import brier_scores, time_dependent_auc

_MOST_LEVELS = 200


@dataclass(frozen=True)
class Predictions:
    """`outcome` is 1 for a response or, with `time`, an event; a higher `score` points to it.

    `other` is a second score to compare with. `survival` is (patients, horizons), for Brier scores.
    """

    outcome: Floats
    score: Floats
    other: Floats | None = None
    time: Floats | None = None
    survival: Floats | None = None

    def take(self, rows: Bools) -> "Predictions":
        return replace(self, **{name: values[rows] for name, values in vars(self).items() if values is not None})


class PerformanceSettings(Settings):
    """`probability` says that the score is one; `parameters` is the model's number of them, for the AIC."""

    probability: bool = False
    parameters: int | None = Field(None, ge=0)
    threshold: float | None = None
    specificity: float = Field(0.9, gt=0, le=1)
    horizons: tuple[float, ...] = Field((), max_length=100)
    tau: float | None = Field(None, gt=0)
    bootstraps: int = Field(2000, ge=100, le=MOST_DRAWS)
    seed: int = Field(0, ge=0)


class OperatingPoint(CallAccuracy):
    """`rule` is given, youden or specificity. The last two are chosen on these patients, which flatters them."""

    rule: str
    threshold: float


class AtHorizon(BaseModel):
    horizon: float
    auc: float | None
    brier: float | None


class NetBenefit(BaseModel):
    threshold: float
    model: float
    treat_all: float


class Performance(BaseModel):
    """A measure that does not apply is None; one that applies but cannot be had is also in `not_estimable`."""

    patients: int
    positives: int
    auc: Estimate | None = None
    auc_difference: Tested | None = None
    bootstrap: BootstrapComparison | None = None
    operating_points: list[OperatingPoint] = []
    calibration_fit: calibration.Calibration | None = None
    calibration_curve: list[calibration.CalibrationBin] = []
    decision_curve: list[NetBenefit] = []
    aic: float | None = None
    c_index: Estimate | None = None
    c_index_difference: Tested | None = None
    uno_c: Estimate | None = None
    at_horizons: list[AtHorizon] = []
    not_estimable: dict[str, str] = {}


class SubgroupPerformance(BaseModel):
    variable: str
    level: str
    performance: Performance


class PerformanceBySubgroup(BaseModel):
    overall: Performance
    subgroups: list[SubgroupPerformance]


def performance(
    predictions: Predictions,
    settings: PerformanceSettings | None = None,
    subgroups: Mapping[str, ArrayLike] | None = None,
) -> PerformanceBySubgroup:
    """`subgroups` gives each variable's labels, with None for missing. Subgroups keep the overall thresholds."""
    settings = settings or PerformanceSettings()
    patients = len(flags(predictions.outcome, "outcome"))
    labels = {name: np.asarray(values, dtype=object) for name, values in (subgroups or {}).items()}
    if any(len(each) != patients for each in (*vars(predictions).values(), *labels.values()) if each is not None):
        raise InputError("Every score, time and subgroup needs one value for each patient.")
    for score in (predictions.score, predictions.other):
        if score is not None:
            numbers(score, "score")
    levels = [(name, level) for name, values in labels.items() for level in sorted(set(values) - {None})]
    if len(levels) > _MOST_LEVELS:
        raise LimitError(f"At most {_MOST_LEVELS} subgroups can be assessed at once, not {len(levels)}.")
    thresholds = _thresholds(predictions, settings)
    return PerformanceBySubgroup(
        overall=_measure(predictions, settings, thresholds),
        subgroups=[
            SubgroupPerformance(
                variable=name,
                level=str(level),
                performance=_measure(predictions.take(labels[name] == level), settings, thresholds),
            )
            for name, level in levels
        ],
    )


def _thresholds(predictions: Predictions, settings: PerformanceSettings) -> dict[str, float]:
    outcome, score = predictions.outcome, predictions.score
    thresholds = {} if settings.threshold is None else {"given": settings.threshold}
    if predictions.time is None and 0 < outcome.sum() < len(outcome):
        thresholds["youden"] = youden_threshold(outcome, score)
        thresholds["specificity"] = specificity_threshold(outcome, score, settings.specificity)
    return thresholds


def _measure(predictions: Predictions, settings: PerformanceSettings, thresholds: dict[str, float]) -> Performance:
    found, attempt = (
        Performance(patients=len(predictions.outcome), positives=int(predictions.outcome.sum())),
        Attempts(),
    )
    if predictions.time is None:
        _of_response(found, attempt, predictions, settings, thresholds)
    else:
        _of_survival(found, attempt, predictions, predictions.time, settings)
    found.not_estimable = attempt.reasons
    return found


def _of_response(
    found: Performance,
    attempt: Attempts,
    predictions: Predictions,
    settings: PerformanceSettings,
    thresholds: dict[str, float],
) -> None:
    outcome, score, other = predictions.outcome, predictions.score, predictions.other
    found.auc = attempt("auc", delong, outcome, score)
    if other is not None:
        found.auc_difference = attempt("auc_difference", delong_difference, outcome, score, other)
        found.bootstrap = attempt(
            "bootstrap", bootstrap_aucs, outcome, score, other, settings.bootstraps, settings.seed
        )
    found.operating_points = [
        OperatingPoint(**dict(call_accuracy(outcome, score >= threshold)), rule=rule, threshold=threshold)
        for rule, threshold in thresholds.items()
    ]
    if settings.probability:
        found.calibration_fit = attempt("calibration_fit", calibration.calibration, outcome, score)
        found.calibration_curve = calibration.calibration_curve(outcome, score)
        found.decision_curve = [
            NetBenefit(threshold=threshold, model=model, treat_all=everyone)
            for threshold, model, everyone in zip(*calibration.decision_curve(outcome, score), strict=True)
        ]
        if settings.parameters is not None:
            found.aic = attempt("aic", calibration.aic, outcome, score, settings.parameters)


def _of_survival(
    found: Performance, attempt: Attempts, predictions: Predictions, time: Floats, settings: PerformanceSettings
) -> None:
    time, event = follow_up(time, predictions.outcome, need_events=False)
    risk, survival = predictions.score, predictions.survival
    if survival is not None and survival.shape[1:] != (len(settings.horizons),):
        raise InputError("Give one survival probability for each patient at each horizon.")
    found.c_index = attempt("c_index", concordance, time, event, risk)
    found.uno_c = attempt("uno_c", concordance, time, event, risk, uno=True, tau=settings.tau)
    if predictions.other is not None:
        found.c_index_difference = attempt(
            "c_index_difference", concordance_difference, time, event, risk, predictions.other
        )
    for column, horizon in enumerate(settings.horizons):
        area, brier = attempt(f"auc at {horizon:g}", time_dependent_auc, time, event, risk, horizon), None
        if survival is not None:
            brier = attempt(f"brier at {horizon:g}", brier_scores, time, event, survival[:, column], horizon)
        found.at_horizons.append(
            AtHorizon(horizon=horizon, auc=None if area is None else area[0], brier=None if brier is None else brier[0])
        )
