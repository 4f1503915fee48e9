"""The promises of a frozen model, on the search's."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from tests.support import theramark, write

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.records import Patient, cohort_of
from theramark.cohort.simulate import Simulation, simulate
from theramark.errors import InputError, IntegrityError
from theramark.models.format import FILES, digest_of, from_files, to_files
from theramark.validation.evaluate import EvaluateSettings, evaluate


def test_a_score_is_the_same_alone_in_a_batch_and_after_freezing(searched, simulated):
    together = searched.model.predict(simulated).score
    thawed = from_files(to_files(searched.model))
    alone = [thawed.predict(simulated.take(np.array([row]))).score[0] for row in range(40)]
    assert alone == together[:40].tolist()
    assert to_files(thawed) == to_files(searched.model)


def test_a_gene_that_was_not_profiled_is_not_wild_type(searched):
    model = searched.model
    genes = sorted(model.intended_use.assays[0].targets["mutation"].genes)
    calls = ["mutation", "copy_number", "rearrangement"]
    patients = [
        Patient("all", "p", genes=genes, calls=calls),
        Patient("less", "q", genes=set(genes) - {"STK11"}, calls=calls),
    ]
    predictions = model.predict(cohort_of(patients))
    of_gene = np.array([feature.gene == "STK11" for feature in model.pipeline.encoder.features])
    assert predictions.score[0] - predictions.score[1] == pytest.approx(model.pipeline.predictor.offsets[of_gene].sum())
    assert predictions.score[0] > predictions.score[1]
    assert predictions.coverage[1] < predictions.coverage[0] == pytest.approx(1)


@pytest.mark.parametrize("name", FILES)
def test_altered_files_are_refused(searched, name):
    files = to_files(searched.model)
    altered = files | {name: files[name][:-1] + bytes([files[name][-1] ^ 1])}
    with pytest.raises(IntegrityError):
        from_files(altered)


def test_a_manifest_rewritten_to_match_is_refused(searched):
    files = to_files(searched.model)
    structure = files["model.json"].replace(b'"patients": 600', b'"patients": 9600')
    manifest = json.loads(files["manifest.json"])
    manifest["sha256"]["model.json"] = hashlib.sha256(structure).hexdigest()
    with pytest.raises(IntegrityError, match="altered"):
        from_files(files | {"model.json": structure, "manifest.json": json.dumps(manifest).encode()}, digest_of(files))


def test_score_refuses_a_registered_model_that_was_altered(searched, registry, home, simulated_file, tmp_path):
    model = searched.model.model_copy(update={"card": searched.model.card.model_copy(update={"method": "to alter"})})
    digest = registry.find(registry.register("altered", model, [])).digest
    (arrays,) = home.glob(f"artefacts/**/{digest}/arrays.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:-8] + bytes(8 * [63]))
    assert "altered" in theramark("score", "altered", simulated_file, "--out", tmp_path / "s.csv", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_bare_variant_file_needs_its_assay_and_keeps_ids_as_text(searched, tmp_path):
    rows = "Tumor_Sample_Barcode,Hugo_Symbol,Variant_Classification\n007,STK11,Nonsense_Mutation\n=1+1,TP53,Silent\n"
    maf, out = write(tmp_path, new_maf=rows), tmp_path / "scores.csv"
    assert "--assay" in theramark("score", "planted", maf, "--out", out, status=2).stderr
    theramark("score", "planted", maf, "--assay", "training", "--out", out)
    assert [line.split(",")[:2] for line in out.read_text().splitlines()[1:]] == [
        ['"007"', '"ok"'],
        ['"\'=1+1"', '"ok"'],
    ]


def test_evaluation_on_new_patients_agrees_with_the_validated_figure(searched, registry, tmp_path):
    fresh = load_cohort(simulate(tmp_path, Simulation(patients=1500, genes=60, seed=5)))
    fresh = replace(fresh, patient_ids="new " + fresh.patient_ids)
    summary = evaluate(fresh, EvaluateSettings(model="planted"), Context(registry=registry)).summary
    validated = searched.summary["validation"]["auc"]
    assert validated["low"] < summary["validation"]["auc"]["estimate"] < validated["high"]
    assert summary["verdict"] == "better"
    assert summary["cohort"]["patients"] > 1490


def test_evaluation_on_the_training_cohort_is_refused(searched, registry, simulated):
    with pytest.raises(InputError, match="trained this model"):
        evaluate(simulated, EvaluateSettings(model="planted"), Context(registry=registry))
