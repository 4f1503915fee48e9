"""`auto`: a Bayesian additive model, blended with a forest as far as the training patients bear it out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, softmax

from theramark.arrays import Floats, Ints
from theramark.classifiers.additive import fit_additive
from theramark.classifiers.inputs import Inputs, Role
from theramark.classifiers.monotone_forest import grow_forest
from theramark.classifiers.settings import ClassifySettings
from theramark.classifiers.shallow import bootstrap_counts
from theramark.cohort import Cohort
from theramark.models.blend import BlendPredictor
from theramark.models.trees import TreePredictor
from theramark.validation.learner import Fit, Learner

TREES, FOREST_GENES = 200, 10
# The forest's share of the blend is one of these, with a beta(2, 3) prior.
_SHARES = np.linspace(0.05, 0.95, 19)
_LOG_PRIOR = np.log(_SHARES * (1 - _SHARES) ** 2)


@dataclass(frozen=True)
class AutoLearner(Learner):
    """The score is on the scale of log odds. A fit's `details` is the forest's share."""

    stage = "Fitting the blend"
    settings: ClassifySettings

    def fit(self, training: Cohort, seed: int) -> Fit:
        inputs = Inputs.of(training, self.settings, seed).usable(self.settings)
        response = training.columns["response"]
        directions = self._directions(inputs)
        additive, left_out = fit_additive(inputs, response, directions)

        columns = _forest_columns(inputs)
        values, medians = (each[..., columns] for each in inputs.filled())
        counts = bootstrap_counts(len(response), TREES, seed)
        least_leaf, max_features = max(5, len(response) // 100), max(1, len(columns) // 4)
        trees = grow_forest(values, response, counts, directions[columns], least_leaf, max_features, seed)
        # A forest's probabilities become log odds by the tangent at the response rate, so that it stays a sum.
        rate = response.mean()
        slope = 1 / (rate * (1 - rate))
        intercept = logit(rate) - slope * rate
        out_of_bag = TREES * trees.value[trees.leaves(values)].mean(axis=1, where=counts.T == 0)
        share = _forest_share(left_out, intercept + slope * out_of_bag, response)
        blend = BlendPredictor(
            members=[additive, TreePredictor(trees=trees.with_missing_as(medians))],
            weights=[1 - share, share * slope],
            intercept=share * intercept,
            columns=[np.arange(len(directions)), columns],
        )
        return Fit(inputs.pipeline(blend), share)

    def _directions(self, inputs: Inputs) -> Ints:
        rises = inputs.named(self.settings.increasing) | (inputs.roles == Role.TMB)
        return np.where(inputs.named(self.settings.decreasing), -1, rises.astype(int))


def _forest_columns(inputs: Inputs) -> Ints:
    """Hundreds of noisy features would drown the rest, so the forest gets only the most variable of them.

    Choosing them by outcome would flatter its out-of-bag scores, and so its share.
    """
    return inputs.with_leading(np.nanvar(inputs.values, axis=0), FOREST_GENES)


def _forest_share(additive: Floats, forest: Floats, response: Floats) -> float:
    """The posterior mean, from each half's log odds for patients that it left out."""
    blends = np.outer(1 - _SHARES, additive) + np.outer(_SHARES, forest)
    log_likelihood = blends @ response - np.logaddexp(0, blends).sum(axis=1)
    return float(softmax(_LOG_PRIOR + log_likelihood) @ _SHARES)
