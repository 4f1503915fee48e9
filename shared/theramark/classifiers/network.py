"""The deep network of the lung adenocarcinoma paper, with its genes chosen inside the training fold."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import Floats, derive_seed
from theramark.classifiers.descent import Schedule, descend
from theramark.classifiers.inputs import Inputs, Role
from theramark.classifiers.settings import ClassifySettings
from theramark.cohort import Cohort
from theramark.errors import NotEstimableError
from theramark.models.curves import CurvePredictor
from theramark.models.network import NetworkPredictor
from theramark.validation.learner import Fit, Learner
from theramark.validation.loop import stratified_folds

SCHEDULES = {
    "paper": Schedule(adam=False, learning_rate=1e-4, epochs=3000, prior_precision=0),
    "tuned": Schedule(adam=True, learning_rate=1e-3, epochs=10, prior_precision=2),
}
_CURVE_POINTS = 50


@dataclass(frozen=True)
class NetworkLearner(Learner):
    stage = "Training networks"
    settings: ClassifySettings

    @property
    def schedule(self) -> Schedule:
        given = self.settings.model_dump(include=set(Schedule._fields), exclude_none=True)
        return SCHEDULES[self.settings.schedule]._replace(**given)

    def fit(self, training: Cohort, seed: int) -> Fit:
        inputs = self.chosen_inputs(training, seed)
        ((_, network),) = self.trained(inputs, training.columns["response"], seed)
        return Fit(inputs.pipeline(inputs.standardised(network)))

    def chosen_inputs(self, training: Cohort, seed: int) -> Inputs:
        """A first network sees the commonest genes. Those that move its score most go on."""
        inputs, count = Inputs.of(training, self.settings, seed).usable(self.settings), self.settings.important_genes
        if self.settings.features or all((inputs.roles == role).sum() <= count for role in (Role.GENE, Role.PROFILE)):
            return inputs
        ((_, network),) = self.trained(inputs, training.columns["response"], derive_seed(seed, "choice"))
        return inputs.select(inputs.with_leading(inputs.pipeline(network).importance, count))

    def trained(
        self, inputs: Inputs, response: Floats, seed: int, snapshots: int = 1
    ) -> list[tuple[int, NetworkPredictor]]:
        scaling, networks = CurvePredictor.of(inputs.curves), []
        for epoch, layers in descend(inputs.scaled, response, self.schedule, seed, snapshots):
            if not all(np.isfinite(each).all() for each in layers):
                raise NotEstimableError("The network's training diverged. Lower the setting 'learning_rate'.")
            networks.append((epoch, NetworkPredictor(inputs=scaling, weights=layers[::2], biases=layers[1::2])))
        return networks

    def training_curves(self, cohort: Cohort, seed: int) -> list[dict[str, float]]:
        """Loss and accuracy by epoch, in a further run that keeps a fifth of the patients aside, as the paper did."""
        response = cohort.columns["response"]
        aside = stratified_folds(response, 5, derive_seed(seed, "curves")) == 0
        inputs = self.chosen_inputs(cohort.take(np.flatnonzero(~aside)), seed)
        values, points = inputs.encoder.transform(cohort).values, []
        for epoch, network in self.trained(inputs, response[~aside], seed, _CURVE_POINTS):
            margin = network.score(values) * (2 * response - 1)
            point: dict[str, float] = {"epoch": epoch}
            for name, rows in (("training", ~aside), ("validation", aside)):
                point[f"{name}_loss"] = float(np.logaddexp(0, -margin[rows]).mean())
                point[f"{name}_accuracy"] = float((margin[rows] > 0).mean())
            points.append(point)
        return points
