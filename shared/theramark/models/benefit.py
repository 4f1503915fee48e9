"""A score of benefit from the treated arm, and a class."""

import numpy as np

from theramark.arrays import Array, Floats
from theramark.models.pipeline import Output
from theramark.models.response import NON_RESPONDER, RESPONDER


class BenefitOutput(Output):
    """`benefit` is the score: higher gains more. Above `threshold`, the trial's median, is called a responder."""

    kind = "models.benefit"
    column = "benefit"
    evaluator = "theramark.responders.evaluate:evaluate_benefit"
    threshold: float

    def columns(self, score: Floats, values: Floats) -> dict[str, Array]:
        called = np.where(score > self.threshold, RESPONDER, NON_RESPONDER).astype(object)
        return {"benefit": score.copy(), "predicted_class": called}
