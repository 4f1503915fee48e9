import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from tests.classifiers.cohorts import clinical_cohort, settings_for

from theramark.classifiers import screening
from theramark.classifiers.forest import ForestLearner, frozen_forest
from theramark.classifiers.shallow import DEPTHS, Split


def data(patients=400, features=5):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(patients, features))
    values[:, 1] = values[:, 1].round()
    return values, (values[:, 0] + values[:, 1] + 2 * rng.normal(size=patients) > 1).astype(float)


@pytest.mark.parametrize("columns", [[0], [1], [0, 1, 3]])
def test_the_kernel_grows_scikit_learns_trees_from_the_same_bootstrap(columns):
    values, response = data()
    split = Split.of(values[:300], response[:300], values[300:], response[300:], trees=4, seed=0)
    ours = split.probabilities(np.array(columns), len(columns), seed=0)
    for depth in DEPTHS:
        trees = [
            DecisionTreeClassifier(max_depth=depth).fit(values[:300, columns], response[:300], sample_weight=counts)
            for counts in split.counts
        ]
        expected = np.mean([tree.predict_proba(values[300:, columns])[:, 1] for tree in trees], axis=0)
        np.testing.assert_allclose(ours[depth - 1], expected)


def test_the_kernel_draws_features_as_scikit_learn_does():
    values, response = data(150)
    values[:, 4] = 0
    ours = Split.of(values, response, values, response, trees=4000, seed=0).probabilities(np.arange(5), 1, seed=0)
    forest = RandomForestClassifier(400, max_depth=2, max_features=1, random_state=0).fit(values, response)
    difference = np.abs(ours[1] - forest.predict_proba(values)[:, 1])
    assert difference.mean() < 0.012 < np.abs(ours[0] - forest.predict_proba(values)[:, 1]).mean()


@pytest.mark.parametrize(
    ("alone", "with_tmb", "cluster", "chosen"),
    [
        ([0.7, 0.6, 0.65], [0.7, 0.6, 0.6], [0, 0, 1], [0, 2]),  # the best of each cluster
        ([0.7, 0.7], [0.6, 0.65], [0, 0], [1]),  # a tie goes to the better with TMB
        ([0.7, 0.6], [0.6, 0.75], [0, 0], [0, 1]),  # one that adds to TMB comes too
        ([0.7, 0.57], [0.6, 0.75], [0, 0], [0]),  # but not if it is too weak alone
        ([0.7, 0.55], [0.7, 0.8], [0, 1], [0]),  # a weak cluster gives nothing
        ([0.7, 0.6], [np.nan, np.nan], [0, 0], [0]),  # no TMB
        ([0.5, 0.55], [0.6, 0.5], [0, 1], [1]),  # nothing passes
    ],
)
def test_the_selection_rules(alone, with_tmb, cluster, chosen):
    assert screening.Screening(*map(np.array, (alone, with_tmb, cluster))).chosen(0.575).tolist() == chosen


def test_screening_clusters_a_feature_with_its_opposite_and_finds_the_signal():
    values, response = data()
    values[:, 2] = -values[:, 0] + 0.01 * values[:, 2]
    splits = screening.make_splits(values, response, screening.screening_tests(response, 3, 0), True, 0)
    screened = screening.screen(values, splits, tmb=1, clusters=4, seed=0)
    assert screened.cluster[0] == screened.cluster[2]
    assert len(set(screened.cluster)) == 4
    assert screened.alone[:3].min() > 0.6 > screened.alone[3:].max()
    assert screened.with_tmb[0] > screened.alone[0]
    assert all(len(split.test_response) == 134 and len(split.response) > 300 for split in splits)


@pytest.mark.parametrize(("responders", "grows"), [(1, False), (2, True), (8, True), (20, False)])
def test_oversampling_copes_with_any_balance(responders, grows):
    values, response = data(40)[0], (np.arange(40) < responders).astype(float)
    rows, classes = screening.oversampled(values, response, 0)
    assert (len(rows) > 40) == grows
    assert (rows[:40] == values).all()
    assert (classes[40:] == 1).all()


def test_the_frozen_forest_equals_scikit_learn_on_filled_values():
    learner = ForestLearner(settings_for("forest", encodings=["tmb", "covariates"], features=["TMB", "albumin"]))
    inputs, forest, _ = learner.grow(clinical_cohort(), 0)
    new, medians = clinical_cohort(seed=1), inputs.filled()[1]
    values = inputs.encoder.transform(new).values
    assert np.isnan(values).any()
    expected = forest.predict_proba(np.where(np.isnan(values), medians, values))[:, 1]
    np.testing.assert_allclose(frozen_forest(forest, medians).score(values), expected, atol=1e-12)
    pipeline = learner.fit(clinical_cohort(), 0).pipeline
    (weight,), intercept = pipeline.predictor.weights, pipeline.predictor.intercept
    np.testing.assert_allclose((pipeline.score(new) - intercept) / weight, expected, atol=1e-9)
