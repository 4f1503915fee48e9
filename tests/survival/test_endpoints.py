"""Further endpoints and landmarks, in training and in `evaluate`."""

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

from theramark.analysis import Context
from theramark.cohort import load_cohort
from theramark.errors import InputError
from theramark.models.loris import loris
from theramark.survival import SurvivalSettings, survival
from theramark.validation.compare import CompareSettings, compare
from theramark.validation.endpoints import on_trained_outcome
from theramark.validation.evaluate import EvaluateSettings, evaluate

MONTH = 365.25 / 12
PFS = 'time = "PFS_MONTHS"\nunit = "months"\nstatus = "PFS_STATUS"\nevent = [1]\ncensored = [0]\n'
OS = 'time = "OS_DAYS"\nunit = "days"\nstatus = "OS_STATUS"\nevent = [1]\ncensored = [0]\n'
BOTH = f"[survival]\n{PFS}[endpoints.os]\n{OS}"


def site(folder, seed, outcomes, top="", covariates='["marker", "age"]'):
    """A high marker hastens progression and delays death, so the wrong endpoint reverses the C-index."""
    random = np.random.default_rng(seed)
    marker = random.normal(size=80).round(4)
    pfs, os = (random.exponential(12 * np.exp(sign * marker)).round(3) + 0.01 for sign in (-1, 1))
    table = pd.DataFrame(
        {
            "id": [f"{seed}-{number:02}" for number in range(80)],
            "marker": marker,
            "age": random.normal(60, 9, 80).round(2),
            "response": random.choice(["yes", "no"], 80),
            **dict.fromkeys(["PFS_MONTHS", "time"], pfs),
            **dict.fromkeys(["OS_DAYS", "days to death"], os * MONTH),
            **dict.fromkeys(["PFS_STATUS", "OS_STATUS", "status"], (random.random(80) < 0.8).astype(int)),
        }
    )
    table.to_csv(folder / f"{seed}.csv", index=False)
    path = folder / f"{seed}.toml"
    path.write_text(f'{top}\ncovariates = {covariates}\n[[clinical]]\nfile = "{seed}.csv"\n{outcomes}')
    return load_cohort(path), table


def train(cohort, registry, **settings):
    settings = SurvivalSettings(method="elastic_net", repeats=1, folds=2, **settings)
    return survival(cohort, settings, Context(registry=registry))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, registry):
    """`of-death` is trained on a further endpoint in days, from a landmark in months."""
    cohort, table = site(tmp_path_factory.mktemp("endpoints"), 1, BOTH, "landmark = 2")
    return train(cohort, registry, name="of-death", endpoint="os"), cohort, table


@pytest.fixture
def judge(trained, registry):
    return lambda cohort, **more: evaluate(
        cohort, EvaluateSettings(model="of-death", **more), Context(registry=registry)
    )


def test_a_further_endpoint_is_trained_on_from_the_landmark_in_its_own_unit(trained):
    result, _, table = trained
    passed = table["OS_DAYS"][table["OS_DAYS"] > 2 * MONTH]
    assert result.tables["held_out"]["time_days"].to_numpy() == pytest.approx(passed.to_numpy() - 2 * MONTH)
    assert result.summary["landmark"] == pytest.approx(2 * MONTH)
    assert "from the landmark at 60.9 days" in result.model.card.summary


def test_evaluation_finds_the_models_endpoint_under_other_columns(judge, tmp_path):
    cohort, table = site(tmp_path, 2, BOTH.replace("OS_DAYS", "days to death"), "landmark = 2")
    result, passed = judge(cohort), table[table["OS_DAYS"] > 2 * MONTH]
    expected = concordance_index_censored(passed["status"] == 1, passed["OS_DAYS"], result.tables["scores"]["risk"])[0]
    assert result.summary["validation"]["c_index"]["estimate"] == pytest.approx(expected)
    assert expected > 0.6
    assert "trained on OS_DAYS and OS_STATUS, and is judged on days to death" in result.summary["summary"]


def test_training_patients_are_recognised_on_a_further_endpoint(judge, trained):
    with pytest.raises(InputError, match="trained this model"):
        judge(trained[1])


def test_another_kind_of_endpoint_is_refused_or_said(judge, tmp_path):
    cohort, _ = site(tmp_path, 3, f"[survival]\n{PFS}", "landmark = 2")
    with pytest.raises(InputError, match=r"predicts overall survival \(OS_DAYS\).* progression \(PFS_MONTHS\)"):
        judge(cohort)
    assert "its chances and times do not" in judge(cohort, override=True).summary["summary"]


def test_an_endpoint_whose_names_say_nothing_is_named_in_the_verdict(trained, tmp_path):
    unnamed = PFS.replace("PFS_MONTHS", "time").replace("PFS_STATUS", "status")
    cohort, _ = site(tmp_path, 4, f"[survival]\n{unnamed}", "landmark = 2")
    said = on_trained_outcome({"m": trained[0].model}, cohort, False)[1]
    assert "judged on time and status. Check that these are the same endpoint" in said


@pytest.mark.parametrize(("top", "refused"), [("", True), ("landmark = 2", True), ("landmark = 60", False)])
def test_the_landmark_must_be_the_models(trained, tmp_path, top, refused):
    cohort, models = site(tmp_path, 5, f"[survival]\n{OS}", top)[0], {"m": trained[0].model}
    if refused:
        with pytest.raises(InputError, match=r"counts time from 60\.9 days"):
            on_trained_outcome(models, cohort, False)
    else:
        assert "from the landmark at 60 days" in on_trained_outcome(models, cohort, False)[1]


def test_a_landmark_admits_the_response_and_models_of_two_endpoints_are_not_compared(trained, registry, tmp_path):
    covariates = '["marker", "age", "response"]'
    with pytest.raises(InputError, match="named like an outcome"):
        train(site(tmp_path, 6, BOTH, "", covariates)[0], registry)
    train(site(tmp_path, 6, BOTH, "landmark = 2", covariates)[0], registry, name="of-progression")
    cohort, _ = site(tmp_path, 7, BOTH, "landmark = 2", covariates)
    with pytest.raises(InputError, match="predicts progression"):
        compare(cohort, CompareSettings(models=("of-death", "of-progression")), Context(registry=registry))


def test_a_response_that_is_defined_otherwise_is_said(tmp_path):
    cohort, _ = site(tmp_path, 8, '[response]\ncolumn = "response"\nresponder = ["yes"]\nnon_responder = ["no"]\n')
    published = loris()
    assert on_trained_outcome({"m": published}, cohort, False)[1] == ""
    card = published.card.model_copy(update={"results": {"outcomes": {"response": {"rule": "recist"}}}})
    said = on_trained_outcome({"m": published.model_copy(update={"card": card})}, cohort, False)[1]
    assert said == " m was trained on RECIST response, and is judged on response = yes."
