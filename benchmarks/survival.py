"""The paper's grids beside scikit-survival under GridSearchCV, and the default method's time and memory at scale.

`python -m benchmarks.survival grids`, or `python -m benchmarks.survival scale PATIENTS`.
"""

import sys
import tempfile
import time
import warnings

import numpy as np
from benchmarks.harness import best_seconds, heading, peak_megabytes, timed
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sksurv.ensemble import ExtraSurvivalTrees, GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.svm import FastKernelSurvivalSVM, FastSurvivalSVM
from threadpoolctl import threadpool_limits

from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.encoding.matrix import fit_encoder
from theramark.encoding.options import EncodingOptions
from theramark.parts import flatten
from theramark.survival import SurvivalSettings
from theramark.survival.family import Observed
from theramark.survival.features import design_for
from theramark.survival.learner import SurvivalLearner, paper_families
from theramark.survival.tuning import tune


def simulated(patients, genes=150):
    with tempfile.TemporaryDirectory() as folder:
        return load_cohort(simulate(folder, Simulation(patients=patients, genes=genes)))


def peer_searches(method, points):
    """The library's estimators, each with its share of the same grid points."""
    if method == "elastic_net":
        return [(CoxnetSurvivalAnalysis(), [{"l1_ratio": p["l1_ratio"], "alphas": [p["alpha"]]} for p in points])]
    if method == "svm":
        return [
            (
                estimator(),
                [
                    {"alpha": p["alpha"], "rank_ratio": float(ranking), "fit_intercept": not ranking}
                    for p in points
                    for ranking in [p["objective"] == "ranking"]
                    if p["kernel"] == kernel
                ],
            )
            for kernel, estimator in (("linear", FastSurvivalSVM), ("rbf", FastKernelSurvivalSVM))
        ]
    libraries = {
        "forest": RandomSurvivalForest,
        "extra_trees": ExtraSurvivalTrees,
        "boosting": GradientBoostingSurvivalAnalysis,
    }
    return [(libraries[method](random_state=0), points)]


def grids():
    heading("One training set of 111 patients: three inner folds and the refit, in processor seconds")
    cohort = simulated(111)
    values = fit_encoder(cohort, ["binary", "clinical"], EncodingOptions(min_frequency=0.05)).transform(cohort).values
    data = Observed(values, cohort.columns["time"], cohort.columns["event"] == 1, np.zeros(values.shape[1], bool))
    folds = np.arange(len(data)) % 3
    splits = [(data.take(folds != fold), data.take(folds == fold)) for fold in range(3)]
    print(f"{values.shape[1]} features\n{'':12} points    ours    peer   ratio   best inner C: ours, peer")
    totals = np.zeros(2)
    for method, family in paper_families(SurvivalSettings()).items():
        ours = best_seconds(lambda family=family: tune(family, data, splits, 0).fit(data, 0), repeats=3)
        points = [point for path in family.paths(data) for point in path]
        searches = [
            GridSearchCV(
                estimator, [{key: [value] for key, value in p.items()} for p in grid], cv=PredefinedSplit(folds)
            )
            for estimator, grid in peer_searches(method, points)
        ]
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            best = max(search.fit(data.scaled(values), data.outcome).best_score_ for search in searches)
            peer = time.process_time() - start
        totals += ours, peer
        c_index = tune(family, data, splits, 0).c_index
        print(f"{method:12} {len(points):6} {ours:7.2f} {peer:7.2f} {peer / ours:6.0f}×   {c_index:.3f}, {best:.3f}")
    print(f"{'all five':19} {totals[0]:7.2f} {totals[1]:7.2f} {totals[1] / totals[0]:6.0f}×")


def scale(patients):
    heading(f"One whole fit of the default method to {patients:,} simulated patients and 400 genes")
    cohort, settings = simulated(patients, 400), SurvivalSettings()
    learner = SurvivalLearner(settings, design_for(cohort, settings))
    with threadpool_limits(1):
        seconds, fit = timed(lambda: learner.fit(cohort, 0), time.process_time)
    arrays = {}
    flatten(fit.pipeline, arrays)
    print(f"{len(np.unique(cohort.columns['time'])):,} distinct times; {[each.method for each in fit.details.members]}")
    print(
        f"{seconds:.0f} s; peak {peak_megabytes():.0f} MB; model {sum(a.nbytes for a in arrays.values()) / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    scale(int(sys.argv[2])) if sys.argv[1:2] == ["scale"] else grids()
