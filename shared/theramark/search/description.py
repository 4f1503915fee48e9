"""What a search found: its signatures, union models, core genes and contributions."""

from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import Ints
from theramark.encoding.genes import ANY, GeneEncoding
from theramark.search.learner import Findings
from theramark.stats.estimate import Estimate
from theramark.stats.folds import corrected_mean
from theramark.stats.roc import auc
from theramark.validation.response import Validated

# Fewer carriers than this say nothing of a variant's direction.
_LEAST_CARRIERS = 3


def describe(validated: Validated) -> dict[str, Any]:
    """The search's keys of `result.json`. A `descriptive_auc` is measured on the patients that chose it."""
    findings: Findings = validated.final.details
    training = validated.training

    def described(encoding: GeneEncoding, columns: Ints) -> dict[str, Any]:
        return {
            "encoding": encoding,
            "features": [findings.encoder.names[column] for column in columns],
            "descriptive_auc": auc(training.columns["response"], findings.averaged([columns]).score(training)),
        }

    contributions = contribution_table(validated)
    by_encoding = {encoding: _shared_genes(findings, found) for encoding, found in findings.signatures.items()}
    return {
        "signatures": [
            {"name": f"{encoding} {number}"} | described(encoding, columns)
            for encoding, found in findings.signatures.items()
            for number, columns in enumerate(found, start=1)
        ],
        "union_models": [
            described(encoding, findings.union(encoding)) | {"validated_auc": _validated_union(validated, encoding)}
            for encoding in findings.signatures
        ],
        "core_genes": sorted(set.intersection(*by_encoding.values())),
        "core_genes_by_encoding": {encoding: sorted(genes) for encoding, genes in by_encoding.items()},
        "contributions": contributions.to_dict("records"),
        "opposite_effects": opposite_effects(contributions),
    }


def contribution_table(validated: Validated) -> pd.DataFrame:
    """Each feature in a signature, by its weight in the frozen model. `fold_share` shows how stable it is."""
    findings: Findings = validated.final.details
    values = findings.encoder.transform(validated.training).values
    carriers, profiled = values == 1, ~np.isnan(values)
    responded = validated.training.columns["response"] == 1
    signatures = [each for found in findings.signatures.values() for each in found]
    counts = np.bincount(np.concatenate(signatures), minlength=len(findings.encoder.features))
    in_folds = [set(fit.pipeline.encoder.names) for fit in validated.fold_fits]
    table = pd.DataFrame(
        {
            "feature": findings.encoder.names,
            "gene": [feature.gene for feature in findings.encoder.features],
            "whole_gene": [feature.group == ANY for feature in findings.encoder.features],
            "contribution": findings.model.weights,
            "weight_in_model": findings.model.weights * counts / len(signatures),
            "signatures": counts,
            "fold_share": [np.mean([name in fold for fold in in_folds]) for name in findings.encoder.names],
            "responders": carriers[responded].sum(axis=0),
            "non_responders": carriers[~responded].sum(axis=0),
            "responders_profiled": profiled[responded].sum(axis=0),
            "non_responders_profiled": profiled[~responded].sum(axis=0),
        }
    )
    return table[counts > 0].sort_values("weight_in_model", key=np.abs, ascending=False, kind="stable")


def _shared_genes(findings: Findings, signatures: list[Ints]) -> set[str]:
    return set.intersection(*({findings.encoder.features[column].gene for column in each} for each in signatures))


def _validated_union(validated: Validated, encoding: GeneEncoding) -> Estimate:
    """Each fold's own union model, on that fold's held-out patients."""
    folds, outcome = np.asarray(validated.held_out.folds), validated.held_out.outcome
    values = np.empty((len(folds), folds.max() + 1))
    for (repeat, fold), fit in zip(np.ndindex(values.shape), validated.fold_fits, strict=True):
        rows = np.flatnonzero(folds[repeat] == fold)
        union = fit.details.averaged([fit.details.union(encoding)])
        values[repeat, fold] = auc(outcome[rows], union.score(validated.training.take(rows)))
    return corrected_mean(values).clipped()


def opposite_effects(contributions: pd.DataFrame) -> list[dict[str, Any]]:
    """Smoothing tilts a rare feature towards the smaller class, so its carriers must bear its direction out."""
    observed = (
        contributions["responders"] * contributions["non_responders_profiled"]
        - contributions["non_responders"] * contributions["responders_profiled"]
    )
    enough = contributions["responders"] + contributions["non_responders"] >= _LEAST_CARRIERS
    directed = enough & (observed * contributions["contribution"] > 0) & ~contributions["whole_gene"]
    opposed = []
    for gene, rows in contributions[directed].groupby("gene"):
        towards = {
            "response": rows["feature"][rows["contribution"] > 0],
            "resistance": rows["feature"][rows["contribution"] < 0],
        }
        if all(len(features) for features in towards.values()):
            opposed.append({"gene": gene} | {side: features.tolist() for side, features in towards.items()})
    return opposed
