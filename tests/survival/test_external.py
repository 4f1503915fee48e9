"""`evaluate` on other cohorts."""

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import brier_score, concordance_index_censored, cumulative_dynamic_auc
from sksurv.util import Surv

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.errors import InputError
from theramark.stats.survival_calibration import calibration_at
from theramark.validation.evaluate import EvaluateSettings, evaluate


@pytest.fixture(scope="module")
def judge(blended, registry):
    return lambda cohort: evaluate(cohort, EvaluateSettings(model="lasting"), Context(registry=registry))


def test_the_figures_are_the_librarys_in_any_unit_of_time(judge, cohort_file):
    path = cohort_file(patients=150, seed=7)
    clinical = pd.read_csv(path.with_name("clinical.csv"))
    # Libraries differ on a censoring that is tied with an event.
    clinical["pfs_months"] += np.arange(150) * 1e-6 + 1e-6
    clinical.assign(days=clinical["pfs_months"] * 365.25 / 12).to_csv(path.with_name("clinical.csv"), index=False)
    in_months = judge(path)
    figures, scores = in_months.summary["validation"], in_months.tables["scores"]
    event, time, risk = scores["event"] == 1, scores["time_months"], scores["risk"]
    outcome, at_six = Surv.from_arrays(event, time), figures["horizons"][1]
    assert figures["c_index"]["estimate"] == pytest.approx(concordance_index_censored(event, time, risk)[0])
    assert figures["c_index"]["estimate"] > 0.65
    assert at_six["auc"]["estimate"] == pytest.approx(cumulative_dynamic_auc(outcome, outcome, risk, 6)[0][0])
    brier = brier_score(outcome, outcome, 1 - scores["event_by_6_months"], 6)[1][0]
    assert at_six["brier"]["low"] < at_six["brier"]["estimate"] == pytest.approx(brier)
    known = event | (time > 6)
    right = ((scores["event_by_6_months"] >= 0.5) == (time <= 6))[known].mean()
    assert at_six["calls"][0]["accuracy"]["estimate"] == pytest.approx(right, abs=0.02)

    path.write_text(path.read_text().replace('"pfs_months"', '"days"').replace('"months"', '"days"'))
    in_days = judge(path).summary["validation"]
    assert (in_days["time_unit"], in_days["horizons"][1]["time"]) == ("days", 182.625)
    assert in_days["horizons"][1]["brier"] == pytest.approx(at_six["brier"])
    assert in_days["integrated_brier"] == pytest.approx(figures["integrated_brier"])


def test_a_smaller_panel_with_longer_follow_up_is_judged_and_said(judge, cohort_file):
    path = cohort_file(patients=150, seed=8, follow_up_months=200)
    path.with_name("panel.csv").write_text("Hugo_Symbol\nSTK11\nKEAP1\nARID1A\nTP53\nKRAS\nEGFR\n")
    variants = pd.read_csv(path.with_name("variants.tsv"), sep="\t")
    on_panel = variants["Hugo_Symbol"].isin(pd.read_csv(path.with_name("panel.csv"))["Hugo_Symbol"])
    variants[on_panel].to_csv(path.with_name("variants.tsv"), sep="\t", index=False)
    result = judge(load_cohort(path))
    assert 0.6 < result.summary["validation"]["mean_coverage"] < 1
    assert result.summary["validation"]["c_index"]["estimate"] > 0.65
    assert "outside the panel" in result.report.html()


def test_the_training_cohort_is_refused(judge, timed):
    with pytest.raises(InputError, match="trained this model"):
        judge(timed)


def test_calibration_allows_for_censoring():
    random = np.random.default_rng(0)
    rate = random.uniform(0.02, 0.4, 20_000)
    time, censoring = random.exponential(1 / rate), random.exponential(5, len(rate))
    bins = calibration_at(np.minimum(time, censoring), time <= censoring, -np.expm1(-4 * rate), 4)
    assert [each.observed.estimate for each in bins] == pytest.approx([each.predicted for each in bins], abs=0.025)
    assert all(each.observed.low < each.observed.estimate < each.observed.high for each in bins)
    assert calibration_at([1, 2], [1, 0], [0.5, 0.5], 3) == []
