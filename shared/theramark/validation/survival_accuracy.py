"""How well held-out curves rank, predict and call: the same measures within folds and on an external cohort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from theramark.arrays import Floats, Ints
from theramark.errors import NotEstimableError
from theramark.stats.concordance import harrell_c, uno_c
from theramark.stats.estimate import ALPHA, Estimate
from theramark.stats.folds import corrected_mean
from theramark.stats.survival_calibration import calibration_at
from theramark.stats.time_dependent import brier_scores, integrated_brier_score, time_dependent_auc

# A relapse is called when its chance reaches a threshold. These are the paper's.
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_BOOTSTRAPS, _SPAN_POINTS = 200, 15

# From some patients' time, event, risk, and survival at `Times.all`.
Measure = Callable[[Floats, Floats, Floats, Floats], float]


@dataclass(frozen=True)
class Times:
    """Brier scores are integrated over `span`, and Uno's C stops at `tau`: few patients are followed for longer.

    `beyond` are the horizons asked for that follow-up does not reach.
    """

    horizons: list[float]
    beyond: list[float]
    span: Floats
    tau: float

    @classmethod
    def of(cls, time: Floats, horizons: Sequence[float], follow_up: float = np.inf) -> Self:
        """`follow_up` is the model's own, past which it predicts nothing."""
        first, last, tau = np.quantile(time, [0.1, 0.8, 0.95])
        reached = sorted({at for at in horizons if at < time.max() and at <= follow_up})
        # The longest time itself has no one left at risk after it.
        last = min(last, follow_up, time[time < time.max()].max(initial=0))
        span = np.unique(np.linspace(min(first, last), last, _SPAN_POINTS))
        return cls(reached, sorted(set(horizons) - set(reached)), span, float(tau))

    @cached_property
    def all(self) -> Floats:
        return np.append(self.horizons, self.span)


@dataclass(frozen=True)
class Predicted:
    """`risk` and `folds` have shape (repeats, patients), and `survival` also runs over `times.all`.

    An external cohort has no folds and one repeat, and its intervals come from a bootstrap under `seed`.
    """

    time: Floats
    event: Floats
    risk: Floats
    survival: Floats
    times: Times
    folds: Ints | None = None
    seed: int = 0

    def by_fold(self, measure: Measure) -> Floats:
        """Shape (repeats, folds), with NaN for a fold that cannot support the measure."""
        assert self.folds is not None
        return np.array(
            [
                [self._on(measure, repeat, np.flatnonzero(folds == fold)) for fold in range(folds.max() + 1)]
                for repeat, folds in enumerate(self.folds)
            ]
        )

    def value(self, measure: Measure) -> float | None:
        """`estimate` without its interval."""
        whole = np.arange(len(self.time))
        values = np.array([self._on(measure, 0, whole)]) if self.folds is None else self.by_fold(measure)
        return float(np.nanmean(values)) if np.isfinite(values).any() else None

    def estimate(self, measure: Measure) -> Estimate | None:
        if self.folds is not None:
            return mean_of_folds(self.by_fold(measure))
        value = self.value(measure)
        random, count = np.random.default_rng(self.seed), len(self.time)
        draws = [self._on(measure, 0, random.integers(count, size=count)) for _ in range(_BOOTSTRAPS)]
        if value is None or np.isnan(draws).mean() > 0.5:
            return None
        low, high = np.nanquantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
        return Estimate(estimate=value, low=low, high=high)

    def harrell(self, time: Floats, event: Floats, risk: Floats, _: Floats) -> float:
        return harrell_c(time, event, risk)

    def uno(self, time: Floats, event: Floats, risk: Floats, _: Floats) -> float:
        return uno_c(time, event, risk, self.times.tau)

    def integrated_brier(self, time: Floats, event: Floats, _: Floats, survival: Floats) -> float:
        if len(self.times.span) < 2:
            raise NotEstimableError("Follow-up has too few distinct times.")
        return integrated_brier_score(time, event, survival[:, len(self.times.horizons) :], self.times.span)

    def auc(self, horizon: float) -> Measure:
        return lambda time, event, risk, _: time_dependent_auc(time, event, risk, horizon)[0]

    def brier(self, horizon: float) -> Measure:
        column = self.times.horizons.index(horizon)
        return lambda time, event, _, survival: brier_scores(time, event, survival[:, column], horizon)[0]

    def calls(self, horizon: float, thresholds: Sequence[float] = THRESHOLDS) -> Measure:
        """The share of right calls of a relapse by `horizon`, weighted against censoring, over the thresholds."""
        column = self.times.horizons.index(horizon)

        def accuracy(time: Floats, event: Floats, _: Floats, survival: Floats) -> float:
            called_free = 1 - survival[:, column, None] < np.array(thresholds)
            # A call is a prediction of 0 or 1, and its Brier score is the share that are wrong.
            return 1 - float(brier_scores(time, event, called_free, [horizon] * len(thresholds)).mean())

        return accuracy

    def _on(self, measure: Measure, repeat: int, rows: Ints) -> float:
        try:
            return measure(self.time[rows], self.event[rows], self.risk[repeat, rows], self.survival[repeat, rows])
        except NotEstimableError:
            return np.nan


def mean_of_folds(values: Floats) -> Estimate | None:
    return corrected_mean(values).clipped() if np.isfinite(values).sum() >= 2 else None


def accuracy(model: Predicted, one_curve: Predicted) -> dict[str, Any]:
    """The keys of `result.json`'s validation. `one_curve` gives every patient the same Kaplan–Meier curve."""
    times = model.times
    return {
        "uno_c": model.estimate(model.uno),
        "uno_tau": times.tau,
        "integrated_brier": model.estimate(model.integrated_brier),
        "integrated_brier_of_one_curve": one_curve.value(one_curve.integrated_brier),
        "integrated_between": times.span[[0, -1]].tolist(),
        "horizons": [
            {
                "time": at,
                "auc": model.estimate(model.auc(at)),
                "brier": model.estimate(model.brier(at)),
                "brier_of_one_curve": one_curve.value(one_curve.brier(at)),
                # One repeat, since a mean over several would be an ensemble, and better than the model.
                "calibration": calibration_at(model.time, model.event, 1 - model.survival[0, :, column], at),
                "calls": [
                    {
                        "threshold": threshold,
                        "accuracy": model.estimate(model.calls(at, [threshold])),
                        "accuracy_of_one_curve": one_curve.value(one_curve.calls(at, [threshold])),
                    }
                    for threshold in THRESHOLDS
                ],
            }
            for column, at in enumerate(times.horizons)
        ],
        "horizons_beyond_follow_up": times.beyond,
    }
