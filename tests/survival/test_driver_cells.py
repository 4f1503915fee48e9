"""The comparison's FATHMM and CScape cells, on made-up score tables."""

import numpy as np
import pandas as pd

from theramark.cohort import load_cohort
from theramark.survival import SurvivalSettings, survival

COHORT = """
covariates = ["age"]
[[clinical]]
file = "clinical.csv"
[mutations]
file = "variants.tsv"
assay = "three"
[panels]
three = ["NF1", "PTEN", "TP53"]
[drivers]
fathmm = "fathmm.tsv"
cscape = "cscape.tsv"
[survival]
time = "months"
unit = "months"
status = "status"
event = [1]
censored = [0]
"""
# Each patient has one of the two PTEN variants, and FATHMM alone tells which one matters.
SITES = pd.DataFrame(
    [
        ("PTEN", "R130G", "10", 100, -3.0, 0.7),
        ("PTEN", "A120V", "10", 200, 1.0, 0.7),
        ("NF1", "R50W", "17", 300, 1.0, 0.7),
        ("TP53", "R175H", "17", 400, 1.0, 0.95),
    ],
    columns=["Hugo_Symbol", "HGVSp_Short", "Chromosome", "Start_Position", "fathmm", "cscape"],
).assign(Reference_Allele="C", Tumor_Seq_Allele2="T", Variant_Classification="Missense_Mutation", NCBI_Build="GRCh37")


def test_each_score_table_makes_its_own_cells_and_the_telling_one_is_chosen(tmp_path):
    random, ids = np.random.default_rng(0), np.array([f"P{number}" for number in range(60)])
    driver = np.arange(60) % 2 == 0
    patient, site = np.nonzero(np.column_stack([driver, ~driver, random.random((60, 2)) < 0.4]))
    months = random.exponential(np.where(driver, 1, 30)).round(2)
    clinical = pd.DataFrame({"id": ids, "age": random.normal(60, 9, 60).round(), "months": months, "status": 1})
    clinical.to_csv(tmp_path / "clinical.csv", index=False)
    fathmm = {"Hugo_Symbol": "gene", "HGVSp_Short": "Substitution", "fathmm": "Score"}
    cscape = {"Chromosome": "Chromosome", "Start_Position": "Position", "Reference_Allele": "Ref. Base"}
    cscape |= {"Tumor_Seq_Allele2": "Mutant Base", "cscape": "Coding Score"}
    for name, table in {
        "variants": SITES.iloc[site].drop(columns=["fathmm", "cscape"]).assign(Tumor_Sample_Barcode=ids[patient]),
        "fathmm": SITES[list(fathmm)].rename(columns=fathmm),
        "cscape": SITES[list(cscape)].rename(columns=cscape),
    }.items():
        table.to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False)
    (tmp_path / "cohort.toml").write_text(COHORT)

    cohort = load_cohort(tmp_path / "cohort.toml")
    result = survival(cohort, SurvivalSettings(method="all", repeats=1, folds=2, inner_folds=2))
    cells = pd.DataFrame(result.summary["comparison"]["cells"])
    assert cells["features"][::5].tolist() == ["clinical only", "FATHMM", "CScape", "CScape, high confidence"]
    assert cells.groupby("features")["chosen_in_folds"].sum()["FATHMM"] == 2
    assert result.summary["validation"]["c_index"]["estimate"] > 0.65
    assert result.model.pipeline.encoder.names[1:] == ["PTEN_fathmm"]
    risk = result.model.predict(cohort).score
    assert risk[driver].mean() > risk[~driver].mean()
