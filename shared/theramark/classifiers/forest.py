"""The random forest of the exome paper: screen, choose, tune, oversample and fit."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from theramark.arrays import Floats
from theramark.classifiers import screening
from theramark.classifiers.inputs import Inputs, Role
from theramark.classifiers.settings import ClassifySettings
from theramark.cohort import Cohort
from theramark.models.trees import TreePredictor
from theramark.validation.learner import Fit, Learner


@dataclass(frozen=True)
class ForestChoices:
    """`screening` describes the `candidates`, and is None for a user's own list. `grid` is by depth and features."""

    candidates: list[str]
    screening: screening.Screening | None
    correlation_with_tmb: Floats | None
    grid: dict[tuple[int, int], float]
    depth: int
    max_features: int
    synthetic_patients: int


@dataclass(frozen=True)
class ForestLearner(Learner):
    stage = "Screening features and growing forests"
    settings: ClassifySettings

    def fit(self, training: Cohort, seed: int) -> Fit:
        inputs, forest, choices = self.grow(training, seed)
        return Fit(inputs.pipeline(inputs.standardised(frozen_forest(forest, inputs.filled()[1]))), choices)

    def grow(self, training: Cohort, seed: int) -> tuple[Inputs, RandomForestClassifier, ForestChoices]:
        """The chosen features, and scikit-learn's forest on their filled values."""
        settings, response = self.settings, training.columns["response"]
        inputs = Inputs.of(training, settings, seed).usable(settings)
        candidates, screened, correlation = inputs.names, None, None
        if not settings.features:
            screened, correlation = self._screen(inputs, response, seed)
            inputs = inputs.select(screened.chosen(settings.least_auc))
        values = inputs.filled()[0]
        halves = screening.tuning_tests(response, seed)
        splits = screening.make_splits(values, response, halves, settings.oversample, seed)
        grid = screening.tune(splits, values.shape[1], seed)
        depth, max_features = max(grid, key=grid.__getitem__)
        if settings.oversample:
            values, response = screening.oversampled(values, response, seed)
        forest = RandomForestClassifier(settings.trees, max_depth=depth, max_features=max_features, random_state=seed)
        choices = ForestChoices(
            candidates, screened, correlation, grid, depth, max_features, len(response) - len(training)
        )
        return inputs, forest.fit(values, response), choices

    def _screen(self, inputs: Inputs, response: Floats, seed: int) -> tuple[screening.Screening, Floats | None]:
        values = inputs.filled()[0]
        tests = screening.screening_tests(response, self.settings.screening_splits, seed)
        splits = screening.make_splits(values, response, tests, self.settings.oversample, seed)
        tmb = next(iter(np.flatnonzero(inputs.roles == Role.TMB).tolist()), None)
        correlation = None if tmb is None else np.atleast_2d(np.corrcoef(values.T))[tmb]
        return screening.screen(values, splits, tmb, self.settings.clusters, seed), correlation


def frozen_forest(forest: RandomForestClassifier, medians: Floats) -> TreePredictor:
    """The forest's probability of response. A missing value takes the path of its feature's median, as in training."""
    return TreePredictor(trees=TreePredictor.of_forest(forest.estimators_).trees.with_missing_as(medians))
