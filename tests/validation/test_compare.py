import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tests.support import SMALL_SEARCH, theramark

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.cohort.packed import pack_cohort
from theramark.cohort.simulate import Simulation, simulate
from theramark.errors import InputError
from theramark.search import SearchSettings, search
from theramark.stats.roc import delong_difference
from theramark.validation.compare import CompareSettings, compare


def test_models_meet_on_the_patients_that_trained_neither(searched, registry, tmp_path):
    cohort = load_cohort(simulate(tmp_path, Simulation(patients=900, genes=60, seed=8)))
    cohort = replace(
        cohort, patient_ids="other " + cohort.patient_ids, info=cohort.info.model_copy(update={"inputs": {}})
    )
    first = cohort.take(np.arange(200))
    shuffled = first.with_columns(response=np.random.default_rng(0).permutation(first.columns["response"]))
    search(shuffled, SearchSettings(name="noise", encodings=("binary",), **SMALL_SEARCH), Context(registry=registry))
    (tmp_path / "all.cohort").write_bytes(pack_cohort(cohort))

    theramark("compare", "noise", "planted", tmp_path / "all.cohort", "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/result.json").read_text())
    scores = pd.read_csv(tmp_path / "out/scores.csv", index_col="sample_id")
    assert not set(scores.index) & set(first.sample_ids)
    assert summary["cohort"]["patients"] == len(scores) > 690
    response = pd.Series(cohort.columns["response"], cohort.sample_ids)[scores.index].to_numpy()
    for name, found in summary["models_compared"].items():
        assert found["auc"]["estimate"] == pytest.approx(roc_auc_score(response, scores[name]))
    (pair,) = summary["pairs"]
    assert pair["adjusted_p"] == pytest.approx(
        delong_difference(response, *scores[["planted:1", "noise:1"]].to_numpy().T).p
    )
    assert summary["summary"].startswith("planted:1 has the highest AUC")
    assert summary["summary"].endswith("and beats every other model.")


def test_a_model_cannot_be_compared_with_itself(searched, registry, simulated):
    with pytest.raises(InputError, match="two or more different models"):
        compare(simulated, CompareSettings(models=("planted", "planted:1")), Context(registry=registry))
