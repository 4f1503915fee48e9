"""A score as a calibrated probability of response, and a class."""

import numpy as np

from theramark.arrays import Array, Floats
from theramark.models.pipeline import Output

RESPONDER, NON_RESPONDER = "responder", "non_responder"


class ResponseOutput(Output):
    """The log odds of response are `intercept + slope × score`. A score from `threshold` up is called a responder."""

    kind = "models.response"
    column = "probability"
    evaluator = "theramark.validation.evaluate:evaluate_response"
    intercept: float
    slope: float
    threshold: float

    def probability(self, score: Floats) -> Floats:
        probability: Floats = np.exp(-np.logaddexp(0, -(self.intercept + self.slope * score)))
        return probability

    def columns(self, score: Floats, values: Floats) -> dict[str, Array]:
        called = np.where(score >= self.threshold, RESPONDER, NON_RESPONDER).astype(object)
        return {"probability": self.probability(score), "predicted_class": called}
