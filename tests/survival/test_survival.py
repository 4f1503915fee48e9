"""The whole analysis through the library."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from theramark.arrays import derive_seed
from theramark.cohort import load_cohort
from theramark.cohort.gene_sets import read_gene_sets
from theramark.cohort.variants import is_mutation
from theramark.encoding.matrix import fit_encoder
from theramark.errors import InputError
from theramark.models.format import from_files, to_files
from theramark.models.scoring import score
from theramark.stats.kaplan_meier import kaplan_meier
from theramark.survival import SurvivalSettings, survival
from theramark.survival.elastic_net import ElasticNet
from theramark.survival.features import design_for
from theramark.survival.learner import SurvivalLearner
from theramark.validation.survival_curves import MOST_STEPS, calibrated, hazard_curves

FRAME = {"unit": "months", "follow_up": 99, "horizons": [], "cuts": [0, 1]}


def run(cohort, **settings):
    return survival(cohort, SurvivalSettings(**{"repeats": 1, "method": "elastic_net"} | settings))


def first(cohort, count):
    return cohort.take(np.arange(count))


def test_the_default_finds_the_planted_genes_and_beats_the_baselines(blended):
    summary = blended.summary
    assert summary["validation"]["c_index"]["estimate"] > 0.65
    assert summary["verdict"] == summary["baselines"]["covariates"]["verdict"] == "better"
    assert {each["feature"] for each in summary["importance"][:3]} == {"STK11", "KEAP1", "ARID1A"}
    assert all(each["c_index_lost"] > 0.01 for each in summary["importance"][:3])
    figures = summary["validation"]
    assert figures["integrated_brier"]["estimate"] < figures["integrated_brier_of_one_curve"]
    assert [each["time"] for each in figures["horizons"]] == [5, 6, 12]
    bins = figures["horizons"][1]["calibration"]
    assert np.mean([abs(each["predicted"] - each["observed"]["estimate"]) for each in bins]) < 0.08
    assert {"risk_groups", "calibration", "importance"} <= {figure.name for figure in blended.report.figures}


def test_the_headline_is_the_mean_of_the_held_out_folds(blended):
    by_fold = [
        concordance_index_censored(fold["event"] == 1, fold["time_months"], fold["risk"], tied_tol=0)[0]
        for _, fold in blended.tables["held_out"].groupby("fold")
    ]
    assert blended.summary["validation"]["c_index"]["estimate"] == pytest.approx(np.mean(by_fold))


def test_a_frozen_model_gives_a_curve_with_its_median_and_chances(blended, timed):
    model = from_files(to_files(blended.model))
    predictions, output = model.predict(timed), model.output
    curves = output.survival(predictions.score, predictions.values)
    assert (np.diff(curves) <= 0).all()
    table = score(model, timed).to_pandas()
    assert set(table["time_unit"]) == {"months"}
    assert table["event_by_6_months"].to_numpy() == pytest.approx(1 - curves[:, output.times <= 6][:, -1])
    halfway = [output.times[curve <= 0.5][0] if curve[-1] <= 0.5 else np.nan for curve in curves]
    assert table["median_time"].to_numpy() == pytest.approx(halfway, nan_ok=True)
    assert table.groupby("risk_group")["risk"].mean().sort_values().index.tolist() == ["low", "intermediate", "high"]
    chances = output.chance_by(predictions.score, predictions.values, [0.5, 100], "years")
    assert chances[:, 0] == pytest.approx(table["event_by_6_months"].to_numpy())
    assert np.isnan(chances[:, 1]).all()
    assert model.predict(first(timed, 1)).score[0] == predictions.score[0]


def test_calibrated_curves_are_the_librarys_cox_model_on_the_scores(timed):
    time, event = timed.columns["time"].round(), timed.columns["event"]
    standard = np.random.default_rng(0).normal(size=len(time)) - time / 8
    peer = CoxPHSurvivalAnalysis(alpha=4.0, tol=1e-14).fit(standard[:, None], Surv.from_arrays(event, time))
    output = calibrated(time, event, np.tile(standard, (3, 1)), 10, 2, **FRAME)
    curves = output.survival_at(10 + 2 * standard, None, peer.unique_times_)
    assert curves == pytest.approx(peer.predict_survival_function(standard[:, None], return_array=True), abs=1e-6)
    assert calibrated(time, event, -standard[None], **FRAME).slope == 0


def test_a_long_curve_is_thinned_but_exact_at_its_horizons():
    time, event = np.random.default_rng(0).exponential(9, 5000), np.ones(5000)
    output = hazard_curves(time, event, np.zeros(5000), **FRAME | {"horizons": [6.0]})
    assert len(output.times) <= MOST_STEPS + 1
    nelson_aalen = (1 / np.arange(5000, (time > 6).sum(), -1)).sum()
    assert output.chance_by(np.zeros(1), None, [6])[0, 0] == pytest.approx(1 - np.exp(-nelson_aalen))


@pytest.mark.parametrize("method", ["boosting", "elastic_net"])
def test_native_curves_are_the_librarys(timed, method):
    cohort = first(timed, 60)
    result = run(cohort, method=method, curves="native", folds=2)
    model, point = from_files(to_files(result.model)), result.summary["members"][0]["point"]
    predictions = model.predict(cohort)
    values, outcome = predictions.values, Surv.from_arrays(cohort.columns["event"], cohort.columns["time"])
    if method == "boosting":
        peer = GradientBoostingSurvivalAnalysis(**point, random_state=derive_seed(derive_seed(0, "final"), "model"))
    else:
        values = values / np.ptp(values, axis=0)
        peer = CoxnetSurvivalAnalysis(l1_ratio=point["l1_ratio"], alphas=[point["alpha"]], fit_baseline_model=True)
    assert predictions.score == pytest.approx(peer.fit(values, outcome).predict(values), abs=1e-6)
    curves = model.output.survival_at(predictions.score, predictions.values, peer.unique_times_)
    assert curves == pytest.approx(peer.predict_survival_function(values, return_array=True), abs=1e-6)


def test_a_kernel_svm_has_curves_and_says_that_it_holds_patients(timed):
    result = run(first(timed, 80), method="svm", svm_kernel="rbf", svm_objective="regression", folds=2)
    predictions = result.model.predict(timed)
    assert np.ptp(predictions.columns["event_by_6_months"]) > 0.1
    assert all(predictions.contributions)
    assert result.model.card.holds_patient_rows
    assert not any(name.startswith("model/") for name in result.files())


def test_shuffled_outcomes_give_chance_and_nearly_one_curve(timed):
    donor = np.random.default_rng(1).permutation(len(timed))
    shuffled = timed.with_columns(time=timed.columns["time"][donor], event=timed.columns["event"][donor])
    result = run(shuffled, permutations=4)
    assert result.summary["verdict"] != "better"
    assert np.mean(result.summary["permutation"]["null"]) == pytest.approx(0.5, abs=0.04)
    overall = 1 - kaplan_meier(timed.columns["time"], timed.columns["event"]).at(6)
    assert np.abs(result.model.predict(timed).columns["event_by_6_months"] - overall).mean() < 0.04


def test_the_comparison_runs_on_the_melanoma_cohort_and_its_headline_includes_the_choice(data):
    sets = read_gene_sets(data / "reference/gene_sets/melanoma.gmt")
    kegg = {"KEGG": sets["KEGG_MELANOMA"], "none": ["NOT-A-GENE"]}
    result = run(data / "cohorts/catalanotti_2017.toml", method="all", gene_sets=kegg, folds=2)
    found = json.loads(result.files()["result.json"])["comparison"]
    assert (result.summary["cohort"]["patients"], result.summary["cohort"]["events"]) == (66, 50)
    assert [each["features"] for each in found["cells"][::5]] == ["clinical only", "KEGG genes", "KEGG score"]
    assert {"FATHMM", "CScape", "none genes", "none score"} <= set(found["left_out"])
    assert sum(each["chosen_in_folds"] for each in found["cells"]) == 2
    assert result.summary["validation"]["c_index"]["estimate"] < max(c["c_index"]["estimate"] for c in found["cells"])
    assert len(found["against_best"]) == 14
    assert all(each["difference"]["estimate"] >= 0 for each in found["against_best"])
    assert [each["time"] for each in found["relapse_calls"]][:2] == [5, 6]
    assert "heat_map" in {figure.name for figure in result.report.figures}


def test_the_outcomes_of_the_patients_scored_change_nothing(timed):
    training, others = first(timed, 40), timed.take(np.arange(40, 60))
    settings = SurvivalSettings(method="all", gene_sets={"pair": ["STK11", "KEAP1"]})
    design = design_for(training, settings)
    learner = SurvivalLearner(settings, replace(design, sets=design.sets[1:2]))
    seen = learner.fit(training, 0, replace(others, columns={}))
    alone = learner.fit(training, 0)
    (member,) = alone.details.members
    assert len(seen.details.others) == 5
    assert seen.details.others[member.features, member.method] == pytest.approx(
        alone.standard(alone.pipeline.score(others))
    )


def test_zero_times_few_events_a_long_last_time_and_a_gappy_covariate_all_work(timed):
    cohort = first(timed, 50)
    time, event = cohort.columns["time"].round(), np.isin(np.arange(50), [0, 10, 20, 30]).astype(float)
    time[[0, 1, 2, 10, 20, 30]] = 0, 0, 500, 1, 1, 2
    age = np.where(np.arange(50) % 5 < 2, np.nan, cohort.covariates["age"])
    awkward = replace(cohort.with_columns(time=time, event=event), covariates=cohort.covariates | {"age": age})
    for method in ("auto", "svm"):
        result = run(awkward, method=method, horizons=(3, 900))
        figures = json.loads(result.files()["result.json"])["validation"]
        assert len(figures["by_fold"]) == 4
        assert figures["horizons_beyond_follow_up"] == [900]
        assert "only 4 events" in result.report.verdict
        assert np.isfinite(result.model.predict(awkward).columns["event_by_3_months"]).all()


def test_a_failed_grid_point_is_recorded_and_the_next_best_is_used(timed, monkeypatch):
    score_path, fit = ElasticNet.score_path, ElasticNet.fit

    def tuning_fails(self, training, values, path, seed):
        if path[0]["l1_ratio"] == 0.3:
            raise ArithmeticError("weights too large")
        return score_path(self, training, values, path, seed)

    def refit_fails(self, training, point, seed):
        if point["l1_ratio"] != 0.5:
            raise np.linalg.LinAlgError("singular")
        return fit(self, training, point, seed)

    monkeypatch.setattr(ElasticNet, "score_path", tuning_fails)
    monkeypatch.setattr(ElasticNet, "fit", refit_fails)
    summary = run(first(timed, 120), folds=2).summary
    failed = {each["reason"]: each["points"] for each in summary["failed_grid_points"]}
    assert failed["weights too large"] == 3 * 20
    assert failed["singular"] > 0
    assert summary["members"][0]["point"]["l1_ratio"] == 0.5


def test_a_control_arm_only_tests_the_score(cohort_file):
    summary = run(load_cohort(cohort_file(patients=600, control_share=0.5))).summary
    assert summary["cohort"]["patients"] == summary["arms"]["treated_patients"] == 300
    assert summary["arms"]["call"] == "predictive"
    assert summary["arms"]["control_c_index"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda c: replace(c, columns={}), {}, r"no \[survival\] section"),
        (lambda c: c.with_columns(event=np.zeros(len(c))), {}, "240 patients with 0 events"),
        (lambda c: c.with_columns(time=np.ones(len(c))), {}, "Every patient's time is 1"),
        (lambda c: first(c, 12), {}, "at least 20"),
        (lambda c: replace(c, covariates={"days": 30 * c.columns["time"]}), {}, "nearly a copy of the time"),
        (lambda c: c, {"encodings": ["binry"]}, "Did you mean 'binary'"),
        (lambda c: c, {"gene_sets": {"none": ["NOT-A-GENE"]}}, "No gene of the gene sets"),
        (lambda c: c, {"method": "svm", "curves": "native"}, "no native curves"),
        (lambda c: c, {"horizons": [-1]}, "horizons"),
    ],
)
def test_what_cannot_be_analysed_is_refused_with_the_cause(timed, change, settings, message):
    with pytest.raises(InputError, match=message):
        survival(change(timed), SurvivalSettings.parse(settings))


def test_allele_fractions_are_summarised_and_a_sample_without_them_is_flagged(timed):
    variants = timed.variants.filter(is_mutation(timed.variants)).to_pandas()
    by_sample = (variants["alternate_reads"] / variants["depth"]).groupby(variants["sample"])
    expected = by_sample.agg(["median", "max", lambda each: each.std() / each.mean()]).reindex(range(len(timed)))
    encoder = fit_encoder(timed, ["allele_fractions"])
    features = encoder.transform(timed)
    assert features.values == pytest.approx(expected.to_numpy(), nan_ok=True)
    assert features.known.all()
    bare = encoder.transform(replace(timed, tables={"variants": timed.variants.drop_columns(["alternate_reads"])}))
    assert set(bare.flags) == set(variants["sample"]) == set(np.flatnonzero(~bare.known[:, 0]))
