"""The Kaplan–Meier curve, as R's `survfit` gives it. At a tied time, events come before censoring."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import ndtri

from theramark.arrays import Floats, Ints
from theramark.stats.checks import follow_up
from theramark.stats.estimate import ALPHA

IntervalScale = Literal["log", "log-log"]
_TOLERANCE = 1.5e-8


class Median(BaseModel):
    """None where the curve, or that end of its interval, never falls to one half."""

    estimate: float | None
    low: float | None
    high: float | None

    def __format__(self, spec: str) -> str:
        middle, low, high = (
            "not reached" if value is None else f"{value:{spec or '.1f'}}"
            for value in (self.estimate, self.low, self.high)
        )
        return f"{middle} (95% CI {low} to {high})"


@dataclass(frozen=True)
class KaplanMeier:
    """One entry for each distinct follow-up time, ascending. `survival` holds from that time on."""

    time: Floats
    at_risk: Ints
    events: Ints
    censored: Ints
    survival: Floats

    def at(self, times: ArrayLike, *, just_before: bool = False) -> Floats:
        """The curve at any times; past the end of follow-up it keeps its last value."""
        steps = np.searchsorted(self.time, np.asarray(times), "left" if just_before else "right")
        return np.append(1.0, self.survival)[steps]

    def at_risk_at(self, times: ArrayLike) -> Ints:
        return np.append(self.at_risk, 0)[np.searchsorted(self.time, np.asarray(times))]

    @property
    def greenwood(self) -> Floats:
        """Each time's share of the variance of log survival; zero where the curve falls to zero."""
        survivors = self.at_risk - self.events
        return np.where(survivors > 0, self.events / np.maximum(self.at_risk * survivors, 1), 0.0)

    def interval(self, scale: IntervalScale = "log") -> tuple[Floats, Floats]:
        """Pointwise 95% limits. Where the curve falls to zero, the upper limit keeps its last value."""
        margin = ndtri(1 - ALPHA / 2) * np.sqrt(np.cumsum(self.greenwood))
        if scale == "log":
            low, high = self.survival * np.exp(-margin), np.minimum(self.survival * np.exp(margin), 1)
        else:
            inside = (self.survival > 0) & (self.survival < 1)
            power = np.exp(-margin / np.log(np.where(inside, self.survival, 0.5)))
            low, high = self.survival**power, self.survival ** (1 / power)
        return low, np.where(self.survival > 0, high, np.append(1.0, high[:-1]))

    def median(self, scale: IntervalScale = "log") -> Median:
        """With Brookmeyer and Crowley's interval. A curve that rests at one half gives the middle of that step."""
        low, high = self.interval(scale)
        return Median(estimate=self._halfway(self.survival), low=self._halfway(low), high=self._halfway(high))

    def _halfway(self, curve: Floats) -> float | None:
        reached, passed = self.time[curve <= 0.5 + _TOLERANCE], self.time[curve < 0.5 - _TOLERANCE]
        if not len(reached):
            return None
        return float(reached[0] + (passed[0] if len(passed) else self.time[-1])) / 2


def kaplan_meier(time: ArrayLike, event: ArrayLike) -> KaplanMeier:
    """`event` is 1 where the event happened at `time`, and 0 where follow-up ended then."""
    time, event = follow_up(time, event, need_events=False)
    times, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(step[event], minlength=len(times))
    at_risk = np.cumsum(leaving[::-1])[::-1]
    return KaplanMeier(times, at_risk, events, leaving - events, np.cumprod(1 - events / at_risk))


def censoring_curve(time: ArrayLike, event: ArrayLike) -> KaplanMeier:
    """The chance of still being followed: the reverse curve, whose median is the median follow-up."""
    curve = kaplan_meier(time, event)
    at_risk = curve.at_risk - curve.events
    followed = np.cumprod(1 - curve.censored / np.maximum(at_risk, 1))
    return KaplanMeier(curve.time, at_risk, curve.censored, curve.events, followed)
