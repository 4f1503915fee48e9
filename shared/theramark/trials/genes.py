"""`theramark stats genes`: every gene, pair and triple against response, and every gene against survival."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from theramark.analysis import CohortRef, Context, Result
from theramark.analysis.result import conclude
from theramark.arrays import Bools, Floats
from theramark.cohort import Cohort
from theramark.encoding.genes import GeneEncoder
from theramark.errors import InputError
from theramark.stats.attempts import Attempts
from theramark.stats.combinations import scan_combinations
from theramark.stats.estimate import ALPHA, Estimate
from theramark.stats.feature_survival import RatioTest, carrier_interaction, carrier_ratio
from theramark.stats.interaction import Call, marker_call
from theramark.stats.multiplicity import benjamini_hochberg
from theramark.trials.findings import FeatureRatio, GenesFindings, NamedCombination, ResponseScan, SurvivalScan
from theramark.trials.genes_report import SIZES, genes_report
from theramark.trials.patients import has_follow_up, has_response, opened, populations, survival_of, with_an_outcome
from theramark.trials.settings import GenesSettings


def screen_genes(cohort: CohortRef, settings: GenesSettings | None = None, context: Context | None = None) -> Result:
    """A patient who was not profiled for a gene is left out of that gene's tests, never counted as wild type."""
    settings, context = settings or GenesSettings(), context or Context()
    patients = opened(cohort, settings.endpoint, context)
    if not patients.profiled.any():
        raise InputError("This analysis needs variants. Add 'cbioportal' or [mutations] to the cohort file.")
    patients = with_an_outcome(patients.keep(patients.profiled, "not sequenced"))
    encoder = GeneEncoder.fit(patients, [settings.encoding])
    altered, names, attempt = encoder.transform(patients).values, encoder.names, Attempts()
    groups, timed = populations(patients), has_follow_up(patients)
    response: dict[str, dict[str, ResponseScan]] = {}
    survival: dict[str, SurvivalScan] = {}
    for key, rows in groups.items():
        if "response" in patients.columns:
            evaluable = rows & has_response(patients)
            data = (altered[evaluable], patients.columns["response"][evaluable], names)
            scans = {
                kind: attempt(f"response of {key} patients", _against_response, *data, size, settings, context)
                for size, kind in enumerate(SIZES[: 1 if key == "control" else settings.size], start=1)
            }
            response[key] = {kind: scan for kind, scan in scans.items() if scan}
        if timed.any():
            survival[key] = _against_survival(patients, altered, names, [rows & timed], settings, context)
    interaction = None
    if timed.any() and len(groups) == 2:
        arms = [rows & timed for rows in groups.values()]
        interaction = _against_survival(patients, altered, names, arms, settings, context)
    found = GenesFindings(
        features=len(names),
        combined_features=min(len(names), settings.max_features),
        response=response,
        survival=survival,
        interaction=interaction,
        calls=_calls(interaction, survival["control"]) if interaction else {},
        not_estimable=attempt.reasons,
    )
    report = genes_report(patients, dict(zip(names, altered.T, strict=True)), found, settings)
    return conclude(Result(dict(found), report), "genes", patients, settings, context)


def _against_response(
    altered: Floats, response: Floats, names: list[str], size: int, settings: GenesSettings, context: Context
) -> ResponseScan:
    # The features to combine are chosen by how often they are altered, which does not look at the outcome.
    carriers = (altered == 1).sum(axis=0)
    columns = np.sort(np.argsort(-carriers, kind="stable")[: None if size == 1 else settings.max_features])
    columns = columns[carriers[columns] >= settings.min_margin]
    scan = scan_combinations(
        altered[:, columns],
        response,
        size,
        min_margin=settings.min_margin,
        keep=max(len(columns), 1) if size == 1 else settings.keep,
        zero_cell_p=settings.zero_cell_p,
        progress=partial(context.progress, f"Testing {SIZES[size - 1]}"),
    )
    strongest = [
        NamedCombination(**dict(each) | {"features": [names[columns[feature]] for feature in each.features]})
        for each in scan.strongest
    ]
    return ResponseScan(tested=scan.tested, discoveries=scan.discoveries, strongest=strongest)


def _against_survival(
    cohort: Cohort,
    altered: Floats,
    names: list[str],
    groups: Sequence[Bools],
    settings: GenesSettings,
    context: Context,
) -> SurvivalScan:
    """With one group, carriers against the others in it; with two arms, the interaction of carrying with treatment."""
    fewest = np.min([(altered[rows] == state).sum(axis=0) for rows in groups for state in (0, 1)], axis=0)
    columns, included = np.flatnonzero(fewest >= settings.min_carriers), np.any(groups, axis=0)
    attempt, tests = Attempts(), list[tuple[str, Bools, RatioTest]]()
    for done, column in enumerate(columns.tolist()):
        context.progress("Testing survival" if len(groups) == 1 else "Testing interactions", done, len(columns))
        rows = included & ~np.isnan(altered[:, column])
        data = (*survival_of(cohort, rows), altered[rows, column] == 1)
        if len(groups) == 1:
            test = attempt(names[column], carrier_ratio, *data, settings.ties)
        else:
            test = attempt(names[column], carrier_interaction, *data, groups[0][rows], settings.ties)
        if test:
            tests.append((names[column], data[2], test))
    tests.sort(key=lambda each: each[2].p)
    rates = benjamini_hochberg([test.p for _, _, test in tests])
    ratios = [
        FeatureRatio(
            feature=name,
            carriers=int(carrier.sum()),
            patients=len(carrier),
            ratio=Estimate(**dict(test.ratio)),
            p=test.p,
            q=rate,
        )
        for (name, carrier, test), rate in zip(tests, rates, strict=True)
    ]
    discoveries = int((rates < ALPHA).sum())
    return SurvivalScan(tested=len(ratios), discoveries=discoveries, ratios=ratios, not_estimable=attempt.reasons)


def _calls(interaction: SurvivalScan, in_control: SurvivalScan) -> dict[str, Call]:
    without_treatment = {each.feature: each.q for each in in_control.ratios}
    return {each.feature: marker_call(each.q, without_treatment.get(each.feature, 1)) for each in interaction.ratios}
