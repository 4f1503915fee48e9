"""A number with its uncertainty."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict
from scipy.special import betaincinv, chdtrc, ndtr, ndtri, stdtr, stdtrit

from theramark.arrays import Floats
from theramark.errors import NotEstimableError

ALPHA = 0.05
Verdict = Literal["better", "no_evidence", "worse"]


class Estimate(BaseModel):
    """A point estimate and its 95% interval."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    estimate: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.estimate:{spec}} (95% CI {self.low:{spec}} to {self.high:{spec}})"

    def clipped(self, lowest: float = 0.0, highest: float = 1.0) -> "Estimate":
        return Estimate(estimate=self.estimate, low=max(self.low, lowest), high=min(self.high, highest))


class Tested(Estimate):
    """An estimate with the two-sided p-value of its being zero."""

    p: float

    @property
    def verdict(self) -> Verdict:
        if self.p >= ALPHA:
            return "no_evidence"
        return "better" if self.estimate > 0 else "worse"

    def exp(self) -> "Tested":
        """A ratio from its logarithm. The p-value is then that of its being one; take `verdict` before this step."""
        if max(self.high, -self.low) > 700:
            raise NotEstimableError("The ratio is too large or too uncertain to state. Rescale its covariate.")
        return Tested(estimate=math.exp(self.estimate), low=math.exp(self.low), high=math.exp(self.high), p=self.p)


class ChiSquared(BaseModel):
    chi_squared: float
    degrees: int
    p: float

    @classmethod
    def of(cls, statistic: float | Floats, degrees: int) -> Self:
        return cls(chi_squared=float(statistic), degrees=degrees, p=chdtrc(degrees, statistic))


def wald(estimate: float, standard_error: float, null: float = 0.0) -> Tested:
    """The normal interval and test. With no variance there is nothing to test against, so p is 1."""
    margin = ndtri(1 - ALPHA / 2) * standard_error
    p = 2 * ndtr(-abs(estimate - null) / standard_error) if standard_error > 0 else 1.0
    return Tested(estimate=estimate, low=estimate - margin, high=estimate + margin, p=p)


def student(estimate: float, standard_error: float, degrees: float, null: float = 0.0) -> Tested:
    """The t interval and test."""
    margin = stdtrit(degrees, 1 - ALPHA / 2) * standard_error
    p = 2 * stdtr(degrees, -abs(estimate - null) / standard_error)
    return Tested(estimate=estimate, low=estimate - margin, high=estimate + margin, p=p)


def proportion(count: int, total: int) -> Estimate:
    """A share with Clopper and Pearson's exact interval."""
    if not total:
        raise NotEstimableError("A share needs at least one patient.")
    low = betaincinv(count, total - count + 1, ALPHA / 2) if count else 0.0
    high = betaincinv(count + 1, total - count, 1 - ALPHA / 2) if count < total else 1.0
    return Estimate(estimate=count / total, low=low, high=high)
