"""Judge a model on the outcome that it was trained on, or say that it was not."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from theramark.cohort import Cohort
from theramark.cohort.endpoint_names import endpoint_named, words_of
from theramark.cohort.roster.outcomes import RECIST
from theramark.cohort.spec import DAYS_IN, CohortSpec
from theramark.cohort.values import label
from theramark.errors import InputError
from theramark.models.frozen import FrozenModel
from theramark.models.survival_output import unit_ratio

# A landmark of 3 months may fairly be written as 90 days, or as 13 weeks.
_SAME_LANDMARK = 0.05
_LONGEST_CODE = 5


class _OtherResponse(NamedTuple):
    """A model's response and a cohort's, in words that differ."""

    trained: str
    here: str
    certainly_another: bool


def landmark_of(cohort: Cohort, unit: str | None) -> float:
    """The time, in `unit`, that the cohort's times count from; zero with no landmark."""
    spec = cohort.info.spec
    if not (spec and spec.landmark and spec.survival and unit):
        return 0.0
    # It is written in the unit of the file's [survival], which `with_endpoint` moves among the endpoints.
    return spec.landmark * unit_ratio(spec.endpoints.get("survival", spec.survival).unit, unit)


def on_trained_outcome(models: Mapping[str, FrozenModel], cohort: Cohort, override: bool) -> tuple[Cohort, str]:
    """The cohort on the first model's endpoint if it has it, and the sentences to add to a verdict.

    A model of another kind of endpoint, or from another landmark, is refused unless `override`. So is a model
    of benefit on a trial whose arms are the other way round.
    """
    first = next(iter(models.values()))
    chosen, said = _with_endpoint_of(first, cohort), []
    for version, model in models.items():
        if model.output.column == "probability":
            if other := _other_response(model, chosen.info.spec):
                said.append(f"{version} was trained on {other.trained}, and is judged on {other.here}.")
        elif chosen.info.spec:
            said += _other_endpoint(version, model, chosen.info.spec, chosen is not cohort, override)
            said += _other_landmark(version, model, cohort, override)
            said += _other_arms(version, model, chosen.info.spec, override) if model.output.column == "benefit" else []
    # Those who missed the landmark trained nothing, and would otherwise pass for new patients.
    if first.output.column != "probability" and (known := ~np.isnan(chosen.columns.get("time", np.empty(0)))).any():
        chosen = chosen.keep(known, "survival not known")
    return chosen, "".join(f" {sentence}" for sentence in said)


def check_same_response(version: str, model: FrozenModel, cohort: Cohort, override: bool) -> str:
    """The sentence to add to a recalibration's verdict. Another kind of response is refused unless `override`.

    Judging a model on another response changes nothing, but recalibrating it changes what its probabilities mean.
    """
    if not (other := _other_response(model, cohort.info.spec)):
        return ""
    problem = f"{version} was trained on {other.trained}, but this cohort's response is {other.here}."
    if other.certainly_another and not override:
        raise InputError(
            f"{problem} Define [response] as in training, or give --override to make it a model of this response."
        )
    return f" {problem} The new probabilities are of this cohort's response."


def _trained(model: FrozenModel, outcome: str) -> dict[str, Any]:
    """Empty for a published model, whose card holds no cohort file."""
    declared: dict[str, Any] = model.card.results.get("outcomes", {}).get(outcome, {})
    return declared


def _trained_kind(model: FrozenModel) -> str | None:
    trained = _trained(model, "survival")
    return endpoint_named(trained.get("time"), trained.get("status"), model.card.settings.get("endpoint")).kind


def _with_endpoint_of(model: FrozenModel, cohort: Cohort) -> Cohort:
    spec, trained = cohort.info.spec, _trained(model, "survival")
    if not (spec and trained and model.output.column != "probability"):
        return cohort
    declared = {"": spec.survival} if spec.survival else {}
    declared |= {name: each for name, each in spec.endpoints.items() if f"time:{name}" in cohort.columns}
    kind = _trained_kind(model)
    matching = [name for name, each in declared.items() if (each.time, each.status) == _columns(trained)]
    matching += [
        name for name, each in declared.items() if kind and endpoint_named(each.time, each.status, name).kind == kind
    ]
    return cohort.with_endpoint(matching[0]) if matching and matching[0] else cohort


def _columns(trained: dict[str, Any]) -> tuple[str, str]:
    return trained["time"], trained["status"]


def _other_endpoint(version: str, model: FrozenModel, spec: CohortSpec, switched: bool, override: bool) -> list[str]:
    trained, here = _trained(model, "survival"), spec.survival
    if not (trained and here):
        return []
    if (here.time, here.status) == _columns(trained):
        return [f"{version} is judged on its own endpoint, {here.time}, and not on [survival]."] if switched else []
    kind, other = _trained_kind(model), endpoint_named(here.time, here.status).kind
    if kind and other and kind != other:
        problem = f"{version} predicts {kind} ({trained['time']}), but this cohort's endpoint is {other} ({here.time})."
        return _refused(problem, f"Declare {kind} under [survival] or [endpoints]", override)
    caution = "" if kind and other else " Check that these are the same endpoint."
    return [
        f"{version} was trained on {' and '.join(_columns(trained))}, and is judged on {here.time} and "
        f"{here.status}.{caution}"
    ]


def _other_landmark(version: str, model: FrozenModel, cohort: Cohort, override: bool) -> list[str]:
    unit = _trained(model, "survival").get("unit")
    if unit not in DAYS_IN:
        return []
    trained, here = model.landmark, landmark_of(cohort, unit)
    if abs(here - trained) <= _SAME_LANDMARK * trained:
        return [counted_from(here, unit)] if here else []
    problem = f"{version} counts time from {trained:.3g} {unit}, but this cohort counts it from {here:.3g} {unit}."
    return _refused(problem, "Give the cohort file the model's 'landmark'", override)


def counted_from(landmark: float, unit: str) -> str:
    return f"Times count from the landmark at {landmark:.3g} {unit}, for patients who passed it."


def _other_arms(version: str, model: FrozenModel, spec: CohortSpec, override: bool) -> list[str]:
    if not ((trained := _trained(model, "arm")) and spec.arm):
        return []
    arms = [(trained["treated"], trained["control"]), (spec.arm.treated, spec.arm.control)]
    first, second = (" against ".join(map(_either, each)) for each in arms)
    (treated, control), here = (tuple(set(map(label, arm)) for arm in each) for each in arms)
    if (treated, control) == here:
        return []
    said = f"{version} was trained on {first}, and is judged on {second}."
    # A drug's name means the same in any trial, but a code such as 1 or B need not.
    swapped = any(len(name) > _LONGEST_CODE for name in treated & here[1] | control & here[0])
    if swapped and not override:
        raise InputError(f"{said} Exchange 'treated' and 'control' under [arm], or give --override to keep them.")
    return [f"{said} Check that these are the same treatments."]


def _other_response(model: FrozenModel, spec: CohortSpec | None) -> _OtherResponse | None:
    trained = _trained(model, "response")
    if not (trained and spec and spec.response):
        return None
    here = spec.response.model_dump(mode="json")
    first, second = _response_words(trained), _response_words(here)
    return None if first == second else _OtherResponse(first, second, _differ(trained, here))


def _response_words(declared: dict[str, Any]) -> str:
    if declared.get("rule") == "durable_benefit":
        return f"durable benefit at {declared['months']:g} months"
    if declared.get("rule") == "recist":
        return "RECIST response"
    return f"{declared['column']} = {_either(declared['responder'])}"


def _either(codings: Iterable[object]) -> str:
    return " or ".join(sorted(map(str, codings)))


def _response_kind(declared: dict[str, Any]) -> str | None:
    """What a rule, a column's name or RECIST's codings say that a response is."""
    if declared.get("rule"):
        return str(declared["rule"])
    if {"dcb", "durable"} & words_of(declared["column"]):
        return "durable_benefit"
    counted = set(map(label, declared["responder"]))
    if counted & set(map(label, RECIST["stable"])):
        return "disease_control"
    return "recist" if counted <= set(map(label, RECIST["responded"])) else None


def _differ(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two responses that are worded differently are certain to be different outcomes."""
    kinds = {_response_kind(first), _response_kind(second)}
    return bool(first.get("rule") and second.get("rule")) or (None not in kinds and len(kinds) == 2)


def _refused(problem: str, remedy: str, override: bool) -> list[str]:
    if not override:
        raise InputError(f"{problem} {remedy}, or give --override to judge it all the same.")
    return [f"{problem} Its ranking may carry over, but its chances and times do not."]
