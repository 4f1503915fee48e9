"""The responder analysis through the real command, Ray and a real server."""

import json
from dataclasses import replace

import numpy as np
import pytest
from tests.responders.support import SMALL
from tests.support import scores_in, theramark

from theramark.cohort.records import patient_at
from theramark.errors import InputError
from theramark.responders import ResponderSettings, responders
from theramark_services.responder import RESPONDERS

FINDINGS = ("heterogeneity", "interactions", "agreement", "genes", "panel")


def test_two_ray_workers_give_the_result_of_one_process(trial_file, tmp_path):
    # Enough permutations that they too are spread over the workers.
    settings = SMALL | {"permutations": 2500}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    theramark("responders", trial_file, "--out", tmp_path, "--workers", 2, *options)
    for name, content in responders(trial_file, ResponderSettings(**settings)).files().items():
        assert (tmp_path / name).read_bytes() == content, name


def test_the_service_runs_the_analysis_and_both_models_answer(client, trial_file, trial, found):
    files = client.run(RESPONDERS, trial_file, SMALL | {"name": "served", "signatures": {"mine": ["CD2", "SIM00001"]}})
    summary = json.loads(files["result.json"])
    assert [summary[key] for key in FINDINGS] == [found.summary[key] for key in FINDINGS]
    assert "mine (mean)" in [row["score"] for row in summary["comparators"]]
    for name, model in found.models_named("served").items():
        expected = model.predict(trial.take(np.arange(3))).columns
        answers = [client.predict(name, patient_at(trial, row)) for row in range(3)]
        assert [answer.benefit for answer in answers] == expected["benefit"].tolist()
        assert [answer.predicted_class for answer in answers] == expected["predicted_class"].tolist()
        with pytest.raises(InputError, match="needs expression as log2"):
            client.predict(name, replace(patient_at(trial, 0), expression_scale="tpm"))


def test_batch_scores_hold_benefit(trial_file, trial, found, tmp_path):
    theramark("score", "gain", trial_file, "--out", tmp_path / "scores.csv")
    assert scores_in(tmp_path / "scores.csv", "benefit") == found.model.predict(trial).columns["benefit"].tolist()


def test_exporting_the_full_model_needs_the_flag(found, tmp_path):
    refused = theramark("models", "export", "gain-geometric", "--out", tmp_path / "model", status=2)
    assert "patient" in refused.stderr
    assert not (tmp_path / "model").exists()
