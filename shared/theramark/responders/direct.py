"""The direct learner of benefit: a Bayesian average of small linear models of each patient's gain.

Its features are the leading components of expression, and two measures of how typical a tumour is. One model
says that a single feature matters, another that the first few components all do; the data weigh them.
"""

from functools import cache

import numpy as np
from scipy.linalg import eigh

from theramark.arrays import Floats

TYPICALITY = ("membership of a tight core", "distance to neighbours")
# Typicality is judged in more components than the learner uses singly, since each adds precision to it.
_TYPICALITY_COMPONENTS = 20
_NEIGHBOUR_SHARE = 0.1
# The prior variance of an interaction's z: the learner looks for effects that a trial of this size can show.
_SIGNAL = 16.0
_LEADING_SETS = (3, 5, 10, 20, 30)
_DRAWS_AT_ONCE = 16


def expression_features(distances: Floats, components: int) -> Floats:
    """Shape (patients, features), standardised: the principal components, then `TYPICALITY`. No outcome is used."""
    squared = np.square(distances, dtype=float)
    squared -= squared.mean(axis=0)
    squared -= squared.mean(axis=1, keepdims=True)
    patients, wanted = len(squared), min(max(components, _TYPICALITY_COMPONENTS), len(squared) - 1)
    variances, axes = eigh(-squared / 2, subset_by_index=(patients - wanted, patients - 1))
    axes = axes[:, variances > 1e-6 * variances[-1]][:, ::-1] * np.sqrt(patients)
    norms = np.square(axes).sum(axis=1)
    apart = np.sort(np.maximum(norms[:, None] + norms - 2 * axes @ axes.T, 0), axis=1)
    nearby = apart[:, 1 : 2 + int(_NEIGHBOUR_SHARE * patients)].mean(axis=1)
    features = np.column_stack([axes[:, :components], _core_membership(np.log(norms + 1e-9)), np.log(nearby + 1e-9)])
    # An outlying tumour must not decide a slope by itself.
    return _standard(np.clip(_standard(features), -3, 3)).astype(np.float32)


def _core_membership(log_distance: Floats) -> Floats:
    """The chance of being in the nearer of two normal groups, by distance from the centre."""
    from sklearn.mixture import GaussianMixture

    column = log_distance[:, None]
    start = np.quantile(column, [0.25, 0.75], axis=0)
    mixture = GaussianMixture(2, covariance_type="tied", means_init=start, max_iter=1000, random_state=0)
    membership: Floats = mixture.fit(column).predict_proba(column)[:, 0]
    return membership


def direct_score(features: Floats, gain: Floats, newcomer: Floats) -> float:
    """Learn from patients' `gain`, and score another: about the log hazard ratio gained beyond the average."""
    error = np.linalg.norm(gain)
    return float(newcomer @ _shrunk((gain @ features / error)[:, None])[:, 0] / error)


def held_out_direct_scores(features: Floats, gain: Floats) -> Floats:
    """For each row of centred `gain`, shape (draws, patients), every patient's score as learned from the others."""
    patients, scores = len(features), np.empty_like(gain)
    across = np.ascontiguousarray((features - features.mean(axis=0)).T)[:, None, :]
    for start in range(0, len(gain), _DRAWS_AT_ONCE):
        rows = slice(start, start + _DRAWS_AT_ONCE)
        error = np.linalg.norm(gain[rows], axis=1, keepdims=True)
        own = across * (gain[rows] / error)
        z = own.sum(axis=2, keepdims=True) - own * np.float32(patients / (patients - 1))
        scores[rows] = (across * _shrunk(z.reshape(len(z), -1)).reshape(z.shape)).sum(axis=0) / error
    return scores


def _shrunk(z: Floats) -> Floats:
    """The posterior mean of each feature's z. Shape (features, cases)."""
    kept, log_prior = _models(len(z))
    weights = (kept / 2) @ np.square(z) + log_prior[:, None]
    weights -= weights.max(axis=0)
    # The floor keeps subnormal numbers, which are slow, out of the products.
    np.exp(np.maximum(weights, -50, out=weights), out=weights)
    shrunk: Floats = z * (kept.T @ weights) / weights.sum(axis=0)
    return shrunk


@cache
def _models(features: int) -> tuple[Floats, Floats]:
    """The share of each z that each model keeps, and its log prior with its marginal likelihood's constant.

    Single components, sets of leading components and single measures of typicality have a third of the prior each.
    """
    components, single = features - len(TYPICALITY), np.eye(features)
    sizes = sorted({min(size, components) for size in _LEADING_SETS})
    leading = np.array([(np.arange(features) < size) / size for size in sizes])
    families = (single[:components], leading, single[components:])
    variance = _SIGNAL * np.vstack(families)
    log_prior = np.concatenate([np.full(len(family), -np.log(len(family))) for family in families])
    log_prior -= np.log1p(variance).sum(axis=1) / 2
    return (variance / (1 + variance)).astype(np.float32), log_prior.astype(np.float32)


def _standard(values: Floats) -> Floats:
    standard: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    return standard
