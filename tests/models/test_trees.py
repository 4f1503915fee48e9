import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from tests.support import reloaded

from theramark.models.blend import BlendPredictor
from theramark.models.linear import LinearPredictor
from theramark.models.trees import TreePredictor
from theramark.trees import Trees


def data(missing=0.0):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 6)).round(1)
    outcome = values[:, 0] + values[:, 1] * values[:, 2] + rng.normal(size=400) > 0
    values[rng.random(values.shape) < missing] = np.nan
    return values, outcome


@pytest.mark.parametrize("missing_in_training", [0.0, 0.1])
def test_a_frozen_forest_equals_scikit_learn(missing_in_training):
    values, outcome = data(missing_in_training)
    forest = RandomForestClassifier(20, random_state=0).fit(values[:200], outcome[:200])
    frozen = reloaded(TreePredictor.of_forest(forest.estimators_))
    # Halfway values land on thresholds, where single precision decides the side.
    new = data(0.1)[0] + 0.05
    np.testing.assert_allclose(frozen.score(new), forest.predict_proba(new)[:, 1], atol=1e-12)
    np.testing.assert_array_equal(frozen.trees.leaves(new) - frozen.trees.roots, forest.apply(new))
    assert frozen.score(new[300:301])[0] == frozen.score(new)[300]


def test_rare_and_common_columns_give_the_same_bits_in_any_batch():
    rng = np.random.default_rng(1)
    values = np.hstack([rng.random((2500, 30)) < 0.04, rng.normal(size=(2500, 2))])
    values[rng.random(values.shape) < 0.01] = np.nan
    forest = RandomForestClassifier(10, random_state=0).fit(values[:300], rng.random(300) < 0.4)
    frozen = TreePredictor.of_forest(forest.estimators_)
    np.testing.assert_array_equal(frozen.trees.leaves(values) - frozen.trees.roots, forest.apply(values))
    score, effects = frozen.explained(values)
    np.testing.assert_array_equal(score, frozen.score(values))
    np.testing.assert_allclose(effects.sum(axis=1) + frozen.trees.value[frozen.trees.roots].sum(), score, atol=1e-12)
    for rows in (slice(0, 1), slice(2040, 2060), slice(2499, 2500), slice(0, 0)):
        np.testing.assert_array_equal(frozen.score(values[rows]), score[rows])
        np.testing.assert_array_equal(frozen.contributions(values[rows]), effects[rows])


def test_boosting_contributions_add_up_and_spare_unused_features():
    values, outcome = data()
    values[:, 5] = 0
    boosted = GradientBoostingRegressor(n_estimators=15, loss="huber", init="zero").fit(values, outcome)
    trees = Trees.of(boosted.estimators_[:, 0], scale=boosted.learning_rate)
    _, effects = trees.explained(values)
    np.testing.assert_allclose(effects.sum(axis=1) + trees.value[trees.roots].sum(), boosted.predict(values))
    np.testing.assert_allclose(effects.sum(axis=1).mean(), 0, atol=1e-12)
    assert not effects[:, 5].any()
    assert np.abs(effects).mean(axis=0).argmax() == 0


@pytest.mark.parametrize(("field", "wrong"), [("children", 0), ("children", 10**6), ("feature", 6), ("roots", -1)])
def test_trees_that_point_outside_their_arrays_are_refused(field, wrong):
    fields = dict(Trees.of(RandomForestClassifier(2, random_state=0).fit(*data()).estimators_))
    fields[field][0] = wrong
    with pytest.raises(ValidationError, match="outside"):
        Trees(**fields)


def test_a_blend_gives_each_member_its_own_columns():
    first = LinearPredictor(weights=np.array([1.0, 2.0]), offsets=np.zeros(2), intercept=1)
    second = LinearPredictor(weights=np.array([10.0]), offsets=np.zeros(1), intercept=0)
    blend = BlendPredictor(
        members=[first, second], weights=[0.5, 2], intercept=3, columns=[np.array([2, 0]), np.array([0])]
    )
    blend = reloaded(blend)
    values = np.array([[1.0, 5.0, 4.0]])
    assert blend.score(values).tolist() == [26.5]
    assert blend.contributions(values).tolist() == [[21, 0, 2]]
    assert blend.holds_patient_rows is False
