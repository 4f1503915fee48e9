import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from tests.docs.pages import blocks
from tests.responders.support import SMALL, SMALL_TRIAL
from tests.support import not_randomised, with_expression

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.gene_sets import read_gene_sets
from theramark.encoding.expression import ExpressionEncoder
from theramark.errors import CancelledError, InputError
from theramark.models.familiar_expression import FamiliarExpression
from theramark.models.format import from_files, to_files
from theramark.responders import ResponderSettings, responders
from theramark.responders.comparators import PUBLISHED
from theramark.responders.geometry import build_geometry, make_recipe, pairwise_distances
from theramark.responders.simulate import simulate_trial
from theramark.responders.trial import eligible, read_trial
from theramark.responders.wording import model_evidence
from theramark.trials import compare_arms
from theramark.validation.evaluate import EvaluateSettings, evaluate

SETTINGS = ResponderSettings(**SMALL)


@pytest.fixture(scope="module", params=["gain", "gain-geometric"])
def model(request, found, registry):
    return registry.load(request.param)


def truth(cohort):
    return -cohort.clinical["true_log_hazard_ratio"].astype(float)


def test_a_planted_gradient_is_found(found, trial):
    summary, scores = found.summary, found.tables["scores"]
    assert summary["summary"].startswith("There is evidence that benefit from the treated arm differs")
    assert summary["heterogeneity"]["p"] == summary["heterogeneity"]["direct"]["p_adjusted"] < 0.05
    assert summary["panel"]["p"] < 0.05
    assert summary["panel"]["held_out"]["ratio"] < 0.6
    assert np.corrcoef(scores["direct"], truth(trial))[0, 1] > 0.6
    assert np.corrcoef(found.model.predict(trial).columns["benefit"], truth(trial))[0, 1] > 0.6
    assert [row["score"] for row in summary["comparators"]] == [
        "JAVELIN Immuno (mean)", "JAVELIN Immuno (median)", "Teff (mean)", "Tumour inflammation (mean)",
    ]  # fmt: skip


def test_only_the_panel_is_saved_with_the_results(found):
    files = found.files()
    assert json.loads(files["result.json"])["models"] == ["gain:1", "gain-geometric:1"]
    assert {name.split("/")[0] for name in files if "/" in name} == {"figures", "model"}
    assert not found.model.card.holds_patient_rows
    assert found.more_models["geometric"].card.holds_patient_rows
    assert "holds every trial patient's expression" in found.more_models["geometric"].card.summary
    assert "T0001" not in files["report.html"].decode()


def test_a_score_is_the_same_alone_in_a_batch_and_after_loading(model, trial):
    rows = np.arange(6)
    batch = model.predict(trial.take(rows))
    assert batch.status == ["ok"] * 6
    assert np.ptp(batch.columns["benefit"]) > 0
    loaded = from_files(to_files(model))
    assert [loaded.predict(trial.take(rows[row : row + 1])).score[0] for row in rows] == batch.score.tolist()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda values: {"values": np.exp2(values), "scale": "tpm"}, "needs expression as log2"),
        (lambda values: {"values": np.exp2(values)}, "unlike any in training"),
        (lambda values: {"values": values - values.mean(axis=0)}, "unlike any in training"),
        (lambda values: {"values": values * np.log10(2)}, "unlike any in training"),
        (lambda values: {"values": np.full_like(values, values.mean())}, "unlike any in training"),
        (lambda values: {"values": np.where(np.arange(values.shape[1]) % 2, values, np.nan)}, "missing for"),
        (lambda values: {"genes": [f"ENSG{gene}" for gene in range(values.shape[1])]}, "missing for 100%"),
    ],
    ids=["declared tpm", "undeclared tpm", "centred", "log10", "flat", "half the genes", "other gene names"],
)
def test_a_patient_on_another_scale_or_lacking_genes_is_refused(model, trial, change, reason):
    few = trial.take(np.arange(20))
    for override in (False, True):
        predictions = model.predict(with_expression(few, **change(few.expression.values)), override=override)
        assert all(status.startswith("refused") and reason in status for status in predictions.status)
        assert np.isnan(predictions.columns["benefit"]).all()


def test_one_training_sample_on_another_scale_does_not_let_that_scale_through(trial):
    other_scale = trial.expression.values * np.log10(2)
    training = changed_values(trial, 0, other_scale[0])
    encoder = FamiliarExpression.around(ExpressionEncoder.fit(training), training.expression.values)
    assert not encoder.transform(trial).refusals
    assert len(encoder.transform(with_expression(trial, values=other_scale)).refusals) == len(trial)


def test_a_patient_with_no_expression_is_refused_and_one_lacking_a_gene_is_flagged(model, trial):
    one = trial.take(np.arange(1))
    assert model.predict(replace(one, expression=None)).status[0].startswith("refused")
    lacking = np.array(one.expression.genes) == model.pipeline.encoder.names[0]
    predictions = model.predict(with_expression(one, values=np.where(lacking, np.nan, one.expression.values)))
    assert predictions.status == ["ok"]
    assert predictions.flags[0]


def test_the_panel_is_validated_on_new_patients(registry, tmp_path):
    # Half of a larger trial trains, so that both halves share their programmes.
    larger = load_cohort(simulate_trial(tmp_path, SMALL_TRIAL.model_copy(update={"patients": 400, "seed": 1})))
    context = Context(registry=registry)
    responders(larger.take(np.arange(200)), ResponderSettings(name="half", **SMALL), context)
    result = evaluate(larger.take(np.arange(200, 400)), EvaluateSettings(model="half"), context)
    assert result.summary["verdict"] == "better"
    assert result.summary["cohort"]["patients"] == 200
    gained = (
        registry.load("half").predict(new := larger.take(np.arange(200, 400))).columns["predicted_class"] == "responder"
    )
    for group, rows in (("responders", gained), ("non-responders", ~gained)):
        expected = compare_arms(new.take(np.flatnonzero(rows))).summary["hazard_ratio"]["estimate"]
        assert result.summary["hazard_ratios"][group]["estimate"] == pytest.approx(expected)
    one_class = evaluate(new.take(np.flatnonzero(gained)), EvaluateSettings(model="half"), context).summary
    assert list(one_class["hazard_ratios"]) == ["responders"]
    twice = changed_values(larger, 399, larger.expression.values[200])
    twice = twice.with_columns(time=larger.columns["time"][[*range(399), 200]])
    with pytest.raises(InputError, match=r"Duplicate samples.*T0200 = T0399"):
        evaluate(twice.take(np.arange(200, 400)), EvaluateSettings(model="half"), context)


@pytest.mark.parametrize(("p", "main_p", "claimed"), [(0.01, 0.01, True), (0.01, 0.3, False), (0.3, 0.01, False)])
def test_a_model_claims_evidence_only_when_the_main_test_does_too(p, main_p, claimed):
    assert ("showed evidence" in model_evidence("The panel", p, main_p, randomised=True)) == claimed


def test_an_interrupted_run_resumes_from_its_finished_tasks(trial):
    class Kept(dict):
        stop_after = 2

        def put(self, key, value):
            written.append(key)
            self[key] = value
            if len(written) == self.stop_after:
                raise CancelledError

    written, context = [], Context(checkpoints=Kept())
    recipe = make_recipe(pairwise_distances(trial.expression.values[:100]), SETTINGS)
    with pytest.raises(CancelledError):
        build_geometry(recipe, context)
    resumed = build_geometry(recipe, context)
    assert len(written) == len(set(written)) > 2
    assert (resumed.held_out == build_geometry(recipe, Context()).held_out).all()


def changed_values(cohort, where, value):
    values = cohort.expression.values.copy()
    values[where] = value
    return with_expression(cohort, values=values)


BAD = {
    "one arm only.*control arm": lambda trial: trial.keep(trial.columns["arm"] == 1, "test"),
    "Too few patients: the treated arm has": lambda trial: trial.take(np.arange(25)),
    "Too few patients: 91 .* at least 92": lambda trial: trial.take(np.arange(91)),
    "with 0 events": lambda trial: trial.with_columns(event=np.zeros(len(trial))),
    "values are missing: 1 of them.*'T0003'": lambda trial: changed_values(trial, (3, 5), np.nan),
    "Duplicate samples.*T0002 = T0009": lambda trial: changed_values(trial, 9, trial.expression.values[2] + 0.004),
    "one value for every gene.*T0004": lambda trial: changed_values(trial, 4, 0.0),
    "Only 0 genes vary": lambda trial: changed_values(trial, slice(None), 1.0),
    r"Add \[expression\]": lambda trial: replace(trial, expression=None),
    r"Add \[arm\]": lambda trial: replace(trial, columns={}),
    "No patient has": lambda trial: changed_values(trial, slice(None), np.nan),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_refused_with_its_cause(trial, message):
    with pytest.raises(InputError, match=message):
        responders(BAD[message](trial))


def test_a_name_with_no_room_for_its_suffix_is_refused_before_the_work():
    with pytest.raises(InputError, match="too long"):
        ResponderSettings.parse({"name": "a" * 40})


def test_the_manuals_cohort_file_reads_a_workbook_laid_out_like_javelins(trial, tmp_path):
    (cohort_file,) = blocks("docs/responders.md", "toml")
    (tmp_path / "javelin.toml").write_text(cohort_file.text)
    book, columns, ids = openpyxl.Workbook(write_only=True), trial.columns, trial.sample_ids.tolist()
    clinical, expression = book.create_sheet("S11_Clinical_data"), book.create_sheet("S13_Gene_expression_TPM")
    for row in (["Clinical data"], ["ID", "PFS_P", "PFS_P_CNSR", "AGE", "SEX", "TRT01P", "PDL1FL"]):
        clinical.append(row)
    for row, sample in enumerate(ids):
        arm = "Avelumab+Axitinib" if columns["arm"][row] else "Sunitinib"
        clinical.append([sample, columns["time"][row], 1 - columns["event"][row], 60, "F", arm, "YN"[row % 2]])
    for row in (["Gene expression"], ["HUGO", *ids[:200]]):
        expression.append(row)
    for gene, values in zip(trial.expression.genes[:30], trial.expression.values.T, strict=False):
        expression.append([gene, *values[:200]])
    book.save(tmp_path / "41591_2020_1044_MOESM3_ESM.xlsx")
    patients = eligible(load_cohort(tmp_path / "javelin.toml"))
    assert patients.info.flow == {"no expression": 40}
    assert read_trial(patients).event.tolist() == columns["event"][:200].tolist()
    assert read_trial(patients).strata.tolist() == [1, 0] * 100


def test_arms_that_overlap_but_were_not_randomised_get_no_causal_claim(trial):
    cohort = changed_values(not_randomised(trial.take(np.arange(130))), 4, np.nan)
    result = responders(cohort, ResponderSettings(tau=500, **SMALL))
    assert result.summary["overlap"]["enough"]
    assert result.summary["cohort"]["left_out"] == {"no expression": 1}
    assert result.summary["tau"] <= 20
    for said in (result.report.verdict, result.model.card.summary, result.more_models["geometric"].card.summary):
        assert "says nothing of cause" in said
        assert "benefit" not in said


def test_the_breast_cohorts_arms_do_not_overlap(data):
    result = responders(data / "cohorts" / "breast_taxane.toml")
    assert result.summary["heterogeneity"] == {"estimable": False, "p": None}
    assert result.summary["overlap"]["auc"] > 0.95
    assert "not estimable" in result.report.verdict
    assert result.model is None


def test_the_comparators_are_the_published_lists(data):
    files = ("javelin26.gmt", "Teff_McDermott.csv", "Tcell-inflamed_Ayers.csv")
    for genes, file in zip(PUBLISHED.values(), files, strict=True):
        (published,) = read_gene_sets(data / "reference" / "immune" / file).values()
        assert sorted(genes) == sorted(published)
