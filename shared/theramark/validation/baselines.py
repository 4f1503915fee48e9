"""The baselines beside every model: TMB alone, the covariates with TMB and, where its inputs are there, LORIS."""

from typing import ClassVar

import numpy as np

from theramark.analysis import Context
from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.encoding.base import CombinedEncoder, Encoder
from theramark.encoding.covariates import CovariateEncoder
from theramark.encoding.tmb import TmbEncoder, has_tmb
from theramark.models.curves import CurvePredictor
from theramark.models.loris import loris
from theramark.models.pipeline import Pipeline
from theramark.stats.held_out import COVARIATES, TMB
from theramark.stats.logistic import fit_logistic
from theramark.validation.learner import Fit, Learner
from theramark.validation.loop import Plan, cross_validate

LORIS, TMB_FOREST = "loris", "tmb_forest"
LORIS_CAUTION = (
    "LORIS is scored as published. It was fitted on patients of Memorial Sloan Kettering who cannot be recognised "
    "here, so its figure is optimistic on any cohort that includes them."
)
# The precision of a normal prior on each slope, for a standardised number or a category's indicator.
_RIDGE = 4.0
# A value is wild if it lies this many interquartile ranges of the distinct values beyond a quartile.
_WILD = 20


class CovariateBaseline(Learner):
    """Ridge logistic regression on the covariates and TMB. A missing value counts as the training mean."""

    stage: ClassVar[str] = "Fitting the baseline"
    quick = True

    def fit(self, training: Cohort, seed: int) -> Fit:
        encoders: list[Encoder] = [CovariateEncoder.fit(training)]
        if has_tmb(training):
            encoders.append(TmbEncoder.fit(training))
        encoder = CombinedEncoder(encoders=encoders)
        given = encoder.transform(training).values
        limits = np.array([_limits(column) for column in given.T]).reshape(-1, 2)
        values = np.ma.masked_invalid(np.clip(given, *limits.T))
        centre = values.mean(axis=0).filled(0)
        indicator = np.isin(values.filled(0), (0, 1)).all(axis=0)
        scale = np.where(indicator, 1, values.std(axis=0).filled(1))
        # A constant's spread is rounding error, which goes with its size. A number in a tiny unit is not a constant.
        scale[scale <= 1e-12 * np.abs(centre)] = 1
        intercept, slopes = self.regress(((values - centre) / scale).filled(0), training)
        heights = (limits - centre[:, None]) * (slopes / scale)[:, None]
        predictor = CurvePredictor.of(list(zip(limits, heights, strict=True)), intercept)
        return Fit(Pipeline(encoder=encoder, predictor=predictor, importance=predictor.importance(given)))

    def regress(self, standardised: Floats, training: Cohort) -> tuple[float, Floats]:
        coefficients = fit_logistic(standardised, training.columns["response"], _RIDGE).coefficients
        return float(coefficients[0]), coefficients[1:]


def _limits(column: Floats) -> tuple[float, float]:
    """The range in which a number counts as it is.

    One wild value, such as an age of 9999, would flatten the baseline's line and so flatter a model that withstands it.
    """
    distinct = np.unique(column[~np.isnan(column)])
    if not len(distinct):
        return 0, 0
    lower, upper = np.quantile(distinct, (0.25, 0.75), method="nearest")
    low, high = lower - _WILD * (upper - lower), upper + _WILD * (upper - lower)
    tame = distinct[(low <= distinct) & (distinct <= high)]
    return tame[0] if distinct[0] < low else low, tame[-1] if distinct[-1] > high else high


def tmb_of(cohort: Cohort) -> Floats:
    return TmbEncoder.fit(cohort).transform(cohort).values[:, 0]


def baseline_scores(cohort: Cohort, plan: Plan, context: Context) -> dict[str, Floats]:
    """Held-out scores on the model's own folds, for whichever baselines the cohort allows.

    TMB is not fitted: more of it means response, whatever these data say. Nor is LORIS.
    """
    scores = {}
    if has_tmb(cohort):
        scores[TMB] = np.tile(tmb_of(cohort), (len(plan.folds), 1))
    if not np.isnan(published := loris().predict(cohort, explain=0).score).all():
        scores[LORIS] = np.tile(published, (len(plan.folds), 1))
    if cohort.covariates:
        scores[COVARIATES] = cross_validate(CovariateBaseline(), cohort, [plan], context)[0][0].scores
    return scores
