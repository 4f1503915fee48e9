"""Arms that were not randomised: are there patients of each kind in both?"""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import Floats, Ints, derive_seed
from theramark.responders.trial import Trial
from theramark.stats.roc import auc

# Past this, a large share of patients have hardly anyone like them in the other arm.
MOST_SEPARABLE = 0.8
_TREES, _GENES, _STRATA = 300, 2000, 5


@dataclass(frozen=True)
class Overlap:
    """`propensity` is each patient's out-of-bag chance of being treated, and `auc` how well it tells the arms."""

    propensity: Floats
    auc: float

    @property
    def enough(self) -> bool:
        return self.auc <= MOST_SEPARABLE

    @property
    def strata(self) -> Ints:
        """Fifths of the propensity."""
        return np.searchsorted(np.quantile(self.propensity, np.arange(1, _STRATA) / _STRATA), self.propensity)


def check_overlap(trial: Trial, values: Floats, features: Floats, seed: int) -> Overlap:
    """Forests predict the arm from genes, and from a few summaries that genes would swamp. The better one counts."""
    from sklearn.ensemble import RandomForestClassifier

    genes = values[:, np.argsort(-values.var(axis=0), kind="stable")[:_GENES]]
    found = []
    for inputs in (genes, features):
        forest = RandomForestClassifier(_TREES, min_samples_leaf=5, oob_score=True)
        forest.set_params(random_state=derive_seed(seed, "overlap"))
        propensity = forest.fit(np.hstack([inputs, trial.covariates]), trial.treated).oob_decision_function_[:, 1]
        found.append(Overlap(propensity, auc(trial.treated, propensity)))
    return max(found, key=lambda overlap: overlap.auc)
