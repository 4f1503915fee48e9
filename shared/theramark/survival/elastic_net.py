"""The Cox model under an elastic-net penalty."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sksurv.linear_model import CoxnetSurvivalAnalysis

from theramark.arrays import Floats
from theramark.models.linear import LinearPredictor
from theramark.stats.cox import fit_cox
from theramark.survival.family import Family, Observed, Point

_PENALTIES, _SMALLEST_SHARE = 20, 0.03


@dataclass(frozen=True)
class ElasticNet(Family):
    """Each path runs down from just under the penalty that leaves every slope at zero.

    A genomic feature bears `genomic_factors` times the penalty of a covariate.
    """

    l1_ratios: tuple[float, ...] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    genomic_factors: tuple[float, ...] = (1.0,)

    def paths(self, data: Observed) -> list[list[Point]]:
        factors = self.genomic_factors if 0 < data.genomic.mean() < 1 else (1.0,)
        return [
            [{"l1_ratio": ratio, "genomic_factor": factor, "alpha": alpha} for alpha in alphas[1:].tolist()]
            for factor in factors
            for top in [_lasso_limit(data, factor)]
            for ratio in self.l1_ratios
            for alphas in [np.geomspace(top / ratio, top * _SMALLEST_SHARE, _PENALTIES + 1)]
        ]

    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        risks = np.full((len(path), len(values)), np.nan)
        alphas, done = [point["alpha"] for point in path], 0
        # The library ends a path wherever the fit barely improves, as it may while the penalty is still strong.
        while done < len(alphas):
            try:
                slopes = _slopes(training, path[0], alphas[done:])
            except ArithmeticError:
                # A path can blow up at its weak end; the stronger penalties are still good.
                if not (alphas := alphas[:-2]):
                    raise
                continue
            risks[done : done + slopes.shape[1]] = (training.scaled(values) @ slopes).T
            done += slopes.shape[1]
        return risks

    def fit(self, training: Observed, point: Point, seed: int) -> LinearPredictor:
        return training.linear(_slopes(training, point, [point["alpha"]])[:, 0])


def _slopes(training: Observed, point: Point, alphas: Sequence[float]) -> Floats:
    """Shape (features, penalties reached)."""
    factors = _factors(training, point["genomic_factor"])
    model = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=point["l1_ratio"], penalty_factor=factors)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "all coefficients are zero")
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            slopes: Floats = model.fit(training.scaled(training.values), training.outcome).coef_
        except ConvergenceWarning:
            raise ArithmeticError("the elastic net did not converge") from None
    return slopes


def _factors(data: Observed, genomic_factor: float) -> Floats:
    factors = np.where(data.genomic, genomic_factor, 1.0)
    relative: Floats = factors / factors.mean()
    return relative


def _lasso_limit(data: Observed, genomic_factor: float) -> float:
    """The least lasso penalty at which every slope is zero: the largest derivative of the mean log likelihood."""
    residuals = fit_cox(data.time, data.event, None, ties="breslow").martingale_residuals()
    derivatives = np.abs(residuals @ data.scaled(data.values)) / len(data)
    return max(float((derivatives / _factors(data, genomic_factor)).max()), 1e-9)
