"""`theramark stats marker`: one marker against response and survival, and whether it predicts benefit."""

from functools import partial

import numpy as np

from theramark.analysis import CohortRef, Context, Result
from theramark.analysis.result import conclude
from theramark.arrays import Bools, Floats
from theramark.cohort import Cohort
from theramark.cohort.tables import column_key
from theramark.encoding.tmb import has_tmb
from theramark.errors import InputError, NotEstimableError
from theramark.stats.arm_effect import score_by_arm
from theramark.stats.association import spearman
from theramark.stats.attempts import Attempts
from theramark.stats.cox import fit_cox, hazard_ratio
from theramark.stats.estimate import ALPHA, Tested
from theramark.stats.fisher import fisher_exact
from theramark.stats.groups import compare_marker
from theramark.stats.interaction import cox_interaction, marker_call, rank_fraction, rmst_interaction
from theramark.stats.interaction_permutation import InteractionData, permute_arms, random_partitions
from theramark.stats.log_rank import log_rank
from theramark.stats.multiplicity import benjamini_hochberg
from theramark.stats.roc import delong
from theramark.trials import patients as who
from theramark.trials.findings import MarkerAssociation, MarkerFindings, MarkerInteraction
from theramark.trials.marker_report import marker_report, primary_p
from theramark.trials.settings import MarkerSettings
from theramark.trials.variables import Design, check_baseline, design_of, median_cut, numeric, strata_of, variable

# With fewer patients apart from the rest, Wald's test finds a link with survival in 7 to 11% of null cohorts.
_FEWEST_APART = 5


def examine_marker(cohort: CohortRef, settings: MarkerSettings | None = None, context: Context | None = None) -> Result:
    """The primary tests use the marker's rank, so they need no cut-point. High and low split at the first cut."""
    settings, context = settings or MarkerSettings(), context or Context()
    patients = who.with_an_outcome(who.opened(cohort, settings.endpoint, context), comparing_arms=True)
    values, name = numeric(patients, settings.marker)
    check_baseline(patients, {settings.marker: values})
    patients, values = patients.keep(~np.isnan(values), f"no value of {name}"), values[~np.isnan(values)]
    if not len(values) or not np.ptp(values):
        raise NotEstimableError(f"{name} is missing, or the same, for every patient.")
    cuts, attempt = list(dict.fromkeys(settings.cuts)) or [median_cut(values)], Attempts()
    if outside := [cut for cut in cuts if not values.min() < cut <= values.max()]:
        raise InputError(f"The cut {outside[0]:g} does not divide {name}, from {values.min():g} to {values.max():g}.")
    correlation = None
    if has_tmb(patients) and name != "TMB":
        tmb = variable(patients, "tmb")
        correlation = attempt("correlation_with_tmb", spearman, values[~np.isnan(tmb)], tmb[~np.isnan(tmb)])
    found = MarkerFindings(
        marker=name,
        call="not_estimable",
        cuts=cuts,
        associations={
            key: _associate(patients, values, cuts[0], rows, key, settings, attempt)
            for key, rows in who.populations(patients).items()
        },
        correlation_with_tmb=correlation,
    )
    if "arm" not in patients.columns:
        if (p := primary_p(found.associations["all"], len(np.unique(values)) == 2)) is not None:
            found.call = "associated" if p < ALPHA else "no_evidence"
    else:
        if "response" in patients.columns:
            _interact_on_response(found, patients, values, attempt)
        if "time" in patients.columns:
            timed = who.has_follow_up(patients)
            data = (patients.take(np.flatnonzero(timed)), values[timed])
            found.call = "not_estimable"
            attempt("interactions", _interact_on_survival, found, *data, settings, context, attempt)
    found.not_estimable = attempt.reasons
    report = marker_report(patients, values, found, settings)
    return conclude(Result(dict(found), report), "marker", patients, settings, context)


def _associate(
    cohort: Cohort, values: Floats, cut: float, among: Bools, key: str, settings: MarkerSettings, attempt: Attempts
) -> MarkerAssociation:
    found = MarkerAssociation(patients=int(among.sum()))
    if "response" in cohort.columns:
        rows = among & who.has_response(cohort)
        marker, responded = values[rows], cohort.columns["response"][rows] == 1
        found.by_response = attempt(f"{key}: by_response", compare_marker, marker[responded], marker[~responded])
        found.auc = attempt(f"{key}: auc", delong, responded, marker)
        found.high_against_low = attempt(f"{key}: high_against_low", fisher_exact, marker >= cut, responded)
    if "time" in cohort.columns:
        rows = among & who.has_follow_up(cohort)
        outcome, high = who.survival_of(cohort, rows), values[rows] >= cut
        found.log_rank = attempt(f"{key}: log_rank", log_rank, *outcome, high)
        if found.log_rank:
            found.hazard_ratio = attempt(f"{key}: hazard_ratio", hazard_ratio, *outcome, high, ties=settings.ties)
        found.across_range = attempt(
            f"{key}: across_range", _across_range, outcome, _continuous(values)[rows], settings
        )
    return found


def _continuous(values: Floats) -> Floats:
    """From 0 at the lowest value to 1 at the highest, by rank. A marker with two values becomes 0 and 1."""
    rank = rank_fraction(values)
    return (rank - float(rank.min())) / float(np.ptp(rank) or 1)


def _across_range(outcome: tuple[Floats, Floats], rank: Floats, settings: MarkerSettings) -> Tested:
    if len(rank) - np.unique(rank, return_counts=True)[1].max(initial=0) < _FEWEST_APART:
        raise NotEstimableError(f"Fewer than {_FEWEST_APART} patients differ from the rest: too few to test survival.")
    return fit_cox(*outcome, rank, ["marker"], ties=settings.ties).term("marker").exp()


def _interact_on_response(found: MarkerFindings, cohort: Cohort, values: Floats, attempt: Attempts) -> None:
    rows = who.counted_for_response(cohort)
    data = (
        np.nan_to_num(cohort.columns["response"][rows]),
        _continuous(values)[rows],
        cohort.columns["arm"][rows] == 1,
    )
    if effect := attempt("response_interaction", score_by_arm, *data, cross_validated=False):
        # A marker, unlike a fitted score, may point either way.
        found.call = marker_call(effect.interaction.p, effect.control.p)
        found.response_interaction = effect.model_copy(update={"call": found.call})


def _interact_on_survival(
    found: MarkerFindings, cohort: Cohort, values: Floats, settings: MarkerSettings, context: Context, attempt: Attempts
) -> None:
    # The marker's own column can be neither a covariate nor a stratum.
    own = {column_key(settings.marker)}
    if found.marker == "TMB" and cohort.info.spec and cohort.info.spec.tmb:
        own.add(column_key(cohort.info.spec.tmb))
    design = Design(np.empty((len(cohort), 0)), [], np.ones(len(cohort), dtype=bool), {})
    if not settings.unadjusted:
        design = design_of(cohort, settings.adjust, without=own)
    found.adjusted_for, found.not_adjusted_for = design.names, design.left_out
    rank, values = _continuous(values)[design.complete], values[design.complete]
    cohort = who.in_an_arm(cohort.take(np.flatnonzero(design.complete)))
    found.model_patients, arms = len(cohort), who.populations(cohort)
    found.tau, found.tau_note = attempt("tau", who.horizon, cohort, arms.values(), settings.tau) or (None, None)
    strata = strata_of(
        cohort, [name for name in settings.strata or who.declared_strata(cohort) if column_key(name) not in own]
    )
    data = InteractionData(*who.survival_of(cohort), arms["treated"], design.matrix, strata, settings.ties)
    markers: dict[float | None, Floats] = {None: rank}
    if len(np.unique(values)) > 2:
        markers |= {cut: (values >= cut).astype(float) for cut in found.cuts}
    for cut, marker in markers.items():
        where = "interaction" if cut is None else f"interaction at {cut:g}"
        model = (data.time, data.event, data.treated, marker, design.matrix, design.names)
        cox, means = attempt(f"Cox {where}", cox_interaction, *model, strata=strata, ties=settings.ties), None
        if found.tau:
            means = attempt(f"RMST {where}", rmst_interaction, *model, tau=found.tau, jackknife=settings.jackknife)
        found.interactions.append(MarkerInteraction(cut=cut, cox=cox, rmst=means))
    primary, *at_cuts = found.interactions
    rates = benjamini_hochberg([each.cox.interaction.p if each.cox else np.nan for each in at_cuts])
    for each, rate in zip(at_cuts, rates, strict=True):
        each.q = rate if each.cox else None
    if settings.permutations:
        _permute(found, data, markers, values >= found.cuts[0], settings, context)
    if primary.cox:
        p = primary.permuted.permutation.p if primary.permuted else primary.cox.interaction.p
        found.call = marker_call(
            p, primary.cox.marker_in_control.p if found.associations["control"].across_range else 1
        )


def _permute(
    found: MarkerFindings,
    data: InteractionData,
    markers: dict[float | None, Floats],
    high: Bools,
    settings: MarkerSettings,
    context: Context,
) -> None:
    # Shuffling within high and low as well keeps the size of each arm in each of them.
    within = high if data.strata is None else 2 * np.asarray(data.strata) + high
    families = {"the rank": found.interactions[:1], "the cut-points": found.interactions[1:]}
    for stage, family in families.items():
        if family := [each for each in family if each.cox]:
            progress = partial(context.progress, f"Permuting arms for {stage}")
            chosen = [markers[each.cut] for each in family]
            tests = permute_arms(data, chosen, within, settings.permutations, settings.seed, progress)
            for each, test in zip(family, tests, strict=True):
                each.permuted = test
    split = found.interactions[min(1, len(found.interactions) - 1)]
    if split.cox:
        progress = partial(context.progress, "Drawing random partitions")
        split.random_partitions = random_partitions(data, high, settings.permutations, settings.seed, progress)
