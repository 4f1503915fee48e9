"""Who can enter an analysis, which arm they were in, and how long they can be compared for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theramark.analysis import CohortRef, Context
from theramark.arrays import Bools, Floats
from theramark.cohort import Cohort
from theramark.errors import InputError, NotEstimableError
from theramark.stats.checks import follow_up, two_arms, with_exact_ties
from theramark.stats.rmst import known_until

# The default tau is the last time at which this share of every group is still at risk.
_STILL_AT_RISK = 0.1
_SECTIONS = {"time": "[survival]", "arm": "[arm]", "response": "[response]"}


class Horizon(NamedTuple):
    """`note` says how tau was chosen, if it is not the one asked for."""

    tau: float
    note: str | None


def opened(cohort: CohortRef, endpoint: str | None, context: Context) -> Cohort:
    """The cohort with the endpoint to analyse. Its ties are settled once, so that every subgroup has the same."""
    patients = context.open(cohort)
    if endpoint:
        patients = patients.with_endpoint(endpoint)
        info = patients.info.model_copy(update={"name": f"{patients.info.name} ({endpoint})"})
        patients = replace(patients, info=info)
    if "time" not in patients.columns:
        return patients
    return patients.with_columns(time=with_exact_ties(patients.columns["time"]))


def require(cohort: Cohort, *any_of: str) -> None:
    if not cohort.columns.keys() & any_of:
        sections = " or ".join(_SECTIONS[column] for column in any_of)
        raise InputError(f"This analysis needs {sections} in the cohort file.")


def has_follow_up(cohort: Cohort) -> Bools:
    if "time" not in cohort.columns:
        return np.zeros(len(cohort), dtype=bool)
    missing: Bools = np.isnan(cohort.columns["time"] + cohort.columns["event"])
    return ~missing


def has_response(cohort: Cohort) -> Bools:
    return ~np.isnan(cohort.columns.get("response", np.full(len(cohort), np.nan)))


def counted_for_response(cohort: Cohort) -> Bools:
    """Who enters a comparison of arms. Leaving out the unevaluable would undo a randomisation, so there they stay."""
    return has_response(cohort) | (cohort.info.randomised and cohort.columns.keys() >= {"arm", "response"})


def survival_of(cohort: Cohort, rows: Bools | slice = slice(None)) -> tuple[Floats, Floats]:
    return cohort.columns["time"][rows], cohort.columns["event"][rows]


def followed(cohort: Cohort) -> Cohort:
    """One sample for each patient who has a survival time."""
    require(cohort, "time")
    cohort = cohort.keep(has_follow_up(cohort), "no survival time or status").one_sample_each()
    follow_up(*survival_of(cohort))
    return cohort


def in_an_arm(cohort: Cohort) -> Cohort:
    require(cohort, "arm")
    cohort = cohort.keep(~np.isnan(cohort.columns["arm"]), "in neither arm")
    two_arms(cohort.columns["arm"], len(cohort))
    return cohort


def with_an_outcome(cohort: Cohort, *, comparing_arms: bool = False) -> Cohort:
    """One sample for each patient with a response or a survival time and, in a trial, an arm."""
    require(cohort, "response", "time")
    responses = counted_for_response(cohort) if comparing_arms else has_response(cohort)
    cohort = cohort.keep(responses | has_follow_up(cohort), "no outcome")
    if not len(cohort):
        raise NotEstimableError("No patient is left to analyse.")
    return (in_an_arm(cohort) if "arm" in cohort.columns else cohort).one_sample_each()


def populations(cohort: Cohort) -> dict[str, Bools]:
    """Arms are never pooled, since treatment would confound any association. The first is of most interest."""
    if "arm" not in cohort.columns:
        return {"all": np.ones(len(cohort), dtype=bool)}
    return {"treated": cohort.columns["arm"] == 1, "control": cohort.columns["arm"] == 0}


def arm_names(cohort: Cohort) -> dict[str, str]:
    """What to call each of `populations`: an arm's own coding, if that is one word or phrase."""
    names = {"all": "All patients", "treated": "Treated", "control": "Control"}
    if cohort.info.spec and (arm := cohort.info.spec.arm):
        codings = {"treated": arm.treated, "control": arm.control}
        if all(len(coding) == 1 and len(str(coding[0])) > 3 for coding in codings.values()):
            names |= {key: str(coding[0]) for key, coding in codings.items()}
    return names


def declared_strata(cohort: Cohort) -> list[str]:
    return list(cohort.info.spec.arm.strata) if cohort.info.spec and cohort.info.spec.arm else []


def horizon(cohort: Cohort, groups: Iterable[Bools], tau: float | None) -> Horizon:
    each = [survival_of(cohort, rows) for rows in groups if rows.any()]
    longest = min(float(cohort.columns["time"].max()), *(known_until(*outcome) for outcome in each))
    if tau is None:
        tau = min(float(np.quantile(time, 1 - _STILL_AT_RISK, method="lower")) for time, _ in each)
        note = f"No tau was given, so it is {tau:g}: the last time at which a tenth of each group is still at risk."
    elif tau > longest:
        note, tau = f"Tau {tau:g} is beyond follow-up, so it was cut to {longest:g}.", longest
    else:
        note = None
    if not tau:
        raise NotEstimableError("Follow-up is too short for a restricted mean survival time: nearly every time is 0.")
    return Horizon(tau, note)
