"""The forest paper's choice of features and of the forest's shape, made on training patients alone."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from imblearn.over_sampling import ADASYN
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist

from theramark.arrays import Bools, Floats, Ints, derive_seed
from theramark.classifiers.shallow import DEPTHS, Split
from theramark.validation.loop import stratified_folds

SEARCH_TREES = 100
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Screening:
    """By feature: the mean test AUC of a forest on it alone and with TMB (NaN without TMB), and its cluster."""

    alone: Floats
    with_tmb: Floats
    cluster: Ints

    def chosen(self, least_auc: float) -> Ints:
        """The paper's five rules. If no feature passes them, the best one stands in."""
        paired = np.nan_to_num(self.with_tmb)
        chosen = set()
        for cluster in np.unique(self.cluster):
            members = np.flatnonzero(self.cluster == cluster).tolist()
            chosen.add(max(members, key=lambda each: (self.alone[each], paired[each])))
            chosen.add(max(members, key=lambda each: (paired[each], self.alone[each])))
        return np.array(sorted(each for each in chosen if self.alone[each] > least_auc) or [int(self.alone.argmax())])


def oversampled(values: Floats, response: Floats, seed: int) -> tuple[Floats, Floats]:
    """Add synthetic patients of the smaller class by ADASYN, with distances in standard deviations."""
    neighbours = min(_NEIGHBOURS, int(min(response.sum(), len(response) - response.sum())) - 1)
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    # ADASYN refuses a class of one, classes that are already even, and classes that never meet. None needs it.
    with contextlib.suppress(ValueError, RuntimeError):
        rows, classes = ADASYN(n_neighbors=neighbours, random_state=seed).fit_resample(values / spread, response)
        # Rounding must not part the synthetic patients from the real ones in a feature that they share.
        synthetic = (rows[len(values) :] * spread).astype(np.float32)
        return np.vstack([values, synthetic]), classes
    return values, response


def screening_tests(response: Floats, splits: int, seed: int) -> list[Bools]:
    """Each split tests on a stratified third of the patients."""
    return [stratified_folds(response, 3, derive_seed(seed, "screening", split)) == 0 for split in range(splits)]


def tuning_tests(response: Floats, seed: int) -> list[Bools]:
    """The paper's two halves."""
    half = stratified_folds(response, 2, derive_seed(seed, "tuning"))
    return [half == 0, half == 1]


def make_splits(values: Floats, response: Floats, tests: Sequence[Bools], oversample: bool, seed: int) -> list[Split]:
    """Only the training side of a split is oversampled."""
    splits = []
    for number, test in enumerate(tests):
        own_seed = derive_seed(seed, "split", number)
        training = values[~test], response[~test]
        training = oversampled(*training, own_seed) if oversample else training
        splits.append(Split.of(*training, values[test], response[test], SEARCH_TREES, own_seed))
    return splits


def screen(values: Floats, splits: Sequence[Split], tmb: int | None, clusters: int, seed: int) -> Screening:
    """`tmb` is TMB's column. A feature's AUC is its mean over the splits, at the better depth."""

    def best(columns: set[int]) -> float:
        return float(np.mean([split.aucs(np.array(sorted(columns)), 1, seed) for split in splits], axis=0).max())

    features = range(values.shape[1])
    return Screening(
        alone=np.array([best({feature}) for feature in features]),
        with_tmb=np.array([np.nan if tmb is None else best({feature, tmb}) for feature in features]),
        cluster=_clusters(values, clusters),
    )


def max_features_grid(features: int) -> list[int]:
    return sorted({1, math.isqrt(features), max(1, features // 2), features})


def tune(splits: Sequence[Split], features: int, seed: int) -> dict[tuple[int, int], float]:
    """The mean test AUC for each depth and `max_features`, the simplest first."""
    grid = max_features_grid(features)
    aucs = np.mean([[split.aucs(np.arange(features), tried, seed) for tried in grid] for split in splits], axis=0)
    return {(depth, tried): float(aucs[row, depth - 1]) for depth in DEPTHS for row, tried in enumerate(grid)}


def _clusters(values: Floats, count: int) -> Ints:
    """Average linkage on 1 − |Pearson's r|, since a tree makes the same use of a feature and its opposite."""
    if values.shape[1] <= count:
        return np.arange(values.shape[1])
    distance = 1 - np.abs(np.nan_to_num(1 - pdist(values.T, "correlation")))
    cluster: Ints = cut_tree(linkage(np.maximum(distance, 0), "average"), count).ravel()
    return cluster
