"""How often validation flatters a search that has found nothing: `python -m benchmarks.false_verdicts [COHORTS]`."""

import sys
import tempfile

import numpy as np
from benchmarks.harness import heading

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.search import SearchSettings
from theramark.search.learner import SearchLearner
from theramark.validation.response import validate_response

SMALL_SEARCH = SearchSettings(encodings=("binary",), runs=1, generations=15, population=100, clusters=2)


def validated(seed, **design):
    with tempfile.TemporaryDirectory() as folder:
        cohort = load_cohort(simulate(folder, Simulation(genes=60, predictive={}, tmb_effect=0, seed=seed, **design)))
    learner = SearchLearner(SMALL_SEARCH)
    return cohort, validate_response(learner, cohort, SMALL_SEARCH, Context(), method="search", subject="It").result


def no_signal(cohorts):
    heading(f"{cohorts} simulated cohorts of 227 patients, in which nothing predicts response")
    rows = []
    for seed in range(cohorts):
        cohort, result = validated(seed, patients=227)
        auc = result.summary["validation"]["auc"]
        distance = np.abs(result.model.predict(cohort).columns["probability"] - cohort.columns["response"].mean())
        rows.append((auc.estimate, result.summary["verdict"] == "better", auc.low <= 0.5 <= auc.high, distance.mean()))
    auc, better, covered, distance = np.mean(rows, axis=0)
    print(f"  mean validated AUC {auc:.3f}; called better than TMB {better:.1%}; interval holds 0.5 in {covered:.1%}")
    print(f"  a probability lies {distance:.3f} from the prevalence on average")


def only_prognostic(cohorts):
    heading(f"{cohorts} simulated trials of 600 patients, in which two genes are only prognostic")
    design = {"patients": 600, "control_share": 0.5, "prognostic": {"STK11": -1.5, "KRAS": 1.0}}
    calls = [validated(seed, **design)[1].summary["arms"]["call"] for seed in range(cohorts)]
    print(
        "  "
        + "; ".join(f"{call} {calls.count(call) / cohorts:.1%}" for call in ("predictive", "prognostic", "no_evidence"))
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    no_signal(count)
    only_prognostic(count // 2)
