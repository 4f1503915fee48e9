"""Random forests of depth 1 and 2, grown and applied in one compiled pass, for screening and tuning.

These need thousands of small forests, and scikit-learn spends far longer on setting up such a tree than on
growing it. A depth-1 tree is the top of a depth-2 tree, so one pass gives both.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from theramark.arrays import Bools, Floats, Ints
from theramark.stats.roc import auc

DEPTHS = (1, 2)
_NO_SPLIT = -1


def bootstrap_counts(patients: int, trees: int, seed: int) -> Floats:
    """Shape (trees, patients): how often each tree drew each patient."""
    drawn = np.random.default_rng(seed).integers(patients, size=(trees, patients))
    return np.array([np.bincount(each, minlength=patients) for each in drawn], dtype=float)


@dataclass(frozen=True)
class Split:
    """Training and test patients, each matrix (features, patients). All forests share the bootstrap `counts`."""

    training: Floats
    order: Ints
    response: Floats
    counts: Floats
    test: Floats
    test_response: Floats

    @classmethod
    def of(
        cls, training: Floats, response: Floats, test: Floats, test_response: Floats, trees: int, seed: int
    ) -> "Split":
        """`training` and `test` have shape (patients, features), with no missing value."""
        counts = bootstrap_counts(len(response), trees, seed)
        by_feature, test_by_feature = (np.ascontiguousarray(each.T, dtype=np.float32) for each in (training, test))
        order = np.argsort(by_feature, axis=1, kind="stable")
        return cls(by_feature, order, response.astype(float), counts, test_by_feature, test_response)

    def probabilities(self, columns: Ints, max_features: int, seed: int) -> Floats:
        """Shape (depths, test patients), from a forest on `columns` that tries `max_features` at each node."""
        found: Floats = _forest(
            self.training, self.order, self.response, self.counts, self.test, columns.copy(), max_features, seed
        )
        return found

    def aucs(self, columns: Ints, max_features: int, seed: int) -> list[float]:
        return [auc(self.test_response, each) for each in self.probabilities(columns, max_features, seed)]


@njit(cache=True)
def _forest(
    training: Floats,
    order: Ints,
    response: Floats,
    counts: Floats,
    test: Floats,
    columns: Ints,
    max_features: int,
    seed: int,
) -> Floats:
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    sums = np.zeros((len(DEPTHS), test.shape[1]))
    weights = np.empty(len(response))
    reached = np.empty(test.shape[1], dtype=np.bool_)
    for drawn in counts:
        feature, threshold, below, above = _split(training, order, response, drawn, columns, max_features)
        reached[:] = True
        _add(sums[0], reached, test, feature, threshold, below, above)
        if feature == _NO_SPLIT:
            _add(sums[1], reached, test, feature, threshold, below, above)
            continue
        for side in (False, True):
            for patient in range(len(weights)):
                weights[patient] = drawn[patient] * ((training[feature, patient] > threshold) == side)
            for patient in range(len(reached)):
                reached[patient] = (test[feature, patient] > threshold) == side
            _add(sums[1], reached, test, *_split(training, order, response, weights, columns, max_features))
    return sums / len(counts)


@njit(cache=True)
def _add(
    sums: Floats, reached: Bools, test: Floats, feature: int, threshold: float, below: float, above: float
) -> None:
    values = test[max(feature, 0)]
    for patient in range(len(sums)):
        sums[patient] += reached[patient] * (above if values[patient] > threshold else below)


@njit(cache=True, error_model="numpy")
def _split(
    training: Floats, order: Ints, response: Floats, weights: Floats, columns: Ints, max_features: int
) -> tuple[int, float, float, float]:
    """The Gini split of the weighted patients: feature, threshold, and the response rate on each side.

    As in scikit-learn, features are drawn until `max_features` have been tried and one of them varies.
    """
    total = responders = 0.0
    for patient in range(len(weights)):
        total += weights[patient]
        responders += weights[patient] * response[patient]
    best, best_purity = (_NO_SPLIT, 0.0, responders / total, responders / total), -1.0
    if responders == 0 or responders == total:
        return best
    for tried in range(len(columns)):
        if tried >= max_features and best[0] != _NO_SPLIT:
            break
        pick = np.random.randint(tried, len(columns))  # noqa: NPY002
        columns[tried], columns[pick] = columns[pick], columns[tried]
        values, previous = training[columns[tried]], np.inf
        left = left_responders = 0.0
        for patient in order[columns[tried]]:
            if weights[patient] == 0:
                continue
            if values[patient] > previous:
                below, above = left_responders / left, (responders - left_responders) / (total - left)
                purity = below * left_responders + above * (responders - left_responders)
                if purity > best_purity:
                    best, best_purity = (columns[tried], (previous + values[patient]) / 2, below, above), purity
            previous = values[patient]
            left += weights[patient]
            left_responders += weights[patient] * response[patient]
    return best
