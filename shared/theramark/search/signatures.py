"""From the fittest individuals to signatures, and from a signature to its naive Bayes model."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from theramark.arrays import Array, Bools, Floats
from theramark.models.linear import LinearPredictor
from theramark.search.breeding import unpack

_UNPACKED_AT_ONCE = 10_000


def characteristic_sets(masks: Array, features: int, clusters: int, seed: int) -> Bools:
    """Cluster the individuals by k-means, largest cluster first, and keep the features in over half of each.

    There are fewer sets than `clusters` only if there are fewer distinct individuals.
    """
    blocks = np.array_split(masks, -(-len(masks) // _UNPACKED_AT_ONCE))
    chosen = sparse.vstack([sparse.csr_array(unpack(block, features)) for block in blocks]).astype(np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        cluster = KMeans(min(clusters, len(masks)), n_init=1, random_state=seed).fit_predict(chosen)
    sizes = np.bincount(cluster)
    largest_first = [each for each in np.argsort(-sizes, kind="stable") if sizes[each]]
    return np.array([chosen[cluster == each].sum(axis=0) > sizes[each] / 2 for each in largest_first])


def naive_bayes(values: Floats, responded: Bools) -> LinearPredictor:
    """Bernoulli naive Bayes with Laplace smoothing, as its log odds of response.

    A feature's weight is its contribution in the paper. Its rates count only the patients profiled for it.
    """
    resisting, responding = (
        ((values[rows] == 1).sum(axis=0) + 1) / ((~np.isnan(values[rows])).sum(axis=0) + 2)
        for rows in (~responded, responded)
    )
    absent = np.log1p(-responding) - np.log1p(-resisting)
    prior = float(np.log(responded.sum() / (~responded).sum()))
    return LinearPredictor(weights=np.log(responding / resisting) - absent, offsets=absent, intercept=prior)
