import numpy as np
import pytest
from tests.cohort.samples import cohort_from

from theramark.errors import InputError
from theramark.inspection.overview import overview

CLINICAL = '[[clinical]]\nfile = "c.csv"\n'
SURVIVAL = 'time = "t"\nunit = "months"\nstatus = "s"\nevent = [1]\ncensored = [0]\n'
EVENTS = (
    '[events]\nfile = "e.csv"\ndate = "date"\nevent = "event"\ntreatment = "CPI"\nother_treatment = "chemo"\n'
    'response = ["PR", "SD"]\nprogression = "PD"\ndeath = "death"\n'
)
# Each history's days count from the first CPI.
HISTORIES = {
    "CPI 0, PR 60, visit 270": "response",
    "chemo -200, PD -20, CPI 0, PD 13, SD 60, CPI 100, PD 271": "response",
    "CPI 0, PD 14": "resistance",
    "CPI 0, SD 13, death 126": "resistance",
    "CPI 0, chemo 90, PR 150, visit 400": "resistance",
    "CPI 0, PR 60, PD 270": "acquired resistance",
    "CPI 0, PD 30, PR 90": "response after progression",
    "CPI 0, PD 40, death 125": "early death",
    "CPI 0, PR 60, visit 269": "followed for less than the window",
    "CPI 0, visit 300": "neither response nor progression",
    "chemo 0, PD 50": "never started the treatment",
}


def listed(values):
    return [None if np.isnan(value) else value for value in values]


def test_only_the_declared_coding_counts(tmp_path):
    toml = f"{CLINICAL}[survival]\n{SURVIVAL}"
    cohort = cohort_from(tmp_path, toml, c_csv="id,t,s\nA,0,1.0\nB,5,2\nC,NA,0\nD,3,0\n")
    assert (listed(cohort.columns["time"]), listed(cohort.columns["event"])) == ([0, None, None, 3], [1, None, None, 0])
    with pytest.raises(InputError, match="'dead × 2', '0 × 1'"):
        cohort_from(tmp_path, toml, c_csv="id,t,s\nA,1,dead\nB,2,dead\nC,3,0\n")
    with pytest.raises(InputError, match="sample 'B': the time -2 is negative"):
        cohort_from(tmp_path, toml, c_csv="id,t,s\nA,1,1\nB,-2,0\n")


@pytest.mark.parametrize(
    ("rule", "expected"), [("recist", [1, 1, 0, 0, 0, 0, None]), ("durable_benefit", [1, 1, 1, 0, None, 0, None])]
)
def test_rules_over_recist(tmp_path, rule, expected):
    table = "id,best,t,s\nA,CR,2,0\nB,Partial Response,9,1\nC,SD,6,0\nD,sd,5.9,1\nE,SD,5.9,0\nF,PD,1,1\nG,NE,9,0\n"
    toml = f'{CLINICAL}[response]\ncolumn = "best"\nrule = "{rule}"\nendpoint = "pfs"\n[endpoints.pfs]\n{SURVIVAL}'
    assert listed(cohort_from(tmp_path, toml, c_csv=table).columns["response"]) == expected


def test_a_landmark_applies_to_every_endpoint_in_its_own_unit(tmp_path):
    other = SURVIVAL.replace('"t"', '"years"').replace("months", "years")
    toml = f"landmark = 6\n{CLINICAL}[survival]\n{SURVIVAL}[endpoints.os]\n{other}"
    cohort = cohort_from(tmp_path, toml, c_csv="id,t,years,s\nA,6,2,1\nB,10,0.4,1\n")
    assert listed(cohort.columns["time"]) == [None, 4]
    assert listed(cohort.with_endpoint("os").columns["time"]) == [pytest.approx(1.5), None]
    assert cohort.with_endpoint("os").info.time_unit == "years"
    assert listed(cohort.with_endpoint("os").columns["time:survival"]) == [None, 4]


def test_the_real_world_rule(tmp_path):
    events = [
        f"P{patient},{np.datetime64('2020-03-01') + int(event.split()[1])},{event.split()[0]}\n"
        for patient, history in enumerate(HISTORIES)
        for event in history.split(", ")
    ]
    clinical = "id,age\n" + "".join(f"P{patient},1\n" for patient in range(len(HISTORIES)))
    cohort = cohort_from(tmp_path, CLINICAL + EVENTS, c_csv=clinical, e_csv="id,date,event\n" + "".join(events[::-1]))
    assert list(cohort.columns["response_group"]) == list(HISTORIES.values())
    assert listed(cohort.columns["response"]) == [1, 1, 0, 0, 0, *[None] * 6]
    windows = [
        (row["window_days"], row["response"], row["resistance"]) for row in overview(cohort)["window_sensitivity"]
    ]
    assert windows == [(120, 4, 2), (180, 4, 3), (270, 2, 3), (365, 0, 3)]


def test_the_last_specimen_before_treatment_is_kept(tmp_path):
    clinical = "sample,patient_id,taken\nS1,P,-90\nS2,P,-5\nS3,P,30\n"
    events = "id,date,event\nP,0,CPI\nP,50,PD\n"
    cohort = cohort_from(tmp_path, CLINICAL + EVENTS + 'specimen_date = "taken"', c_csv=clinical, e_csv=events)
    assert (list(cohort.sample_ids), sum(cohort.info.flow.values())) == (["S2"], 2)


def test_a_patient_with_two_samples_counts_once(tmp_path):
    toml = f'{CLINICAL}[survival]\n{SURVIVAL}[mutations]\nfile = "m.csv"\nassay = "exome"'
    maf = "sample,gene,effect\nS1,TP53,missense\nS2,TP53,missense\n"
    summary = overview(
        cohort_from(tmp_path, toml, c_csv="id,patient_id,t,s\nS1,P,1,1\nS2,P,1,1\nS3,Q,2,0\n", m_csv=maf)
    )
    assert (summary["patients"], summary["event"]["events"]) == (2, 1)
    assert summary["most_altered"] == [{"gene": "TP53", "altered": 1, "profiled": 2}]
