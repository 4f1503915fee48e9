"""A number with its uncertainty."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from scipy.special import ndtr, ndtri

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


def wald(estimate: float, standard_error: float, null: float = 0.0) -> Tested:
    """The normal interval and test. With no variance there is nothing to test against, so p is 1."""
    margin = ndtri(1 - ALPHA / 2) * standard_error
    p = 2 * ndtr(-abs(estimate - null) / standard_error) if standard_error > 0 else 1.0
    return Tested(estimate=estimate, low=estimate - margin, high=estimate + margin, p=p)
