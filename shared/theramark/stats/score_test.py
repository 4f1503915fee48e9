"""The score test of arm × marker, for many permutations at once. Arrays have shape (..., patients)."""

import numpy as np

from theramark.arrays import Array, Floats, Ints


def gains(arms: Floats, strata: Ints, residuals: Floats) -> Floats:
    """Each patient's evidence of gaining more than the average patient: (arm − its stratum's mean) × residual.

    A positive residual is a better outcome than a model of equal benefit expects. `strata` are numbered from 0.
    """
    member = (strata[:, None] == np.unique(strata)).astype(np.float32)
    products = (arms - (arms @ member / member.sum(axis=0)) @ member.T) * residuals
    centred: Floats = (products - products.mean(axis=-1, keepdims=True)).astype(np.float32)
    return centred


def ordinal_ranks(scores: Floats) -> Floats:
    """From 0; ties fall in any order."""
    ranks = np.empty(scores.shape, np.float32)
    np.put_along_axis(ranks, np.argsort(scores, axis=-1), np.arange(scores.shape[-1], dtype=np.float32), axis=-1)
    return ranks


def interaction_z(marker: Array, gain: Floats) -> Floats:
    """Positive if patients with a high marker gain more, with a robust variance. A constant marker gives 0."""
    terms = (marker - marker.mean(axis=-1, keepdims=True, dtype=np.float32)) * gain
    z: Floats = terms.sum(axis=-1) / np.sqrt(np.maximum(np.einsum("...i,...i->...", terms, terms), 1e-30))
    return z
