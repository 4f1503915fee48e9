"""Realistic cohorts with planted effects, written as ordinary files and always labelled as simulated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.optimize import brentq
from scipy.special import expit

from theramark.arrays import Bools, Floats
from theramark.errors import InputError
from theramark.settings import Settings

PANEL = "SIM-PANEL"
_PANEL_MB_PER_GENE = 0.003
# Gene: the share of lung tumours in which it is altered, and its hotspot residues.
_DRIVERS: dict[str, tuple[float, list[int]]] = {
    "TP53": (0.55, [175, 248, 273]), "KRAS": (0.32, [12, 13]), "KEAP1": (0.2, []), "STK11": (0.2, []),
    "CDKN2A": (0.16, []), "EGFR": (0.14, [746, 858]), "ARID1A": (0.13, []), "KMT2D": (0.12, []),
    "NF1": (0.11, []), "BRAF": (0.1, [600]), "PIK3CA": (0.09, [545, 1047]), "SMARCA4": (0.09, []),
    "MYC": (0.08, []), "POLE": (0.08, []), "PTEN": (0.07, []), "ALK": (0.06, []), "B2M": (0.05, []),
}  # fmt: skip
# Gene: its usual alteration other than a short variant, and that alteration's share of its carriers.
_LARGE_ALTERATIONS = {
    "MYC": ("amplification", 0.85), "EGFR": ("amplification", 0.15), "CDKN2A": ("deletion", 0.6),
    "PTEN": ("deletion", 0.3), "ALK": ("rearrangement", 0.5),
}  # fmt: skip
_CLASSES = {"Missense_Mutation": 0.75, "Nonsense_Mutation": 0.12, "Frame_Shift_Del": 0.08, "Splice_Site": 0.05}


class Simulation(Settings):
    """Effects are log odds ratios of response; the same linear predictor drives progression.

    An effect's key is a gene, or `GENE_HFM` or `GENE_LFM` for just its hotspot or other variants.
    Predictive effects act on treated patients alone, and prognostic ones on both arms.
    """

    patients: int = Field(600, ge=2)
    genes: int = Field(150, ge=len(_DRIVERS))
    predictive: dict[str, float] = {"STK11": -1.8, "KEAP1": -1.3, "ARID1A": 1.8, "POLE": 1.8, "BRAF": 1.5}
    prognostic: dict[str, float] = {}
    tmb_effect: float = 0.3
    response_rate: float = Field(0.35, gt=0, lt=1)
    control_share: float = Field(0.0, ge=0, lt=1)
    treatment_effect: float = 0.0
    follow_up_months: float = Field(36, gt=0)
    seed: int = Field(0, ge=0)


def simulate(folder: str | Path, design: Simulation | None = None) -> Path:
    """Write a clinical table, a variant table, a panel and a cohort file. Returns the cohort file."""
    design = design or Simulation()
    check_no_real_cohort(Path(folder))
    random = np.random.default_rng(design.seed)
    genes = [*_DRIVERS, *(f"SIM{number:04}" for number in range(design.genes - len(_DRIVERS)))]
    # Passenger frequencies fall off as a power law, and rise with each tumour's mutation rate.
    passengers = 0.1 / np.arange(1, design.genes - len(_DRIVERS) + 1) ** 0.35
    rate = random.lognormal(-0.32, 0.8, design.patients)
    chance = np.hstack(
        [np.outer(rate**0.25, [share for share, _ in _DRIVERS.values()]), -np.expm1(-np.outer(rate, passengers))]
    )
    variants = _variants(random.random(chance.shape) < chance, genes, random)
    clinical = _clinical(design, variants, random)
    variants["Tumor_Sample_Barcode"] = clinical["sample_id"].to_numpy()[variants.pop("patient")]

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    clinical.to_csv(folder / "clinical.csv", index=False)
    variants.drop(columns="at_hotspot").to_csv(folder / "variants.tsv", sep="\t", index=False)
    pd.DataFrame({"Hugo_Symbol": genes}).to_csv(folder / "panel.csv", index=False)
    path = folder / "cohort.toml"
    path.write_text(_cohort_file(design), encoding="utf-8")
    return path


def check_no_real_cohort(folder: Path) -> None:
    """Simulated files have everyday names, so they may replace only those of an earlier simulation."""
    cohort_file = folder / "cohort.toml"
    if cohort_file.is_file() and b"simulated = true" in cohort_file.read_bytes().splitlines():
        return
    for name in ("cohort.toml", "clinical.csv", "variants.tsv", "panel.csv", "expression.csv"):
        if (folder / name).exists():
            raise InputError(f"{folder / name}: this is not from a simulation, and could be lost. Use another folder.")


def _variants(altered: Bools, genes: list[str], random: np.random.Generator) -> pd.DataFrame:
    patient, gene = np.nonzero(altered)
    # Silent variants come on top, about one for every four that alter a gene.
    silent = len(patient) // 4
    patient = np.append(patient, random.choice(patient, silent))
    symbol = np.array(genes)[np.append(gene, random.integers(len(genes), size=silent))]
    count = len(patient)
    effect = random.choice(list(_CLASSES), count, p=list(_CLASSES.values())).astype(object)
    effect[count - silent :] = "Silent"
    residue = random.integers(2, 1200, count)
    at_hotspot = np.zeros(count, dtype=bool)
    for name, (_, hotspots) in _DRIVERS.items():
        rows = np.flatnonzero((symbol == name) & (effect != "Silent"))
        large_effect, share = _LARGE_ALTERATIONS.get(name, ("", 0.0))
        large = random.random(len(rows)) < share
        effect[rows[large]] = large_effect
        if hotspots:
            hot = rows[~large & (random.random(len(rows)) < 0.55)]
            residue[hot], effect[hot], at_hotspot[hot] = (random.choice(hotspots, len(hot)), "Missense_Mutation", True)
    endings = {"Missense_Mutation": "V", "Nonsense_Mutation": "*", "Frame_Shift_Del": "fs", "Silent": "="}
    depth = random.poisson(500, count)
    frame = pd.DataFrame(
        {
            "patient": patient,
            "Hugo_Symbol": symbol,
            "Variant_Classification": effect,
            "HGVSp_Short": [
                f"p.G{at}{endings[kind]}" if kind in endings else "" for at, kind in zip(residue, effect, strict=True)
            ],
            "t_depth": depth,
            "t_alt_count": random.binomial(depth, 0.08 + 0.6 * random.beta(2, 4, count)),
            "at_hotspot": at_hotspot,
        }
    )
    return frame.sort_values("patient", kind="stable")


def _planted(effects: dict[str, float], variants: pd.DataFrame, patients: int) -> Floats:
    total = np.zeros(patients)
    altering = variants[variants["Variant_Classification"] != "Silent"]
    for key, effect in effects.items():
        gene, _, group = key.partition("_")
        if gene not in _DRIVERS and not gene.startswith("SIM"):
            raise InputError(f"An effect can be planted in {', '.join(_DRIVERS)} or SIM0000 onwards, not {gene}.")
        if group not in ("", "HFM", "LFM"):
            raise InputError(f"An effect's key is a gene, GENE_HFM or GENE_LFM, not {key}.")
        carriers = altering[altering["Hugo_Symbol"] == gene]
        if group:
            carriers = carriers[carriers["at_hotspot"] == (group == "HFM")]
        total[carriers["patient"].unique()] += effect
    return total


def _clinical(design: Simulation, variants: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    count = design.patients
    coding = variants["patient"][variants["Variant_Classification"].isin(list(_CLASSES))]
    tmb = np.bincount(coding, minlength=count) / (design.genes * _PANEL_MB_PER_GENE)
    log_tmb = np.log1p(tmb)
    treated = random.permutation(count) >= design.control_share * count
    benefit = _planted(design.predictive, variants, count) + design.tmb_effect * (log_tmb - log_tmb.mean())
    linear = _planted(design.prognostic, variants, count) + treated * (
        benefit - benefit.mean() + design.treatment_effect
    )
    intercept = brentq(lambda shift: expit(linear + shift).mean() - design.response_rate, -30, 30)
    responded = random.random(count) < expit(linear + intercept)
    progression = random.weibull(1.2, count) * 6 * np.exp(0.35 * linear + 0.8 * responded)
    follow_up = random.uniform(0.1, 1, count) * design.follow_up_months
    return pd.DataFrame(
        {
            "sample_id": [f"SIM-{number:06}" for number in range(count)],
            "age": random.normal(64, 9, count).round(),
            "sex": random.choice(["Female", "Male"], count),
            "tmb": tmb.round(3),
            "arm": np.where(treated, "treated", "control"),
            "benefit": np.where(responded, "yes", "no"),
            "pfs_months": np.minimum(progression, follow_up).round(2),
            "progressed": (progression <= follow_up).astype(int),
        }
    )


def _cohort_file(design: Simulation) -> str:
    arm = '\n[arm]\ncolumn = "arm"\ntreated = ["treated"]\ncontrol = ["control"]\n' if design.control_share else ""
    return f"""\
# Simulated: no real patient is described here. Design: {json.dumps(design.model_dump())}
name = "simulated"
simulated = true
tmb = "tmb"
tmb_unit = "per_mb"
covariates = ["age", "sex"]

[[clinical]]
file = "clinical.csv"

[mutations]
file = "variants.tsv"
assay = "{PANEL}"
calls = ["mutation", "copy_number", "rearrangement"]

[panels]
{PANEL} = "panel.csv"

[response]
column = "benefit"
responder = ["yes"]
non_responder = ["no"]

[survival]
time = "pfs_months"
unit = "months"
status = "progressed"
event = [1]
censored = [0]
{arm}"""
