"""What every fitted regression offers, and least squares with robust errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Floats
from theramark.errors import NotEstimableError
from theramark.stats.checks import columns, numbers
from theramark.stats.estimate import ChiSquared, Tested, wald

REDUNDANT = "is constant, or follows from the other terms, so it was left out"


class Term(BaseModel):
    name: str
    coefficient: float | None
    standard_error: float | None = None
    wald: Tested | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Regression:
    """`problems` names each term that has no ordinary estimate, with the reason."""

    names: list[str]
    coefficients: Floats
    covariance: Floats
    problems: dict[str, str]

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def term(self, *names: str) -> Tested:
        """The Wald test of one coefficient, or of the sum of several. A term among `problems` is refused."""
        chosen = self._columns(names)
        return wald(self.coefficients[chosen].sum(), np.sqrt(max(self.covariance[np.ix_(chosen, chosen)].sum(), 0)))

    def z(self, name: str) -> float:
        (column,) = self._columns([name])
        return float(self.coefficients[column] / self.standard_errors[column])

    def joint(self, names: Sequence[str]) -> ChiSquared:
        """The Wald test that all these coefficients are zero."""
        chosen = self._columns(names)
        values = self.coefficients[chosen]
        return ChiSquared.of(values @ np.linalg.solve(self.covariance[np.ix_(chosen, chosen)], values), len(chosen))

    def terms(self) -> list[Term]:
        """Every term. One among `problems` has no interval or p, since neither would mean what it seems to."""
        return [
            Term(name=name, coefficient=None if problem == REDUNDANT else value, problem=problem)
            if (problem := self.problems.get(name))
            else Term(name=name, coefficient=value, standard_error=error, wald=self.term(name))
            for name, value, error in zip(self.names, self.coefficients, self.standard_errors, strict=True)
        ]

    def _columns(self, names: Sequence[str]) -> list[int]:
        for name in names:
            if name in self.problems:
                raise NotEstimableError(f"The term {name!r} {self.problems[name]}.")
        return [self.names.index(name) for name in names]


def robust_least_squares(response: ArrayLike, covariates: ArrayLike, names: Sequence[str] | None = None) -> Regression:
    """Least squares with an "intercept" and sandwich errors: a GEE with independent patients and identity link."""
    response = numbers(response, "response")
    matrix, names = columns(covariates, names, len(response))
    design, names = columns(np.column_stack([np.ones(len(response)), matrix]), ["intercept", *names], len(response))
    if len(response) <= len(names):
        raise NotEstimableError(f"{len(response)} patients are too few for a regression on {len(names)} terms.")
    kept = np.ones(len(names), dtype=bool)
    while True:
        orthogonal, triangle = np.linalg.qr(design[:, kept])
        redundant = np.abs(np.diag(triangle)) <= 1e-9 * np.linalg.norm(design[:, kept], axis=0)
        if not redundant.any():
            break
        kept[np.flatnonzero(kept)[redundant.argmax()]] = False
    projection = np.zeros(design.shape[::-1])
    projection[kept] = np.linalg.solve(triangle, orthogonal.T)
    coefficients = projection @ response
    residuals = response - design @ coefficients
    if np.abs(residuals).max() <= 1e-9 * np.abs(response).max():
        raise NotEstimableError("The terms fit every patient exactly, so no error can be estimated.")
    influence = projection * residuals
    problems = {name: REDUNDANT for name, used in zip(names, kept, strict=True) if not used}
    return Regression(names, coefficients, influence @ influence.T, problems)
