"""The dense network, served without TensorFlow."""

from functools import cached_property

import numpy as np
from numba import njit

from theramark.arrays import Floats
from theramark.models.curves import CurvePredictor
from theramark.models.pipeline import Predictor
from theramark.parts import Tensor


class NetworkPredictor(Predictor):
    """`inputs` scales each feature so that 0 is the training mean. Every layer but the last is rectified.

    The last layer has a unit for no response and one for response. The score is their difference: the log
    odds of the softmax.
    """

    kind = "models.network"
    inputs: CurvePredictor
    weights: list[Tensor]
    biases: list[Tensor]

    def score(self, values: Floats) -> Floats:
        logits = self._layers(self.inputs.contributions(values))[-1]
        score: Floats = logits[:, 1] - logits[:, 0]
        return score

    def contributions(self, values: Floats) -> Floats:
        """DeepLIFT's rescale rule. They add up to the score less that of a patient at every training mean."""
        scaled = self.inputs.contributions(values)
        slope = np.tile([-1.0, 1.0], (len(values), 1))
        hidden = zip(self._layers(scaled)[:-1], self._at_means[:-1], self._transposed[1:], strict=True)
        for sums, usual, transposed in reversed(list(hidden)):
            rise, run = np.maximum(sums, 0) - np.maximum(usual, 0), sums - usual
            slope = _product(slope, transposed) * np.divide(rise, run, out=np.zeros(run.shape), where=run != 0)
        effects: Floats = _product(slope, self._transposed[0]) * scaled
        return effects

    def _layers(self, scaled: Floats) -> list[Floats]:
        """Each layer's sums, before they are rectified."""
        layers: list[Floats] = []
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layers.append(_product(np.maximum(layers[-1], 0) if layers else scaled, weights) + biases)
        return layers

    @cached_property
    def _at_means(self) -> list[Floats]:
        return self._layers(np.zeros((1, len(self.weights[0]))))

    @cached_property
    def _transposed(self) -> list[Floats]:
        return [np.ascontiguousarray(weights.T) for weights in self.weights]


@njit(cache=True, nogil=True)
def _product(rows: Floats, weights: Floats) -> Floats:
    """A matrix product that, unlike BLAS's, gives a row the same bits whatever the batch."""
    if rows.shape[1] != weights.shape[0]:
        raise ValueError("the layers' sizes differ")
    result = np.zeros((rows.shape[0], weights.shape[1]))
    for row in range(rows.shape[0]):
        sums = result[row]
        for unit in range(weights.shape[0]):
            value, outgoing = rows[row, unit], weights[unit]
            if value != 0:
                for column in range(len(sums)):
                    sums[column] += value * outgoing[column]
    return result
