"""A risk score as a survival curve, a median time, and the chance of the event by any horizon."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from theramark.arrays import Array, Floats, Ints
from theramark.cohort.spec import DAYS_IN, TimeUnit
from theramark.errors import InputError, suggestion
from theramark.models.pipeline import Output
from theramark.parts import Tensor

RISK_GROUPS = ("low", "intermediate", "high")
_DAYS: dict[str, float] = {str(unit): days for unit, days in DAYS_IN.items()}
# Converting a time to another unit and back must not move it across a step of the curve.
_ROUNDING = 1 + 1e-12


def unit_ratio(unit: str, to: str) -> float:
    """What a time in `unit` is multiplied by to express it in `to`."""
    if unit not in _DAYS:
        raise InputError(f"{unit!r} is not a unit of time. {suggestion(unit, _DAYS)}")
    return _DAYS[unit] / _DAYS[to]


class SurvivalOutput(Output):
    """Curves are steps at `times`, in `unit`, and say nothing past `follow_up`, the longest time in training.

    `horizons` are the times whose chances the scores file holds. `cuts` are the two scores that part the risk groups.
    """

    column = "risk"
    evaluator: ClassVar[str] = "theramark.validation.survival_external:evaluate_survival"
    unit: TimeUnit
    times: Tensor
    follow_up: float
    horizons: list[float]
    cuts: list[float]

    @abstractmethod
    def survival(self, score: Floats, values: Floats) -> Floats:
        """Shape (samples, times): the chance of being free of the event just after each of `times`."""

    def survival_at(self, score: Floats, values: Floats, times: Floats) -> Floats:
        """Shape (samples, len(times)). Past `follow_up` the curve's last value is carried forward."""
        return self._steps(self.survival(score, values), times)

    def chance_by(self, score: Floats, values: Floats, horizons: Floats, unit: str | None = None) -> Floats:
        """Shape (samples, horizons): the chance of the event by each, or NaN for one past `follow_up`."""
        if not all(math.isfinite(horizon) and horizon >= 0 for horizon in horizons):
            raise InputError("A horizon must be a time of zero or more.")
        times = np.asarray(horizons, dtype=float) * unit_ratio(unit or self.unit, self.unit)
        return np.where(times > self.follow_up * _ROUNDING, np.nan, 1 - self.survival_at(score, values, times))

    def median(self, score: Floats, values: Floats) -> Floats:
        """The first time at which each curve is at or below one half; NaN if it never is within follow-up."""
        return self._medians(self.survival(score, values))

    def group(self, score: Floats) -> Ints:
        """Each score's position in `RISK_GROUPS`. A score on a cut is intermediate."""
        group: Ints = (score >= self.cuts[0]).astype(int) + (score > self.cuts[1])
        return group

    def columns(self, score: Floats, values: Floats) -> dict[str, Array]:
        curves = self.survival(score, values)
        chances = 1 - self._steps(curves, np.array(self.horizons))
        return {
            "risk": score.copy(),
            "risk_group": np.array(RISK_GROUPS, dtype=object)[self.group(score)],
            "median_time": self._medians(curves),
            "time_unit": np.full(len(score), self.unit, dtype=object),
            **{f"event_by_{at:g}_{self.unit}": chance for at, chance in zip(self.horizons, chances.T, strict=True)},
        }

    def _steps(self, curves: Floats, times: Floats) -> Floats:
        step = np.searchsorted(self.times, times * _ROUNDING, side="right")
        return np.where(step > 0, curves[:, step - 1], 1.0)

    def _medians(self, curves: Floats) -> Floats:
        medians: Floats = np.append(self.times, np.nan)[(curves > 0.5).sum(axis=1)]
        return medians


class HazardOutput(SurvivalOutput):
    """Proportional hazards: the cumulative hazard is `baseline × exp(slope × (score − centre))`."""

    kind = "models.survival_output"
    baseline: Tensor
    slope: float
    centre: float

    def survival(self, score: Floats, values: Floats) -> Floats:
        # The limit only keeps the exponential finite: the curve is already 0 or 1 there.
        ratio = np.exp(np.clip(self.slope * (score - self.centre), -500, 500))
        curves: Floats = np.multiply.outer(-ratio, self.baseline)
        np.exp(curves, out=curves)
        return curves
