from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from tests.support import SMALL_SEARCH

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.encoding.hotspots import find_hotspots
from theramark.errors import InputError
from theramark.search import SearchSettings, search
from theramark.search.description import opposite_effects

QUICK = SearchSettings(**SMALL_SEARCH, encodings=("binary",))


def search_simulated(folder, settings=QUICK, **design):
    return search(simulate(folder, Simulation(genes=40, **design)), settings).summary


def test_planted_genes_are_recovered_with_their_direction(tmp_path):
    settings = SearchSettings(runs=2, generations=100, population=300)
    summary = search_simulated(tmp_path, settings, patients=1000, response_rate=0.5)
    planted = Simulation().predictive
    assert Counter(each["encoding"] for each in summary["signatures"]) == {"binary": 12, "frequency": 12, "hotspot": 12}
    contribution = {each["feature"]: each["contribution"] for each in summary["contributions"]}
    assert {gene: np.sign(contribution[gene]) for gene in planted} == {
        gene: np.sign(effect) for gene, effect in planted.items()
    }
    assert {"STK11", "ARID1A"} <= set(summary["core_genes"])
    assert len(set(summary["core_genes"]) - set(planted)) <= 3
    assert summary["verdict"] == "better"
    assert summary["cohort"]["simulated"]


def test_a_union_model_holds_every_feature_of_its_signatures(searched):
    for union in searched.summary["union_models"]:
        signatures = [
            each["features"] for each in searched.summary["signatures"] if each["encoding"] == union["encoding"]
        ]
        assert set(union["features"]) == set().union(*signatures)
        assert union["validated_auc"]["low"] > 0.5


def test_variants_that_pull_in_opposite_directions_are_named(tmp_path):
    settings = SearchSettings(**SMALL_SEARCH, encodings=("frequency",))
    summary = search_simulated(tmp_path, settings, predictive={"TP53_HFM": 1.5, "TP53_LFM": -1.5})
    assert {"gene": "TP53", "response": ["TP53_HFM"], "resistance": ["TP53_LFM"]} in summary["opposite_effects"]


@pytest.mark.parametrize(
    ("responders", "non_responders", "named"), [(3, 1, True), (0, 1, False), (0, 4, False), (2, 0, False)]
)
def test_an_opposite_effect_needs_carriers_that_bear_it_out(responders, non_responders, named):
    """With 20 responders in 200, smoothing makes even four non-responding carriers point to response."""
    table = pd.DataFrame(
        {"feature": ["A_HFM", "A_LFM"], "responders": [responders, 0], "non_responders": [non_responders, 40]}
    ).assign(gene="A", whole_gene=False, responders_profiled=20, non_responders_profiled=180)
    table["contribution"] = logit((table["responders"] + 1) / 22) - logit((table["non_responders"] + 1) / 182)
    assert np.sign(table["contribution"]).tolist() == [1, -1]
    assert bool(opposite_effects(table)) == named


def test_a_search_that_chooses_no_feature_reports_chance(simulated):
    settings = SearchSettings(runs=1, generations=1, population=2, initial_share=1e-9, encodings=("binary",))
    result = search(simulated, settings)
    assert result.summary["validation"]["auc"]["estimate"] == 0.5
    assert b"Core genes, found in every signature: none" in result.files()["report.html"]
    probability = result.model.predict(simulated).columns["probability"]
    assert probability == pytest.approx(simulated.columns["response"].mean(), abs=0.01)


def test_hotspots_come_from_the_reference_cohort_which_is_recorded(simulated):
    reference = simulated.take(np.arange(40))
    settings = SearchSettings(
        runs=1, generations=1, population=2, initial_share=1, encodings=("hotspot",), hotspot_cohort="reference"
    )
    result = search(simulated, settings, Context(cohorts=lambda _: reference))
    assert result.model.pipeline.encoder.hotspots == find_hotspots(reference) != find_hotspots(simulated)
    for inputs in (result.summary["inputs"], result.model.card.inputs):
        assert inputs["hotspot_cohort: variants.tsv"] == reference.info.inputs["variants.tsv"]
    with pytest.raises(InputError, match="can name no hotspot"):
        search(simulated, settings, Context(cohorts=lambda _: reference.take(np.arange(0))))


def test_shuffled_labels_give_chance_and_probabilities_near_the_prevalence(simulated):
    validated, descriptive, spread = [], [], []
    for seed in range(6):
        response = np.random.default_rng(seed).permutation(simulated.columns["response"])
        result = search(simulated.with_columns(response=response), QUICK)
        validated.append(result.summary["validation"]["auc"]["estimate"])
        descriptive.append(result.summary["union_models"][0]["descriptive_auc"])
        probability = result.model.predict(simulated).columns["probability"]
        spread.append(np.quantile(np.abs(probability - response.mean()), 0.95))
    assert np.mean(validated) == pytest.approx(0.5, abs=0.03)
    assert np.mean(descriptive) > 0.6, "the search does overfit, so the folds are what protects the figure"
    assert np.mean(spread) < 0.03
    assert max(spread) < 0.12


@pytest.mark.parametrize("call", ["prognostic", "predictive"])
def test_a_gene_is_called_predictive_only_if_it_acts_in_the_treated_arm_alone(tmp_path, call):
    effects = {"predictive": {}, call: {"STK11": -2.0, "KRAS": 1.5}}
    summary = search_simulated(tmp_path, patients=1200, control_share=0.5, tmb_effect=0, **effects)
    assert summary["arms"]["call"] == call
    assert (summary["cohort"]["patients"], summary["arms"]["control_patients"]) == (600, 600)


def test_control_outcomes_never_reach_the_model(tmp_path):
    cohort = load_cohort(simulate(tmp_path, Simulation(genes=30, patients=300, control_share=0.4)))
    response = cohort.columns["response"]
    flipped = cohort.with_columns(response=np.where(cohort.columns["arm"] == 0, 1 - response, response))
    first, second = (search(each, QUICK).summary for each in (cohort, flipped))
    assert first["signatures"] == second["signatures"]
    assert first["validation"] == second["validation"]


def test_permutations_repeat_the_whole_procedure(simulated):
    summary = search(simulated, QUICK.model_copy(update={"permutations": 7, "runs": 1})).summary
    assert summary["permutation"]["p"] == 1 / 8
    assert np.mean(summary["permutation"]["null"]) == pytest.approx(0.5, abs=0.04)
    assert len(set(summary["permutation"]["null"])) == 7


def test_the_order_of_rows_does_not_matter(simulated):
    shuffled = simulated.take(np.random.default_rng(0).permutation(len(simulated)))
    assert search(shuffled, QUICK).summary == search(simulated, QUICK).summary


@pytest.mark.parametrize(
    ("responders", "message"), [(0, "0 responders and 600 non-responders"), (4, "too few patients")]
)
def test_too_little_of_one_class_is_refused(simulated, responders, message):
    with pytest.raises(InputError, match=message):
        search(simulated.with_columns(response=(np.arange(600) < responders) * 1.0), QUICK)


def test_the_real_cohort_has_its_published_patients_and_tmb(data):
    summary = search(data / "cohorts/rizvi_2018.toml", QUICK).summary
    assert (summary["cohort"]["patients"], summary["cohort"]["responders"]) == (227, 69)
    assert summary["baseline"]["auc"]["estimate"] == pytest.approx(0.612, abs=0.02)
