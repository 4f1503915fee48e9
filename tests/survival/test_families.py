"""Each family against scikit-survival: the frozen model exactly, and the tuning kernels rule for rule."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sksurv.ensemble import ExtraSurvivalTrees, GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from sksurv.tree import SurvivalTree
from tests.support import reloaded

from theramark.models.forest_curves import ForestOutput
from theramark.survival.boosting import Boosting
from theramark.survival.elastic_net import ElasticNet
from theramark.survival.family import Observed
from theramark.survival.forest_kernel import grow_forest
from theramark.survival.forests import Forest
from theramark.survival.svm import Svm

FAMILIES = [
    Forest((5, 10)),
    Forest((5, 10), compiled=True),
    Forest((5, 10), extra=True),
    Boosting((5, 10)),
    ElasticNet((0.5,)),
    Svm(),
]
FRAME = {"unit": "months", "follow_up": 99, "horizons": [], "cuts": [0, 1]}


def patients(count=90, seed=0, tied=True):
    random = np.random.default_rng(seed)
    values = np.hstack([random.normal(60, 9, (count, 2)), random.random((count, 6)) < 0.3])
    time = random.exponential(8, count) * np.exp(-(values[:, 0] - 60) / 12 - values[:, 2] + values[:, 3])
    return Observed(values, time.round() if tied else time, random.random(count) < 0.7, np.arange(8) >= 2)


TRAINING, NEW = patients(), patients(40, seed=1).values


@pytest.mark.parametrize("library", [RandomSurvivalForest, ExtraSurvivalTrees])
def test_a_frozen_forest_has_the_librarys_risks_and_curves(library):
    family, point = Forest((20,), extra=library is ExtraSurvivalTrees), {"n_estimators": 20, "max_features": 3}
    peer = library(**point, random_state=3).fit(TRAINING.values, TRAINING.outcome)
    risk = reloaded(family.fit(TRAINING, point, 3)).score(NEW)
    output = reloaded(ForestOutput(**family.own_curves(TRAINING, point, 3), **FRAME))
    assert risk == pytest.approx(peer.predict(NEW), abs=1e-9)
    curves = peer.predict_survival_function(NEW, return_array=True)
    assert output.survival_at(risk, NEW, peer.unique_times_) == pytest.approx(curves, abs=1e-9)
    assert len(output.drops) <= 20 * TRAINING.event.sum()


def test_frozen_boosting_has_the_librarys_risks():
    point = {"n_estimators": 30, "learning_rate": 0.5}
    peer = GradientBoostingSurvivalAnalysis(**point, random_state=3).fit(TRAINING.values, TRAINING.outcome)
    assert reloaded(Boosting().fit(TRAINING, point, 3)).score(NEW) == pytest.approx(peer.predict(NEW), abs=1e-9)


def test_the_elastic_net_has_the_librarys_risks_and_starts_where_its_path_does():
    family = ElasticNet((0.5,))
    (path,) = family.paths(TRAINING)
    scaled = TRAINING.scaled(TRAINING.values)
    peer = CoxnetSurvivalAnalysis(l1_ratio=0.5, alphas=[path[8]["alpha"]]).fit(scaled, TRAINING.outcome)
    risk = reloaded(family.fit(TRAINING, path[8], 0)).score(NEW)
    assert risk == pytest.approx(peer.predict(TRAINING.scaled(NEW)), abs=1e-9)
    assert family.score_path(TRAINING, NEW, path, 0)[8] == pytest.approx(risk, abs=5e-3)
    top = CoxnetSurvivalAnalysis(l1_ratio=0.5).fit(scaled, TRAINING.outcome).alphas_[0]
    assert path[0]["alpha"] ** 2 / path[1]["alpha"] == pytest.approx(top)


def magnified(objective, start, *, jac, hessp, **options):
    """The same minimum, sought until rounding hides it. Newton-CG otherwise stops at any curvature under 3 eps."""
    objective, jac, hessp = (lambda *at, of=of: 2.0**40 * of(*at) for of in (objective, jac, hessp))
    return minimize(objective, start, jac=jac, hessp=hessp, **options)


@pytest.mark.filterwarnings("ignore:.*due to precision loss")
@pytest.mark.parametrize("alpha", [2.0**-6, 4.0])
@pytest.mark.parametrize("objective", ["ranking", "regression"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_svm_has_the_librarys_risks_at_convergence(kernel, objective, alpha, monkeypatch):
    monkeypatch.setattr("sksurv.svm.survival_svm.minimize", magnified)
    data, ranking = patients(40, tied=False), objective == "ranking"
    library = FastSurvivalSVM if kernel == "linear" else FastKernelSurvivalSVM
    peer = library(alpha, rank_ratio=float(ranking), fit_intercept=not ranking, max_iter=1000, tol=1e-12)
    expected = peer.fit(data.scaled(data.values), data.outcome).predict(data.scaled(NEW))
    point = {"kernel": kernel, "objective": objective, "alpha": alpha}
    risk = reloaded(Svm().fit(data, point, 0)).score(NEW)
    assert risk == pytest.approx(expected if ranking else -np.log(expected), abs=1e-6)
    assert Svm().score_path(data, NEW, [point], 0)[0] == pytest.approx(risk, abs=1e-7)


@pytest.mark.parametrize("alpha", [2.0**-6, 2.0**6])
def test_the_kernel_svm_is_at_the_optimum_over_listed_pairs_with_tied_times(alpha):
    predictor = Svm().fit(TRAINING, {"kernel": "rbf", "objective": "ranking", "alpha": alpha}, 0)
    risk, time, event = predictor.score(TRAINING.values), TRAINING.time, TRAINING.event
    outlived = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    slack = outlived * np.maximum(0, 1 - (risk[:, None] - risk))
    assert predictor.weights == pytest.approx(
        alpha * (slack.sum(axis=1) - slack.sum(axis=0)), rel=1e-6, abs=1e-6 * alpha
    )


def test_a_kernel_contribution_is_the_change_from_a_central_value():
    predictor = Svm().fit(TRAINING, {"kernel": "rbf", "objective": "ranking", "alpha": 1.0}, 0)
    for column in (0, 3):
        unknown = np.where(np.arange(8) == column, np.nan, NEW)
        change = predictor.score(NEW) - predictor.score(unknown)
        assert predictor.contributions(NEW)[:, column] == pytest.approx(change, abs=1e-9)
    assert predictor.holds_patient_rows
    assert np.isfinite(predictor.contributions(NEW * 1e9)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_tuning_tree_is_the_librarys_tree(seed):
    data = patients(200, seed)
    data = data.take(np.argsort(data.time))
    step = np.searchsorted(np.unique(data.time[data.event]), data.time, side="right")
    columns = np.ascontiguousarray(data.filled(np.vstack([data.values, NEW])).T)
    risks, _ = grow_forest(columns, step, data.event, np.array([1]), np.array([1, 2, 4]), 8, 10, 0, False, 0)
    for risk, depth in zip(risks[0], (1, 2, 4), strict=True):
        peer = SurvivalTree(max_depth=depth, min_samples_leaf=10).fit(data.values, data.outcome)
        assert risk == pytest.approx(peer.predict(NEW))


@pytest.mark.parametrize(("seed", "tied"), [(0, True), (1, True), (2, False)])
def test_a_deep_compiled_tree_freezes_to_the_librarys_tree(seed, tied):
    data, shape = patients(250, seed, tied), {"max_depth": 25, "min_samples_leaf": 6, "max_features": 8}
    unsampled = Forest((1,), most_draws=0, compiled=True)
    frozen = reloaded(unsampled.fit(data, shape | {"n_estimators": 1}, 0))
    peer = SurvivalTree(**shape, low_memory=True, random_state=0).fit(data.values, data.outcome)
    assert len(frozen.trees.feature) == peer.tree_.node_count > 40
    assert frozen.score(data.values) == pytest.approx(peer.predict(data.values))
    assert frozen.trees.value[0] == pytest.approx(peer.predict(data.values).mean())


@pytest.mark.parametrize("seed", range(6))
def test_a_compiled_tree_weighs_its_bootstrap_as_the_library_does(seed):
    # With one feature, no two can tie. Numba draws as NumPy's legacy generator does.
    data, shape = patients(200, seed, tied=seed % 2), {"max_depth": 25, "min_samples_leaf": 5, "max_features": 1}
    data = Observed(data.values[:, :1], data.time, data.event, data.genomic[:1]).take(np.argsort(data.time))
    drawn = np.bincount(np.random.RandomState(seed).randint(200, size=200), minlength=200).astype(float)
    frozen = Forest((1,), compiled=True).fit(data, shape | {"n_estimators": 1}, seed)
    peer = SurvivalTree(**shape, low_memory=True).fit(data.values, data.outcome, sample_weight=drawn)
    assert frozen.score(data.values) == pytest.approx(peer.predict(data.values))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("extra", [False, True])
def test_a_tuning_forest_differs_from_a_fitted_one_only_by_chance(extra, compiled):
    family = Forest((4000,), (5,), extra=extra, compiled=compiled)
    (path,) = family.paths(TRAINING)
    expected = family.score_path(TRAINING, NEW, path, 0)[0]
    each_tree = 300 * (trees := family.fit(TRAINING, path[0] | {"n_estimators": 300}, 0).trees).value[trees.leaves(NEW)]
    errors = (each_tree.mean(axis=1) - expected) / (each_tree.std(axis=1) / np.sqrt(300))
    assert np.sqrt(np.mean(errors**2)) < 1.5


def test_tuning_boosts_as_the_library_does():
    # Features that split a node alike are chosen between at random, so only the training rows must agree.
    family = Boosting((1, 20), (0.1,))
    risks = family.score_path(TRAINING, TRAINING.values, family.paths(TRAINING)[0], 0)
    for risk, size in zip(risks, family.sizes, strict=True):
        peer = GradientBoostingSurvivalAnalysis(n_estimators=size, random_state=0).fit(
            TRAINING.values, TRAINING.outcome
        )
        assert risk == pytest.approx(peer.predict(TRAINING.values), abs=1e-9)


def test_the_first_tuning_tree_splits_new_rows_as_the_library_does():
    data, family = patients(300), Boosting((1,), (1.0,))
    peer = GradientBoostingSurvivalAnalysis(n_estimators=1, learning_rate=1, random_state=0)
    risk = family.score_path(data, NEW, family.paths(data)[0], 0)[0]
    assert risk == pytest.approx(peer.fit(data.values, data.outcome).predict(NEW))


def test_boosting_in_linear_time_fits_the_same_model():
    point = {"n_estimators": 20, "learning_rate": 0.1}
    risks = [Boosting(linear_time=each).fit(TRAINING, point, 0).score(TRAINING.values) for each in (False, True)]
    assert risks[0] == pytest.approx(risks[1], abs=1e-9)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_every_family_takes_zero_times_and_gaps_and_scores_each_row_alone(family):
    values = np.where(np.random.default_rng(0).random(TRAINING.values.shape) < [0, 0.4, 0, 0, 0.4, 1, 0, 0], np.nan, 1)
    data = Observed(values * TRAINING.values, TRAINING.time, TRAINING.event, TRAINING.genomic)
    assert (data.time == 0).any()
    path = family.paths(data)[-1]
    assert np.isfinite(family.score_path(data, data.values, path, 0)).all()
    predictor = family.fit(data, path[len(path) // 2], 0)
    risk = predictor.score(data.values)
    assert np.corrcoef(risk, data.time)[0, 1] < -0.2
    assert [predictor.score(row[None])[0] for row in data.values[:5]] == risk[:5].tolist()
    stand_in = (
        data.filled(data.values) if hasattr(predictor, "trees") else np.where(values == 1, data.values, data.centre)
    )
    assert predictor.score(stand_in) == pytest.approx(risk)


def test_a_ridge_path_is_followed_past_its_flat_start():
    data = patients(600)
    data = Observed(data.values, data.time, data.event, np.arange(8) < 7)
    family = ElasticNet((0.02,), (16.0,))
    (path,) = family.paths(data)
    risks = family.score_path(data, NEW, path, 0)
    assert risks[-1] == pytest.approx(family.fit(data, path[-1], 0).score(NEW), abs=5e-3)
