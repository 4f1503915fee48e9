"""The calls of time_to_event.proto."""

from typing import Any

import numpy as np

from theramark.arrays import Array, Bools, Floats
from theramark.errors import InputError, LimitError
from theramark.stats.attempts import Attempts
from theramark.stats.checks import follow_up, labelled, numbers, two_arms
from theramark.stats.cox import fit_cox
from theramark.stats.cox_kernel import Ties
from theramark.stats.interaction import cox_interaction, rmst_interaction
from theramark.stats.interaction_permutation import InteractionData, permute_arms, random_partitions
from theramark.stats.kaplan_meier import IntervalScale, kaplan_meier
from theramark.stats.log_rank import MOST_GROUPS, log_rank
from theramark.stats.rmst import Jackknife, rmst, rmst_difference, rmst_regression
from theramark.stats.schoenfeld import schoenfeld_test
from theramark_services.api import time_to_event_pb2 as messages
from theramark_services.statistics.conversion import choice, filled, floats, matrix_of

_MOST_TERMS, _MOST_MARKERS = 1000, 20
# Keeps the response under gRPC's default limit of 4 MiB.
_MOST_POINTS = 20_000
# Draws × markers × patients × terms: about a minute's work. More belongs in a job, which can be cancelled.
_MOST_PERMUTATION_WORK = 4e9


def describe_survival(request: messages.DescribeSurvivalRequest) -> messages.DescribeSurvivalResponse:
    time, event, strata = _follow_up(request.follow_up, need_events=False)
    names, member = labelled(np.array(request.group or ["all"] * len(time)), "group", len(time))
    if len(names) > MOST_GROUPS:
        raise LimitError(f"At most {MOST_GROUPS} groups can be described, not {len(names)}.")
    attempt, curves, points = Attempts(), [], 0
    for index, name in enumerate(names.tolist()):
        outcome = (time[member == index], event[member == index])
        mean = attempt(f"rmst of {name}", rmst, *outcome, request.tau) if request.HasField("tau") else None
        curves.append({"group": name, "rmst": mean} | _curve(*outcome, request))
        points += len(curves[-1]["time"])
    if points > _MOST_POINTS:
        raise LimitError(f"The curves would have over {_MOST_POINTS:,} points. Give the 'times' that you need.")
    fields: dict[str, Any] = {"curves": curves, "not_estimable": attempt.reasons}
    if len(names) > 1:
        weights = {"rho": request.rho, "gamma": request.gamma}
        fields["log_rank"] = attempt("log_rank", log_rank, time, event, member, strata, **weights)
    if len(names) == 2 and request.HasField("tau"):
        means = attempt("rmst_difference", rmst_difference, time, event, member, request.tau)
        fields["rmst_difference"] = means.difference if means else None
    return filled(messages.DescribeSurvivalResponse(), fields)


def fit_regression(request: messages.FitRegressionRequest) -> messages.FitRegressionResponse:
    time, event, strata = _follow_up(request.follow_up)
    model, attempt = (time, event, *matrix_of(request.covariates, len(time), _MOST_TERMS)), Attempts()
    ties, jackknife = choice(request.ties, Ties, "ties"), choice(request.jackknife, Jackknife, "jackknife")
    cox, means = fit_cox(*model, strata=strata, ties=ties, ridge=request.ridge, robust=request.robust), None
    if request.HasField("tau"):
        means = attempt("rmst", rmst_regression, *model, tau=request.tau, jackknife=jackknife)
    fields = {
        "cox": cox.terms(),
        "log_likelihood": cox.log_likelihood,
        "aic": cox.aic,
        "proportional_hazards": attempt("proportional_hazards", schoenfeld_test, cox),
        "rmst": means.terms() if means else [],
        "not_estimable": attempt.reasons,
    }
    return filled(messages.FitRegressionResponse(), fields)


def test_interaction(request: messages.TestInteractionRequest) -> messages.TestInteractionResponse:
    time, event, strata = _follow_up(request.follow_up)
    treated, attempt = two_arms(floats(request.treated), len(time)), Attempts()
    markers, names = matrix_of(request.markers, len(time), _MOST_MARKERS)
    covariates, terms = matrix_of(request.covariates, len(time), _MOST_TERMS)
    if not names or len(set(names)) < len(names):
        raise InputError("Give at least one marker, and give each a name of its own.")
    if request.permutations * markers.size * (3 + len(terms)) > _MOST_PERMUTATION_WORK:
        raise LimitError("That is too many permutations for one call. Ask for fewer, or use StartMarkerStatistics.")
    ties, jackknife = choice(request.ties, Ties, "ties"), choice(request.jackknife, Jackknife, "jackknife")
    found: list[dict[str, Any]] = []
    for name, marker in zip(names, markers.T, strict=True):
        model = (time, event, treated, marker, covariates, terms)
        found.append(
            {"name": name, "cox": attempt(f"cox of {name}", cox_interaction, *model, strata=strata, ties=ties)}
        )
        if request.HasField("tau"):
            found[-1]["rmst"] = attempt(
                f"rmst of {name}", rmst_interaction, *model, tau=request.tau, jackknife=jackknife
            )
    fitted = [(each, marker) for each, marker in zip(found, markers.T, strict=True) if each["cox"]]
    if request.permutations and fitted:
        data, draws = (
            InteractionData(time, event, treated, covariates, strata, ties),
            (request.permutations, request.seed),
        )
        within = np.array(request.permute_within) if request.permute_within else strata
        tests = permute_arms(data, [marker for _, marker in fitted], within, *draws)
        for (each, marker), test in zip(fitted, tests, strict=True):
            each["permuted"] = test
            if np.isin(marker, (0, 1)).all():
                each["random_partitions"] = random_partitions(data, marker, *draws)
    return filled(messages.TestInteractionResponse(), {"markers": found, "not_estimable": attempt.reasons})


def _follow_up(message: messages.FollowUp, need_events: bool = True) -> tuple[Floats, Bools, Array | None]:
    time, event = follow_up(floats(message.time), floats(message.event), need_events=need_events)
    return time, event, np.array(message.strata) if message.strata else None


def _curve(time: Floats, event: Bools, request: messages.DescribeSurvivalRequest) -> dict[str, Any]:
    curve, scale = kaplan_meier(time, event), choice(request.interval_scale, IntervalScale, "interval_scale")
    times = numbers(floats(request.times), "time") if request.times else curve.time
    times = times[times <= curve.time[-1]]
    low, high = (np.append(1.0, each)[np.searchsorted(curve.time, times, "right")] for each in curve.interval(scale))
    lists = {"time": times, "at_risk": curve.at_risk_at(times), "survival": curve.at(times), "low": low, "high": high}
    return {name: values.tolist() for name, values in lists.items()} | {"median": curve.median(scale)}
