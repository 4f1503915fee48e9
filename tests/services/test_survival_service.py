"""A survival model trained and served by a real server."""

import json

import pytest
from tests.support import theramark, write

from theramark.cohort import load_cohort
from theramark.cohort.records import patient_at
from theramark.cohort.simulate import Simulation, simulate
from theramark.survival import SurvivalSettings, survival


def test_the_command_trains_on_a_server_and_grpc_returns_the_librarys_curve(address, client, tmp_path):
    path = simulate(tmp_path, Simulation(patients=150, genes=20, predictive={"STK11": -3, "ARID1A": 3}))
    cohort, gmt = load_cohort(path), write(tmp_path, sets_gmt="few\tabout\tSTK11\tARID1A\tTP53\n")
    settings = {
        "method": "elastic_net",
        "repeats": 1,
        "horizons": [4],
        "gene_sets": {"few": ["STK11", "ARID1A", "TP53"]},
    }
    local = survival(cohort, SurvivalSettings(**settings))
    expected, output = local.model.predict(cohort), local.model.output
    options = [
        "--method",
        "elastic_net",
        "--repeats",
        1,
        "--horizon",
        4,
        "--gene-sets",
        gmt,
        "--name",
        "served-survival",
    ]
    theramark("survival", path, *options, "--server", address, "--out", tmp_path / "out")
    answer = client.predict("served-survival", patient_at(cohort, 3), "per_mb", horizons=[70, 9e3], time_unit="days")
    assert json.loads((tmp_path / "out/result.json").read_text())["validation"] == local.summary["validation"]
    assert (answer.risk, answer.survival.unit) == (expected.score[3], "months")
    assert list(answer.survival.times) == output.times.tolist()
    assert list(answer.survival.survival) == pytest.approx(output.survival(expected.score, expected.values)[3])
    assert answer.survival.median_time == expected.columns["median_time"][3]
    within, beyond = answer.survival.horizons
    assert within.chance == pytest.approx(output.chance_by(expected.score, expected.values, [10], "weeks")[3, 0])
    assert not beyond.HasField("chance")
    assert answer.contributions
