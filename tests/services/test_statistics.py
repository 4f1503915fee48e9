"""The Statistics service gives R's numbers, and the library's, through a real server."""

import json
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from theramark.analysis import Context
from theramark_services import statistics
from theramark_services.api import association_pb2, performance_pb2, time_to_event_pb2

GOLDEN = Path(__file__).parents[1] / "stats" / "golden"
ANSWERS = json.loads((GOLDEN / "answers.json").read_text())
R, TABLE = ANSWERS["tied"], np.genfromtxt(GOLDEN / "tied.csv", delimiter=",", names=True)
TRIAL = SimpleNamespace(**{name: TABLE[name].tolist() for name in TABLE.dtype.names})
FOLLOW_UP = {"time": TRIAL.time, "event": TRIAL.event}


@pytest.fixture(scope="module")
def call(client):
    def send(rpc, **fields):
        (module,) = [
            each for each in (association_pb2, performance_pb2, time_to_event_pb2) if f"{rpc}Request" in dir(each)
        ]
        return getattr(client.stub("statistics"), rpc)(getattr(module, f"{rpc}Request")(**fields))

    return send


def columns(*names):
    return [{"name": name, "values": getattr(TRIAL, name)} for name in names]


def as_list(estimate):
    return [estimate.estimate, estimate.low, estimate.high, *([estimate.p] if estimate.HasField("p") else [])]


@pytest.mark.parametrize(
    ("analysis", "cohort", "settings"),
    [
        (statistics.ARMS, "oak", {"tau": 14}),
        (statistics.ARMS, "javelin101", {"tau": 14, "strata": ["PDL1FL"], "robust": True}),
        (statistics.GENES, "rizvi_2018", {"size": 2}),
        (statistics.MARKER, "javelin101", {"marker": "AGE", "cuts": [55, 65], "permutations": 200, "seed": 2}),
        (statistics.GROUPS, "rizvi_2018", {"by": "altered:STK11"}),
        (statistics.SCORE, "rizvi_2018", {"against": "FGA", "subgroups": ["SEX"]}),
    ],
)
def test_an_analysis_gives_the_librarys_numbers(client, data, analysis, cohort, settings):
    path = data / "cohorts" / f"{cohort}.toml"
    local = analysis.run(path, analysis.parse(settings), Context()).summary
    assert json.loads(client.run(analysis, path, settings)["result.json"]) == local


def test_survival(call):
    found = call("DescribeSurvival", follow_up=FOLLOW_UP, group=map(str, TRIAL.arm), tau=14)
    assert found.log_rank.p == pytest.approx(R["log_rank"]["plain"]["p"])
    assert found.rmst_difference.estimate == pytest.approx(R["rmst"]["treated"][0] - R["rmst"]["control"][0])
    (curve,) = call("DescribeSurvival", follow_up=FOLLOW_UP, interval_scale="log-log", times=[0.5, 1, 999]).curves
    assert list(curve.low) == pytest.approx(R["log-log"]["low"][:2])
    assert curve.median.estimate == R["log-log"]["median"][0]


def test_regression(call):
    stratified = FOLLOW_UP | {"strata": map(str, TRIAL.site)}
    found = call("FitRegression", follow_up=stratified, covariates=columns("arm", "marker", "age", "sex"), tau=14)
    expected = R["cox"]["efron_stratified"]
    assert [term.coefficient for term in found.cox] == pytest.approx(expected["coefficients"])
    assert found.proportional_hazards.overall.p == pytest.approx(expected["schoenfeld"][-1][2])
    assert [term.coefficient for term in found.rmst] == pytest.approx(R["gee"]["coefficients"])


def test_interaction(call):
    markers = [{"name": "high", "values": TABLE["marker"] >= 0}, {"name": "flat", "values": [1] * len(TABLE)}]
    fields = {"treated": TRIAL.arm, "covariates": columns("age", "sex"), "tau": 14, "permutations": 300}
    found = call("TestInteraction", follow_up=FOLLOW_UP, markers=markers, **fields)
    high, flat = found.markers
    assert as_list(high.cox.interaction) == pytest.approx(R["cut"]["cox"]["interaction"])
    assert as_list(high.rmst.interaction) == pytest.approx(R["cut"]["rmst"]["interaction"])
    for test in (high.permuted, high.random_partitions):
        assert test.permutation.p == pytest.approx(high.cox.interaction.p, abs=0.1)
    assert not flat.HasField("cox")
    assert "the same for every patient" in found.not_estimable["cox of flat"]


def test_association(call):
    first, second = (TABLE["marker"][TABLE["response"] == state] for state in (1, 0))
    found = call("CompareSamples", first=first, second=second, alternative="less")
    assert found.mann_whitney.p == pytest.approx(R["mann_whitney"]["less"][1])
    assert as_list(found.welch) == pytest.approx(R["welch"])
    assert call("CompareSamples", first=TRIAL.marker, second=TRIAL.age, paired=True).spearman.p == pytest.approx(
        R["spearman"][1]
    )
    assert call("TestTable", counts=ANSWERS["fisher"][1]["table"]).fisher.p == pytest.approx(ANSWERS["fisher"][1]["p"])
    assert list(call("AdjustTests", p=ANSWERS["adjustment"]["p"]).q) == pytest.approx(ANSWERS["adjustment"]["q"])
    assert call("AdjustTests", observed=[2.5], null_draws=[1, 2, 3]).family[0].p == 0.5
    site = {"name": "site", "values": map(str, TRIAL.site)}
    (row,) = call("TabulateBaseline", in_first=[each == 1 for each in TRIAL.arm], categories=[site]).rows
    assert row.standardised_difference == pytest.approx(R["site_difference"])
    (pair,) = call("ScanFeatures", outcome=TRIAL.response, features=columns("arm", "sex"), size=2).strongest
    assert pair.table[0] == np.sum(TABLE["arm"] * TABLE["sex"] * TABLE["response"])


def test_performance(call):
    sex = {"name": "sex", "values": map(str, TRIAL.sex)}
    found = call("MeasurePerformance", outcome=TRIAL.response, score=TRIAL.marker, other=TRIAL.age, subgroups=[sex])
    assert as_list(found.overall.auc_difference) == pytest.approx(R["delong"])
    assert sum(each.performance.patients for each in found.subgroups) == len(TABLE)
    found = call("MeasurePerformance", outcome=TRIAL.response, score=TRIAL.probability, settings={"probability": True})
    assert as_list(found.overall.calibration_fit.slope) == pytest.approx(R["slope"])
    fields = {
        "time": TRIAL.time,
        "survival": np.ravel(R["predicted"]),
        "settings": {"horizons": R["horizons"], "tau": 14},
    }
    found = call("MeasurePerformance", outcome=TRIAL.event, score=TRIAL.marker, **fields).overall
    assert as_list(found.uno_c) == pytest.approx(R["uno"])
    assert [each.brier for each in found.at_horizons] == pytest.approx(R["brier"])


@pytest.mark.parametrize(
    "rpc",
    [
        *("CompareSamples", "TestTable", "ScanFeatures", "TabulateBaseline", "AdjustTests"),
        *("DescribeSurvival", "FitRegression", "TestInteraction", "MeasurePerformance"),
    ],
)
def test_an_empty_request_is_refused(call, rpc):
    with pytest.raises(grpc.RpcError) as refusal:
        call(rpc)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
