"""The `theramark stats` analyses, on real trials and on one with planted effects."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tests.support import not_randomised, theramark, write

from theramark.cohort import load_cohort
from theramark.errors import InputError
from theramark.stats.response_effects import rate_difference
from theramark.trials import (
    ArmsSettings,
    GenesSettings,
    GroupsSettings,
    MarkerSettings,
    ScoreSettings,
    assess_score,
    compare_arms,
    compare_groups,
    examine_marker,
    screen_genes,
)

COHORT_FILE = """
    covariates = ["age", "site"]
    [[clinical]]
    file = "clinical.csv"
    [mutations]
    file = "variants.csv"
    assay = "observed"
    columns = { sample = "id", gene = "gene", effect = "effect" }
    [survival]
    time = "months"
    unit = "months"
    status = "died"
    event = [1]
    censored = [0]
    [endpoints.early]
    time = "early_months"
    unit = "months"
    status = "died_early"
    event = [1]
    censored = [0]
    [response]
    column = "best"
    responder = ["PR"]
    non_responder = ["PD"]
    [arm]
    column = "drug"
    treated = ["<b>New</b>"]
    control = ["Usual"]
    strata = ["site"]
"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """KRAS and `gain` predict benefit; STK11 and `frailty` are prognostic; the rest is noise."""
    folder, random, size = tmp_path_factory.mktemp("trial"), np.random.default_rng(5), 800
    treated, (gain, frailty, noise) = np.arange(size) % 2 == 0, random.normal(size=(3, size))
    genes = {gene: random.random(size) < 0.3 for gene in ("KRAS", "STK11", "TP53", "EGFR")}
    hazard = 0.5 * frailty + 0.9 * genes["STK11"] - treated * (0.5 * gain + 1.2 * genes["KRAS"])
    time, chance = random.exponential(10 * np.exp(-hazard)), 0.15 + 0.6 * treated * genes["KRAS"]
    columns = {
        "id": np.arange(size),
        "drug": np.where(treated, "<b>New</b>", "Usual"),
        "months": np.minimum(time, 24).round(1),
        "died": (time < 24).astype(int),
        "early_months": np.minimum(time, 6).round(1),
        "died_early": (time < 6).astype(int),
        "best": np.where(np.arange(size) < 40, "NE", np.where(random.random(size) < chance, "PR", "PD")),
        "age": random.integers(40, 80, size),
        "site": random.choice(["Lung", "lung ", "=Liver"], size),
    }
    pd.DataFrame(columns | {"gain": gain, "frailty": frailty, "noise": noise, "chance": chance}).to_csv(
        folder / "clinical.csv", index=False
    )
    variants = [(row, gene, "missense") for gene, carriers in genes.items() for row in np.flatnonzero(carriers)]
    pd.DataFrame(variants, columns=["id", "gene", "effect"]).to_csv(folder / "variants.csv", index=False)
    return load_cohort(write(folder, trial_toml=COHORT_FILE))


def test_oak_through_the_command(data, tmp_path):
    theramark("stats", "arms", data / "cohorts/oak.toml", "--tau", 14, "--out", tmp_path)
    found = json.loads((tmp_path / "result.json").read_text())
    assert (found["cohort"]["patients"], found["events"]) == (642, 464)
    ratio, gain = found["hazard_ratio"], found["rmst_difference"]
    assert [ratio["estimate"], ratio["low"], ratio["high"]] == pytest.approx([0.659566, 0.548846, 0.792621], abs=1e-6)
    assert [gain["estimate"], gain["standard_error"]] == pytest.approx([1.023608, 0.381790], abs=1e-6)
    assert found["log_rank"]["p"] == pytest.approx(7.7789e-06, rel=1e-5)
    curves = (tmp_path / "figures/kaplan_meier.svg").read_text()
    assert all(text in curves for text in ("Number at risk", "Docetaxel", f">{found['arms']['control']['patients']}<"))
    assert "0.66 (0.55 to 0.79)" in (tmp_path / "figures/subgroup_forest.svg").read_text()


def test_javelin(data):
    found = compare_arms(data / "cohorts/javelin101.toml", ArmsSettings(tau=14)).summary
    assert (found["cohort"]["patients"], found["events"]) == (885, 422)
    values = [
        found["hazard_ratio"]["estimate"],
        *(found["rmst_difference"][key] for key in ("estimate", "standard_error")),
    ]
    assert values == pytest.approx([0.640651, 1.500093, 0.343876], abs=1e-6)


def test_genes_off_a_patients_panel_are_not_wild_type(data):
    genes = screen_genes(data / "cohorts/rizvi_2018.toml").summary["response"]["all"]["genes"]["strongest"]
    tables = {each["features"][0]: each["table"] for each in genes}
    assert (sum(tables["TP53"][::2]), sum(tables["TP53"][1::2])) == (69, 158)
    assert min(map(sum, tables.values())) < 200
    assert genes[0]["p"] == pytest.approx(stats.fisher_exact(np.reshape(genes[0]["table"], (2, 2))).pvalue)


def test_tmb_in_rizvi(data):
    cohort = load_cohort(data / "cohorts/rizvi_2018.toml")
    found = examine_marker(cohort).summary
    assert found["call"] == "associated"
    assert found["associations"]["all"]["auc"]["estimate"] == pytest.approx(0.612, abs=5e-4)
    assert assess_score(cohort).summary["overall"]["auc"] == found["associations"]["all"]["auc"]
    assert "is missing for" in compare_groups(cohort).summary["adjusted"]["left_out"]["PDL1_SCORE"]


def test_arms_report(planted):
    result = compare_arms(planted, ArmsSettings(tau=100))
    found = result.summary
    assert found["tau"] == 24
    assert "Tau 100 is beyond follow-up, so it was cut to 24" in found["summary"]
    assert list(found["subgroups"]["site"]["levels"]) == ["=Liver", "Lung"]
    assert found["stratified_hazard_ratio"]["estimate"] == pytest.approx(found["hazard_ratio"]["estimate"], rel=0.05)
    assert (found["response"]["unevaluable"], sum(found["response"]["fisher"]["table"])) == (40, 800)
    files = result.files()
    assert b"<b>New" not in files["report.html"]
    assert b"'=Liver" in files["subgroups.csv"]


def test_an_arm_without_events_has_no_hazard_ratio(planted):
    spared = planted.with_columns(event=planted.columns["event"] * (1 - planted.columns["arm"]))
    found = json.loads(compare_arms(spared).files()["result.json"])
    assert found["hazard_ratio"] is None
    assert "has no events" in found["not_estimable"]["hazard_ratio"]
    assert found["adjusted"]["cox"][0]["wald"] is None
    assert found["log_rank"]["p"] < 1e-20


def test_arms_that_were_not_randomised_say_so(planted):
    found = compare_arms(not_randomised(planted)).summary
    assert "not randomised" in found["summary"]
    assert sum(found["response"]["fisher"]["table"]) == 760


def test_response_counts_every_randomised_patient_with_a_time_or_without(planted):
    # The first 40 are unevaluable too, so they have no outcome at all.
    lost = planted.with_columns(time=np.where(planted.sample_ids.astype(int) < 100, np.nan, planted.columns["time"]))
    arms = compare_arms(lost).summary
    assert (arms["cohort"]["patients"], sum(arms["response"]["fisher"]["table"])) == (700, 800)
    settings = MarkerSettings(marker="gain", permutations=0)
    with_times, without = (examine_marker(each, settings).summary["response_interaction"] for each in (planted, lost))
    assert without == with_times


def test_a_second_endpoint(planted):
    result = compare_arms(planted, ArmsSettings(endpoint="early"))
    assert result.summary["events"] == planted.columns["event:early"].sum() < planted.columns["event"].sum()
    assert b"(early)" in result.files()["report.html"]


def test_planted_genes_are_found(planted):
    found = screen_genes(planted, GenesSettings(size=2)).summary
    assert found["calls"] == {"KRAS": "predictive", "STK11": "prognostic", "TP53": "no_evidence", "EGFR": "no_evidence"}
    treated, control = (found["response"][arm]["genes"] for arm in ("treated", "control"))
    assert (treated["strongest"][0]["features"], control["discoveries"]) == (["KRAS"], 0)


@pytest.mark.parametrize(
    ("marker", "call"),
    [("gain", "predictive"), ("altered:kras", "predictive"), ("frailty", "prognostic"), ("noise", "no_evidence")],
)
def test_planted_markers_are_called(planted, marker, call):
    found = examine_marker(planted, MarkerSettings(marker=marker, permutations=200)).summary
    assert found["call"] == call
    assert ("helps more" in found["summary"]) == (call == "predictive")
    assert found["interactions"][-1]["random_partitions"]["permutation"]["draws"] == 200


def test_a_marker_with_two_values_is_reported_by_their_names(data, tmp_path):
    result = examine_marker(data / "cohorts/javelin101.toml", MarkerSettings(marker="PDL1FL", permutations=0))
    assert "treatment helps more with PDL1FL=Y than with PDL1FL=N" in result.summary["summary"]
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "The arms with PDL1FL=N." in page
    assert "Highest value" not in page
    gene = examine_marker(data / "cohorts/rizvi_2018.toml", MarkerSettings(marker="altered:BAP1")).summary
    assert gene["summary"].startswith("Patients with altered BAP1 have better response than those with wild-type BAP1")


def test_two_carriers_who_respond_are_no_evidence(data):
    found = examine_marker(data / "cohorts/rizvi_2018.toml", MarkerSettings(marker="altered:BRD4")).summary
    # The chance that both are among the 69 responders of 227.
    assert f"(p = {69 * 68 / (227 * 226):.2g})" in found["summary"]
    assert found["call"] == "no_evidence"


def test_a_few_early_events_do_not_make_a_marker_prognostic(planted):
    time, event, arm = (planted.columns[name] for name in ("time", "event", "arm"))
    rare = np.zeros(len(planted))
    for side in (0, 1):
        rows = np.flatnonzero((arm == side) & (event == 1))
        rare[rows[np.argsort(time[rows])[[5, 20]]]] = 1
    trial = replace(planted, covariates={"rare": rare})
    settings = MarkerSettings(marker="rare", permutations=0)
    found = examine_marker(trial, settings).summary
    assert found["interactions"][0]["cox"]["marker_in_control"]["p"] < 0.05
    assert found["call"] == "no_evidence"
    pooled = examine_marker(replace(trial, columns={"time": time, "event": event}), settings).summary
    assert (pooled["call"], "Fewer than 5 patients differ" in pooled["summary"]) == ("not_estimable", True)


def test_a_link_in_one_arm_is_not_left_to_read_as_benefit(data):
    found = screen_genes(data / "cohorts/oak.toml").summary
    assert found["summary"].startswith("Triples linked to response in the treated arm")
    assert "no evidence that any gene changes the effect of treatment" in found["summary"]


def test_groups_of_the_arm_column_repeat_the_comparison_of_arms(planted):
    groups, arms = compare_groups(planted, GroupsSettings(by="drug")).summary, compare_arms(planted).summary
    assert groups["log_rank"]["p"] == pytest.approx(arms["log_rank"]["p"])
    assert groups["groups"]["Usual"] == arms["arms"]["control"]


def test_a_true_probability_is_calibrated(planted):
    found = assess_score(planted, ScoreSettings(score="chance", against="noise", probability=True)).summary["overall"]
    assert found["calibration_fit"]["slope"]["low"] < 1 < found["calibration_fit"]["slope"]["high"]
    assert max(found["auc_difference"]["p"], found["bootstrap"]["difference"]["p"]) < 1e-6
    risk = assess_score(planted, ScoreSettings(score="frailty", risk=True, horizons=(6, 99))).summary["overall"]
    assert min(risk["c_index"]["low"], risk["uno_c"]["low"], risk["at_horizons"][0]["auc"]) > 0.55
    assert "No patient is followed beyond time 99" in risk["not_estimable"]["auc at 99"]


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (lambda cohort: compare_arms(cohort.with_columns(arm=np.ones(800))), "control arm is empty"),
        (lambda cohort: compare_arms(cohort.with_columns(event=np.zeros(800))), "no events"),
        (lambda cohort: compare_arms(cohort, ArmsSettings(adjust=("best",))), "declared outcomes"),
        (lambda cohort: compare_arms(cohort, ArmsSettings(strata=("noise",))), "too many for strata"),
        (lambda cohort: compare_arms(cohort, ArmsSettings(strata=("best",))), "declared outcomes"),
        (lambda cohort: screen_genes(cohort, GenesSettings(endpoint="erly")), "Did you mean 'early'"),
        (lambda cohort: examine_marker(cohort, MarkerSettings(marker="frailti")), "Did you mean 'frailty'"),
        (lambda cohort: examine_marker(cohort, MarkerSettings(marker="age", cuts=(500,))), "does not divide age"),
        (lambda cohort: examine_marker(cohort, MarkerSettings(marker="expression:CD274")), "no expression matrix"),
        (lambda cohort: assess_score(cohort, ScoreSettings(score="age", probability=True)), "between 0 and 1"),
    ],
)
def test_refusals(planted, run, reason):
    with pytest.raises(InputError, match=reason):
        run(planted)


def test_a_marker_that_is_also_a_stratum_can_be_tested(planted):
    found = examine_marker(planted, MarkerSettings(marker="site", permutations=0)).summary
    assert (found["marker"], found["adjusted_for"]) == ("site=Lung", ["age"])
    assert found["interactions"][0]["cox"]["interaction"]["p"] > 0.05


def test_a_gene_named_like_an_outcome_is_a_gene(data):
    assert compare_groups(data / "cohorts/rizvi_2018.toml", GroupsSettings(by="altered:BCOR")).summary["log_rank"]


@pytest.fixture(scope="module")
def response_only(planted):
    return replace(planted, columns={name: planted.columns[name] for name in ("arm", "response")})


def test_arms_are_compared_on_response_where_there_is_no_survival(response_only):
    """The expected values are R's, from `mantelhaen.test` and `glm`."""
    result = compare_arms(response_only, ArmsSettings(subgroups=("site", "altered:KRAS")))
    found = result.summary
    assert (found["cohort"]["patients"], found["response"]["unevaluable"]) == (800, 40)
    assert found["summary"].startswith("The treated arm responded more often than the control arm: ")
    assert found["response"]["fisher"]["p"] == pytest.approx(
        stats.fisher_exact(np.reshape(found["response"]["fisher"]["table"], (2, 2))).pvalue
    )
    for ratio, expected in (
        (found["stratified_odds_ratio"], [3.442108968, 2.376602556, 4.985315750]),
        (found["adjusted"]["odds_ratio"], [3.462437370, 2.389116875, 5.017951472]),
    ):
        assert [ratio["estimate"], ratio["low"], ratio["high"]] == pytest.approx(expected, rel=1e-6)
    assert found["subgroups"]["site"]["interaction"]["p"] == pytest.approx(0.4726366205, rel=1e-6)
    assert found["subgroups"]["altered:KRAS"]["q"] < 1e-4
    assert "hazard_ratio" not in found


def test_the_difference_in_rates_has_newcombes_interval():
    """Two worked examples of Newcombe 1998, table II."""
    for table, limits in (((56, 14, 48, 32), [0.0524, 0.3339]), ((10, 0, 0, 20), [0.6791, 1])):
        difference = rate_difference(table)
        assert [difference.low, difference.high] == pytest.approx(limits, abs=5e-5)


def test_a_trial_of_response_alone_says_what_it_cannot_answer(response_only):
    observed = compare_arms(not_randomised(response_only))
    assert observed.summary["cohort"]["left_out"] == {"response not evaluable": 40}
    assert "not randomised" in observed.report.verdict
    nobody = compare_arms(response_only.with_columns(response=np.zeros(800)))
    assert nobody.report.verdict.startswith("The arms cannot be compared.")
    assert nobody.files()
    with pytest.raises(InputError, match="concern survival"):
        compare_arms(response_only, ArmsSettings(tau=12))
