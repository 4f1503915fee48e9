"""The classifiers' speed beside Keras and scikit-learn, each on one core in this run."""

import time

import numpy as np
from benchmarks.harness import best_seconds, heading, timed
from imblearn.over_sampling import ADASYN
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from theramark.classifiers import screening
from theramark.classifiers.descent import descend, tensorflow
from theramark.classifiers.network import SCHEDULES
from theramark.models.trees import TreePredictor

# The peers would take many minutes, so each is timed on a sample of its work.
KERAS_EPOCHS, SAMPLED_FEATURES = 60, 2


def cpu(work):
    return timed(work, time.process_time)


def exome_like(patients=104, features=92):
    """The forest paper's size: a skewed TMB, counts that follow it, and 37% responders."""
    rng = np.random.default_rng(0)
    tmb = rng.lognormal(2, 1, patients)
    values = np.column_stack([tmb, rng.poisson(np.outer(tmb, rng.lognormal(-1, 1.5, features - 1)))])
    merit = np.log(tmb) + 2 * rng.logistic(size=patients)
    return values, (merit > np.quantile(merit, 0.63)).astype(float)


def network():
    heading("Training at 143 patients × 100 genes: plain descent, 3,000 epochs")
    rng, schedule, keras = np.random.default_rng(0), SCHEDULES["paper"], tensorflow().keras
    values, response = (rng.random((143, 100)) < 0.08).astype(np.float32), (rng.random(143) < 0.3).astype(int)
    first = cpu(lambda: next(descend(values, response, schedule, 0)))[0]
    later = cpu(lambda: next(descend(values, response, schedule, 1)))[0]
    dense = keras.layers.Dense
    hidden = [dense(256, "relu"), dense(128, "relu"), keras.layers.Dropout(schedule.dropout)]
    peer = keras.Sequential([keras.Input((100,)), *hidden, dense(2, "softmax")])
    peer.compile(keras.optimizers.SGD(schedule.learning_rate), "sparse_categorical_crossentropy")
    peer.fit(values, response, schedule.batch_size, epochs=1, verbose=0)
    sample = cpu(lambda: peer.fit(values, response, schedule.batch_size, epochs=KERAS_EPOCHS, verbose=0))[0]
    theirs = sample * schedule.epochs / KERAS_EPOCHS
    print(f"Model.fit {theirs:.0f} s, from {KERAS_EPOCHS} epochs after compiling")
    print(f"Theramark {later:.1f} s ({theirs / later:.0f}×); with compiling {first:.1f} s ({theirs / first:.0f}×)")


def forest_search():
    heading("Screening and tuning at 104 patients × 92 features")
    values, response = exome_like()
    tests, halves = screening.screening_tests(response, 10, 0), screening.tuning_tests(response, 0)

    def ours():
        screened = screening.screen(values, screening.make_splits(values, response, tests, True, 0), 0, 11, 0)
        chosen = screened.chosen(0.575)
        screening.tune(screening.make_splits(values[:, chosen], response, halves, True, 0), len(chosen), 0)
        return screened, chosen

    def grid_search(columns, tests, max_features):
        steps = make_pipeline(ADASYN(random_state=0), RandomForestClassifier(screening.SEARCH_TREES, random_state=0))
        grid = {"randomforestclassifier__max_depth": [1, 2], "randomforestclassifier__max_features": max_features}
        splits = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
        return GridSearchCV(steps, grid, scoring="roc_auc", cv=splits, refit=False).fit(values[:, columns], response)

    seconds, (screened, chosen) = best_seconds(ours, 2), ours()
    sampled = range(1, SAMPLED_FEATURES + 1)
    with threadpool_limits(1):
        sample, searches = cpu(lambda: [grid_search(each, tests, [1]) for at in sampled for each in ([at], [0, at])])
        tuning = cpu(lambda: grid_search(chosen, halves, screening.max_features_grid(len(chosen))))[0]
    theirs = sample * values.shape[1] / SAMPLED_FEATURES + tuning
    print(f"GridSearchCV {theirs:.0f} s, from {SAMPLED_FEATURES} features; Theramark {seconds:.2f} s")
    print(f"{theirs / seconds:.0f}× as fast")
    ours_found = [each for at in sampled for each in (screened.alone[at], screened.with_tmb[at])]
    print("AUCs:", np.round([each.best_score_ for each in searches], 2), "against", np.round(ours_found, 2))


def frozen_forest():
    heading("A frozen forest of 500 trees")
    values, response = exome_like()
    for depth in (2, None):
        peer = RandomForestClassifier(500, max_depth=depth, random_state=0).fit(values, response)
        frozen = TreePredictor.of_forest(peer.estimators_)
        for patients, calls in ((1, 200), (10_000, 1)):
            rows = np.resize(values, (patients, values.shape[1]))
            theirs = best_seconds(lambda: peer.predict_proba(rows), 3)  # noqa: B023
            ours = best_seconds(lambda: [frozen.score(rows) for _ in range(calls)], 3) / calls  # noqa: B023
            error = np.abs(frozen.score(rows) - peer.predict_proba(rows)[:, 1]).max()
            print(
                f"depth {depth or 'unlimited'}, {patients} patients: predict_proba {1e3 * theirs:.1f} ms, "
                f"Theramark {1e3 * ours:.4f} ms ({theirs / ours:.1f}×), largest difference {error:.0e}"
            )


if __name__ == "__main__":
    frozen_forest()
    forest_search()
    network()
