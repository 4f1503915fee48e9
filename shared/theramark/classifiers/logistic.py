"""Penalised logistic regression, its penalty chosen inside the training fold."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from theramark.arrays import Bools, Floats, derive_seed
from theramark.classifiers.inputs import Inputs
from theramark.classifiers.settings import ClassifySettings
from theramark.cohort import Cohort
from theramark.models.curves import CurvePredictor
from theramark.stats.calibration import brier_score
from theramark.validation.learner import Fit, Learner
from theramark.validation.loop import stratified_folds

# scikit-learn's C, the strongest penalty first.
INVERSE_PENALTIES = np.logspace(-2.5, 1, 8)
_INNER_FOLDS = 5


@dataclass(frozen=True)
class LogisticLearner(Learner):
    """A fit's `details` is the chosen C, and each feature's log odds ratio."""

    stage = "Fitting logistic models"
    settings: ClassifySettings

    def fit(self, training: Cohort, seed: int) -> Fit:
        inputs, fitted = self.regress(training, seed)
        slopes = fitted.coef_[0]
        curves = [(knots, slope * scaled) for slope, (knots, scaled) in zip(slopes, inputs.curves, strict=True)]
        predictor = inputs.standardised(CurvePredictor.of(curves, fitted.intercept_[0]))
        return Fit(inputs.pipeline(predictor), (float(fitted.C), slopes))

    def regress(self, training: Cohort, seed: int) -> tuple[Inputs, LogisticRegression]:
        """The features, and scikit-learn's model on their scaled values."""
        inputs, response = Inputs.of(training, self.settings, seed).usable(self.settings), training.columns["response"]
        folds = stratified_folds(response, _INNER_FOLDS, derive_seed(seed, "penalty"))
        held_out = np.empty((len(INVERSE_PENALTIES), len(response)))
        for fold in range(_INNER_FOLDS):
            held_out[:, folds == fold] = self._path(inputs.scaled, response, folds == fold, seed)
        best = np.argmin([brier_score(response, each) for each in held_out])
        return inputs, self._model(seed).set_params(C=INVERSE_PENALTIES[best]).fit(inputs.scaled, response)

    def _path(self, values: Floats, response: Floats, test: Bools, seed: int) -> list[Floats]:
        """The test patients' probabilities at each penalty, each fit starting from the last."""
        model, training = self._model(seed), (values[~test], response[~test])
        fits = (model.set_params(C=inverse).fit(*training) for inverse in INVERSE_PENALTIES)
        return [expit(values[test] @ fit.coef_[0] + fit.intercept_[0]) for fit in fits]

    def _model(self, seed: int) -> LogisticRegression:
        l1_ratio = self.settings.l1_ratio
        solver = {"solver": "saga", "tol": 1e-3, "random_state": seed} if l1_ratio else {}
        return LogisticRegression(l1_ratio=l1_ratio, warm_start=True, max_iter=5000, **solver)
