"""The default method: a blend of dense, sparse and non-linear models, weighted by their inner validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from theramark.arrays import Floats
from theramark.models.blend import BlendPredictor
from theramark.models.curves import CurvePredictor
from theramark.survival.boosting import Boosting
from theramark.survival.elastic_net import ElasticNet
from theramark.survival.family import Family, Observed, Point
from theramark.survival.forests import Forest
from theramark.survival.tuning import Tuned
from theramark.validation.survival_curves import centre_and_spread

_LARGE_COHORT = 3000
# About the standard error of a C-index, times the square root of the events.
_C_ERROR = 0.3
# A member with less than this share of the best one's weight is not worth fitting or serving.
_LEAST_WEIGHT = 0.1
_QUANTILES = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])


@dataclass(frozen=True)
class OnNormalScores(Family):
    """An elastic net on each number's normal score: the logarithm for one as skewed as TMB, and flat in the tails."""

    net: ElasticNet

    def paths(self, data: Observed) -> list[list[Point]]:
        return self.net.paths(_through(_normal_scores(data), data))

    def score_path(self, training: Observed, values: Floats, path: Sequence[Point], seed: int) -> Floats:
        curves = _normal_scores(training)
        return self.net.score_path(_through(curves, training), _heights(curves, values), path, seed)

    def fit(self, training: Observed, point: Point, seed: int) -> CurvePredictor:
        curves = _normal_scores(training)
        linear = self.net.fit(_through(curves, training), point, seed)
        terms = zip(curves, linear.weights, linear.offsets, strict=True)
        return CurvePredictor.of([(knots, weight * heights + offset) for (knots, heights), weight, offset in terms])


def members(patients: int) -> dict[str, Family]:
    """Genes are many and mostly idle, so the linear members may penalise them more than the covariates."""
    forest = Forest((250,), (25,), leaves=(5, 15), shares=(0, 0.25), compiled=True)
    if patients > _LARGE_COHORT:
        forest = Forest((150,), (25,), leaves=(15,), shares=(0.15,), most_draws=_LARGE_COHORT, compiled=True)
    return {
        "ridge": OnNormalScores(ElasticNet((0.02,), (1.0, 4.0, 16.0))),
        "lasso": OnNormalScores(ElasticNet((0.9,), (1.0, 2.0))),
        "forest": forest,
        "boosting": Boosting((25, 50, 100, 200, 300), (0.1,), linear_time=True),
    }


def blend(tuned: dict[str, Tuned], data: Observed, seed: int) -> tuple[BlendPredictor | None, dict[str, float]]:
    """The blend, and each member's share. A member loses a factor of e for each standard error that it trails by."""
    error = _C_ERROR / np.sqrt(data.event.sum())
    fitted, weights, best = {}, {}, None
    for name in sorted(tuned, key=lambda name: -tuned[name].c_index):
        if best is not None and tuned[name].c_index < best + error * np.log(_LEAST_WEIGHT):
            break
        if predictor := tuned[name].fit(data, seed):
            best = tuned[name].c_index if best is None else best
            fitted[name], weights[name] = predictor, float(np.exp((tuned[name].c_index - best) / error))
    if not fitted:
        return None, {}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    centres, spreads = np.array([centre_and_spread(each.score(data.values)) for each in fitted.values()]).T
    factors = np.array(list(shares.values())) / spreads
    return BlendPredictor(members=list(fitted.values()), weights=factors.tolist(), intercept=-factors @ centres), shares


def _normal_scores(data: Observed) -> list[tuple[Floats, Floats]]:
    """Each feature's knots and heights. One with two values, such as a gene, keeps them."""
    curves = []
    for column in data.values.T:
        known = np.sort(column[~np.isnan(column)])
        knots = np.unique(known) if len(known) else np.zeros(1)
        heights = knots
        if len(knots) > 2:
            common = np.unique(np.quantile(known, _QUANTILES, method="nearest"))
            knots = common if len(common) > 1 else knots[[0, -1]]
            heights = ndtri((np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")) / (2 * len(known)))
        curves.append((knots, heights))
    return curves


def _heights(curves: list[tuple[Floats, Floats]], values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan, CurvePredictor.of(curves).contributions(values))


def _through(curves: list[tuple[Floats, Floats]], data: Observed) -> Observed:
    return replace(data, values=_heights(curves, data.values))
