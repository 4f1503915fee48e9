"""Outcomes and arms, read only by the codings that the cohort file spells out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort.roster.clinical import Roster
from theramark.cohort.spec import DAYS_IN, CohortSpec, ResponseSpec, SurvivalSpec
from theramark.cohort.values import is_missing, label
from theramark.errors import InputError, listing

RECIST = {
    "responded": ("CR", "PR", "complete response", "partial response", "complete_response", "partial_response"),
    "stable": ("SD", "stable disease", "stable_disease", "stable", "non-CR/non-PD"),
    "progressed": ("PD", "progressive disease", "progressive_disease", "progression", "clinical progressive disease"),
}


def read_outcomes(spec: CohortSpec, roster: Roster) -> dict[str, Floats]:
    """`response`, `time`, `event` and `arm`, where declared; 1, 0, or NaN for any other value."""
    outcomes = {}
    if spec.response:
        outcomes["response"] = _response(spec, spec.response, roster)
    endpoints = {f":{name}": endpoint for name, endpoint in spec.endpoints.items()}
    for suffix, endpoint in (({"": spec.survival} if spec.survival else {}) | endpoints).items():
        time, event = _survival(endpoint, roster)
        if spec.landmark and spec.survival:
            landmark = spec.landmark * (DAYS_IN[spec.survival.unit] / DAYS_IN[endpoint.unit])
            time, event = _from_landmark(time, event, landmark, endpoint, roster)
        outcomes[f"time{suffix}"], outcomes[f"event{suffix}"] = time, event
    if arm := spec.arm:
        outcomes["arm"] = _coded(roster, arm.column, arm.treated, arm.control)
    return outcomes


def matches(roster: Roster, column: str, coding: Sequence[object]) -> Bools:
    wanted = {label(value) for value in coding}
    cells = roster.text(column)
    verdicts = {cell: label(cell) in wanted for cell in set(cells)}
    return np.array([verdicts[cell] for cell in cells], dtype=bool)


def values_seen(roster: Roster, column: str, rows: Bools | slice = slice(None)) -> str:
    counts = Counter(cell or "(blank)" for cell in roster.text(column)[rows])
    return listing(f"{cell} × {count}" for cell, count in counts.most_common())


def _coded(roster: Roster, column: str, ones: Sequence[object], zeros: Sequence[object]) -> Floats:
    values = np.select([matches(roster, column, ones), matches(roster, column, zeros)], [1.0, 0.0], np.nan)
    if np.isnan(values).all() and sum(not is_missing(cell) for cell in roster.text(column)) > 1:
        raise InputError(
            f"{roster.place(column)}: no row holds a declared coding. The values are {values_seen(roster, column)}."
        )
    if (other := np.isnan(values)).any():
        roster.notes.append(
            f"{roster.place(column)}: {other.sum()} {'sample holds' if other.sum() == 1 else 'samples hold'} "
            f"neither declared coding ({values_seen(roster, column, other)})."
        )
    return values


def _response(spec: CohortSpec, response: ResponseSpec, roster: Roster) -> Floats:
    if not response.rule:
        return _coded(roster, response.column, response.responder, response.non_responder)
    values = _coded(roster, response.column, RECIST["responded"], RECIST["stable"] + RECIST["progressed"])
    if response.rule == "durable_benefit" and (progression := spec.progression):
        time, event = _survival(progression, roster)
        lasted = time >= response.months * (DAYS_IN["months"] / DAYS_IN[progression.unit])
        stable = matches(roster, response.column, RECIST["stable"])
        values[stable] = np.select([lasted, event == 1], [1.0, 0.0], np.nan)[stable]
        if unsettled := int(np.isnan(values[stable]).sum()):
            roster.notes.append(
                f"{unsettled} samples with stable disease were followed for under {response.months:g} months, "
                "so their benefit is not known."
            )
    return values


def _from_landmark(
    time: Floats, event: Floats, landmark: float, spec: SurvivalSpec, roster: Roster
) -> tuple[Floats, Floats]:
    early = time <= landmark
    roster.notes.append(
        f"{spec.time} counts from the landmark at {landmark:g} {spec.unit}; {early.sum()} samples did not pass it."
    )
    return np.where(early, np.nan, time - landmark), np.where(early, np.nan, event)


def _survival(spec: SurvivalSpec, roster: Roster) -> tuple[Floats, Floats]:
    time = roster.numbers(spec.time)
    if (time < 0).any():
        row = int(np.argmax(time < 0))
        raise InputError(
            f"{roster.place(spec.time)}, sample {roster.sample_ids[row]!r}: the time {time[row]:g} is "
            "negative. Correct it or leave it blank."
        )
    event = _coded(roster, spec.status, spec.event, spec.censored)
    if not (event == 1).any() and not all(map(is_missing, roster.text(spec.status)[np.isnan(event)])):
        raise InputError(
            f"{roster.place(spec.status)}: no row holds the coding of an event. "
            f"The values are {values_seen(roster, spec.status)}."
        )
    unknown = np.isnan(time) | np.isnan(event)
    return np.where(unknown, np.nan, time), np.where(unknown, np.nan, event)
