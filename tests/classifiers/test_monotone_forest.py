"""The compiled forest, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from theramark.classifiers.monotone_forest import grow_forest
from theramark.classifiers.shallow import bootstrap_counts


def data(patients):
    """A number whose effect turns, a count, a gene, noise and a constant."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(patients, 5))
    values[:, 1], values[:, 2], values[:, 4] = values[:, 1].round(), values[:, 2] > 0.5, 0
    effect = 2 * np.sin(2 * values[:, 0]) - values[:, 1] + values[:, 2]
    return values, (effect + 3 * rng.normal(size=patients) > 1).astype(float)


@pytest.mark.parametrize("directions", [[0, 0, 0, 0, 0], [1, 0, 0, 0, 0], [1, -1, 1, 0, 1], [-1, 1, 0, -1, 0]])
def test_it_grows_scikit_learns_trees_from_the_same_bootstrap(directions):
    values, response = data(2000)
    counts = bootstrap_counts(1500, 5, seed=0)
    ours = grow_forest(values[:1500], response[:1500], counts, np.array(directions), 40, 5, seed=0)
    peer = DecisionTreeClassifier(min_samples_leaf=40, monotonic_cst=directions, random_state=0)
    expected = [peer.fit(values[:1500], response[:1500], each).predict_proba(values)[:, 1] for each in counts]
    np.testing.assert_allclose(ours.total(values), np.mean(expected, axis=0), atol=1e-12)


def test_it_draws_features_as_scikit_learn_does():
    values, response = data(150)
    counts, directions = bootstrap_counts(150, 4000, seed=0), np.array([1, 0, 0, 0, 0])
    peer = RandomForestClassifier(1500, min_samples_leaf=5, max_features=1, monotonic_cst=directions, random_state=0)
    expected = peer.fit(values, response).predict_proba(values)[:, 1]
    same, other = (grow_forest(values, response, counts, directions, 5, tried, 0).total(values) for tried in (1, 2))
    assert np.abs(same - expected).mean() < 0.01 < np.abs(other - expected).mean()


@pytest.mark.parametrize("patients", [2, 9, 10, 11])
def test_a_split_needs_two_full_leaves(patients):
    values, response = np.arange(patients)[:, None], (np.arange(patients) >= patients // 2).astype(float)
    trees = grow_forest(values, response, np.ones((1, patients)), np.array([1]), 5, 1, seed=0)
    np.testing.assert_allclose(trees.total(values), response if patients >= 10 else response.mean())
