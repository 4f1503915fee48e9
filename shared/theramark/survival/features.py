"""The feature sets that a cohort allows, and their encoders."""

from dataclasses import dataclass, field

import numpy as np

from theramark.cohort import Cohort
from theramark.encoding.allele_fractions import has_allele_fractions
from theramark.encoding.base import Encoder
from theramark.encoding.matrix import fit_encoder
from theramark.encoding.options import EncodingOptions
from theramark.encoding.tmb import has_tmb
from theramark.errors import InputError
from theramark.survival.settings import SurvivalSettings

CLINICAL = "clinical only"
_PAPER_FREQUENCY = 0.05
# The blend's penalties cope with rarer genes than the paper's models do.
_AUTO_FREQUENCY, _AUTO_CARRIERS = 0.01, 5
# Few features of the whole patient or tumour, which are penalised less than genes.
_BASELINE_ENCODINGS = ("clinical", "covariates", "tmb", "allele_fractions")
_DRIVER_LABELS = {"fathmm": "FATHMM", "cscape": "CScape", "cscape_high": "CScape, high confidence"}


@dataclass(frozen=True)
class FeatureSet:
    """The genomic encodings that stand beside the clinical ones."""

    name: str
    encodings: tuple[str, ...] = ()
    options: EncodingOptions = field(default_factory=EncodingOptions)

    def fit(self, training: Cohort, most: int, seed: int) -> list[Encoder]:
        encoders = [fit_encoder(training, [name], self.options, seed) for name in self.encodings]
        return [kept for encoder in encoders if (kept := _most_variable(encoder, training, most)).names]


@dataclass(frozen=True)
class Design:
    """Every set is used with the `clinical` encodings. `left_out` gives the reason for each set that is absent."""

    clinical: tuple[str, ...]
    sets: list[FeatureSet]
    left_out: dict[str, str]


def design_for(training: Cohort, settings: SurvivalSettings) -> Design:
    design = (_paper_sets if settings.method == "all" else _one_set)(training, settings)
    if not design.clinical and not any(each.encodings for each in design.sets):
        raise InputError("There is nothing to predict from. Add covariates, TMB, variants or expression to the cohort.")
    return design


def _one_set(training: Cohort, settings: SurvivalSettings) -> Design:
    auto, sequenced = settings.method == "auto", training.profiled.any()
    usual = {
        "binary": sequenced,
        "allele_fractions": auto and has_allele_fractions(training),
        "pathways": settings.pathways,
        "expression": training.expression,
    }
    named = settings.encodings or tuple(name for name, present in usual.items() if present)
    imputed = "clinical" in named or not (auto or "covariates" in named)
    clinical = ["clinical" if imputed else "covariates"] if training.covariates else []
    if "tmb" in named or (has_tmb(training) and "exome" not in named):
        clinical.append("tmb")
    if "allele_fractions" in named:
        clinical.append("allele_fractions")
    frequency = max(_AUTO_FREQUENCY, _AUTO_CARRIERS / len(training)) if auto else _PAPER_FREQUENCY
    genes = sorted({gene for genes in settings.gene_sets.values() for gene in genes})
    options = EncodingOptions(
        min_frequency=frequency if settings.min_frequency is None else settings.min_frequency,
        genes=genes,
        expression_genes=genes,
        gene_sets=settings.pathways or settings.gene_sets,
        signatures=settings.gene_sets,
    )
    genomic = FeatureSet("", tuple(dict.fromkeys(name for name in named if name not in _BASELINE_ENCODINGS)), options)
    # Fitting once here names a wrong encoding or gene set before any fold starts.
    if not genomic.fit(training, settings.max_features, settings.seed) and genes:
        raise InputError("No gene of the gene sets varies enough in the cohort. Check them, or lower 'min_frequency'.")
    return Design(
        tuple(clinical), [FeatureSet(", ".join([*clinical, *genomic.encodings]), genomic.encodings, options)], {}
    )


def _paper_sets(training: Cohort, settings: SurvivalSettings) -> Design:
    frequency = _PAPER_FREQUENCY if settings.min_frequency is None else settings.min_frequency
    common = EncodingOptions(min_frequency=frequency)
    wanted = [FeatureSet(label, (rule,), common) for rule, label in _DRIVER_LABELS.items()]
    for name, genes in settings.gene_sets.items():
        wanted.append(FeatureSet(f"{name} genes", ("mutated",), EncodingOptions(genes=genes)))
    for name, genes in settings.gene_sets.items():
        wanted.append(FeatureSet(f"{name} score", ("pathways",), EncodingOptions(gene_sets={name: genes})))
    left_out = {} if settings.gene_sets else {"gene sets": "None was given. Name a GMT file with --gene-sets."}
    if settings.pathways:
        wanted.append(FeatureSet("all pathway scores", ("pathways",), EncodingOptions(gene_sets=settings.pathways)))
    else:
        left_out["all pathway scores"] = "No pathways were given. Name a GMT file with --pathways."
    sets = _possible(wanted, training, settings, left_out)
    # With none of the paper's inputs there would be no genomics to compare.
    sets = sets or _possible([FeatureSet("altered genes", ("binary",), common)], training, settings, left_out)
    if training.covariates:
        return Design(("clinical",), [FeatureSet(CLINICAL), *sets], left_out)
    return Design((), sets, {CLINICAL: "The cohort file lists no covariates."} | left_out)


def _possible(
    wanted: list[FeatureSet], training: Cohort, settings: SurvivalSettings, left_out: dict[str, str]
) -> list[FeatureSet]:
    for each in wanted:
        try:
            if not each.fit(training, settings.max_features, settings.seed):
                left_out[each.name] = "None of its features varies enough between these patients."
        except InputError as error:
            left_out[each.name] = str(error)
    return [each for each in wanted if each.name not in left_out]


def _most_variable(encoder: Encoder, training: Cohort, most: int) -> Encoder:
    """Drop the features that never vary, and keep at most `most`. No outcome plays a part."""
    if not encoder.names:
        return encoder
    variance = np.ma.masked_invalid(encoder.transform(training).values).var(axis=0).filled(0)
    kept = np.argsort(-variance, kind="stable")[:most]
    return encoder.select(np.sort(kept[variance[kept] > 1e-12]))
