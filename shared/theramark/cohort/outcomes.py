"""Outcomes and arms, read only by the codings that the cohort file spells out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from theramark.arrays import Bools, Floats
from theramark.cohort.clinical import Roster
from theramark.cohort.spec import CohortSpec, SurvivalSpec
from theramark.cohort.values import label
from theramark.errors import InputError, listing


def read_outcomes(spec: CohortSpec, roster: Roster) -> dict[str, Floats]:
    """`response`, `time`, `event` and `arm`, where declared; 1, 0, or NaN for any other value."""
    outcomes = {}
    if response := spec.response:
        outcomes["response"] = _coded(roster, response.column, response.responder, response.non_responder)
    if spec.survival:
        outcomes["time"], outcomes["event"] = _survival(spec.survival, roster)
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
    if (other := np.isnan(values)).any():
        roster.notes.append(
            f"{roster.place(column)}: {other.sum()} samples hold neither declared coding "
            f"({values_seen(roster, column, other)})."
        )
    return values


def _survival(spec: SurvivalSpec, roster: Roster) -> tuple[Floats, Floats]:
    time = roster.numbers(spec.time)
    if (time < 0).any():
        row = int(np.argmax(time < 0))
        raise InputError(
            f"{roster.place(spec.time)}, sample {roster.sample_ids[row]!r}: the time {time[row]:g} is "
            "negative. Correct it or leave it blank."
        )
    event = _coded(roster, spec.status, spec.event, spec.censored)
    unknown = np.isnan(time) | np.isnan(event)
    return np.where(unknown, np.nan, time), np.where(unknown, np.nan, event)
